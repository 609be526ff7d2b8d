"""Curves of specimens, how a standard combines them, and what they prove between readings."""

from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np

from ftd_ray.concrete import specimens
from ftd_ray.concrete.quantities import QUANTITIES
from ftd_ray.durability.standards.standard import Standard


class Crossing(NamedTuple):
    """When a curve first reaches a limit, in cycles. Infinite if it never does."""

    within: np.ndarray
    """The last reading up to which it was within the limit, or on it."""
    at: np.ndarray
    """Interpolated between two readings."""
    seen: np.ndarray
    """The reading that showed it."""


@dataclass(frozen=True)
class Curve:
    """One quantity of many tests that were read at the same cycles."""

    cycles: np.ndarray
    values: np.ndarray
    """The values (..., specimens, cycles), which are NaN once a specimen is no longer read."""
    ruin: float
    """The value that it moves toward."""
    irreversible: bool = True
    """Whether it is damage, so that the last reading bounds all later ones."""
    specimens: tuple[int, ...] = (0,)
    """Which of a test's specimens these are."""

    @property
    def sign(self) -> int:
        """1 if it rises toward its limit, -1 if it falls."""
        return 1 if self.ruin > 0 else -1

    def margin(self, values: np.ndarray, limit: float) -> np.ndarray:
        """How far `values` are from `limit`: 0 or less once it is reached."""
        # Rounded, so that a reading of exactly the limit counts on every scale.
        return np.round(self.sign * (limit - values), 10)

    def held(self, values: np.ndarray, limit: float | None) -> np.ndarray:
        """The curves with no recovery once they have reached `limit`."""
        if limit is None or not self.irreversible:
            return values
        worst = self.sign * np.maximum.accumulate(self.sign * values, axis=-1)
        return np.where(self.margin(worst, limit) <= 0, worst, values)

    def crossing(self, values: np.ndarray, limit: float) -> Crossing:
        """When each of the curves in `values` (..., cycles) first reaches `limit`."""
        margin = self.margin(values, limit)
        reached = margin <= 0
        first, ever = reached.argmax(axis=-1), reached.any(axis=-1)
        previous = np.maximum(first - 1, 0)
        before, after = pick(margin, previous), pick(margin, first)
        start, end = self.cycles[previous], self.cycles[first]
        share = np.divide(before, before - after, np.zeros(first.shape), where=first > 0)
        return Crossing(
            np.where(ever, np.where(after == 0, end, start), self.cycles[last_read(values)]),
            np.where(ever, np.round(start + share * (end - start), 6), inf),
            np.where(ever, end, inf),
        )

    def interpolate(self, values: np.ndarray, at: float | np.ndarray) -> np.ndarray:
        """`values` (..., cycles) at one cycle count, or at one each. NaN outside the readings."""
        at = np.broadcast_to(at, values.shape[:-1])
        after = np.minimum(np.searchsorted(self.cycles, at), len(self.cycles) - 1)
        before = np.maximum(after - 1, 0)
        start, end = self.cycles[before], self.cycles[after]
        with np.errstate(invalid="ignore", divide="ignore"):
            share = (at - start) / (end - start)
            between = (1 - share) * pick(values, before) + share * pick(values, after)
        inside = (start < at) & (at < end)
        return np.where(at == end, pick(values, after), np.where(inside, between, nan))


def pick(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """One entry from the last axis of `values` for each of `positions`."""
    return np.take_along_axis(values, positions[..., None], axis=-1)[..., 0]


def last_read(values: np.ndarray) -> np.ndarray:
    """The position of the last value that is not NaN."""
    return np.asarray(values.shape[-1] - 1 - np.isnan(values[..., ::-1]).argmin(axis=-1))


def combine(values: np.ndarray, name: str, standard: Standard) -> np.ndarray:
    """The mean of (..., specimens, cycles) over the specimens read, without the outliers.

    For three specimens this is the rule of GB/T 50082: the mean of three, of two, or the median.
    """
    return specimens.mean_without(values, outliers(values, name, standard))


def outliers(values: np.ndarray, name: str, standard: Standard) -> np.ndarray:
    """Which of `values` lie too far from their median. The nearest never do."""
    if not _has_outliers(name, standard):
        return np.zeros(values.shape, bool)
    return specimens.too_far(values, _tolerance(specimens.median(values), name, standard))


def specimen_bounds(curve: Curve, limit: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Each specimen at its worst and at its best.

    One that failed stays failed. One that is no longer read may be anywhere between its last
    reading and its ruin, and never drops out.
    """
    values = curve.held(curve.values, limit)
    unread = np.isnan(values)
    if not (curve.irreversible and unread.any()):
        return values, values
    last = pick(values, last_read(values))[..., None]
    return np.where(unread, curve.ruin, values), np.where(unread, last, values)


def mix_bounds(curve: Curve, name: str, standard: Standard) -> tuple[np.ndarray, np.ndarray]:
    """The combined curve (..., cycles) at its worst and at its best."""
    limit = standard.limits.get(name)
    worst, best = specimen_bounds(curve, limit)
    if len(curve.specimens) == 1:
        return worst[..., 0, :], best[..., 0, :]
    cases = [best] if worst is best else [best, worst]
    if worst is not best and _has_outliers(name, standard):
        # An outlier is left out, so a specimen counts most when it is just short of being one.
        for values, side in ((worst, curve.sign), (best, -curve.sign)):
            median = specimens.median(values)
            edge = median + side * _tolerance(median, name, standard)
            cases.append(np.clip(edge, np.minimum(worst, best), np.maximum(worst, best)))
    damage = curve.sign * combine(np.stack(cases), name, standard)
    worst, best = curve.sign * damage.max(axis=0), curve.sign * damage.min(axis=0)
    return curve.held(worst, limit), curve.held(best, limit)


def _has_outliers(name: str, standard: Standard) -> bool:
    return name in standard.outlier_share or name in standard.outlier_points


def _tolerance(median: np.ndarray, name: str, standard: Standard) -> np.ndarray | float:
    """A share is one of what is left, so that a loss of strength is judged as the strength is."""
    if name in standard.outlier_points:
        return standard.outlier_points[name]
    return np.asarray(standard.outlier_share[name] * np.abs(median - QUANTITIES[name].ruin))
