"""The user's own rows, as they come back beside the answers."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ftd_ray.data import cells
from ftd_ray.data.read.sheet import Columns

# Not "007" or a long serial number, which a number would not give back as they were typed.
_PLAIN_NUMBER = re.compile(r"\s*-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d\d?)?\s*")


@dataclass(frozen=True)
class Echo:
    """Rows in the order given."""

    columns: Columns
    amounts: frozenset[str]
    """The headers of the columns that were read as numbers."""
    index: pd.Index | None
    """The index of the caller's DataFrame, if its rows are these rows."""

    @property
    def typed(self) -> Columns:
        """The user's own columns, extra ones included, with numbers as numbers."""
        return {name: _typed(c, name in self.amounts) for name, c in self.columns.items()}

    @cached_property
    def cells(self) -> pd.DataFrame:
        return pd.DataFrame(self.typed)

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


def index_of(source: Any, rows: int) -> pd.Index | None:
    """The index of a DataFrame that was read row for row."""
    return source.index if isinstance(source, pd.DataFrame) and len(source) == rows else None


def _typed(column: list[Any], is_amount: bool) -> list[Any]:
    """A column of numerals as numbers, unless that would change an id such as "1.10"."""
    texts = {cell for cell in column if isinstance(cell, str)}
    if not texts or any(cells.number(text) is None for text in texts):
        return column
    typed: dict[str, Any] = {text: None for text in texts if not text.strip()}
    for text in filter(_PLAIN_NUMBER.fullmatch, texts):
        typed[text] = int(text) if text.strip().lstrip("-").isdigit() else float(text)
        if not is_amount and str(typed[text]) != text.strip():
            return column
    return [typed.get(cell, cell) if isinstance(cell, str) else cell for cell in column]
