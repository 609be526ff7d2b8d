"""How far measurements fall from predictions, calibrated on groups that the model had not seen."""

from dataclasses import dataclass, replace
from itertools import product
from statistics import NormalDist

import numpy as np

COVERAGE = 0.9
LEAST_GROUPS = 9
"""The fewest groups for an interval. With fewer, the largest error seen is exceeded too often."""
INTERVAL_SCORE = NormalDist().inv_cdf((1 + COVERAGE) / 2)
"""The normal score of an interval's upper end."""

_TAILS = 0.5
"""The tails of Johnson's SU distribution, about as heavy as Student's t with 8 degrees."""
_SIZE_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
_DISTANCE_SHARES = (0.15, 0.3, 0.5)
"""Never 0: a table of similar mixes cannot show what distance does, but it still does it."""
_SKEWS = (0.0, -0.2, 0.2, -0.4, 0.4)


@dataclass(frozen=True)
class Spread:
    """The distribution of a measurement around its prediction, which is the median.

    An error is `half_width(size, distance) * error(score)` for a standard normal score.
    """

    floor: float
    slope: float
    """Per unit of a prediction's size."""
    skew: float = 0.0
    growth: float = 0.0
    """Per unit of distance from the nearest tested mix, as a share of the width at that mix."""
    far: float | None = None
    """The distance within which 95% of the held-out mixes lay. Beyond, width grows in step."""
    last_cycles: float | None = None
    """The end of the data. Beyond, the variance grows in step with the cycles."""
    most_added: float | None = None
    """The most that distance adds to a half width: the range of everything that was measured.

    One outlying input can put a mix hundreds of times `far` away, and its error is not as outlying.
    """

    def half_width(
        self, size: np.ndarray, distance: np.ndarray, cycles: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Half the width of the interval, if it has no skew."""
        width = self.floor + self.slope * size
        if self.far:
            widest = width + (self.most_added or np.inf)
            width *= 1 + self.growth * np.minimum(distance, self.far)
            width = np.minimum(width * np.maximum(distance / self.far, 1), widest)
        if self.last_cycles:
            width *= np.sqrt(np.maximum(cycles / self.last_cycles, 1))
        return width

    def error(self, score: np.ndarray | float) -> np.ndarray:
        """The error at a normal score, in half widths."""
        shape = np.sinh(_TAILS * score + self.skew) - float(np.sinh(self.skew))
        return np.asarray(shape / float(np.sinh(_TAILS * INTERVAL_SCORE)))

    def score(self, error: np.ndarray) -> np.ndarray:
        """The inverse of `error`."""
        shape = error * np.sinh(_TAILS * INTERVAL_SCORE) + np.sinh(self.skew)
        return np.asarray((np.arcsinh(shape) - self.skew) / _TAILS)


def calibrate(
    size: np.ndarray, distance: np.ndarray, error: np.ndarray, groups: np.ndarray
) -> Spread | None:
    """The spread that covers 90% of held-out errors; None if there are too few groups.

    The readings of a group err partly together, so n of them count as √n.
    """
    _, codes, counts = np.unique(groups, return_inverse=True, return_counts=True)
    if len(counts) < LEAST_GROUPS:
        return None
    weight = counts[codes] ** -0.5 / np.sqrt(counts).sum()
    level = min(COVERAGE * (1 + 1 / np.sqrt(counts).sum()), 1.0)
    usual_size = float(weight @ size) or 1.0
    near, far = np.quantile(distance[distance > 0], [0.5, 0.95]) if distance.any() else (1, 1)

    def laplace_loss(spread: Spread) -> float:
        width = spread.half_width(size, distance)
        return float(np.log(weight @ (np.abs(error) / width) + 1e-300) + weight @ np.log(width))

    shapes = (
        Spread(1 - a, a / usual_size, growth=float(b / (1 - b) / near), far=float(far))
        for a, b in product(_SIZE_SHARES, _DISTANCE_SHARES)
    )
    shape = min(shapes, key=laplace_loss)
    relative = error / shape.half_width(size, distance)

    def conformal(skew: float) -> tuple[float, Spread]:
        """The negative log-likelihood and the spread, once scaled to cover `level`."""
        spread = replace(shape, skew=skew)
        ends = spread.error(np.where(relative > 0, INTERVAL_SCORE, -INTERVAL_SCORE))
        scale = np.quantile(relative / ends, level, weights=weight, method="inverted_cdf")
        scale = max(float(scale), 1e-12 * usual_size)
        score = spread.score(relative / scale)
        loss = weight @ (score**2 / 2 + np.log(np.cosh(_TAILS * score + skew))) + np.log(scale)
        return float(loss), replace(spread, floor=scale * shape.floor, slope=scale * shape.slope)

    return min(map(conformal, _SKEWS), key=lambda found: found[0])[1]
