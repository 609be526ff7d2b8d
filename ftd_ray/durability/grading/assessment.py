"""A standard's indices and verdicts for many tests at once, whether measured or sampled.

A pass or a fail is given only where the curves prove it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, reduce
from math import inf, nan
from typing import Literal, NamedTuple

import numpy as np

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.expressions.tree import Bounds, evaluate_bounds
from ftd_ray.concrete.quantities import QUANTITIES
from ftd_ray.data import headers
from ftd_ray.data.remarks import Worded
from ftd_ray.data.scope import refusal
from ftd_ray.durability.grading.curves import Curve, last_read, mix_bounds, pick, specimen_bounds
from ftd_ray.durability.standards.standard import Standard

_NORMAL_95 = 1.645


class Decision(StrEnum):
    """What the readings say of a requirement."""

    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class FrostGrade(Worded):
    """A grade such as F150, and whether the readings settle it or only bound it."""

    bound: Literal["exactly", "at least", "below", "too early", "none"]
    letter: str = ""
    cycles: int = 0

    @classmethod
    def of(cls, standard: Standard, lasted: float, failed_by: float) -> "FrostGrade":
        """The grade of a mix that `lasted` so many cycles. `failed_by` may be infinite."""
        letter, grades = standard.grading.grade_letter, sorted(standard.grading.grades)
        if not grades or np.isnan(lasted):
            return NO_GRADE
        if reached := [grade for grade in grades if grade <= lasted]:
            return cls("exactly" if failed_by < inf else "at least", letter, reached[-1])
        if missed := [grade for grade in grades if grade > failed_by]:
            return cls("below", letter, missed[0])
        return cls("too early")

    @property
    def name(self) -> str:
        return f"{self.letter}{self.cycles}"

    def __str__(self) -> str:
        words = {"exactly": self.name, "too early": "too early to grade", "none": ""}
        return words.get(self.bound, f"{self.bound} {self.name}")


NO_GRADE = FrostGrade("none")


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
    """Each is under its key in `QUANTITIES`, or under the name of its column."""
    measured: bool = False
    """Between two readings nothing is proven, whereas a model's curve may be interpolated."""
    known: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Per test, the inputs and facts that requirements name. No reading changes them."""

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
        return Failure(*(reduce(np.minimum, cycles) for cycles in zip(*each, strict=True)))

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
        """Each test's `FrostGrade`."""
        pairs = zip(self.failure.low.flat, self.failure.high.flat, strict=True)
        grades = [FrostGrade.of(self.standard, low, high) for low, high in pairs]
        return np.array(grades, object).reshape(self.shape)

    def value(self, name: str, at: float, statistic: str = "", proven: bool = False) -> Bounds:
        """A quantity after `at` cycles: the mix's, or a `statistic` as in `Requirement`.

        With `proven`, a value between two readings is only known to lie between them.
        """
        if (curve := self.curves.get(name)) is None:
            ends = sorted([QUANTITIES[name].intact or 0, QUANTITIES[name].ruin])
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


class Proof(NamedTuple):
    """Whether each test is proven to pass, or to fail. Where neither is, it is undecided."""

    passed: np.ndarray
    failed: np.ndarray

    @property
    def decisions(self) -> np.ndarray:
        """Each test's `Decision`, by its value."""
        return np.select(
            [self.failed, self.passed],
            [Decision.FAIL.value, Decision.PASS.value],
            Decision.UNDECIDED.value,
        )


def verdict(tests: Assessment, requirements: Iterable[Requirement] | None = None) -> Proof:
    """Whether all `requirements` are met.

    By default they are the standard's or, if it has none, to reach no limit in a full test.
    """
    if requirements is None:
        full = tests.standard.cycles
        lasts = Requirement("", "cycles_to_failure", ">=", full, full)
        requirements = tests.standard.requirements or [lasts]
    passed, failed = zip(*(_verdict(tests, each) for each in requirements), strict=True)
    return Proof(reduce(np.logical_and, passed), reduce(np.logical_or, failed))


def subject_bounds(tests: Assessment, requirement: Requirement) -> Bounds:
    """What the curves allow for a requirement's subject; per specimen if it says "each"."""
    bounds = {name: _name_bounds(tests, name, requirement) for name in requirement.names}
    return evaluate_bounds(requirement.subject, bounds)


def _name_bounds(tests: Assessment, name: str, requirement: Requirement) -> Bounds:
    if name == "durability_factor":
        return tests.specimen_factors if requirement.statistic else tests.durability_factor
    if name in ("frost_grade", "cycles_to_failure"):
        needed = tests.standard.grading.measures if name == "frost_grade" else ()
        complete = not tests.measured or all(each in tests.curves for each in needed)
        return Bounds(
            tests.failure.proven if complete else np.zeros(tests.shape), tests.failure.high
        )
    if name in tests.curves or (name in QUANTITIES and QUANTITIES[name].intact is not None):
        at = tests.standard.cycles if requirement.at is None else requirement.at
        return tests.value(name, at, requirement.statistic, proven=tests.measured)
    value = np.broadcast_to(tests.known.get(name, nan), tests.shape)
    return Bounds(value, value)


def classes(tests: Assessment) -> np.ndarray:
    """The best class that each test is shown to reach. Blank while the test is unfinished."""
    *better, last = tests.standard.classes
    verdicts = [class_verdict(tests, name) for name in better]
    end = min(each.at or tests.standard.cycles for each in tests.standard.class_conditions)
    read = sum(tests.value(name, end).settled for name in tests.standard.measures)
    finished = ~np.isnan(read) | verdicts[-1].failed
    return np.select([*(each.passed for each in verdicts), finished], [*better, last], "")


def _verdict(tests: Assessment, requirement: Requirement) -> Proof:
    if requirement.subject == "class":
        return class_verdict(tests, requirement.label)
    low, high = subject_bounds(tests, requirement)
    worst, best = (low, high) if requirement.is_minimum else (high, low)
    passed, failed = requirement.holds(worst), ~requirement.holds(best) & ~np.isnan(best)
    if passed.shape == tests.shape:
        return Proof(passed, failed)
    return Proof(np.asarray(passed.all(axis=-1)), np.asarray(failed.any(axis=-1)))


def class_verdict(tests: Assessment, name: str) -> Proof:
    """Whether each test reaches this class or a better one."""
    names = list(tests.standard.classes)
    if name not in names[:-1]:
        known = f"has the classes {headers.listed(names[:-1])}" if names else "has no classes"
        raise refusal(name, f"{tests.standard.title} {known}")
    reached = names[: names.index(name) + 1]
    ways = [way for better in reached for way in tests.standard.class_ways[better]]
    passed, failed = zip(*(verdict(tests, way) for way in ways), strict=True)
    return Proof(reduce(np.logical_or, passed), reduce(np.logical_and, failed))
