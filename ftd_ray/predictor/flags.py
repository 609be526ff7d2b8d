"""Says when a row asks for something that the training rows do not support."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ftd_ray.data import Table

_FAR = 1.25
"""Times the gap within which 95% of the training mixes have a neighbour."""


class Flagger:
    def __init__(self, table: Table) -> None:
        self._columns = table.spec.inputs
        self._levels = {column.name: {"", *column.levels} for column in self._columns}
        numbers = table.inputs.select_dtypes("number").drop(
            columns=table.spec.cycles or [], errors="ignore"
        )
        mixes = numbers.loc[:, numbers.nunique() > 1].drop_duplicates()
        self._names = list(mixes.columns)
        self._tree = None
        if len(mixes) > 2:
            self._fill, self._spread = mixes.median().to_numpy(), mixes.std().to_numpy()
            self._tree = KDTree(self._points(mixes))
            sample = self._tree.data[:: max(len(mixes) // 1000, 1)]
            self._reach = _FAR * np.quantile(self._tree.query(sample, k=2)[0][:, 1], 0.95)

    def __call__(self, X: pd.DataFrame) -> list[list[str]]:
        """Per row, a phrase for each concern, naming its column."""
        flags: list[list[str]] = [[] for _ in range(len(X))]

        def mark(rows: np.ndarray, phrase: str) -> None:
            for row in np.flatnonzero(rows):
                flags[row].append(phrase)

        for column in self._columns:
            name, values = column.name, X[column.name].to_numpy()
            if column.kind != "number":
                mark(values == "", f"blank {name}")
                unseen = np.array([value not in self._levels[name] for value in values], bool)
                mark(unseen, f"unseen {column.kind} in {name}")
                continue
            mark(np.isnan(values), f"blank {name}")
            if column.low is not None and column.high is not None:
                outside = (values < column.low) | (values > column.high)
                mark(outside, f"outside the range of {name} ({column.low:g} to {column.high:g})")
        if self._tree is not None:
            points = self._points(X)
            distance, nearest = self._tree.query(points)
            for row in np.flatnonzero(distance > self._reach):
                most = np.abs(points[row] - self._tree.data[nearest[row]]).argmax()
                flags[row].append(f"far from every training mix, most in {self._names[most]}")
        return flags

    def _points(self, X: pd.DataFrame) -> np.ndarray:
        values = np.column_stack([X[name].to_numpy(dtype=float) for name in self._names])
        scaled = np.where(np.isnan(values), self._fill, values) / self._spread
        return np.asarray(np.clip(scaled, -1e100, 1e100))
