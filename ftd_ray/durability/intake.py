"""A table's readings, and the standard that they are to be judged by."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data import Readings, Remedy, Source, UserError, headers, load_readings
from ftd_ray.durability.choosing import choose_standard
from ftd_ray.durability.curves import MEASURES
from ftd_ray.durability.measured import CUBES
from ftd_ray.durability.options import MeasuredGrading
from ftd_ray.durability.requirements import INDICES, Requirement, parse_requirements, refusal
from ftd_ray.durability.standards import STANDARDS, Standard, load_standard

_NAMES_A_STANDARD = re.compile(r"standard|method|procedure|norm\b|标准|依据|方法", re.I)
_REVERSED = str.maketrans("<>", "><")
_CHINESE = re.compile("[模频损声质]|波速|重量")  # and not Japanese, whose JIS A 1148 is c666


def read_test(table: Source, options: MeasuredGrading) -> tuple[Readings, Standard, bool]:
    """The readings, their standard, and whether the user or the sheet named it."""
    readings = _load(table, options)
    if readings.frame.empty:
        raise UserError("the table has no readings yet", kind="no-readings")
    require = []
    for each in parse_requirements(options.require):
        if each.subject not in (*INDICES, *MEASURES, *readings.targets):
            each = _in_standard_units(each, readings.frame)
        if each.subject not in (*INDICES, *MEASURES, *readings.targets):
            readings = _with_column(readings, each, table, options)
        require.append(each.text)

    names = set(readings.frame["quantity"].unique())
    names |= {"strength_loss"} if names.issuperset(CUBES) else set()
    named: Any = options.standard
    guessed = None
    if options.threshold is None:
        named, guessed = named or _in_facts(readings, names), _in_readings(readings.frame, names)
    chosen = {"standard": named or guessed, "require": tuple(require)}
    standard = choose_standard(options.model_copy(update=chosen), sorted(names))
    _check_judged(standard, names, options)
    return readings, standard, named is not None


def _check_judged(standard: Standard, names: set[str], options: MeasuredGrading) -> None:
    """Refuse readings that would go unjudged, or be judged at a moment that nobody chose."""
    if standard.destructive and "strength_loss" not in names and names & {*CUBES}:
        raise UserError(
            "a loss of strength needs frozen cubes and control cubes of the same age",
            Remedy("name the frozen cubes' column", "strength"),
            Remedy("name the control cubes' column", "control_strength"),
            kind="no-controls",
        )
    for each in standard.requirements if not standard.measures else ():
        if each.at is None and options.test_cycles is None:
            raise refusal(
                each.text, f"no standard says when: write '{each.text} at 28', or the like"
            )
    if not (standard.measures or standard.limits or standard.require):
        raise UserError(
            f"no standard judges {headers.listed(sorted(names))}",
            Remedy("find the cycles at which it reaches a value", "threshold"),
            kind="no-standard",
        )


def _load(table: Source, options: MeasuredGrading) -> Readings:
    """A column of no known quantity is no open question if a requirement names it."""
    as_written = options.threshold is not None
    try:
        return load_readings(table, options, limits=_limits(options), as_written=as_written)
    except UserError as error:
        column, asked = error.finding.column or "", parse_requirements(options.require)
        is_asked = any(headers.match(each.subject, [column]) for each in asked)
        if error.finding.kind != "unknown-readings" or not is_asked or column in options.ignore:
            raise
        return _load(table, options.model_copy(update={"ignore": (*options.ignore, column)}))


def _limits(options: MeasuredGrading) -> dict[str, float]:
    """The limits before the table is read, which say whether an odd cell would decide a grade."""
    usual = STANDARDS["c666"].grading.limits | STANDARDS["gb-slow"].limits
    own = load_standard(options.standard).limits if options.standard else {}
    return usual | own | options.own_limits


def _in_facts(readings: Readings, names: set[str]) -> Standard | None:
    """The standard that the lines above the table name, if the readings suit it."""
    facts = (fact for of_mix in readings.facts.values() for fact in of_mix.items())
    found = {}
    for text in {text for label, text in facts if _NAMES_A_STANDARD.search(label)}:
        if text.lower().endswith(".toml"):
            remedy = Remedy("name that file", "standard", text)
            raise UserError(f"the sheet was made for {text!r}", remedy, kind="which-standard")
        suited = [s for s in STANDARDS.values() if _mentions(text, s) and names & {*s.measures}]
        if suited:
            best = max(suited, key=lambda s: (_mentions(text, s), len(names & {*s.measures})))
            found[best.name] = best
    if len(found) > 1:
        remedies = Remedy("grade one sheet", "sheet"), Remedy("grade all by one", "standard")
        message = f"the sheets name several standards: {headers.listed(sorted(found))}"
        raise UserError(message, *remedies, kind="which-standard")
    return next(iter(found.values()), None)


def _mentions(text: str, standard: Standard) -> int:
    """How many of the standard's names `text` holds, however spaced, but not within a word."""
    count = 0
    for name in {name.lower() for name in (standard.name, *standard.aliases)}:
        edge = r"\d" if name.isdigit() else "[a-z]"
        spaced = r"\s?".join(map(re.escape, name))
        count += bool(re.search(f"(?<!{edge}){spaced}(?!{edge})", text, re.I))
    return count


