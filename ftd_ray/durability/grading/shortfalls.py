"""Why a mix fails: each requirement that it misses, and the specimens that miss it too."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.expressions.tree import Bounds
from ftd_ray.durability.grading.assessment import Assessment, subject_bounds, verdict
from ftd_ray.durability.grading.mixes import Mix


class Shortfall(NamedTuple):
    """A requirement that the readings of one mix rule out."""

    requirement: Requirement
    specimens: dict[str, Bounds]
    """The specimens that miss it on their own, with their values. For a grade, those are cycles."""
    limits: dict[str, float]
    """For a grade or a number of cycles: when the mix reached each limit that it reached early."""


def shortfalls(mix: Mix, tests: Assessment) -> Iterator[Shortfall]:
    """The requirements that a mix fails, given its own `tests`. A class has its conditions too."""
    for each in tests.standard.requirements:
        if not verdict(tests, [each]).failed:
            continue
        if each.subject in ("frost_grade", "cycles_to_failure") and each.is_minimum:
            yield _too_early(mix, tests, each)
        elif each.subject == "class":
            yield Shortfall(each, {}, {})
            # Of the ways to a class within a usual test, the last has the widest limit.
            ways = tests.standard.class_ways[each.label]
            read = [way for way in ways if (way[0].at or 0) <= tests.standard.cycles] or ways
            for condition in read[-1]:
                if verdict(tests, [condition]).failed:
                    yield Shortfall(condition, _beyond(mix, tests, condition), {})
        else:
            yield Shortfall(each, _beyond(mix, tests, each), {})


def _beyond(mix: Mix, tests: Assessment, requirement: Requirement) -> dict[str, Bounds]:
    curve = mix.curves.get(
        "modulus" if requirement.name == "durability_factor" else requirement.name
    )
    if curve is None or len(curve.specimens) == 1 or requirement.statistic == "ratio":
        return {}
    low, high = subject_bounds(tests, replace(requirement, statistic="each"))
    best = high if requirement.is_minimum else low
    return {
        mix.specimens[curve.specimens[row]]: Bounds(low[row], high[row])
        for row in np.flatnonzero(~requirement.holds(best) & ~np.isnan(best))
    }


def _too_early(mix: Mix, tests: Assessment, requirement: Requirement) -> Shortfall:
    failures = {n: f for n, f in tests.failures.items() if not requirement.holds(f.high)}
    first: dict[str, float] = {}
    for name in failures:
        numbers = mix.curves[name].specimens
        for number, at in zip(numbers, tests.specimen_failures[name], strict=True):
            if len(numbers) > 1 and not requirement.holds(at):
                first[mix.specimens[number]] = min(at, first.get(mix.specimens[number], at))
    specimens = {name: Bounds(np.array(at), np.array(at)) for name, at in first.items()}
    reached = {name: float(failure.high) for name, failure in failures.items()}
    if tests.standard.destructive:  # nothing is known between two checks
        checks = {name: mix.curves[name].cycles for name in reached}
        reached = {name: checks[name][checks[name] >= at][0] for name, at in reached.items()}
    return Shortfall(requirement, specimens, reached)
