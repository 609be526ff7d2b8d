"""Paper B's radial basis function network."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.linalg import solve

from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Params, Range, Space
from ftd_ray.models.features import Scaling
from ftd_ray.models.linalg import gaussian_kernel
from ftd_ray.models.per_target import Fit, PerTarget


@dataclass(eq=False, repr=False)
class RBFNNRegressor(PerTarget):
    """A unit 2^(-(r/spread)²) on every training row, r being the distance in min-max inputs.

    At the paper's spread of 100 the units are nearly equal, so the solve needs its `ridge`.
    """

    spread: float = 100.0
    ridge: float = 1e-8
    scaling: Scaling = field(default="minmax", kw_only=True)

    space: ClassVar[Space] = {
        "spread": Range(0.3, 100.0, log=True),
        "ridge": Range(1e-8, 3.0, log=True),
    }
    first_trials: ClassVar[list[Params]] = [
        {"spread": 100.0, "ridge": 1e-8},
        {"spread": 1.5, "ridge": 0.02},
    ]
    most_rows = 2000

    def seconds(self, X: pd.DataFrame) -> float:
        return 0.01 + 0.04 * (min(len(X), 2000) / 1000) ** 2.5

    def _units(self, Z: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return gaussian_kernel(Z, centres, np.log(2) / self.spread**2)

    def _fit_target(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, backend: Backend
    ) -> Fit:
        units = self._units(Z, Z)
        units.flat[:: len(Z) + 1] += self.ridge
        return {"centres": Z, "weights": solve(units, y, assume_a="pos", overwrite_a=True)}

    def _predict_target(self, target: int, Z: np.ndarray) -> np.ndarray:
        fit = self._fits[target]
        return np.asarray(self._units(Z, fit["centres"]) @ fit["weights"])
