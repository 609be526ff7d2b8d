"""What a test report says, in its order: facts, results, method, signatures, and each mix."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.data.remarks import Remark
from ftd_ray.durability import GradedTests
from ftd_ray.durability.grading.assessment import Assessment, classes, subject_bounds, verdict
from ftd_ray.durability.grading.mixes import Mix
from ftd_ray.durability.grading.remarks import DEVIATIONS
from ftd_ray.report.lab import wording
from ftd_ray.report.lab.blocks import Block, Facts, Heading, LabReport, Lines, Signatures, TextTable
from ftd_ray.report.lab.entries import Entries
from ftd_ray.report.lab.method import has_durability_factor, method_sentences
from ftd_ray.report.lab.phrases import Phrases
from ftd_ray.report.lab.readings import figures, reading_tables, specimen_label
from ftd_ray.report.lab.wording import between, reading
from ftd_ray.wording import to_step

Row = dict[Any, Any]
"""One mix's row of the grades."""
_DISCLAIMER = (
    "The results hold for the specimens tested. They were calculated by ftd-ray, whose rules come "
    "from secondary sources: this is no certificate of compliance. Whoever signs checks them "
    "against the standard."
)


def contents(graded: GradedTests, facts: dict[str, str], say: Phrases) -> LabReport:
    standard, grades = graded.standard, graded.values.to_dict("records")
    entries = Entries(graded)
    results = [_results(row, graded, say) for row in grades]
    sentences = method_sentences(standard, graded.readings.frame["quantity"].unique())
    blocks: list[Block] = [
        _facts(entries.shared | facts, graded.options.area, say),
        Heading(say.inline("results")),
        TextTable([list(results[0]), *(list(row.values()) for row in results)]),
        Lines(list(_cautions(graded, say))),
        Heading(say.inline("method and limits")),
        Lines([say(sentence) for sentence in sentences]),
        Signatures(
            [say(role) for role in ("tested by", "checked by", "approved by")], say.inline("date")
        ),
        Lines([say(_DISCLAIMER)], small=True),
    ]
    rows = dict(list(graded.readings.frame.groupby("mix")))
    for mix, result in zip(graded.mixes, results, strict=True):
        if mix.curves:
            blocks.append(Heading(f"{say.inline('mix')}: {mix.name}", new_page=True))
            blocks += _mix_blocks(mix, rows[mix.name], result, graded, entries, say)
    chinese = standard.chinese_method if say.language != "en" else ""
    english = standard.method if say.language != "zh" or not chinese else ""
    subtitle = " · ".join(filter(None, [standard.title, chinese, english]))
    language = "en" if say.language == "en" else "zh-CN"
    return LabReport(say("freeze-thaw test report"), subtitle, language, blocks)


def _facts(given: dict[str, str], area: float | None, say: Phrases) -> Facts:
    """The facts at the top of the report or, if there are none, lines to fill in by hand."""
    facts = given or dict.fromkeys(map(say.inline, ["client", "laboratory", "test dates"]), "")
    return Facts(
        [*facts.items(), *([(say.inline("test area (mm²)"), f"{area:g}")] if area else [])]
    )


def _results(row: Row, graded: GradedTests, say: Phrases) -> dict[str, str]:
    """A mix's results under their headings, as the standard rounds them."""
    standard, found = graded.standard, {say("mix"): row["mix"]}

    def index(name: str, step: float) -> str:
        if isnan(value := row.get(name, np.nan)):
            return between(row.get(f"{name}_low", np.nan), row.get(f"{name}_high", np.nan), name)
        whole, exact = to_step(value, step), reading(value, name)
        return whole if float(whole) == float(exact) else f"{whole} ({exact})"

    if has_durability_factor(standard):
        found[say("durability factor")] = index("durability_factor", 1)
    if standard.grades:
        found[say(wording.grade_title(standard))] = say(wording.grade_words(row["frost_grade"]))
    elif _shows_lent_grade(graded):
        heading = say("frost grade by {title}", title=standard.grading.title)
        found[heading] = say(wording.grade_words(row["frost_grade"]))
    if standard.limits and not (standard.destructive or has_durability_factor(standard)):
        found[say("cycles to failure")] = index("cycles_to_failure", 1)
    at_the_end = standard.measures if "scaling" in standard.measures else ()
    for name in at_the_end:
        heading = say(
            "{what} at {cycles:g} cycles", what=wording.with_unit(name), cycles=standard.cycles
        )
        found[heading] = index(name, standard.scaling_step if name == "scaling" else 0.1)
    if standard.classes:
        found[say("class")] = say(wording.class_words(row["class"]))
    if standard.requirements:
        found[say("verdict")] = say(row["result"])
    return found


