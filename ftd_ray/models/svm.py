"""Paper B's support vector machine."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Params, Range, Space
from ftd_ray.models.linalg import gaussian_kernel
from ftd_ray.models.per_target import Fit, PerTarget


@dataclass(eq=False, repr=False)
class SVMRegressor(PerTarget):
    """Support vector regression with a Gaussian kernel.

    `gamma` multiplies the usual kernel width, 1 over the inputs' total variance. `epsilon` is in
    standard deviations of the target.
    """

    C: float = 0.8
    gamma: float = 1.0
    epsilon: float = 0.1

    space: ClassVar[Space] = {
        "C": Range(0.1, 30.0, log=True),
        "gamma": Range(0.03, 3.0, log=True),
        "epsilon": Range(0.03, 0.4, log=True),
    }
    first_trials: ClassVar[list[Params]] = [
        {"C": 0.8, "gamma": 1.0, "epsilon": 0.1},
        {"C": 5.0, "gamma": 0.3, "epsilon": 0.1},
    ]
    most_rows = 3000
    allows_single_precision = True

    def seconds(self, X: pd.DataFrame) -> float:
        return 0.01 + 0.06 * (min(len(X), 3000) / 1000) ** 2

    def _fit_target(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, backend: Backend
    ) -> Fit:
        from sklearn.svm import SVR

        gamma = self.gamma / (Z.var(axis=0).sum() or 1.0)
        machine = SVR(kernel="precomputed", C=self.C, epsilon=self.epsilon)
        machine.fit(gaussian_kernel(Z, Z, gamma), y)
        return {
            "vectors": Z[machine.support_],
            "weights": machine.dual_coef_[0],
            "intercept": machine.intercept_[0],
            "gamma": gamma,
        }

    def _predict_target(self, target: int, Z: np.ndarray) -> np.ndarray:
        fit = self._fits[target]
        kernel = gaussian_kernel(Z, fit["vectors"], fit["gamma"])
        return np.asarray(kernel @ fit["weights"] + fit["intercept"])
