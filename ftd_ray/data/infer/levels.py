"""At what level each column varies: between mixes, curves, specimens or single readings."""

from typing import Literal

import numpy as np
import pandas as pd

Level = Literal["table", "mix", "curve", "specimen", "reading"]
"""The largest part of a table within which a column holds one value."""

_KEYS: dict[Level, list[str]] = {
    "mix": ["mix"],
    "curve": ["curve"],
    "specimen": ["curve", "specimen"],
}


def varying(columns: pd.DataFrame, groups: np.ndarray, blanks_count: bool = True) -> list[str]:
    """The columns that hold several values within some group. A blank may count as a value."""
    if columns.columns.empty:
        return []
    distinct = columns.groupby(groups, sort=False).nunique(dropna=not blanks_count).max()
    return list(distinct.index[distinct > 1])


def level_of(values: np.ndarray, rows: pd.DataFrame) -> Level:
    """The level of a column, blanks aside. `rows` has each row's mix, curve and specimen."""
    column = pd.Series(values, rows.index).replace("", None)
    if column.nunique() <= 1:
        return "table"
    for level, keys in _KEYS.items():
        if column.groupby([rows[key] for key in keys], sort=False).nunique().max() <= 1:
            return level
    return "reading"
