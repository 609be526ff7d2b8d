"""The frame shared by models that fit each target apart, on a matrix of numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.data.splits import sample_groups
from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Model
from ftd_ray.models.features import Ingredients, Scaling, encode, learn_recipe
from ftd_ray.models.linalg import ridge_solution

Fit = dict[str, Any]
_TREND_PENALTY = 30.0
_ROWS_AT_ONCE = 512  # keeps a block of kernel values in the processor's cache


class Task(NamedTuple):
    """The rows that one target is learned from, less its linear `trend`."""

    Z: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    trend: np.ndarray


@dataclass(eq=False, repr=False, kw_only=True)
class PerTarget(Model):
    """A model that fits each target apart, on the inputs as `learn_recipe` encodes them."""

    cycles: str | None = None
    ingredients: Ingredients | None = None
    engineered: bool = True
    scaling: Scaling = "standard"
    random_state: int | None = None

    trend = False
    """Whether a linear trend is taken out first. Trees cannot follow one past their data."""
    blocks: ClassVar[bool] = True
    """Whether predictions are made a few hundred rows at a time."""

    def _fit_target(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, backend: Backend
    ) -> Fit:
        raise NotImplementedError

    def _predict_target(self, target: int, Z: np.ndarray) -> np.ndarray:
        """Predict from `self.fits_[target]`."""
        raise NotImplementedError

    def _fit(self, X: pd.DataFrame, Y: np.ndarray, groups: np.ndarray, backend: Backend) -> None:
        self.fits_: list[Fit] = [
            self._fit_target(task.Z, task.y, task.groups, backend) | {"trend": task.trend}
            for task in self._tasks(X, Y, groups)
        ]

    def _tasks(self, X: pd.DataFrame, Y: np.ndarray, groups: np.ndarray) -> Iterator[Task]:
        self.recipe_ = learn_recipe(
            X,
            cycles=self.cycles,
            ingredients=self.ingredients,
            engineered=self.engineered,
            scaling=self.scaling,
        )
        Z = encode(self.recipe_, X)
        for y in Y.T:
            rows = np.flatnonzero(~np.isnan(y))
            if self.most_rows and len(rows) > self.most_rows:
                rows = rows[sample_groups(groups[rows], self.most_rows, self.random_state or 0)]
            slopes = np.zeros(Z.shape[1])
            if self.trend:
                slopes = ridge_solution(Z[rows], y[rows], _TREND_PENALTY)[0]
            yield Task(Z[rows], y[rows] - Z[rows] @ slopes, groups[rows], slopes)

    def _predict(self, X: pd.DataFrame) -> np.ndarray:
        Z = encode(self.recipe_, X)
        blocks = np.split(Z, range(_ROWS_AT_ONCE, len(Z), _ROWS_AT_ONCE)) if self.blocks else [Z]
        return np.column_stack(
            [
                np.concatenate([self._predict_target(t, block) for block in blocks])
                + Z @ fit["trend"]
                for t, fit in enumerate(self.fits_)
            ]
        )
