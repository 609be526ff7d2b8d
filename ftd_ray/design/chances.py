"""The chance that a test of a mix would meet a goal, from a run's predictive distribution."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ftd_ray.design.goal import Goal

if TYPE_CHECKING:
    from ftd_ray.predictor import Predictor

SAMPLES = 2000
ROWS_AT_ONCE = 2000
_SEARCH_ALLOWANCE = 0.15
"""In standard normal scores: what brought stated chances and new tests level in simulated labs."""


def at_moment(predictor: "Predictor", mixes: pd.DataFrame, at: float | None) -> pd.DataFrame:
    """`mixes` as the run's inputs, at a cycle count or age."""
    spec = predictor.spec
    return (mixes.assign(**{spec.cycles: at}) if spec.cycles else mixes)[spec.input_names]


def chance_to_meet(predictor: "Predictor", mixes: pd.DataFrame, goal: Goal) -> np.ndarray:
    """Per mix, the chance that one test meets every requirement on the targets."""
    parts = range(0, len(mixes), ROWS_AT_ONCE)
    found = (_chance(predictor, mixes[i : i + ROWS_AT_ONCE], goal) for i in parts)
    return np.concatenate([np.empty(0), *found])


def after_search(chance: np.ndarray) -> np.ndarray:
    """The chance of a mix that a search picked, since it picks those that the model overrates."""
    return np.asarray(ndtr(ndtri(chance) - _SEARCH_ALLOWANCE))


def _chance(predictor: "Predictor", mixes: pd.DataFrame, goal: Goal) -> np.ndarray:
    moments = list(dict.fromkeys(limit.at for limit in goal.tested))
    X = pd.concat([at_moment(predictor, mixes, at) for at in moments], ignore_index=True)
    found = predictor.distribution(X)
    samples = found.samples(SAMPLES) if len(goal.tested) > 1 else None
    least, met = np.ones(len(mixes)), np.True_
    for limit in goal.tested:
        start = moments.index(limit.at) * len(mixes)
        place = slice(start, start + len(mixes)), predictor.spec.target_names.index(limit.subject)
        scores = found.scores(limit.value)[place]
        least = np.minimum(least, _normal_chance(-scores if ">" in limit.sign else scores))
        if samples is not None:
            met = met & ((samples[:, *place] > limit.value) == (">" in limit.sign))
    # Each limit's own chance is exact: it bounds that of all, and ranks what no sample meets.
    return least if samples is None else met.mean(axis=0).clip(least / SAMPLES, least)


def _normal_chance(scores: np.ndarray) -> np.ndarray:
    """Never quite 0, so that the nearer of two hopeless mixes still ranks first."""
    return np.asarray(np.maximum(ndtr(scores), 1e-9 / (1 + np.abs(scores))))
