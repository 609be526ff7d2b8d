"""Conformal intervals, calibrated on groups that the model had not seen."""

from dataclasses import dataclass

import numpy as np

COVERAGE = 0.9
LEAST_GROUPS = 9
"""With fewer, even the largest error seen is exceeded more than one time in ten."""


@dataclass(frozen=True)
class Interval:
    """A prediction of some size is good to within `floor + slope * size`."""

    floor: float
    slope: float

    def half_width(self, size: np.ndarray) -> np.ndarray:
        return self.floor + self.slope * size


def calibrate(size: np.ndarray, error: np.ndarray, groups: np.ndarray) -> Interval | None:
    """From held-out errors, and the size (at least 0) of each prediction. None if too few groups.

    Each group counts once, however many readings it has, since readings of one mix err together.
    """
    _, codes, counts = np.unique(groups, return_inverse=True, return_counts=True)
    if len(counts) < LEAST_GROUPS:
        return None
    error, weight = np.abs(error), 1 / counts[codes]
    typical = np.average(size, weights=weight) or 1.0
    # How much of the spread grows with the prediction: the best fit of a Laplace likelihood.
    shares = np.linspace(0.1, 0.9, 9)[:, None]
    shapes = 1 - shares + shares * size / typical
    misfit = np.log((error / shapes) @ weight + 1e-300) + np.log(shapes) @ weight / weight.sum()
    best = misfit.argmin()
    level = min(COVERAGE * (len(counts) + 1) / len(counts), 1.0)
    width = np.quantile(error / shapes[best], level, weights=weight, method="inverted_cdf")
    return Interval(float(width * (1 - shares[best, 0])), float(width * shares[best, 0] / typical))
