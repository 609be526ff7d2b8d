"""The linear baseline."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Params, Range, Space
from ftd_ray.models.linalg import ridge_solution
from ftd_ray.models.per_target import Fit, PerTarget


@dataclass(eq=False, repr=False)
class RidgeRegressor(PerTarget):
    """Least squares on standardised inputs, with the penalty `alpha` on the squared weights."""

    alpha: float = 1.0

    space: ClassVar[Space] = {"alpha": Range(1e-2, 1e3, log=True)}
    first_trials: ClassVar[list[Params]] = [{"alpha": 1.0}]

    def _fit_target(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, backend: Backend
    ) -> Fit:
        weights, intercept = ridge_solution(Z, y, self.alpha)
        return {"weights": weights, "intercept": float(intercept)}

    def _predict_target(self, target: int, Z: np.ndarray) -> np.ndarray:
        fit = self._fits[target]
        return np.asarray(Z @ fit["weights"] + fit["intercept"])
