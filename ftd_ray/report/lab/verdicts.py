"""What was found for a requirement, and why a mix fails it, in words."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.expressions.tree import Bounds
from ftd_ray.durability import GradedTests
from ftd_ray.durability.grading.assessment import Assessment, Decision, classes, subject_bounds
from ftd_ray.durability.grading.shortfalls import Shortfall, shortfalls
from ftd_ray.durability.rounding import Rounding
from ftd_ray.report.lab import wording
from ftd_ray.report.lab.phrases import Phrase, Phrases

_MOST_SPECIMENS = 6


def statements(graded: GradedTests, most: int | None = None) -> list[str]:
    """What must be said beside the grades: why each mix fails, and which tests have not ended.

    Only the first `most` mixes are spoken of.
    """
    phrases = list(failures(graded, most))
    shown = {mix.name for mix in graded.mixes[:most]}
    if unfinished := [name for name in graded.unfinished if name in shown]:
        phrases.append(wording.interim_words(unfinished))
    return list(map(Phrases("en"), phrases))


def failures(graded: GradedTests, most: int | None = None) -> Iterator[Phrase]:
    """A sentence for each requirement that a mix fails, with its limit and its specimens."""
    for mix, result in zip(graded.mixes[:most], graded.exact["result"], strict=False):
        if result == Decision.FAIL:
            tests = graded.assessment(mix)
            for shortfall in shortfalls(mix, tests):
                yield Phrase(
                    "{mix} fails {requirement}: {found}",
                    mix=wording.mix_words(mix.name),
                    requirement=wording.requirement_words(shortfall.requirement, tests.standard),
                    found=wording.joined("{a}; {b}", list(_causes(shortfall, tests))),
                )


def found_words(requirement: Requirement, tests: Assessment) -> Phrase:
    """What one mix has of a requirement's subject; per specimen, if it asks that of each."""
    if requirement.name == "class":
        return wording.class_words(str(classes(tests)))
    if requirement.name == "frost_grade":
        return wording.grade_words(tests.frost_grade.item())
    low, high = map(np.atleast_1d, subject_bounds(tests, requirement))
    values = (Bounds(*ends) for ends in zip(low, high, strict=True))
    rule = tests.standard.rounding
    return wording.as_given("; ".join(_beside_limit(each, requirement, rule) for each in values))


def _causes(shortfall: Shortfall, tests: Assessment) -> Iterator[Phrase]:
    requirement, standard, rule = shortfall.requirement, tests.standard, tests.standard.rounding
    if requirement.statistic != "each" or not shortfall.specimens:
        yield Phrase("found {value}", value=found_words(requirement, tests))
    for name, cycles in shortfall.limits.items():
        yield Phrase(
            "{quantity} reached its limit of {limit} by {cycles} cycles",
            quantity=wording.quantity(name),
            limit=wording.limit_words(name, standard.grading.limits[name]),
            cycles=rule.text(cycles, 1),
        )
    for name, value in islice(shortfall.specimens.items(), _MOST_SPECIMENS):
        if shortfall.limits:
            at = rule.text(float(value.low), 1)
            yield Phrase("specimen {specimen} failed at {cycles} cycles", specimen=name, cycles=at)
        else:
            text = _beside_limit(value, requirement, rule)
            yield Phrase("specimen {specimen} has {value}", specimen=name, value=text)
    if (more := len(shortfall.specimens) - _MOST_SPECIMENS) > 0:
        yield Phrase("{count} more specimens", count=more)


def _beside_limit(value: Bounds, requirement: Requirement, rule: Rounding) -> str:
    """A value, with more digits where rounding would seem to contradict the verdict."""
    low, high = float(value.low), float(value.high)
    text = rule.between(
        low, high, "ratio" if requirement.statistic == "ratio" else requirement.name
    )
    if low == high and requirement.holds(float(text)) != requirement.holds(low):
        return rule.significant(low, 7)
    return text
