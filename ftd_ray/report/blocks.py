"""What a page is made of. These travel between processes, so they hold only text and bytes."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Headline:
    """A sentence about one target, for the first screen."""

    target: str
    text: str


@dataclass(frozen=True)
class Problem:
    """Something that the report itself could not do, for the first screen."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Listing:
    """A table, also saved as `tables/<name>.csv`."""

    name: str
    caption: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Picture:
    """A finished figure. Its files are saved as `figures/<name>.<suffix>`."""

    name: str
    caption: str
    files: dict[str, bytes]


Block = Headline | Problem | Paragraph | Listing | Picture
