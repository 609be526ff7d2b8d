"""Paper B's SSA-ELM: an extreme learning machine whose hidden layer is found by Sparrow Search."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from ftd_ray.data.splits import inner_folds
from ftd_ray.models.backend import Backend, Fitness
from ftd_ray.models.base import Params, Range, Space
from ftd_ray.models.elm import ELMRegressor
from ftd_ray.models.features import Scaling
from ftd_ray.models.sparrow import ELMFitness, sparrow_search


class SSAELMRegressor(ELMRegressor):
    """`fitness` is the error on a held-out third of the groups, or the paper's training error."""

    space: ClassVar[Space] = ELMRegressor.space | {"hidden": Range(20, 100, log=True)}
    first_trials: ClassVar[list[Params]] = [
        {"hidden": 50, "ridge": 1.0, "scale": 1.0},
        {"hidden": 80, "ridge": 0.1, "scale": 0.5},
    ]
    most_rows = 5000

    def __init__(
        self,
        hidden: int = 50,
        population: int = 5,
        iterations: int = 20,
        ridge: float = 1.0,
        scale: float = 1.0,
        fitness: Literal["held-out", "training"] = "held-out",
        cycles: str | None = None,
        engineered: bool = True,
        scaling: Scaling = "standard",
        random_state: int | None = None,
    ) -> None:
        super().__init__(hidden, ridge, scale, cycles, engineered, scaling, random_state)
        self.population = population
        self.iterations = iterations
        self.fitness = fitness

    def seconds(self, X: pd.DataFrame) -> float:
        solves = self.population * 1e-8 * min(len(X), 5000) * self.hidden
        return self.iterations * (0.008 + solves)

    def _hidden_weights(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, backend: Backend
    ) -> np.ndarray:
        rng = np.random.default_rng(self.random_state)
        fitness: Fitness
        if self.fitness == "training":
            fitness = ELMFitness(Z, y, slice(None), slice(None), self.ridge, self.scale)
        else:
            train, test = inner_folds(groups, 3, int(rng.integers(2**31)))[0]
            rows, parts = np.append(train, test), (slice(len(train)), slice(len(train), None))
            precision = np.float32 if self.ridge else np.float64
            fitness = ELMFitness(Z[rows].astype(precision), y[rows], *parts, self.ridge, self.scale)
        if backend.spread:
            fitness = backend.spread(fitness)
        dimensions = (Z.shape[1] + 1) * self.hidden
        return sparrow_search(fitness, dimensions, self.population, self.iterations, rng)[0]
