"""What a test report says, in its order: facts, results, signatures, method, and each mix."""

import re
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from itertools import chain
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data.remarks import remark
from ftd_ray.durability import GradedTests
from ftd_ray.durability.grading.assessment import Assessment, verdict
from ftd_ray.durability.grading.mixes import Mix
from ftd_ray.durability.grading.remarks import DEVIATIONS
from ftd_ray.report.lab import wording
from ftd_ray.report.lab.blocks import (
    Block,
    Chapter,
    Facts,
    Heading,
    LabReport,
    Lines,
    Signatures,
    TextTable,
)
from ftd_ray.report.lab.entries import Entries
from ftd_ray.report.lab.method import method_sentences, reading_sentences
from ftd_ray.report.lab.phrases import Phrases
from ftd_ray.report.lab.readings import excluded_table, figures, reading_tables, specimen_label
from ftd_ray.report.lab.verdicts import failures, found_words

Row = dict[Any, Any]
"""One mix's row of the grades."""
_DISCLAIMER = (
    "The results hold for the specimens tested. They were calculated by ftd-ray, whose rules come "
    "from secondary sources: this is no certificate of compliance. Whoever signs checks them "
    "against the standard."
)
_REPORT_NUMBER = re.compile(r"(test )?report ?(number|no\b|nr\b|id\b|#)|报告编号", re.I)
_MOST_RUNNING = 40
"""The characters that a number or a mix's name may take of the line on each page."""


def contents(graded: GradedTests, facts: dict[str, str], say: Phrases) -> LabReport:
    standard, entries = graded.standard, Entries(graded)
    results = [_results(row, graded, say) for row in graded.exact.to_dict("records")]
    rows, unfinished = dict(list(graded.readings.frame.groupby("mix"))), set(graded.unfinished)
    summary = _summary(graded, entries.shared | facts, results, say)
    details = {
        mix.name: list(_mix_blocks(mix, rows[mix.name], result, graded, entries, say))
        for mix, result in zip(graded.mixes, results, strict=True)
        if mix.curves
    }
    numbers = {
        mix.name: _number(facts) or _number(entries.facts(mix)) or _number(entries.shared)
        for mix in graded.mixes
    }
    checksum = sha256(ascii([summary, details]).encode()).hexdigest()[:8].upper()

    def running(mixes: list[str]) -> str:
        number = ", ".join(dict.fromkeys(filter(None, (numbers[name] for name in mixes))))
        names = f"{say.inline('mix')}: {_short(', '.join(mixes))}"
        if len(mixes) > 1 and names.endswith("…"):
            names = say.inline("{count} mixes", count=len(mixes))
        parts = [
            f"{say.inline('report number')}: {_short(number)}" if number else f"ID {checksum}",
            names,
        ]
        return " · ".join(
            parts if unfinished.isdisjoint(mixes) else [*parts, say.inline("interim")]
        )

    chapters = [Chapter(summary, running(list(numbers)))]
    chapters += [Chapter(blocks, running([name])) for name, blocks in details.items()]
    chinese = standard.chinese_method if say.language != "en" else ""
    english = standard.method if say.language != "zh" or not chinese else ""
    return LabReport(
        title=say("interim freeze-thaw test report" if unfinished else "freeze-thaw test report"),
        subtitle=" · ".join(filter(None, [standard.title, chinese, english])),
        language="en" if say.language == "en" else "zh-CN",
        chapters=chapters,
        software=f"ftd-ray {version('ftd-ray')}",
    )


def _summary(
    graded: GradedTests, facts: dict[str, str], results: list[dict[str, str]], say: Phrases
) -> list[Block]:
    sentences = method_sentences(graded.standard, graded.readings.frame["quantity"].unique())
    roles = [say(role) for role in ("tested by", "checked by", "approved by")]
    return [
        _facts(facts, graded.options.area, say),
        Heading(say.inline("results")),
        Lines([say(wording.ExtentPhrase(graded.readings.extent))]),
        TextTable([list(results[0]), *(list(row.values()) for row in results)]),
        Lines([*map(say, chain(*failures(graded).values())), *_cautions(graded, say)]),
        Signatures(roles, say.inline("date")),
        Lines([say(_DISCLAIMER)], small=True),
        Heading(say.inline("method and limits")),
        Lines([say(sentence) for sentence in chain(sentences, reading_sentences(graded.readings))]),
    ]


def _number(facts: dict[str, str]) -> str:
    return next((value for name, value in facts.items() if _REPORT_NUMBER.match(name)), "")


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _MOST_RUNNING else f"{line[: _MOST_RUNNING - 1]}…"


