"""Physical curves: undamaged at 0 cycles, within bounds, and never healing.

A model is asked for each mix's whole curve at fixed cycle counts. That curve is made physical,
and the row's value is read off it, so the result never depends on the other rows of a request.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ftd_ray.concrete.damage import bounded, floored, never_healing
from ftd_ray.data import TableSpec, Target

if TYPE_CHECKING:
    from ftd_ray.models.base import Model

MOST_KNOTS = 10


def choose_knots(spec: TableSpec, inputs: pd.DataFrame) -> list[float]:
    """Cycle counts above 0 that follow the training readings; none if no physics applies."""
    if spec.cycles is None or not any(target.quantity for target in spec.targets):
        return []
    cycles = inputs[spec.cycles].to_numpy()
    cycles = cycles[cycles > 0]
    if len(np.unique(cycles)) > MOST_KNOTS:
        by_rank = np.quantile(cycles, np.linspace(0, 1, MOST_KNOTS - 1), method="nearest")
        cycles = np.append(by_rank, by_rank[-2:].mean())
    return [float(knot) for knot in np.unique(cycles)]


@dataclass(frozen=True)
class PhysicalCurves:
    """Turns a model's answers into the final predictions for some rows."""

    spec: TableSpec
    knots: list[float]
    X: pd.DataFrame
    grid: pd.DataFrame
    """Each distinct mix of `X` at every knot."""
    mix: np.ndarray
    """Per row of `X`, which curve of the grid is its own."""

    @classmethod
    def through(cls, X: pd.DataFrame, spec: TableSpec, knots: list[float]) -> "PhysicalCurves":
        if not knots:
            return cls(spec, knots, X, X, np.arange(len(X)))
        mix = np.zeros(len(X), np.int64)
        if len(X) > 1:
            for name in (name for name in spec.stated_names if name != spec.cycles):
                codes = pd.factorize(X[name], use_na_sentinel=False)[0]
                mix = pd.factorize(mix * len(X) + codes)[0]
        first = np.unique(mix, return_index=True)[1]
        grid = X.take(np.repeat(first, len(knots))).reset_index(drop=True)
        grid[spec.cycles] = np.tile(knots, len(first))
        return cls(spec, knots, X, spec.completed(grid), mix)

    def predict(self, model: "Model") -> np.ndarray:
        """Final predictions (rows, targets). A `physical` model's own need no correction."""
        targets = self.spec.targets
        by_knots = self.knots and not getattr(model, "physical", False)
        result = np.empty((len(self.X), len(targets)))
        if not by_knots or not all(target.quantity for target in targets):
            result[:] = model.predict(self.X).reshape(result.shape)
        if by_knots:
            curves = model.predict(self.grid).reshape(-1, len(self.knots), len(targets))
            for t, target in enumerate(targets):
                if target.quantity:
                    result[:, t] = self._read(target, curves[:, :, t])
        for t, target in enumerate(targets):
            result[:, t] = floored(target, result[:, t])
        return result

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per row: the knot before it, its share of the way to the next, and any cycles beyond."""
        knots, cycles = np.array([0.0, *self.knots]), self.X[self.spec.cycles].to_numpy(float)
        left = np.searchsorted(knots[1:-1], cycles, side="right")
        share = (np.minimum(cycles, knots[-1]) - knots[left]) / np.diff(knots)[left]
        return left, share, np.maximum(cycles - knots[-1], 0)

    def _read(self, target: Target, curves: np.ndarray) -> np.ndarray:
        damage = never_healing(target.to_damage(bounded(target, curves)), target)
        damage = np.column_stack([np.zeros(len(damage)), damage])
        (left, share, beyond), knots = self._places, [0.0, *self.knots]
        before, after = damage[self.mix, left], damage[self.mix, left + 1]
        value = before + share * (after - before)
        # Past the data, damage goes on at its recent rate and slows as it nears total loss.
        middle = (len(knots) - 1) // 2
        rate = np.maximum(damage[:, -1] - damage[:, middle], 0) / (knots[-1] - knots[middle])
        room = np.maximum(1 - damage[self.mix, -1], 1e-12)
        value -= room * np.expm1(-rate[self.mix] * beyond / room)
        return bounded(target, target.from_damage(value))
