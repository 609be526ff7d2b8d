"""New rows for a saved model, checked against the columns it was trained on."""

import difflib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import Target
from ftd_ray.data import cells, headers
from ftd_ray.data.conditions import name_curves
from ftd_ray.data.errors import Finding, RowError, UserError
from ftd_ray.data.infer.layout import AUTOMATIC, read_columns
from ftd_ray.data.infer.mixes import block_names, fill_blocks, name_mixes
from ftd_ray.data.infer.quantities import check_scale
from ftd_ray.data.options import Layout
from ftd_ray.data.read.reader import Source
from ftd_ray.data.read.sheet import Columns
from ftd_ray.data.spec import Column, TableSpec

# Not "007" or a long serial number, which a number would not give back as they were typed.
_PLAIN_NUMBER = re.compile(r"\s*-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d\d?)?\s*")
_NO_TARGETS = pd.DataFrame()


@dataclass(frozen=True)
class Rows:
    """Rows in the order given, indexed from 0."""

    columns: Columns
    names: list[str | None]
    """The headers of the columns that hold names rather than amounts."""
    inputs: pd.DataFrame
    """As `Table.inputs`, with the columns in the spec's order."""
    targets: pd.DataFrame
    """NaN where a cell is blank or the column is absent. Empty unless asked for."""
    mixes: np.ndarray
    """Per row, the name of its curve. Empty unless the targets were asked for."""
    index: pd.Index | None = None
    """The index of the caller's DataFrame, if its rows are these rows."""
    findings: tuple[Finding, ...] = ()
    readings: Any = None

    def beside(self, answers: pd.DataFrame) -> pd.DataFrame:
        """The user's rows under their own index, then `answers`, which replace none of them."""
        names = []
        for name in answers.columns:
            while name in self.columns:
                name = f"{name} (ftd)"
            names.append(name)
        added = answers.set_axis(names, axis=1).reset_index(drop=True)
        joined = pd.concat([self.cells, added], axis=1)
        return joined if self.index is None else joined.set_axis(self.index)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The user's own rows, extra columns included, with numbers as numbers."""
        typed = {name: _typed(c, name in self.names) for name, c in self.columns.items()}
        return pd.DataFrame(typed)


def load_rows(
    source: Source, spec: TableSpec, layout: Layout = AUTOMATIC, *, targets: bool = False
) -> Rows:
    """Rows to predict for. Columns are matched by name, and categories by any spelling."""
    given = read_columns(source, layout)[0]
    found = _match_inputs(given, spec)
    if isinstance(source, list):
        _check_keys(source, list(found.values()))
    mix = _match_role(given, spec.mix, "mix")
    design = [found[name] for name in spec.design_names]
    columns = given | fill_blocks(given, design, mix) if spec.cycles else given
    inputs = pd.DataFrame(
        {
            column.name: _read(column, columns[found[column.name]], found[column.name], spec)
            for column in spec.inputs
        }
    )
    names = [mix, *(found[column.name] for column in spec.inputs if column.kind != "number")]
    index = (
        source.index if isinstance(source, pd.DataFrame) and len(source) == len(inputs) else None
    )
    if not targets:
        return Rows(given, names, inputs, _NO_TARGETS, np.array([], object), index)
    spare = {name: column for name, column in columns.items() if name not in found.values()}
    measured = {target.name: _measured(target, spare, len(inputs)) for target in spec.targets}
    mixes = name_mixes(
        inputs[spec.design_names],
        block_names(columns, mix, len(inputs)),
        block_names(columns, _match_role(spare, spec.source, "source"), len(inputs)),
    )
    if spec.cycles:
        mixes = name_curves(mixes, inputs[spec.design_names], inputs[spec.cycles].to_numpy())
    return Rows(given, names, inputs, pd.DataFrame(measured), np.array(mixes, object), index)


def _match_inputs(columns: Columns, spec: TableSpec) -> dict[str, str]:
    """The header for each input."""
    names = spec.input_names
    found = {name: name for name in names if name in columns}
    if len(found) == len(names):
        return found
    spare = [header for header in columns if header not in (*names, *spec.target_names)]
    for name in [name for name in names if name not in found]:
        header = headers.match(name, spare)
        if not header and name == spec.cycles and headers.meaning(name) == "cycles":
            header = next(iter(headers.find(spare, "cycles")), None)
        if header:
            found[name] = header
            spare.remove(header)
    if missing := [name for name in names if name not in found]:
        lines = ["the table lacks columns that the model needs (-); others in it are unused (+):"]
        lines += [f"- {name}" for name in missing]
        close = [h for name in missing for h in difflib.get_close_matches(name, spare, 1, 0.4)]
        lines += [f"+ {header}" for header in list(dict.fromkeys(close + spare))[:10]]
        raise UserError("\n".join(lines))
    return found


def _match_role(columns: Columns, name: str | None, role: str) -> str | None:
    """The training table's mix or source column, or one with another usual header for that."""
    usual = (header for header in headers.find(columns, role) if not headers.split_unit(header)[1])
    return (name and headers.match(name, columns)) or next(usual, None)


def _check_keys(records: list[Any], needed: list[str]) -> None:
    """A key that only some rows have is more often misspelt than meant to be blank."""
    for header in needed:
        present = [header in record for record in records]
        if any(present) and not all(present):
            raise RowError(present.index(False), header, "the key is missing; null means blank")


def _read(column: Column, given: list[Any], header: str, spec: TableSpec) -> Any:
    if column.kind != "number":
        texts = cells.categories(given, column.levels)
        cells.check_length(texts, header)
        return texts
    read = cells.cycle_counts if column.name == spec.cycles else cells.numbers
    values = read(given, header)
    in_fractions = column.unit != "%" and column.high is not None and column.high <= 1
    if in_fractions or column.unit:
        unit = cells.unit_of(given, header, column.unit)
        if in_fractions and "%" in (unit, headers.split_unit(header)[1]):
            raise UserError(f"{header!r} holds percentages, but the model learnt from fractions")
    return values


def _measured(target: Target, columns: Columns, rows: int) -> np.ndarray:
    header = headers.match(target.name, columns)
    if not header and target.quantity:
        usual = headers.find(columns, target.quantity)
        header = next((name for name in usual if len(name) > 2), None)
    if not header:
        return np.full(rows, np.nan)
    values = cells.numbers(columns[header], header)
    unit = cells.unit_of(columns[header], header, headers.split_unit(header)[1])
    check_scale(target, header, values, unit)
    return values


def _typed(column: list[Any], is_name: bool) -> list[Any]:
    """A column of numerals as numbers. A name such as "1.10" is a number only if it is whole."""
    texts = {cell for cell in column if isinstance(cell, str)}
    if not texts or any(cells.number(text) is None for text in texts):
        return column
    typed: dict[str, Any] = {text: None for text in texts if not text.strip()}
    for text in filter(_PLAIN_NUMBER.fullmatch, texts):
        if text.strip().lstrip("-").isdigit():
            typed[text] = int(text)
        elif is_name:
            return column
        else:
            typed[text] = float(text)
    return [typed.get(cell, cell) if isinstance(cell, str) else cell for cell in column]
