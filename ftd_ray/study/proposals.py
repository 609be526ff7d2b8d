"""Which configurations to try next: Optuna's TPE, through Ray Tune's searcher."""

from collections.abc import Sequence
from typing import NamedTuple

import optuna
from optuna import distributions
from ray.tune.search.optuna import OptunaSearch

from ftd_ray.models.base import Params, Range, Space

_RANDOM_TRIALS = 4


class Observation(NamedTuple):
    point: Params
    score: float | None
    """None if the trial was pruned or failed."""


def propose(space: Space, seen: Sequence[Observation], count: int, seed: int) -> list[Params]:
    """`count` new points. They depend on the arguments alone, and a larger count only adds more."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    searcher = OptunaSearch(
        {name: _distribution(values) for name, values in space.items()},
        metric="score",
        mode="min",
        sampler=optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed),
    )
    for point, score in seen:
        searcher.add_evaluated_point(point, score, pruned=score is None)  # type: ignore[arg-type]
    return [searcher.suggest(str(number)) or {} for number in range(count)]


def _distribution(values: Range | list) -> distributions.BaseDistribution:
    if not isinstance(values, Range):
        return distributions.CategoricalDistribution(values)
    if isinstance(values.low, int) and isinstance(values.high, int):
        return distributions.IntDistribution(values.low, values.high, log=values.log)
    return distributions.FloatDistribution(values.low, values.high, log=values.log)
