"""The deployment that explains: a process of its own, so that predictions never wait for it."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache

import pandas as pd

from ftd_ray.data import UserError
from ftd_ray.explain import explain, token_weights
from ftd_ray.predictor import Predictor

Explained = tuple[pd.DataFrame, pd.DataFrame | None]
"""SHAP values, and token weights if a text model gives any."""


class Explainer:
    def __init__(self, run: str) -> None:
        explain(_load(run), _load(run).run.table.inputs[:1], budget=1)  # to warm up
        # Where both share a core, the operating system then runs predictions first.
        self._thread = ThreadPoolExecutor(1, initializer=os.nice, initargs=(10,))

    async def explain(self, run: str, X: pd.DataFrame, model: str) -> Explained:
        """`run` is the caller's own, which during a swap may differ from this replica's."""
        return await asyncio.wrap_future(self._thread.submit(_explain, run, X, model))


@lru_cache(maxsize=2)
def _load(run: str) -> Predictor:
    return Predictor(run).preload()


def _explain(run: str, X: pd.DataFrame, model: str) -> Explained:
    predictor, tokens = _load(run), None
    with suppress(UserError):
        tokens = token_weights(predictor, X, model)
    return explain(predictor, X, model).frame(), tokens
