"""Where on a sheet the readings lie, and which cells say what each one is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from ftd_ray.data.errors import UserError
from ftd_ray.data.read.addresses import Position, address, position

FIELDS = ("mix", "specimen", "cycles", "quantity")
"""What cells can say about a reading."""
_CELL = r"\$?([A-Z]{1,3})\$?([1-9]\d{0,6})"
_AREA = re.compile(rf"{_CELL}(?::{_CELL})?")
_HEADER = re.compile(r"([A-Z]{1,3}[1-9]\d{0,6}) (.+)")


class Area(NamedTuple):
    """A rectangle of cells, with both corners in it. Rows and columns count from 0."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def at(cls, cell: Position) -> "Area":
        return cls(*cell, *cell)

    @property
    def rows(self) -> range:
        return range(self.top, self.bottom + 1)

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)

    def __str__(self) -> str:
        corners = address(self.top, self.left), address(self.bottom, self.right)
        return ":".join(dict.fromkeys(corners))


Areas = tuple[Area, ...]
SHEET_NAME: Areas = ()
"""The label that is no cell, but the name of the sheet."""


def areas_of(columns: Iterable[int], top: int, bottom: int) -> Areas:
    """The fewest areas that cover these columns between two rows."""
    runs = groupby(enumerate(sorted(columns)), lambda at: at[1] - at[0])
    spans = ([column for _, column in run] for _, run in runs)
    return tuple(Area(top, span[0], bottom, span[-1]) for span in spans)


@dataclass(frozen=True)
class Layout:
    """The cells of a sheet's first table. Other sheets, and tables below it, repeat them.

    Labels beside the readings label their own row, and those in the header the column below. Any
    other cell labels the whole table.
    """

    readings: Areas = ()
    """There are none in a table that already has one row per reading."""
    labels: dict[str, Areas] = field(default_factory=dict)
    """The cells for each of `FIELDS` that is no ordinary column."""
    header: tuple[Position, str] | None = None
    """The header's first cell and its text, by which the table is found where it has moved."""

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Layout":
        """The layout in texts such as "readings=C8:G12". A later one replaces an earlier one."""
        labels, header = {}, None
        for text in texts:
            name, _, value = (part.strip() for part in text.partition("="))
            if name == "header" and (found := _HEADER.fullmatch(value)):
                header = position(found[1]), found[2]
            elif name in ("mix", "specimen", "quantity") and value.lower() == "sheet":
                labels[name] = SHEET_NAME
            elif name in ("readings", *FIELDS):
                labels[name] = tuple(_area(part, text) for part in value.split(","))
            else:
                message = f"{text!r} must start with readings, {', '.join(FIELDS)}, and then ="
                raise UserError(message, kind="bad-layout", option="layout")
        return cls(labels.pop("readings", ()), labels, header)

    @property
    def texts(self) -> tuple[str, ...]:
        """The layout as `parse` reads it."""
        named = ({"readings": self.readings} if self.readings else {}) | self.labels
        texts = [f"{name}={','.join(map(str, areas)) or 'sheet'}" for name, areas in named.items()]
        if texts and self.header:
            texts.append(f"header={address(*self.header[0])} {self.header[1]}")
        return tuple(texts)

    def moved(self, rows: int) -> "Layout":
        """The layout of the same table, so many rows further down."""

        def lower(areas: Areas) -> Areas:
            return tuple(a._replace(top=a.top + rows, bottom=a.bottom + rows) for a in areas)

        labels = {name: lower(areas) for name, areas in self.labels.items()}
        return Layout(lower(self.readings), labels)

    def labelled(self, **labels: Areas) -> "Layout":
        return replace(self, labels=self.labels | labels)


def _area(text: str, whole: str) -> Area:
    if not (found := _AREA.fullmatch(text.strip().upper())):
        message = f"{whole!r} must name cells, such as B3 or C8:G12"
        raise UserError(message, kind="bad-layout", option="layout")
    corners = [position(found[at] + found[at + 1]) for at in (1, 3) if found[at]]
    rows, columns = zip(*corners, strict=True)
    return Area(min(rows), min(columns), max(rows), max(columns))
