"""A table's readings, and the standard that they are to be judged by."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.quantities import CUBES, INDICES, QUANTITIES
from ftd_ray.data import ColumnRole, Readings, Remedy, Source, UserError, headers, load_readings
from ftd_ray.data.defined import fact_columns
from ftd_ray.data.scope import Scope, refusal, with_evident_unit
from ftd_ray.data.values import numbers_in_one_unit
from ftd_ray.durability.grading.mixes import Mix, gather_mixes
from ftd_ray.durability.options import GradeOptions
from ftd_ray.durability.standards.choice import choose_standard
from ftd_ray.durability.standards.standard import STANDARDS, Standard, load_standard

_NAMES_A_STANDARD = re.compile(r"standard|method|procedure|norm\b|标准|依据|方法", re.I)
_CHINESE = re.compile("[模频损声质]|波速|重量")  # and not Japanese, whose JIS A 1148 is c666


class LabTests(NamedTuple):
    """One table's tests, ready to be judged."""

    readings: Readings
    standard: Standard
    named: bool
    """Whether the user or the sheet named the standard."""
    mixes: list[Mix]


def read_test(table: Source, options: GradeOptions) -> LabTests:
    """Read a table, choose its standard, and bind the requirements to it."""
    readings = _load(table, options)
    if readings.frame.empty:
        raise UserError("the table has no readings yet", kind="no-readings")
    scope = _scope(readings)
    asked, names = scope.requirements(options.require), _quantities(readings)
    named: Any = options.standard
    guessed = None
    if options.threshold is None:
        named = named or _in_facts(readings, names)
        guessed = _in_readings(readings.frame, names, asked)
    chosen = options.model_copy(update={"standard": named or guessed})
    standard = choose_standard(chosen, sorted(names), asked, scope)

    used = dict.fromkeys(name for each in standard.requirements for name in each.names)
    others = [name for name in used if name not in (*names, *INDICES, *QUANTITIES)]
    _check_no_debris(standard, readings, others)
    known = _known_values(readings, others)
    for column in others:
        if column not in known:
            readings = _with_column(readings, column, table, options)
    readings = replace(readings, findings=(*readings.findings, *scope.findings))
    standard = with_known(standard, known.columns)
    _check_judged(standard, names, options)
    mixes = gather_mixes(readings.frame, readings.mixes, readings.targets, standard, known)
    return LabTests(readings, standard, named is not None, mixes)


def with_known(standard: Standard, known: Collection[str]) -> Standard:
    """The standard, with each requirement on `known` values alone settled from the start."""
    requirements = []
    for each in standard.requirements:
        if set(each.names) <= set(known):
            if each.statistic not in ("", "each"):
                raise refusal(each.text, "this is one value for the whole mix")
            each = replace(each, at=0.0)
        requirements.append(each)
    return standard.replace(requirements=tuple(requirements))


def _quantities(readings: Readings) -> set[str]:
    names = set(readings.frame["quantity"].unique())
    return names | {"strength_loss"} if names.issuperset(CUBES) else names


def _scope(readings: Readings) -> Scope:
    """The names of a table of readings: its quantities, its columns and the facts above it."""
    targets = (*readings.written.values(), *readings.targets.values())
    written = {t.name: t for t in targets if t.quantity and t.name in readings.sheet.columns}
    columns = [role for role, _ in fact_columns(readings.sheet, []).values()]
    largest = readings.designs.max(numeric_only=True).dropna()
    columns += [with_evident_unit(each, largest.get(each.name)) for each in readings.columns]
    return Scope(columns, written, curves={*_quantities(readings), *INDICES})


def _known_values(readings: Readings, names: list[str]) -> pd.DataFrame:
    """Per mix, those of `names` that are facts, or inputs with one value for each mix."""
    known = pd.DataFrame(index=pd.Index(readings.mixes))
    facts = fact_columns(readings.sheet, [readings.fact_keys[mix] for mix in readings.mixes])
    for name in names:
        if name in facts:
            known[name] = facts[name][1]
        elif name in readings.designs:
            unit = next(column.unit for column in readings.columns if column.name == name)
            with readings.sheet.placing_errors():
                values = numbers_in_one_unit(readings.sheet.columns[name], name, unit)[0]
            by_mix = pd.Series(values).groupby(readings.places["mix"])
            if by_mix.nunique().max() <= 1:
                known[name] = by_mix.first()
    return known


def _check_no_debris(standard: Standard, readings: Readings, as_written: list[str]) -> None:
    """Refuse a limit on the column behind the scaling, whose cells may each be one weighing."""
    weighed = {each.name for each in readings.columns if each.quantity == "scaling"}
    for each in standard.requirements:
        if named := weighed.intersection(each.names, as_written):
            cause = f"{min(named)!r} is graded as a total per area: write 'scaling' in its place"
            raise refusal(each.text, cause)


def _check_judged(standard: Standard, names: set[str], options: GradeOptions) -> None:
    """Refuse readings that would go unjudged, or be judged at a moment that nobody chose."""
    if standard.destructive and "strength_loss" not in names and names & {*CUBES}:
        raise UserError(
            "a loss of strength needs frozen cubes and control cubes of the same age",
            Remedy("name the frozen cubes' column", "strength"),
            Remedy("name the control cubes' column", "control_strength"),
            kind="no-controls",
        )
    for each in standard.requirements:
        if each.at is None and not (standard.measures or options.test_cycles):
            raise refusal(
                each.text, f"no standard says when: write '{each.text} at 28', or the like"
            )
    if not (standard.measures or standard.limits or standard.requirements):
        raise UserError(
            f"no standard judges {headers.listed(sorted(names))}",
            Remedy("find the cycles at which it reaches a value", "threshold"),
            kind="no-standard",
        )


def _load(table: Source, options: GradeOptions) -> Readings:
    """A column of no known quantity is no open question if a requirement names it."""
    as_written = options.threshold is not None
    try:
        return load_readings(table, options, limits=_limits(options), as_written=as_written)
    except UserError as error:
        column = error.finding.column or ""
        if error.finding.kind != "unknown-readings" or column in options.ignore:
            raise
        own = load_standard(options.standard).require if options.standard else ()
        scope = Scope([ColumnRole(name=column, role="input")])
        if column not in scope.mentioned([*options.require, *own]):
            raise
        return _load(table, options.model_copy(update={"ignore": (*options.ignore, column)}))


def _limits(options: GradeOptions) -> dict[str, float]:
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


def _in_readings(
    frame: pd.DataFrame, names: set[str], asked: Collection[Requirement]
) -> Standard | None:
    """The method that the readings look like, where their quantities alone leave it open.

    It comes without its pass marks: a guess passes nothing.
    """
    is_long = frame["cycles"].max() > 2 * STANDARDS["cif"].cycles
    is_rapid = any(each.subject in ("durability_factor", "frost_grade") for each in asked)
    if "modulus" in names and (is_long or is_rapid):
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


def _with_column(readings: Readings, column: str, table: Source, options: GradeOptions) -> Readings:
    """Add the curves of a column that a requirement names, as it was written."""
    ignore = tuple(name for name in options.ignore if not headers.match(name, [column]))
    only = options.model_copy(update={"target": (column,), "ignore": ignore})
    more = load_readings(table, only, as_written=True)
    frame = pd.concat([readings.frame, more.frame], ignore_index=True)
    return replace(readings, frame=frame, targets=readings.targets | more.targets)
