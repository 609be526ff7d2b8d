"""One curve for a mix from the curves of its specimens, by a standard's rule."""

import numpy as np

from ftd_ray.durability.curves import MEASURES, Curve, last_read, pick
from ftd_ray.durability.standards import Standard


def combine(values: np.ndarray, name: str, standard: Standard) -> np.ndarray:
    """The mean of (..., specimens, cycles) over the specimens read, without the outliers.

    For three specimens this is the rule of GB/T 50082: the mean of three, of two, or the median.
    """
    kept = ~np.isnan(values) & ~outliers(values, name, standard)
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=-2, where=kept) / kept.sum(axis=-2))


def outliers(values: np.ndarray, name: str, standard: Standard) -> np.ndarray:
    """Which of `values` lie too far from their median. The nearest never do."""
    if not _has_outliers(name, standard):
        return np.zeros(values.shape, bool)
    median = _median(values)
    distance = np.abs(values - median)
    nearest = np.fmin.reduce(distance, axis=-2, keepdims=True)
    return np.asarray(distance > np.maximum(_tolerance(median, name, standard), nearest) + 1e-9)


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
        for median, side in ((_median(worst), curve.sign), (_median(best), -curve.sign)):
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
    return np.asarray(standard.outlier_share[name] * np.abs(median - MEASURES[name].ruin))


def _median(values: np.ndarray) -> np.ndarray:
    """As `np.nanmedian` with kept dimensions, which is ten times slower on a few specimens."""
    read = np.sum(~np.isnan(values), axis=-2, keepdims=True)
    middle = np.concatenate([(read - 1) // 2, read // 2], axis=-2)
    return np.asarray(np.take_along_axis(np.sort(values, -2), middle, -2).mean(-2, keepdims=True))
