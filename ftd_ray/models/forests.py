"""Extra trees and the random forest, grown by scikit-learn and saved as plain arrays."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context

from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Params, Range, Space, derived
from ftd_ray.models.per_target import Fit, PerTarget

_MOST_LEAVES = 2000  # keeps the saved forest small on large tables
_WALKS_AT_ONCE = 2**15  # so that each step works within the processor's cache
_STEPS_BETWEEN_CHECKS = 4


@dataclass(eq=False, repr=False)
class ExtraTreesRegressor(PerTarget):
    """The mean of `trees` trees, each split the best of a random cut in some of the `columns`."""

    trees: int = 100
    leaf: int = 1
    columns: float = 0.5
    trend: bool = False

    space: ClassVar[Space] = {
        "leaf": Range(1, 12, log=True),
        "columns": Range(0.15, 1.0),
        "trend": [False, True],
    }
    first_trials: ClassVar[list[Params]] = [
        {"leaf": 1, "columns": 0.5, "trend": True},
        {"leaf": 4, "columns": 0.5, "trend": False},
    ]
    blocks = False
    _splitter: ClassVar[str] = "random"

    def seconds(self, X: pd.DataFrame) -> float:
        return self.trees * (3e-4 + 1e-7 * len(X) * (5 + X.shape[1]))

    def _fit_target(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, backend: Backend
    ) -> Fit:
        from sklearn.tree import DecisionTreeRegressor  # predicting does without it

        rng = np.random.RandomState(self.random_state)
        grower = DecisionTreeRegressor(
            splitter=self._splitter,
            min_samples_leaf=max(self.leaf, len(y) // _MOST_LEAVES),
            max_features=self.columns,
            random_state=rng,
        )
        Z, trees = Z.astype(np.float32), []
        with config_context(skip_parameter_validation=True):
            for _ in range(self.trees):
                backend.check_time()
                trees.append(grower.fit(Z, y, self._draw(groups, rng), check_input=False).tree_)
        return {
            "sizes": [tree.node_count for tree in trees],
            "left_child": np.concatenate([tree.children_left for tree in trees], dtype=np.int32),
            "right_child": np.concatenate([tree.children_right for tree in trees], dtype=np.int32),
            "feature": np.concatenate([tree.feature for tree in trees], dtype=np.int32),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "value": np.concatenate([tree.value.ravel() for tree in trees]),
        }

    def _draw(self, groups: np.ndarray, rng: np.random.RandomState) -> np.ndarray | None:
        """How many times each row counts for the next tree; None for once each."""
        return None

    def _predict_target(self, target: int, Z: np.ndarray) -> np.ndarray:
        return self._forests[target].predict(Z)

    @derived
    def _forests(self) -> list["_Forest"]:
        return [_Forest.of(fit) for fit in self.fits_]


@dataclass(eq=False, repr=False)
class RandomForestRegressor(ExtraTreesRegressor):
    """Breiman's forest: each tree takes the best cuts, on its own resample of whole groups."""

    first_trials: ClassVar[list[Params]] = [{"leaf": 2, "columns": 0.33, "trend": False}]
    _splitter: ClassVar[str] = "best"

    def _draw(self, groups: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        present = np.flatnonzero(np.bincount(groups))
        drawn = rng.choice(present, len(present))
        return np.bincount(drawn, minlength=present[-1] + 1)[groups].astype(float)


class _Forest(NamedTuple):
    """Saved trees as one array of nodes, in which every row walks down every tree at once.

    Node n has the places 2n and 2n + 1, one for each side of its cut. A leaf leads to itself.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    following: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, fit: Fit) -> "_Forest":
        sizes = np.asarray(fit["sizes"])
        roots, is_leaf = np.cumsum(sizes) - sizes, fit["left_child"] < 0
        children = np.column_stack([fit["left_child"], fit["right_child"]])
        children = children + roots.repeat(sizes)[:, None]
        children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
        # Inputs are in single precision, so a cut is rounded down to the nearest such number.
        threshold = fit["threshold"].astype(np.float32)
        threshold = np.where(
            threshold > fit["threshold"], np.nextafter(threshold, -np.inf), threshold
        )
        feature = np.where(is_leaf, 0, fit["feature"]).astype(np.intp)
        return cls(
            2 * roots, feature.repeat(2), threshold.repeat(2), 2 * children.ravel(), fit["value"]
        )

    def predict(self, Z: np.ndarray) -> np.ndarray:
        """The mean of the trees for each row."""
        inputs, total = Z.astype(np.float32, order="C").ravel(), np.zeros(len(Z))
        row_starts, count = np.arange(len(Z)) * Z.shape[1], max(_WALKS_AT_ONCE // max(len(Z), 1), 1)
        for first in range(0, len(self.roots), count):
            roots = self.roots[first : first + count]
            leaves = self._walk(roots.repeat(len(Z)), np.tile(row_starts, len(roots)), inputs)
            total += self.value[leaves // 2].reshape(len(roots), len(Z)).sum(axis=0)
        return total / len(self.roots)

    def _walk(self, places: np.ndarray, row_starts: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """The leaf at which each walk from `places` ends. Those that have arrived drop out."""
        leaves, walking = places.copy(), np.arange(len(places))
        while len(places):
            for _ in range(_STEPS_BETWEEN_CHECKS):
                values = inputs.take(self.feature.take(places) + row_starts)
                places = self.following.take(places + (values > self.threshold.take(places)))
            leaves[walking] = places
            going = np.flatnonzero(self.following.take(places) != places)
            places, row_starts, walking = places[going], row_starts[going], walking[going]
        return leaves
