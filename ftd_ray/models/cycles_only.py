"""The baseline that knows the exposure and nothing about the mix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import boxcox1p

from ftd_ray.data.splits import inner_folds
from ftd_ray.models.backend import Backend
from ftd_ray.models.mean import MeanRegressor

POWERS = (0.0, 0.5, 1.0, -0.5, 1.5, 2.0)
"""The powers tried in a + b·((1 + cycles)^power - 1) / power; 0 stands for a logarithm."""
_FOLDS = 5


@dataclass(eq=False, repr=False)
class CyclesOnlyRegressor(MeanRegressor):
    """One curve for all mixes, of the shape that best predicts held-out groups.

    Where every reading at 0 cycles is the same, the curve starts from it. Without a `cycles`
    column this is the mean.
    """

    cycles: str | None = None

    def _fit(self, X: pd.DataFrame, Y: np.ndarray, groups: np.ndarray, backend: Backend) -> None:
        cycles, curves = self._exposure(X), []
        for y in Y.T:
            rows = ~np.isnan(y)
            curves.append(best_curve(cycles[rows], y[rows], groups[rows]))
        self.curves_ = np.array(curves)

    def _predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.column_stack([along(curve, self._exposure(X)) for curve in self.curves_])

    def _exposure(self, X: pd.DataFrame) -> np.ndarray:
        if self.cycles is None:
            return np.zeros(len(X))
        return np.fmax(X[self.cycles].to_numpy(dtype=float), 0)


def along(curve: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """The values of a curve (power, start, slope) at `cycles`."""
    power, start, slope = curve
    return np.asarray(start + slope * boxcox1p(cycles, power))


def best_curve(cycles: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The least-squares curve (power, start, slope) of the power that does best on inner folds."""
    errors = np.zeros(len(POWERS))
    folds = inner_folds(groups, _FOLDS, seed=0) if len(y) > 1 else []
    for train, test in folds:
        curves = (_curve(power, cycles[train], y[train]) for power in POWERS)
        errors += [np.sum((along(curve, cycles[test]) - y[test]) ** 2) for curve in curves]
    return _curve(POWERS[errors.argmin()], cycles, y)


def _curve(power: float, cycles: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, starts = boxcox1p(cycles, power), y[cycles == 0]
    known_start = len(starts) > 1 and np.ptp(starts) == 0
    x_0, y_0 = (0.0, starts[0]) if known_start else (x.mean(), y.mean())
    slope = (x - x_0) @ (y - y_0) / ((x - x_0) @ (x - x_0)) if np.ptp(x) > 0 else 0.0
    return np.array([power, y_0 - slope * x_0, slope])
