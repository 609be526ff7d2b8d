"""Which rows are readings of the same mix."""

from collections import Counter

import numpy as np
import pandas as pd

from ftd_ray.data import cells
from ftd_ray.data.reader import Columns


def block_names(columns: Columns, name: str | None, rows: int) -> list[str]:
    """A column of names, in which a blank repeats the name above it."""
    if name is None:
        return [""] * rows
    names = cells.categories(columns[name])
    for row in range(1, rows):
        names[row] = names[row] or names[row - 1]
    return names


def equal_rows(frame: pd.DataFrame) -> np.ndarray:
    """A number per row, from 0 in order of appearance, shared by rows with equal cells."""
    codes = np.zeros(len(frame), int)
    for _, column in frame.items():
        own, distinct = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    return codes


def name_mixes(design: pd.DataFrame, given: list[str], sources: list[str]) -> list[str]:
    """A name per row: the `given` one, or else one shared by the rows with equal `design`."""
    if any(given):
        homes = Counter(mix for mix, _ in set(zip(given, sources, strict=True)))
        return [
            mix if homes[mix] == 1 else f"{source}: {mix}"
            for mix, source in zip(given, sources, strict=True)
        ]
    return [f"mix {code + 1}" for code in equal_rows(design)]
