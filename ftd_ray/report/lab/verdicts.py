"""What was found for a requirement, and why a mix fails it, in words."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.expressions.tree import Bounds
from ftd_ray.durability import GradedTests
from ftd_ray.durability.grading.assessment import Assessment, Decision, classes, subject_bounds
from ftd_ray.durability.grading.mixes import Mix
from ftd_ray.durability.grading.shortfalls import Shortfall, shortfalls
from ftd_ray.durability.rounding import Rounding
from ftd_ray.report.lab import wording
from ftd_ray.report.lab.phrases import Phrase, Phrases

_MOST_SPECIMENS = 6


def statements(graded: GradedTests, most: int | None = None) -> dict[str, list[str]]:
    """For each of the first `most` mixes, why it fails, and whether its result is interim."""
    say, unfinished = Phrases("en"), set(graded.unfinished)
    found = {name: list(map(say, causes)) for name, causes in failures(graded, most).items()}
    for name in unfinished.intersection(found):
        found[name].append(
            f"{say(wording.mix_words(name))} has an interim result: its test has not ended"
        )
    return found


def failures(graded: GradedTests, most: int | None = None) -> dict[str, list[Phrase]]:
    """Per mix, a sentence for each requirement that it fails, with the limit and the specimens."""
    results = zip(graded.mixes[:most], graded.exact["result"], strict=False)
    return {
        mix.name: list(_failures(mix, graded.assessment(mix))) if result == Decision.FAIL else []
        for mix, result in results
    }


def _failures(mix: Mix, tests: Assessment) -> Iterator[Phrase]:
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