def _in_readings(frame: pd.DataFrame, names: set[str]) -> Standard | None:
    """The method that the readings look like, where their quantities alone leave it open.

    It comes without its pass marks: a guess passes nothing.
    """
    if "modulus" in names and frame["cycles"].max() > 2 * STANDARDS["cif"].cycles:
        names = names - {"scaling"}
    if "scaling" not in names:
        chinese = any(map(_CHINESE.search, frame["column"].unique()))
        return STANDARDS["gb-rapid"] if chinese and "modulus" in names else None
    count = frame.groupby("mix")["specimen"].nunique().max()
    if "modulus" in names:
        name = "cif"
    elif frame["cycles"].max() >= 42 or count == STANDARDS["slab"].specimens:
        name = "slab"
    else:
        name = "cdf" if count >= STANDARDS["cdf"].specimens else "en1338"
    return STANDARDS[name].replace(require=())


def _in_standard_units(requirement: Requirement, frame: pd.DataFrame) -> Requirement:
    """A requirement on a column such as "Damage" as one on its measure, if the two are in step."""
    rows = frame[frame["column"] == headers.match(requirement.subject, frame["column"].unique())]
    if rows["raw"].nunique() < 2 or rows["quantity"].nunique() > 1:
        return requirement
    line = np.polyfit(rows["raw"], rows["value"], 1)
    if requirement.statistic == "ratio" or not np.allclose(
        np.polyval(line, rows["raw"]), rows["value"]
    ):
        return requirement
    sign = requirement.sign if line[0] > 0 else requirement.sign.translate(_REVERSED)
    value = round(line[0] * requirement.value + line[1], 8)
    at = "" if requirement.at is None else f" at {requirement.at:g}"
    text = f"{requirement.statistic} {rows['quantity'].iloc[0]} {sign} {value:.8g}{at}"
    return parse_requirements([text.replace("_", " ")])[0]


def _with_column(
    readings: Readings, requirement: Requirement, table: Source, options: MeasuredGrading
) -> Readings:
    """`readings`, and the column that a requirement names as it was written."""
    column = headers.match(requirement.subject, readings.sheet.columns)
    if column is None:
        known = headers.listed(readings.sheet.columns, 30)
        raise refusal(requirement.text, f"the table has no such column, only {known}")
    ignore = tuple(name for name in options.ignore if not headers.match(name, [column]))
    only = options.model_copy(update={"target": (column,), "ignore": ignore})
    more = load_readings(table, only, as_written=True)
    frame = pd.concat([readings.frame, more.frame], ignore_index=True)
    return replace(readings, frame=frame, targets=readings.targets | more.targets)
