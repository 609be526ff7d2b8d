"""The working state of the one step that reads a table: each column's role so far, and why."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import FORMS
from ftd_ray.data import cells, headers
from ftd_ray.data.echo import Echo
from ftd_ray.data.errors import Finding, Remedy
from ftd_ray.data.mixes import block_names
from ftd_ray.data.options import TableOptions
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.data.spec import ColumnRole, Role, depending
from ftd_ray.data.values import lenient_numbers, numbers_in_one_unit, stated_units

SPEC = "the spec"
"""The evidence for a role that a saved spec or a run gives."""
EMPTY = "it is empty"


class Draft:
    """Every column starts as an input. The steps of `infer` give each its role."""

    def __init__(self, sheet: Sheet, options: TableOptions) -> None:
        self.sheet, self.options = sheet, options
        self.cells = dict(sheet.columns)
        """The sheet's cells, with blocks filled down and sentinels blanked."""
        defined = {each.name: each.unit for each in sheet.definitions if each.unit}
        self.given_units = defined | stated_units(sheet.columns, options)
        self.columns = {
            name: ColumnRole(
                name=name,
                role="input",
                unit=self.given_units.get(name, headers.split_unit(name)[1]),
            )
            for name in sheet.columns
        }
        self.given: set[str] = set()
        """The columns whose role the user gave, which no guess may change."""
        self.kept = np.arange(len(sheet))
        """Per row, its position among the rows as given, before summaries were left out."""
        self.shared: dict[Role, str] = {}
        """The roles that the user gave to a column that has another."""
        self.findings = list(sheet.findings)
        self.rows = pd.DataFrame(index=range(len(sheet)))
        """Per row, once known: mix, source, label, group, curve and specimen."""
        self.simulated = False
        self.index: pd.Index | None = None
        self._numbers: dict[str, np.ndarray] = {}
        self._categories: dict[str, np.ndarray] = {}

    def update(self, name: str, **fields: Any) -> None:
        self.columns[name] = self.columns[name].model_copy(update=fields)

    def replace_cells(self, name: str, column: list[Any]) -> None:
        self.cells[name] = column
        self._numbers.pop(name, None)
        self._categories.pop(name, None)

    def named(self, *roles: Role) -> list[str]:
        return [name for name, column in self.columns.items() if column.role in roles]

    def one(self, role: Role) -> str | None:
        return next(iter(self.named(role)), self.shared.get(role))

    def undecided(self) -> list[str]:
        """The inputs that a guess may still give another role."""
        return [name for name in self.named("input") if name not in self.given]

    def design_names(self) -> list[str]:
        """The inputs that describe a mix."""
        changing = depending(self.sheet.definitions, self.named("cycles"))
        inputs = (name for name in self.named("input") if name not in changing)
        return [name for name in inputs if not self.columns[name].after_test]

    def formula_parts(self) -> set[str]:
        """The columns that the user's formulas account for."""
        return {part for definition in self.sheet.definitions for part in definition.parts}

    def names(self, role: Role) -> list[str]:
        """Per row, the name of its mix, specimen, source or label; "" if it has none."""
        return block_names(self.cells, self.one(role), len(self.sheet))

    def named_mixes(self) -> np.ndarray:
        """A number per row for its mix's name; 0 throughout if the mixes have none."""
        return np.asarray(pd.factorize(np.array(self.names("mix"), object))[0])

    def holding(self, *quantities: str) -> list[str]:
        """The columns of these quantities, but for those that the user left out."""
        return [
            name
            for name, column in self.columns.items()
            if column.quantity in quantities
            and not (column.role == "ignored" and name in self.given)
        ]

    def numbers(self, name: str) -> np.ndarray:
        """A column's values, with NaN for whatever is no number."""
        if name not in self._numbers:
            self._numbers[name] = lenient_numbers(self.cells[name])
        return self._numbers[name]

    def measured(self, name: str) -> tuple[np.ndarray, str]:
        """A column's values and their unit. A cell that is no number is a `RowError`."""
        return numbers_in_one_unit(self.cells[name], name, self.columns[name].unit)

    @cached_property
    def cycles(self) -> np.ndarray:
        """The exposure of each row; NaN throughout if the table has none."""
        name = self.one("cycles")
        if name is None:
            return np.full(len(self.sheet), np.nan)
        cells.cycle_counts(self.cells[name], name)
        return self.measured(name)[0]

    def outcome(self) -> np.ndarray | None:
        """The values of the first target, or else of the first reading."""
        names = self.named("target") or self.holding(*FORMS)
        return self.numbers(names[0]) if names else None

    def categories(self, name: str) -> np.ndarray:
        """A column's cells as text, each in one spelling."""
        if name not in self._categories:
            self._categories[name] = np.array(cells.categories(self.cells[name]), object)
        return self._categories[name]

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        """Inputs as numbers or as categories, in which to compare rows."""
        values = {
            name: self.numbers(name)
            if self.columns[name].kind == "number"
            else self.categories(name)
            for name in names
        }
        return pd.DataFrame(values, index=self.rows.index)

    def echo(self) -> Echo:
        """The user's own rows, but for summaries."""
        used = self.named("target", "reading", "cycles", "input")
        amounts = frozenset(name for name in used if self.columns[name].kind != "category")
        return Echo(
            self.sheet.columns, amounts, None if self.index is None else self.index[self.kept]
        )

    def settled_columns(self) -> tuple[ColumnRole, ...]:
        """Each column's role, with what describes an input only where it is one."""
        bare = {"kind": None, "ingredient": None, "proportion": None, "condition": False}
        return tuple(
            column.model_copy(update={"evidence": column.evidence or "it has no other role"})
            if column.role == "input"
            else column.model_copy(update=bare | {"after_test": False})
            for column in self.columns.values()
        )

    def say(self, level: Any, kind: str, message: str, *remedies: Remedy, **where: Any) -> None:
        self.findings.append(
            Finding(level=level, kind=kind, message=message, remedies=remedies, **where)
        )

    def leave_out_empty(self, name: str) -> None:
        self.update(name, role="ignored", quantity=None, evidence=EMPTY)
        self.say("note", "left-out", f"Left out {name!r}: {EMPTY}.", column=name)

    def leave_out(self, name: str, reason: str, role: Role = "ignored") -> None:
        """Take a column out of the inputs, and say why."""
        self.update(name, role=role, evidence=reason)
        remedy = Remedy("make it an input", "keep", name)
        self.say("note", "left-out", f"Left out {name!r}: {reason}.", remedy, column=name)
