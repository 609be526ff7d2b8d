"""Sparrow Search's population, shared among Ray actors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, cycle, pairwise
from typing import Any

import numpy as np
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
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


class Placer:
    """Owns the actors, and moves them so that they stay spread as nodes join and leave.

    The actors reserve no CPU: they work while a fit waits for them, so none can deadlock. Ray
    would put all such actors on one node, so each is given its node by name.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._placed: dict[tuple[int, str], Any] = {}

    def actors(self) -> list[Any]:
        """One that is no longer wanted ends when the last fit that uses it does."""
        nodes = sorted(n["NodeID"] for n in ray.nodes() if n["Alive"] and "CPU" in n["Resources"])
        places = zip(range(self._size), cycle(nodes))
        self._placed = {p: self._placed.get(p) or _start(SparrowActor, p[1]) for p in places}
        return list(self._placed.values())


@dataclass(frozen=True)
class Flock:
    """The actors of a study, for any worker to use."""

    placer: Any

    def spread(self, fitness: Fitness) -> Fitness:
        """A function with the results of `fitness` that shares each population among the actors."""
        actors = ray.get(self.placer.actors.remote())
        stored, turns = [ray.put(fitness)], cycle(actors)

        def shared(positions: Sequence[np.ndarray]) -> np.ndarray:
            shares = _shares(positions, len(actors))
            return np.concatenate(ray.get([next(turns).score.remote(stored, s) for s in shares]))

        return shared


def _shares(positions: Sequence[np.ndarray], most: int) -> Iterator[list[np.ndarray]]:
    """Cut all the searches' sparrows, laid end to end, into even shares."""
    *starts, total = accumulate(map(len, positions), initial=0)
    for low, high in pairwise(np.linspace(0, total, min(most, total) + 1).round().astype(int)):
        yield [
            own[max(low - start, 0) : max(high - start, 0)]
            for own, start in zip(positions, starts, strict=True)
        ]


@contextmanager
def flock(size: int) -> Iterator[Flock]:
    """`size` actors, which start when a fit first needs them and end with the block."""
    placer = _start(Placer, ray.get_runtime_context().get_node_id(), size)
    try:
        yield Flock(placer)
    finally:
        ray.kill(placer)


def _start(actor: type, node: str, *arguments: Any) -> Any:
    """The actor on `node`, or on another if that one is lost."""
    # Ray puts an actor that asks for nothing on a random node, whichever one it prefers.
    remote: Any = ray.remote(num_cpus=0, memory=1e6, max_restarts=-1, max_task_retries=-1)(actor)
    place = NodeAffinitySchedulingStrategy(node, soft=True)
    return remote.options(scheduling_strategy=place, enable_task_events=False).remote(*arguments)
