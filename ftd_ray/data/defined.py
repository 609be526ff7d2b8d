"""Columns that the user adds with a formula of their own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.concrete.ingredients import ingredient_kind, proportion_kind
from ftd_ray.concrete.units import convert, convertible
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import Finding, RowError, UserError
from ftd_ray.data.mixes import block_names, fill_blocks
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.data.scope import Scope, defined_names, with_evident_unit
from ftd_ray.data.spec import ColumnRole, Definition
from ftd_ray.data.values import (
    as_date,
    fact_amount,
    holds_dates,
    lenient_numbers,
    numbers_in_one_unit,
    stated_units,
)
from ftd_ray.wording import listed, row_ranges

_SAMPLE = 500
_SINCE = " since start"
_ROUNDING = 0.02
"""The share by which a file's own column may differ from its formula without a warning."""


def with_definitions(
    sheet: Sheet, texts: Sequence[str], options: ReadOptions, built_in: bool = False
) -> Sheet:
    """`sheet` with a column for each "NAME = FORMULA". A formula may use those before it."""
    if not texts:
        return sheet
    sheet = with_changes(sheet, texts)
    if built_in:
        sheet = sheet.noting("bench", f"Worked out {listed(texts)}.".replace("`", "'"))
    names = [headers.match(name, sheet.columns) or name for name in defined_names(texts)]
    units = stated_units({*sheet.columns, *names}, options)
    facts = fact_columns(sheet, _mixes(sheet))
    columns = {name: role for name, (role, _) in facts.items()}
    columns |= {name: _described(name, own, units) for name, own in sheet.columns.items()}
    values = {name: own for name, (_, own) in facts.items()}
    for text in texts:
        formula = text.partition("=")[2]
        for name in Scope([*columns.values()]).mentioned([formula], "define"):
            if name in sheet.columns and name not in values:
                values[name], unit = _read_part(sheet, columns[name])
                columns[name] = columns[name].model_copy(update={"unit": unit})
        scope = Scope([*columns.values()])
        definition = scope.definition(text)
        _check_order(definition, sheet.definitions)
        name = definition.name
        values[name] = definition.evaluate(values)
        sheet = _with_column(sheet, definition, values, scope.findings)
        described = _described(name, sheet.columns[name], {name: definition.unit} | units)
        columns[name] = counted_once(described, definition, columns)
    return sheet


def with_changes(sheet: Sheet, texts: Iterable[str]) -> Sheet:
    """`sheet` with each "COLUMN since start" that `texts` name: the change from a test's first row.

    Dates change in days, from the start of the test if a fact gives it.
    """
    formulas, added = cells.fold(" ".join(texts)), {}
    for name, column in sheet.columns.items():
        bare, unit = headers.split_unit(name)
        if not any(cells.fold(each + _SINCE) in formulas for each in (name, bare)):
            continue
        with sheet.placing_errors():
            values = (
                _days(column, name)
                if holds_dates(column)
                else numbers_in_one_unit(column, name, unit)[0]
            )
        mixes = _mixes(sheet)
        specimens = block_names(
            sheet.columns, next(iter(headers.find(sheet.columns, "specimen")), None), len(sheet)
        )
        start = pd.Series(values).groupby([mixes, specimens]).transform("first").to_numpy()
        if holds_dates(column):
            start = np.fmin(start, [_start_day(sheet, mix) for mix in mixes])
        added[f"{bare}{_SINCE} ({unit})" if unit else f"{bare}{_SINCE}"] = (
            (values - start).round(10).tolist()
        )
    return replace(sheet, columns=sheet.columns | added)


def changes_from(name: str, names: Iterable[str]) -> str | None:
    """The column among `names` whose change since the start the column `name` holds."""
    bare = headers.split_unit(name)[0]
    return headers.match(bare.removesuffix(_SINCE), names) if bare.endswith(_SINCE) else None


def _days(column: list[Any], name: str) -> np.ndarray:
    dates = [as_date(cell) for cell in column]
    for row, (cell, date) in enumerate(zip(column, dates, strict=True)):
        if date is None and not cells.is_empty(cell):
            raise RowError(row, name, f"{cells.show(cell)} is not a date", kind="not-a-number")
    return np.array([date.toordinal() if date else np.nan for date in dates], float)


def _start_day(sheet: Sheet, mix: str) -> float:
    facts = sheet.facts.get("", {}) | sheet.facts.get(mix, {})
    dates = (as_date(facts[name]) for name in headers.find(facts, "start_date"))
    return next((date.toordinal() for date in dates if date), np.nan)


def with_definition(sheet: Sheet, definition: Definition, options: ReadOptions) -> Sheet:
    """`sheet` with the column of a run's `definition`, whose parts may be in other units here."""
    units = stated_units({*sheet.columns, definition.name}, options)
    facts, values = fact_columns(sheet, _mixes(sheet)), {}
    for part in definition.parts:
        header = str(headers.match(part, [*sheet.columns, *facts], any_unit=True))
        if header in facts:
            found, unit = facts[header][1], facts[header][0].unit
        else:
            found, unit = _read_part(sheet, _described(header, sheet.columns[header], units))
        wanted = definition.part_units.get(part, "")
        if unit and wanted and unit != wanted:
            if not convertible(unit, wanted):
                message = f"{header!r} is in {unit}, but the run's formula takes it in {wanted}"
                raise UserError(message, kind="unit", column=header)
            found = convert(found, unit, wanted)
        values[part] = found
    values[definition.name] = definition.evaluate(values)
    return _with_column(sheet, definition, values)


