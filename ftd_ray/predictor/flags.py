"""Warnings for rows that ask for something that the training rows do not support."""

import numpy as np
import pandas as pd

from ftd_ray.data import TableSpec
from ftd_ray.predictor.neighbours import Nearest, Neighbours

SIMULATED = "learned from simulated data"
SIMULATED_RUN = "This run learned from simulated data, so it says nothing about real concrete."
_FAR = 1.25
"""Times the usual gap between tested mixes."""


class Flagger:
    def __init__(self, spec: TableSpec, neighbours: Neighbours) -> None:
        self._columns, self._neighbours = spec.inputs, neighbours
        self._levels = {column.name: {"", *column.levels} for column in self._columns}
        self._far = _FAR * neighbours.usual_gap()

    def __call__(self, X: pd.DataFrame, nearest: Nearest) -> list[list[str]]:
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
        far = np.flatnonzero(nearest.distance > self._far)
        gaps = np.abs(nearest.points[far] - self._neighbours.tested[nearest.row[far]])
        for row, most in zip(far, gaps.argmax(axis=1), strict=True):
            name = self._neighbours.names[most]
            flags[row].append(f"far from every training mix, most in {name}")
        return flags
