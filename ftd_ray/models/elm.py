"""Paper B's extreme learning machine."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Params, Range, Space
from ftd_ray.models.linalg import ridge_solution
from ftd_ray.models.per_target import Fit, PerTarget
from ftd_ray.models.sparrow import hidden_layer


@dataclass(eq=False, repr=False)
class ELMRegressor(PerTarget):
    """Sigmoid nodes with random weights in ±`scale`, and output weights by least squares.

    `ridge=0` is the paper's pseudo-inverse, which can be wildly wrong on unseen mixes.
    """

    hidden: int = 100
    ridge: float = 1.0
    scale: float = 1.0

    space: ClassVar[Space] = {
        "hidden": Range(30, 300, log=True),
        "ridge": Range(1e-3, 100.0, log=True),
        "scale": Range(0.1, 2.0, log=True),
    }
    first_trials: ClassVar[list[Params]] = [
        {"hidden": 100, "ridge": 1.0, "scale": 1.0},
        {"hidden": 200, "ridge": 0.1, "scale": 0.4},
    ]

    def single_precision(self) -> Self:
        # The pseudo-inverse gives huge weights, which cancel.
        return self._in_single_precision if self.ridge else self

    def seconds(self, X: pd.DataFrame) -> float:
        return 0.01 + 1e-7 * len(X) * self.hidden

    def _fit_target(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, backend: Backend
    ) -> Fit:
        rng = np.random.default_rng(self.random_state)
        return self._solve(Z, y, rng.uniform(-1, 1, (Z.shape[1] + 1) * self.hidden))

    def _solve(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit:
        """The fit whose hidden layer has these (inputs + 1) * hidden `weights`, in [-1, 1]."""
        hidden = self.scale * weights.reshape(-1, self.hidden)
        output, intercept = ridge_solution(hidden_layer(Z, hidden), y, self.ridge)
        return {"hidden": hidden, "output": output, "intercept": float(intercept)}

    def _predict_target(self, target: int, Z: np.ndarray) -> np.ndarray:
        fit = self._fits[target]
        return np.asarray(hidden_layer(Z, fit["hidden"]) @ fit["output"] + fit["intercept"])
