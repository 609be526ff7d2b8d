"""The predictive distribution, from which intervals, chances and grades are all read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from scipy.special import ndtr

from ftd_ray.concrete.damage import bounded, floored
from ftd_ray.data import Target
from ftd_ray.evaluation.correlation import Correlation
from ftd_ray.evaluation.spread import INTERVAL_SCORE, Spread
from ftd_ray.predictor.calibration import prediction_size
from ftd_ray.predictor.neighbours import Nearest


@dataclass(frozen=True)
class Distribution:
    """What tests of some rows would measure. Nothing about a row depends on the other rows.

    Arrays are (rows, targets) in the targets' units. All but `predicted` are NaN for a target
    with too few groups to calibrate a spread.
    """

    targets: tuple[Target, ...]
    spreads: list[Spread | None]
    predicted: np.ndarray
    """The median."""
    cycles: np.ndarray
    nearest: Nearest
    physical: bool
    """Whether damage quantities are held to their bounds, and are known at 0 cycles."""
    correlation: Callable[[], Correlation]
    """Gives the correlation of errors, which takes a moment to learn and only samples need."""
    widening: np.ndarray | float = 1.0
    """Per row, a factor on the spread, for mixes that the run is known to be wrong about."""

    @cached_property
    def half_width(self) -> np.ndarray:
        """Half the width of the 90% interval, before skew and physical bounds."""
        widths = np.full(self.predicted.shape, np.nan)
        for t, (target, spread) in enumerate(zip(self.targets, self.spreads, strict=True)):
            if spread:
                size = prediction_size(target, self.predicted[:, t])
                widths[:, t] = spread.half_width(size, self.nearest.distance, self.cycles)
                widths[:, t] *= self.widening
                if self.physical and target.quantity:
                    widths[self.cycles <= 0, t] = 0
        return widths

    def quantile(self, level: float) -> np.ndarray:
        return self._at(np.full(self.predicted.shape, NormalDist().inv_cdf(level)))

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of the central 90% interval."""
        ends = np.multiply.outer([-INTERVAL_SCORE, INTERVAL_SCORE], np.ones(self.predicted.shape))
        lower, upper = self._at(ends)
        return lower, upper

    def scores(self, values: np.ndarray | float) -> np.ndarray:
        """Where `values` lie in the distribution, as standard normal scores."""
        errors = (values - self.predicted) / np.maximum(self.half_width, 1e-150)
        for t, spread in enumerate(self.spreads):
            if spread:
                errors[:, t] = spread.score(errors[:, t])
        return np.asarray(errors)

    def chance_below(self, values: np.ndarray | float) -> np.ndarray:
        """The chance of measuring less than `values`, which lie within the physical bounds."""
        return np.asarray(ndtr(self.scores(values)))

    def samples(self, count: int, seed: int = 0, noise: bool = True) -> np.ndarray:
        """Joint draws (count, rows, targets), in single precision.

        They are correlated along a curve, between similar mixes and between targets. Without
        `noise`, the scatter of one test is shared between neighbours, to compare mixes as such.
        """
        points = self.nearest.points
        return self._at(self.correlation().scores(points, self.cycles, count, seed, noise))

    def _at(self, scores: np.ndarray) -> np.ndarray:
        """Normal `scores` (..., rows, targets), turned into values in place."""
        for t, (target, spread) in enumerate(zip(self.targets, self.spreads, strict=True)):
            error = spread.error(scores[..., t]) if spread else scores[..., t]
            values = self.predicted[:, t].astype(scores.dtype)
            values = values + self.half_width[:, t].astype(scores.dtype) * error
            scores[..., t] = bounded(target, values) if self.physical else floored(target, values)
        return scores
