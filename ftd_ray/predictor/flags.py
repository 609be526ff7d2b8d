"""Warnings for rows that ask for something that the training rows do not support."""

import numpy as np
import pandas as pd

from ftd_ray.data import TableSpec
from ftd_ray.data.remarks import Remark, remark
from ftd_ray.predictor.neighbours import Nearest, Neighbours

SIMULATED_RUN = "This run learned from simulated data, so it says nothing about real concrete."
_FAR = 1.25
"""A mix is far from the tested ones beyond this many times the usual gap between them."""


class Flagger:
    """Finds the rows whose inputs are blank, unseen, out of range or far from every tested mix."""

    def __init__(self, spec: TableSpec, neighbours: Neighbours) -> None:
        self._columns, self._neighbours = spec.inputs, neighbours
        self._levels = {column.name: {"", *column.levels} for column in self._columns}
        self._far = _FAR * neighbours.usual_gap()

    def __call__(self, X: pd.DataFrame, nearest: Nearest) -> list[list[Remark]]:
        """Per row, a remark for each concern."""
        flags: list[list[Remark]] = [[] for _ in range(len(X))]

        def mark(rows: np.ndarray, flag: Remark) -> None:
            for row in np.flatnonzero(rows):
                flags[row].append(flag)

        for column in self._columns:
            name, values = column.name, X[column.name].to_numpy()
            if column.kind != "number":
                mark(values == "", remark("blank", column=name))
                unseen = np.array([value not in self._levels[name] for value in values], bool)
                mark(unseen, remark("unseen", what=column.kind, column=name))
                continue
            mark(np.isnan(values), remark("blank", column=name))
            if column.low is not None and column.high is not None:
                outside = (values < column.low) | (values > column.high)
                mark(
                    outside, remark("outside-range", column=name, low=column.low, high=column.high)
                )
        far = np.flatnonzero(nearest.distance > self._far)
        gaps = np.abs(nearest.points[far] - self._neighbours.tested[nearest.row[far]])
        for row, most in zip(far, gaps.argmax(axis=1), strict=True):
            name = self._neighbours.names[most]
            flags[row].append(remark("far", column=name))
        return flags