def _shows_lent_grade(graded: GradedTests) -> bool:
    """Another standard's grade is shown only if it was asked for, or no standard was named."""
    asked = any(each.subject == "frost_grade" for each in graded.standard.requirements)
    return bool(graded.standard.graded_by) and (asked or not graded.named)


def _remarks(mix: Mix, graded: GradedTests) -> list[Remark]:
    """A mix's remarks, without those that concern only another standard's grade."""
    own = graded.standard.grading if _shows_lent_grade(graded) else graded.standard
    return [
        each
        for each in graded.remarks(mix)
        if each.kind not in ("unmeasured", "short", "failed")
        or each.values["quantity"] in (*own.measures, *own.limits)
    ]


def _cautions(graded: GradedTests, say: Phrases) -> Iterator[str]:
    """What nobody should sign the first page without knowing."""
    if graded.readings.simulated:
        yield say("simulated data")
    if not graded.named and graded.standard.title:
        yield say("this standard was not named, but chosen to suit the readings")
    remarks = {mix.name: {each.kind for each in _remarks(mix, graded)} for mix in graded.mixes}
    for kinds, words in (
        (("failed",), "specimens that failed, in: {mixes}"),
        (DEVIATIONS, "deviations from the method, in: {mixes}"),
        (("finding",), "readings to check, in: {mixes}"),
        (("empty",), "no readings, in: {mixes}"),
    ):
        if names := [name for name, found in remarks.items() if not found.isdisjoint(kinds)]:
            yield say(words, mixes=", ".join(names))


def _mix_blocks(
    mix: Mix,
    rows: pd.DataFrame,
    result: dict[str, str],
    graded: GradedTests,
    entries: Entries,
    say: Phrases,
) -> Iterator[Block]:
    standard = graded.standard
    known = {name: np.array(value) for name, value in mix.known.items()}
    tests = Assessment(standard, mix.curves, measured=True, known=known)
    if facts := entries.facts(mix):
        yield Facts(list(facts.items()))
    yield TextTable([list(result)[1:], list(result.values())[1:]])
    if standard.requirements:
        headings = [say("requirement"), say("found"), say("verdict")]
        yield TextTable([headings, *(_checked(each, tests, say) for each in standard.requirements)])
    if has_durability_factor(standard) and "modulus" in mix.curves:
        yield _factors(mix, tests, say)
    remarks = _remarks(mix, graded)
    if notes := [say(wording.remark_words(r)) for r in remarks if r.kind not in DEVIATIONS]:
        yield from (Heading(say.inline("notes"), 2), Lines(notes))
    deviations = [say(wording.remark_words(r)) for r in remarks if r.kind in DEVIATIONS]
    yield Heading(say.inline("deviations from the method"), 2)
    yield Lines(deviations or [say("none found in the readings")])
    yield figures(mix, standard, say)
    yield Heading(say.inline("readings"), 2)
    yield from reading_tables(mix, rows, standard, say)
    yield from entries.table(mix, say)


def _checked(requirement: Requirement, tests: Assessment, say: Phrases) -> list[str]:
    name, standard = requirement.name, tests.standard
    if name == "class":
        found = say(wording.class_words(str(classes(tests))))
    elif name == "frost_grade":
        found = say(wording.grade_words(tests.frost_grade.item()))
    else:
        low, high = map(np.atleast_1d, subject_bounds(tests, requirement))
        name = "ratio" if requirement.statistic == "ratio" else name
        found = "; ".join(
            _beside_limit(*ends, name, requirement) for ends in zip(low, high, strict=True)
        )
    result = str(verdict(tests, [requirement]).decisions)
    return [say(wording.requirement_words(requirement, standard)), found, say(result)]


def _beside_limit(low: float, high: float, name: str, requirement: Requirement) -> str:
    """A value, with more digits where rounding would seem to contradict the verdict."""
    text = between(low, high, name)
    return f"{low:.7g}" if low == high and float(text) == requirement.value else text


def _factors(mix: Mix, tests: Assessment, say: Phrases) -> TextTable:
    """Each beam's durability factor, with their mean and spread."""
    name, factors, mean = "durability_factor", tests.specimen_factors, tests.durability_factor
    rows = [
        [specimen_label(mix, specimen), between(low, high, name)]
        for specimen, low, high in zip(mix.curves["modulus"].specimens, *factors, strict=True)
    ]
    if len(rows) > 1:
        rows.append([say.inline("mean"), between(float(mean.low), float(mean.high), name)])
        rows.append([say.inline("SD"), reading(factors.settled.std(ddof=1), name)])
    table = [[say("specimen"), say("durability factor")], *rows]
    across = len(rows) <= 8
    return TextTable([list(row) for row in zip(*table, strict=True)] if across else table)
