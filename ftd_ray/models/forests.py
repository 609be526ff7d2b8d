"""Extra trees and the random forest, grown by scikit-learn and saved as plain arrays."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, Tree

from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Params, Range, Space, derived
from ftd_ray.models.per_target import Fit, PerTarget

_MOST_LEAVES = 2000  # keeps the saved forest small on large tables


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
        Z, total = Z.astype(np.float32, order="C"), np.zeros(len(Z))
        for tree, values in self._forests[target]:
            total += values[tree.apply(Z)]
        return total / self.trees

    @derived
    def _forests(self) -> list[list[tuple[Tree, np.ndarray]]]:
        """The saved arrays as scikit-learn's trees again, which it walks in compiled code."""
        forests = []
        for fit in self.fits_:
            nodes = np.zeros(len(fit["value"]), NODE_DTYPE)
            for field in ("left_child", "right_child", "feature", "threshold"):
                nodes[field] = fit[field]
            ends = np.cumsum(fit["sizes"])[:-1]
            parts = zip(np.split(nodes, ends), np.split(fit["value"], ends), strict=True)
            forests.append([(self._tree(*part), part[1]) for part in parts])
        return forests

    def _tree(self, nodes: np.ndarray, values: np.ndarray) -> Tree:
        tree = Tree(self.recipe_["width"], np.ones(1, np.intp), 1)
        state = {"nodes": nodes, "values": values.reshape(-1, 1, 1), "node_count": len(nodes)}
        tree.__setstate__(state | {"max_depth": len(nodes)})
        return tree


@dataclass(eq=False, repr=False)
class RandomForestRegressor(ExtraTreesRegressor):
    """Breiman's forest: each tree takes the best cuts, on its own resample of whole groups."""

    first_trials: ClassVar[list[Params]] = [{"leaf": 2, "columns": 0.33, "trend": False}]
    _splitter: ClassVar[str] = "best"

    def _draw(self, groups: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        present = np.flatnonzero(np.bincount(groups))
        drawn = rng.choice(present, len(present))
        return np.bincount(drawn, minlength=present[-1] + 1)[groups].astype(float)
