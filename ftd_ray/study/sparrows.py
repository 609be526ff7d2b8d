"""Sparrow Search's population, shared among Ray actors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, cycle, pairwise
from typing import Any

import numpy as np
import ray
from threadpoolctl import threadpool_limits

from ftd_ray.models.backend import Fitness

_KEPT = 64


class SparrowActor:
    """Holds the rows of the searches under way. If it is restarted, it fetches them again."""

    def __init__(self) -> None:
        threadpool_limits(1)
        self._fetch: Any = lru_cache(_KEPT)(ray.get)

    def score(self, fitness: list[Any], positions: Sequence[np.ndarray]) -> np.ndarray:
        """`fitness` is one object reference, in a list so that Ray does not fetch it each time."""
        return np.asarray(self._fetch(fitness[0])(positions))


@dataclass(frozen=True)
class Flock:
    actors: list[Any]

    def spread(self, fitness: Fitness) -> Fitness:
        stored, turns = [ray.put(fitness)], cycle(self.actors)

        def shared(positions: Sequence[np.ndarray]) -> np.ndarray:
            shares = _shares(positions, len(self.actors))
            return np.concatenate(ray.get([next(turns).score.remote(stored, s) for s in shares]))

        return shared


def _shares(positions: Sequence[np.ndarray], most: int) -> Iterator[list[np.ndarray]]:
    """Even runs of all the searches' sparrows, laid end to end."""
    *starts, total = accumulate(map(len, positions), initial=0)
    for low, high in pairwise(np.linspace(0, total, min(most, total) + 1).round().astype(int)):
        yield [
            own[max(low - start, 0) : max(high - start, 0)]
            for own, start in zip(positions, starts, strict=True)
        ]


@contextmanager
def flock(size: int) -> Iterator[Flock]:
    """The actors reserve no CPU: they work while a trial waits for them, so none can deadlock."""
    actor: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(SparrowActor)
    placed = actor.options(scheduling_strategy="SPREAD", enable_task_events=False)
    actors = [placed.remote() for _ in range(size)]
    try:
        yield Flock(actors)
    finally:
        for each in actors:
            ray.kill(each)
