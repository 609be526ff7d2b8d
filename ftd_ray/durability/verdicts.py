"""Pass, fail or undecided. Either of the first two is given only where the curves prove it."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from ftd_ray.data import headers
from ftd_ray.durability.assessment import Assessment
from ftd_ray.durability.curves import MEASURES, Bounds
from ftd_ray.durability.requirements import Requirement, parse_requirements, refusal


class Verdict(NamedTuple):
    """Per test. Where neither is true, it is undecided."""

    passed: np.ndarray
    failed: np.ndarray

    @property
    def words(self) -> np.ndarray:
        return np.where(self.failed, "fail", np.where(self.passed, "pass", "undecided"))


def verdict(tests: Assessment, requirements: Iterable[Requirement] | None = None) -> Verdict:
    """Whether all `requirements` are met.

    By default they are the standard's or, if it has none, to reach no limit in a full test.
    """
    if requirements is None:
        full = tests.standard.cycles
        lasts = Requirement("", "cycles_to_failure", ">=", full, full)
        requirements = tests.standard.requirements or [lasts]
    passed, failed = zip(*(_verdict(tests, each) for each in requirements), strict=True)
    return Verdict(reduce(np.logical_and, passed), reduce(np.logical_or, failed))


def subject_bounds(tests: Assessment, requirement: Requirement) -> Bounds:
    """What the curves allow for a requirement's subject; per specimen if it says "each"."""
    subject = requirement.subject
    if subject == "durability_factor":
        return tests.specimen_factors if requirement.statistic else tests.durability_factor
    if subject in ("frost_grade", "cycles_to_failure"):
        needed = tests.standard.grading.measures if subject == "frost_grade" else ()
        complete = not tests.measured or all(name in tests.curves for name in needed)
        return Bounds(tests.failure.proven * complete, tests.failure.high)
    if requirement.written in tests.curves:
        subject = requirement.written
    elif subject not in MEASURES:
        subject = headers.match(subject, tests.curves) or subject
    if subject not in tests.curves and subject not in MEASURES:
        return Bounds(*np.full((2, *tests.shape, *[1] * (requirement.statistic == "each")), np.nan))
    at = tests.standard.cycles if requirement.at is None else requirement.at
    return tests.value(subject, at, requirement.statistic, proven=tests.measured)


def classes(tests: Assessment) -> np.ndarray:
    """The best class that each test is shown to reach. Blank while the test is unfinished."""
    *better, last = tests.standard.classes
    verdicts = [class_verdict(tests, name) for name in better]
    end = min(each.at or tests.standard.cycles for each in tests.standard.class_conditions)
    read = sum(tests.value(name, end).settled for name in tests.standard.measures)
    finished = ~np.isnan(read) | verdicts[-1].failed
    return np.select([*(each.passed for each in verdicts), finished], [*better, last], "")


def _verdict(tests: Assessment, requirement: Requirement) -> Verdict:
    if requirement.subject == "class":
        return class_verdict(tests, requirement.label)
    low, high = subject_bounds(tests, requirement)
    worst, best = (low, high) if ">" in requirement.sign else (high, low)
    passed, failed = requirement.holds(worst), ~requirement.holds(best) & ~np.isnan(best)
    if passed.shape == tests.shape:
        return Verdict(passed, failed)
    return Verdict(np.asarray(passed.all(axis=-1)), np.asarray(failed.any(axis=-1)))


def class_verdict(tests: Assessment, name: str) -> Verdict:
    """Whether each test reaches this class or a better one."""
    names = list(tests.standard.classes)
    if name not in names[:-1]:
        known = f"has the classes {headers.listed(names[:-1])}" if names else "has no classes"
        raise refusal(name, f"{tests.standard.title} {known}")
    ways = [
        way for better in names[: names.index(name) + 1] for way in tests.standard.classes[better]
    ]
    passed, failed = zip(*(verdict(tests, parse_requirements([way])) for way in ways), strict=True)
    return Verdict(reduce(np.logical_or, passed), reduce(np.logical_and, failed))