def fact_columns(sheet: Sheet, mixes: Sequence[str]) -> dict[str, tuple[ColumnRole, np.ndarray]]:
    """Each fact above the table that is an amount, as a column with a value for each of `mixes`."""
    units: dict[str, str] = {}
    by_mix: dict[str, dict[str, float]] = {}
    for mix, facts in sheet.facts.items():
        for name, text in facts.items():
            if name not in sheet.columns and (amount := fact_amount(name, text)):
                value, unit = amount
                if unit != units.setdefault(name, unit):
                    is_known = convertible(unit, units[name])
                    value = convert(value, unit, units[name]) if is_known else np.nan
                by_mix.setdefault(name, {})[mix] = value
    return {
        name: (
            ColumnRole(name=name, role="input", unit=units[name]),
            np.array([own.get(mix, own.get("", np.nan)) for mix in mixes]),
        )
        for name, own in by_mix.items()
    }


def counted_once(
    column: ColumnRole, definition: Definition, columns: Mapping[str, ColumnRole]
) -> ColumnRole:
    """A defined column that is no ingredient if it sums up ingredients of its own kind."""
    kinds = {columns[part].ingredient for part in definition.parts if part in columns}
    return column.model_copy(update={"ingredient": None}) if column.ingredient in kinds else column


def doubts(
    sheet: Sheet, definition: Definition, values: Mapping[str, np.ndarray]
) -> Iterator[Finding]:
    """Warnings where a formula has no value, or contradicts the file's own column of its name."""
    name, found = definition.name, values[definition.name]
    has_parts = ~np.isnan([values[part] for part in definition.parts]).any(axis=0)
    cases = {"has no value, as after a division by 0, and is blank": has_parts & np.isnan(found)}
    if name in sheet.columns:
        own = lenient_numbers(sheet.columns[name])
        differs = np.abs(own - found) > _ROUNDING * np.abs(found) + 1e-9
        cases["differs from the file's own values, which are not used,"] = differs
    for says, odd in cases.items():
        if rows := tuple(np.flatnonzero(odd).tolist()):
            lines = row_ranges(sheet.lines[row] for row in rows)
            message = f"The formula for {name!r} {says} in {lines}."
            yield Finding(level="warning", kind="formula", message=message, column=name, rows=rows)


def _with_column(
    sheet: Sheet,
    definition: Definition,
    values: Mapping[str, np.ndarray],
    notes: Sequence[Finding] = (),
) -> Sheet:
    findings = [*sheet.findings, *notes, *doubts(sheet, definition, values)]
    return replace(
        sheet,
        columns=sheet.columns | {definition.name: values[definition.name].tolist()},
        findings=list(dict.fromkeys(findings)),
        definitions=(*sheet.definitions, definition),
    )


def _described(name: str, column: list[Any], units: Mapping[str, str]) -> ColumnRole:
    """What a header and a column's first values say, which is all that a formula needs."""
    unit = units.get(name) or headers.split_unit(name)[1]
    filled = list(islice((cell for cell in column if not cells.is_empty(cell)), _SAMPLE))
    known = np.array([]) if not filled else lenient_numbers(filled)
    if not len(known := known[~np.isnan(known)]):
        return ColumnRole(name=name, role="input", unit=unit)
    typical = float(np.median(known))
    role = ColumnRole(
        name=name,
        role="input",
        unit=unit,
        quantity="strength" if headers.meaning(name) == "strength" else None,
        ingredient=ingredient_kind(name, typical),
        proportion=proportion_kind(name, typical),
    )
    return with_evident_unit(role, known.max())


def _read_part(sheet: Sheet, column: ColumnRole) -> tuple[np.ndarray, str]:
    """A column's values and unit. One that is on each mix's first row only holds for the rest."""
    own = sheet.columns[column.name]
    if (mix := _mix_column(sheet)) and not headers.names_reading(column.name):
        own = fill_blocks(sheet.columns, [column.name], mix).get(column.name, own)
    with sheet.placing_errors():
        return numbers_in_one_unit(own, column.name, column.unit)


def _mixes(sheet: Sheet) -> list[str]:
    return block_names(sheet.columns, _mix_column(sheet), len(sheet))


def _mix_column(sheet: Sheet) -> str | None:
    return next(iter(headers.find(sheet.columns, "mix")), None)


def _check_order(definition: Definition, earlier: Sequence[Definition]) -> None:
    if any(definition.name in (each.name, *each.parts) for each in earlier):
        message = f"define {definition.name!r} once, and before any formula that uses it"
        raise UserError(message, kind="bad-definition", option="define")
