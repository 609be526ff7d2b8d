"""Distances between mixes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ftd_ray.data import Table

_RANGE = 4
"""The length of a number's range in the table, so that 1 is about a standard deviation."""
_MOST_LEVELS = 8
_FARTHEST = 1e6


class Nearest(NamedTuple):
    """Per row of a request."""

    points: np.ndarray
    distance: np.ndarray
    row: np.ndarray
    """A row of the training table that holds the nearest tested mix."""


class Neighbours:
    """The tested mixes as points: scaled numbers, and an indicator for each common category."""

    def __init__(self, table: Table) -> None:
        design = table.inputs[table.spec.design_names]
        numbers = design.select_dtypes("number")
        numbers = numbers.loc[:, numbers.nunique() > 1]
        self._numbers = list(numbers.columns)
        self._fill = numbers.median().to_numpy(float)
        self._unit = (numbers.max() - numbers.min()).to_numpy(float) / _RANGE
        self._levels = [
            (column.name, level)
            for column in table.spec.inputs
            if column.name in design and column.kind != "number"
            for level in column.levels[:_MOST_LEVELS]
        ]
        self.names = [*self._numbers, *(name for name, _ in self._levels)]
        """The input behind each coordinate."""
        self.tested = self.points(table.inputs)
        """Per row of the training table."""
        distinct, self._rows = np.unique(self.tested, axis=0, return_index=True)
        self._tree = KDTree(distinct)

    def points(self, X: pd.DataFrame) -> np.ndarray:
        """Coordinates (rows, names); a blank number stands at the median."""
        points = np.zeros((len(X), max(len(self.names), 1)))
        for place, name in enumerate(self._numbers):
            points[:, place] = X[name].to_numpy(float)
        numbers = points[:, : len(self._numbers)]
        numbers[:] = np.nan_to_num((numbers - self._fill) / self._unit).clip(-_FARTHEST, _FARTHEST)
        texts = {name: X[name].to_numpy() for name in dict(self._levels)}
        for place, (name, level) in enumerate(self._levels, len(self._numbers)):
            points[:, place] = texts[name] == level
        return points

    def nearest(self, X: pd.DataFrame) -> Nearest:
        points = self.points(X)
        starts = np.ones(len(points), bool)  # the rows of a curve share one search
        starts[1:] = (points[1:] != points[:-1]).any(axis=1)
        distance, found = (each[starts.cumsum() - 1] for each in self._tree.query(points[starts]))
        return Nearest(points, distance, self._rows[found])

    def usual_gap(self) -> float:
        """The distance within which 95% of the tested mixes have another."""
        if len(mixes := self._tree.data) < 3:
            return np.inf
        sample = mixes[:: max(len(mixes) // 1000, 1)]
        return float(np.quantile(self._tree.query(sample, k=2)[0][:, 1], 0.95))

    def held_out_distances(self, folds: pd.Series) -> pd.Series:
        """How far each row lay from the mixes that predicted it, given its fold in `folds`."""
        distances = pd.Series(0.0, folds.index)
        for rows in folds.groupby(folds).groups.values():
            others = np.unique(np.delete(self.tested, rows, axis=0), axis=0)
            own, mix = np.unique(self.tested[rows], axis=0, return_inverse=True)
            distances[rows] = KDTree(others).query(own)[0][mix]
        return distances
