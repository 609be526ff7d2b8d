"""Which columns vary within a mix, a curve or a specimen."""

import numpy as np
import pandas as pd


def varying(columns: pd.DataFrame, groups: np.ndarray, blanks_count: bool = True) -> list[str]:
    """The columns that hold several values within some group. A blank may count as a value."""
    if columns.columns.empty:
        return []
    distinct = columns.groupby(groups, sort=False).nunique(dropna=not blanks_count).max()
    return list(distinct.index[distinct > 1])
