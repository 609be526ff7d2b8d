"""An answer as a page shows it, and as a file."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd
from starlette.responses import Response

from ftd_ray.data import Finding, UserError
from ftd_ray.data.cells import is_empty
from ftd_ray.serving.api.bodies import WRITERS
from ftd_ray.serving.pages import wording
from ftd_ray.serving.pages.charts import Chart
from ftd_ray.serving.pages.visit import Visit, attachment

MOST_SHOWN = 200
_LONG_TEXT = 40
_LABELS = {"xlsx": "Excel", "csv": "CSV"}
_TONES = {"pass": "good", "very likely to pass": "good", "fail": "error", "failed": "error"}
_TONES |= {
    "passed": "good",
    "very likely to fail": "error",
    "undecided": "warning",
    "keep testing": "warning",
}


class Tile(NamedTuple):
    label: str
    value: str
    note: str = ""


class Cell(NamedTuple):
    text: str
    style: str = ""
    tone: str = ""
    """Of a badge, if the cell is a verdict: good, warning or error."""
    note: str = ""
    """A range, under the value."""


class Grid(NamedTuple):
    """A table to show. The first cell of each row is its heading."""

    headers: list[Cell]
    rows: list[list[Cell]]
    more: int = 0
    """How many further rows are left out."""
    is_across: bool = False
    """Whether its columns are mixes."""
    remarks: Sequence[str] = ()
    """A line under each row, which needs no scrolling to be seen."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Grid":
        """The first rows, without empty columns."""
        columns = [
            (str(name), [cell_of(value, str(name)) for value in column])
            for name, column in frame.head(MOST_SHOWN).items()
            if any(cell_of(value).text for value in column.head(MOST_SHOWN))
        ]
        headers = [
            Cell(wording.heading(name), "number" * any(cell.style == "number" for cell in cells))
            for name, cells in columns
        ]
        rows = [list(row) for row in zip(*(cells for _, cells in columns), strict=True)]
        return cls(headers, rows, max(len(frame) - MOST_SHOWN, 0))

    @classmethod
    def across(cls, frame: pd.DataFrame, names: list[str]) -> "Grid":
        """The same with rows as named columns, for a few rows of many columns."""
        down = cls.of(frame)
        numbers = [Cell(name, "number") for name in names]
        rows = [[Cell(h.text), *cells] for h, *cells in zip(down.headers, *down.rows, strict=True)]
        return cls([Cell(""), *numbers], rows, down.more, is_across=True)


@dataclass
class Card:
    title: str
    lead: str = ""
    findings: Sequence[Finding] = ()
    tiles: Sequence[Tile] = ()
    grid: Grid | None = None
    charts: Sequence[Chart] = ()
    note: str = ""


class Download(NamedTuple):
    label: str
    name: str
    media_type: str
    write: Callable[[], bytes]

    @classmethod
    def of(cls, label: str, name: str, suffix: str, rows: pd.DataFrame) -> "Download":
        write, media_type = WRITERS[suffix]
        return cls(label, f"{name}.{suffix}", media_type, partial(write, rows))

    def inline(self) -> str:
        """An address that holds the file itself."""
        return f"data:{self.media_type};base64,{b64encode(self.write()).decode()}"


@dataclass
class Result:
    name: str
    """Of the downloads, without a suffix."""
    rows: pd.DataFrame
    """What is downloaded: what the command of the same name writes."""
    cards: list[Card]
    documents: dict[str, Download] = field(default_factory=dict)
    simulated: bool = False

    @property
    def downloads(self) -> dict[str, Download]:
        return self.documents | {
            suffix: Download.of(label, self.name, suffix, self.rows)
            for suffix, label in _LABELS.items()
        }

    def links(self, visit: Visit) -> list[tuple[Download, str]]:
        """Each download's address. A posted question is not kept, so its answer is the address."""
        return [
            (each, each.inline() if visit.posted else visit.query(download=key))
            for key, each in self.downloads.items()
        ]


def answer_page(
    visit: Visit, template: str, ask: Callable[[], Result] | None, **context: Any
) -> Response:
    """A form, with the answer of `ask` or the reason why there is none; or the answer's file."""
    try:
        result = ask() if ask else None
        if result and (wanted := result.downloads.get(visit.get("download"))):
            return attachment(wanted.name, wanted.write(), wanted.media_type)
    except UserError as error:
        return visit.render(template, 422, problem=error.finding, **context)
    return visit.render(template, result=result, **context)


def estimate(row: Mapping[Any, Any], value: str, low: str, high: str, digits: int = 3) -> Cell:
    """The value in one column of `row`, over the range that two others give, if that adds to it."""
    text, bounds = (
        wording.figure(row.get(value), digits),
        wording.span(row.get(low), row.get(high), digits),
    )
    return Cell(text or bounds, "number", note=bounds if text and bounds != text else "")


def cell_of(value: Any, column: str = "") -> Cell:
    if isinstance(value, Cell):
        return value
    if isinstance(value, Real) and not is_empty(value):
        is_chance = "chance" in column.replace("_", " ").split() and 0 <= float(value) <= 1
        return Cell(wording.chance(value) if is_chance else wording.figure(value, 4), "number")
    text = wording.figure(value)
    return Cell(text, "words" * (len(text) > _LONG_TEXT), _TONES.get(text, ""))
