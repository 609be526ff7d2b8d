"""A standard's indices for many tests at once, whether measured or sampled from a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from math import inf, nan
from typing import NamedTuple

import numpy as np

from ftd_ray.durability.combining import mix_bounds, specimen_bounds
from ftd_ray.durability.curves import MEASURES, Bounds, Curve, last_read, pick
from ftd_ray.durability.standards import Standard

_NORMAL_95 = 1.645


class Failure(NamedTuple):
    """When a mix first reaches a limit, in cycles. Infinite where it may never."""

    proven: np.ndarray
    """A reading shows it within every limit up to here."""
    low: np.ndarray
    at: np.ndarray
    """The earliest that the readings allow for a failure that is certain."""
    high: np.ndarray


@dataclass(frozen=True)
class Assessment:
    """Tests by one standard. Each result has the curves' shape, less specimens and cycles."""

    standard: Standard
    curves: Mapping[str, Curve]
    """By measure, or by the name of a column."""
    measured: bool = False
    """Between two readings nothing is proven, whereas a model's curve may be interpolated."""

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.curves.values())).values.shape[:-2]

    @cached_property
    def specimen_failures(self) -> dict[str, np.ndarray]:
        """Per limit, when each specimen reached it: (..., specimens), infinite if it did not."""
        return {
            name: curve.crossing(curve.values, limit).at
            for name, limit in self.standard.grading.limits.items()
            if (curve := self.curves.get(name))
        }

    @cached_property
    def specimen_factors(self) -> Bounds:
        """Each specimen's durability factor P·N/M, as (..., specimens)."""
        if "modulus" not in self.specimen_failures:
            return Bounds(*np.full((2, *self.shape, 1), nan))
        curve, full = self.curves["modulus"], self.standard.cycles
        limit, failure = self.standard.grading.limits["modulus"], self.specimen_failures["modulus"]
        end = np.minimum(failure, full)
        if "expansion" in self.specimen_failures:
            for at, specimen in enumerate(self.curves["expansion"].specimens):
                expanded = self.specimen_failures["expansion"][..., [at]]
                end = np.minimum(end, np.where(np.equal(curve.specimens, specimen), expanded, inf))
        factor = np.where(failure == end, limit, curve.interpolate(curve.values, end)) * end / full
        # If it was not read that far: at worst it fails with the next cycle, at best it holds.
        last, unread = last_read(curve.values), np.isnan(factor)
        return Bounds(
            np.where(unread, limit * curve.cycles[last] / full, factor),
            np.where(unread, pick(curve.values, last) * end / full, factor),
        )

    @cached_property
    def durability_factor(self) -> Bounds:
        return Bounds(*(side.mean(axis=-1) for side in self.specimen_factors))

    @cached_property
    def failures(self) -> dict[str, Failure]:
        """Per limit, when the specimens' combined curve reached it."""
        found, standard = {}, self.standard.grading
        for name, limit in standard.limits.items():
            if curve := self.curves.get(name):
                worst, best = mix_bounds(curve, name, standard)
                early = curve.crossing(worst, limit)
                late = early if len(curve.specimens) == 1 else curve.crossing(best, limit)
                certain = (early.seen == late.seen) & (late.seen < inf)
                at = np.where(certain, early.at, early.within)
                low = early.within if standard.destructive and self.measured else at
                proven = early.within if self.measured else low
                found[name] = Failure(proven, low, np.where(late.at < inf, at, inf), late.at)
        return found

    @cached_property
    def failure(self) -> Failure:
        """The first of `failures`. NaN if no limit applies."""
        each = self.failures.values() or [Failure(*np.full((4, *self.shape), nan))]
        return Failure(*(reduce(np.minimum, field) for field in zip(*each, strict=True)))

    @property
    def criterion(self) -> np.ndarray:
        """The limits that ended each test, in words."""
        words = np.full(self.shape, "", object)
        for name, failure in self.failures.items():
            word = name.replace("_", " ") if self.standard.name != "threshold" else "threshold"
            first = (failure.at == self.failure.at) & (failure.at < inf)
            words = np.where(first, np.where(words == "", word, words + f" and {word}"), words)
        return np.where(self.failure.at == inf, "not reached", words)

    @property
    def frost_grade(self) -> np.ndarray:
        """Such as "F150", "at least F300" or "below F50"; blank if the standard has no grades."""
        pairs = zip(self.failure.low.flat, self.failure.high.flat, strict=True)
        grades = [grade_name(self.standard, low, high) for low, high in pairs]
        return np.array(grades, object).reshape(self.shape)

    def value(self, name: str, at: float, statistic: str = "", proven: bool = False) -> Bounds:
        """A quantity after `at` cycles: the mix's, or a `statistic` as in `Requirement`.

        With `proven`, a value between two readings is only known to lie between them.
        """
        if (curve := self.curves.get(name)) is None:
            ends = sorted([MEASURES[name].start, MEASURES[name].ruin])
            return Bounds(np.full(self.shape, ends[0]), np.full(self.shape, ends[1]))
        if statistic == "ratio":
            now, before = (self.value(name, cycles, proven=proven) for cycles in (at, at / 2))
            with np.errstate(divide="ignore", invalid="ignore"):
                return Bounds(now.low / before.high, now.high / before.low)
        if not statistic:
            return _bounds_at(curve, *mix_bounds(curve, name, self.standard), at, proven)
        limit = self.standard.limits.get(name)
        each = _bounds_at(curve, *specimen_bounds(curve, limit), at, proven)
        if statistic == "each":
            return each
        quantile = each.settled.mean(axis=-1) + curve.sign * _NORMAL_95 * self.spread(name, at)
        return Bounds(quantile, quantile)

    def spread(self, name: str, at: float) -> np.ndarray:
        """The specimens' standard deviation after `at` cycles; NaN unless all were read."""
        if name not in self.curves or len(self.curves[name].specimens) == 1:
            return np.full(self.shape, nan)
        return np.asarray(self.value(name, at, "each").settled.std(axis=-1, ddof=1))


def grade_name(standard: Standard, lasted: float, failed_by: float) -> str:
    """The grade of a mix that `lasted` so many cycles. `failed_by` is infinite if it did not."""
    letter, grades = standard.grading.grade_letter, sorted(standard.grading.grades)
    if not grades or np.isnan(lasted):
        return ""
    if reached := [grade for grade in grades if grade <= lasted]:
        return f"{letter}{reached[-1]}" if failed_by < inf else f"at least {letter}{reached[-1]}"
    if missed := [grade for grade in grades if grade > failed_by]:
        return f"below {letter}{missed[0]}"
    return "too early to grade"


def _bounds_at(
    curve: Curve, worst: np.ndarray, best: np.ndarray, at: float, proven: bool
) -> Bounds:
    cycles = curve.cycles
    if curve.irreversible and at > cycles[-1]:
        worst, best = np.full(best.shape[:-1], curve.ruin), best[..., -1]
    elif curve.irreversible and proven and at > cycles[0]:
        after, before = np.searchsorted(cycles, at), np.searchsorted(cycles, at, "right") - 1
        worst, best = worst[..., after], best[..., before]
    else:
        worst, best = curve.interpolate(worst, at), curve.interpolate(best, at)
    return Bounds(np.minimum(worst, best), np.maximum(worst, best))