def _facts(given: dict[str, str], area: float | None, say: Phrases) -> Facts:
    """The facts at the top of the report or, if there are none, lines to fill in by hand."""
    facts = given or dict.fromkeys(map(say.inline, ["client", "laboratory", "test dates"]), "")
    return Facts(
        [*facts.items(), *([(say.inline("test area (mm²)"), f"{area:g}")] if area else [])]
    )


def _results(row: Row, graded: GradedTests, say: Phrases) -> dict[str, str]:
    """A mix's results under their headings, as the standard rounds them."""
    standard, found = graded.standard, {say("mix"): row["mix"]}
    rule = standard.rounding

    def index(name: str, step: float) -> str:
        if isnan(value := row.get(name, np.nan)):
            low, high = (row.get(f"{name}_{side}", np.nan) for side in ("low", "high"))
            return rule.between(low, high, name)
        whole, exact = rule.text(value, step), rule.reading(value, name)
        return whole if float(whole) == float(exact) else f"{whole} ({exact})"

    if standard.has_durability_factor:
        found[say("durability factor")] = index("durability_factor", 1)
    if standard.grades:
        found[say(wording.grade_title(standard))] = say(wording.grade_words(row["frost_grade"]))
    elif graded.borrows_grade:
        heading = say("frost grade by {title}", title=standard.grading.title)
        found[heading] = say(wording.grade_words(row["frost_grade"]))
    if standard.limits and not (standard.destructive or standard.has_durability_factor):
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


def _cautions(graded: GradedTests, say: Phrases) -> Iterator[str]:
    """What nobody should sign the first page without knowing."""
    if graded.readings.simulated:
        yield say("simulated data")
    if unfinished := ", ".join(graded.unfinished):
        yield say("interim results, since the test has not ended, in: {mixes}", mixes=unfinished)
    for each in graded.excluded:
        why = wording.remark_words(remark("excluded", specimen=each.specimen, reason=each.reason))
        yield say("{a}: {b}", a=wording.mix_words(each.mix), b=why)
    remarks = {mix.name: {each.kind for each in graded.remarks(mix)} for mix in graded.mixes}
    for kinds, words in (
        (("failed",), "specimens that failed, in: {mixes}"),
        (DEVIATIONS, "deviations from the method, in: {mixes}"),
        (("finding",), "readings to check, in: {mixes}"),
        (("noted", "noted-on-specimen"), "notes on the readings, in: {mixes}"),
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
    standard, tests = graded.standard, graded.assessment(mix)
    yield Heading(f"{say.inline('mix')}: {mix.name}")
    if facts := entries.facts(mix):
        yield Facts(list(facts.items()))
    yield TextTable([list(result)[1:], list(result.values())[1:]])
    if standard.requirements:
        yield _requirements(tests, say)
    if standard.has_durability_factor and "modulus" in mix.curves:
        yield _factors(mix, tests, say)
    remarks = graded.remarks(mix)
    if notes := [say(wording.remark_words(r)) for r in remarks if r.kind not in DEVIATIONS]:
        yield from (Heading(say.inline("notes"), 2), Lines(notes))
    deviations = [say(wording.remark_words(r)) for r in remarks if r.kind in DEVIATIONS]
    yield Heading(say.inline("deviations from the method"), 2)
    yield Lines(deviations or [say("none found in the readings")])
    yield figures(mix, standard, say)
    yield Heading(say.inline("readings"), 2)
    yield from reading_tables(mix, rows, standard, say)
    yield from (excluded_table(e, standard, say) for e in graded.excluded if e.mix == mix.name)
    yield from entries.table(mix, say)


def _requirements(tests: Assessment, say: Phrases) -> TextTable:
    rows = [
        [
            say(wording.requirement_words(each, tests.standard)),
            say(found_words(each, tests)),
            say(str(verdict(tests, [each]).decisions)),
        ]
        for each in tests.standard.requirements
    ]
    return TextTable([[say("requirement"), say("found"), say("verdict")], *rows])


def _factors(mix: Mix, tests: Assessment, say: Phrases) -> TextTable:
    """Each beam's durability factor, with their mean and spread."""
    name, factors, mean = "durability_factor", tests.specimen_factors, tests.durability_factor
    rule = tests.standard.rounding
    rows = [
        [specimen_label(mix, specimen), rule.between(low, high, name)]
        for specimen, low, high in zip(mix.curves["modulus"].specimens, *factors, strict=True)
    ]
    if len(rows) > 1:
        rows.append([say.inline("mean"), rule.between(float(mean.low), float(mean.high), name)])
        rows.append([say.inline("SD"), rule.reading(factors.settled.std(ddof=1), name)])
    table = [[say("specimen"), say("durability factor")], *rows]
    across = len(rows) <= 8
    return TextTable([list(row) for row in zip(*table, strict=True)] if across else table)
