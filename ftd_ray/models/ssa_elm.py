"""Paper B's SSA-ELM: an extreme learning machine whose hidden layer is found by Sparrow Search."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from ftd_ray.data.splits import inner_folds
from ftd_ray.models.backend import Backend, Fitness
from ftd_ray.models.base import Params, Range, Sample, Space
from ftd_ray.models.elm import ELMRegressor
from ftd_ray.models.per_target import TargetRows
from ftd_ray.models.sparrow import ELMFitness, Sparrows, score_each, search


@dataclass(eq=False, repr=False)
class SSAELMRegressor(ELMRegressor):
    """An ELM whose hidden weights are the best that `population` sparrows find.

    `fitness` is the error on a held-out third of the groups, or the paper's training error.
    """

    hidden: int = 50
    population: int = 5
    iterations: int = 20
    _: KW_ONLY
    ridge: float = 1.0
    scale: float = 1.0
    fitness: Literal["held-out", "training"] = "held-out"

    space: ClassVar[Space] = ELMRegressor.space | {"hidden": Range(20, 100, log=True)}
    first_trials: ClassVar[list[Params]] = [
        {"hidden": 50, "ridge": 1.0, "scale": 1.0},
        {"hidden": 80, "ridge": 0.1, "scale": 0.5},
    ]
    most_rows = 5000

    def seconds(self, X: pd.DataFrame) -> float:
        solves = self.population * 1e-8 * min(len(X), 5000) * self.hidden
        return self.iterations * (0.003 + solves)

    @classmethod
    def _fit_together(
        cls, models: Sequence[Self], samples: Sequence[Sample], backend: Backend
    ) -> None:
        """Run the searches of all folds and targets in step, so that they share calls to actors."""
        backend.check_time()
        targets = [
            (m, target)
            for m, s in zip(models, samples, strict=True)
            for target in m._target_rows(*s)
        ]
        flocks, fitnesses = zip(
            *(model._begin_search(target) for model, target in targets), strict=True
        )
        fitness: Fitness = partial(score_each, fitnesses)
        search(flocks, backend.spread(fitness) if backend.spread else fitness, models[0].iterations)
        for model in models:
            model.fits_ = []
        for (model, target), flock in zip(targets, flocks, strict=True):
            model.fits_.append(
                model._solve(target.Z, target.y, flock.best) | {"trend": target.trend}
            )

    def _begin_search(self, target: TargetRows) -> tuple[Sparrows, ELMFitness]:
        rng, Z, y = np.random.default_rng(self.random_state), target.Z, target.y
        parts = slice(None), slice(None)
        if self.fitness != "training" and len(y) > 1:
            train, test = inner_folds(target.groups, 3, int(rng.integers(2**31)))[0]
            rows, parts = np.append(train, test), (slice(len(train)), slice(len(train), None))
            Z, y = Z[rows].astype(np.float32 if self.ridge else np.float64), y[rows]
        flock = Sparrows((Z.shape[1] + 1) * self.hidden, self.population, rng)
        return flock, ELMFitness(Z, y, *parts, self.ridge, self.scale)
