"""Sparrow Search (Xue and Shen 2020), and the fitness of an ELM's hidden layer.

Only NumPy is imported here, so that an actor that scores sparrows starts at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftd_ray.models.backend import Fitness
from ftd_ray.models.linalg import ridge_solution, sigmoid_from_half

PRODUCERS, SCOUTS, SAFETY_THRESHOLD = 0.2, 0.1, 0.8


class Move(NamedTuple):
    """The sparrows that move, and the positions that they try."""

    who: np.ndarray
    to: np.ndarray


class Sparrows:
    """One search over [-1, 1] in each dimension: positions `x`, and their scores `f`."""

    def __init__(self, dimensions: int, population: int, rng: np.random.Generator) -> None:
        self._rng, self._rank = rng, np.arange(1, population + 1)[:, None]
        self._producers, self._scouts = (max(1, round(s * population)) for s in (PRODUCERS, SCOUTS))
        self.x, self.f = rng.uniform(-1, 1, (population, dimensions)), np.full(population, np.inf)

    @property
    def best(self) -> np.ndarray:
        return np.asarray(self.x[self.f.argmin()])

    def moves(self, iterations: int) -> Iterator[Move]:
        """The search's moves, one role at a time. Each must be settled before the next is drawn."""
        yield Move(np.arange(len(self.x)), self.x)
        for _ in range(iterations):
            order = np.argsort(self.f, kind="stable")
            self.x, self.f = self.x[order], self.f[order]
            q = self._rng.standard_normal((len(order), 1))
            yield self._produce(q, iterations)
            yield self._follow(q)
            yield self._scout()

    def settle(self, move: Move, scores: np.ndarray) -> None:
        """Keep each new position that scores better than the sparrow's old one."""
        better = scores < self.f[move.who]
        self.x[move.who[better]], self.f[move.who[better]] = move.to[better], scores[better]

    def _produce(self, q: np.ndarray, iterations: int) -> Move:
        who = np.arange(self._producers)
        if self._rng.random() >= SAFETY_THRESHOLD:
            return Move(who, self.x[who] + q[who])
        alpha = 1 - self._rng.random((len(who), 1))
        return Move(who, self.x[who] * np.exp(-self._rank[who] / (alpha * iterations)))

    def _follow(self, q: np.ndarray) -> Move:
        x, leader, who = self.x, self.best, np.arange(self._producers, len(self.x))
        signs = self._rng.choice([-1.0, 1.0], x[who].shape)
        following = leader + (signs * np.abs(x[who] - leader)).mean(axis=1, keepdims=True)
        starving = q[who] * np.exp((x[-1] - x[who]) / self._rank[who] ** 2)
        return Move(who, np.where(self._rank[who] > len(x) / 2, starving, following))

    def _scout(self) -> Move:
        x, f, rng = self.x, self.f, self._rng
        who, best, worst = rng.choice(len(x), self._scouts, replace=False), f.argmin(), f.argmax()
        inward = x[best] + rng.standard_normal(x[who].shape) * np.abs(x[who] - x[best])
        step = rng.uniform(-1, 1, len(who)) / (f[who] - f[worst] + 1e-50)
        away = x[who] + step[:, None] * np.abs(x[who] - x[worst])
        return Move(who, np.where((f[who] > f[best])[:, None], inward, away))


def search(flocks: Sequence[Sparrows], fitness: Fitness, iterations: int) -> None:
    """Minimise `fitness` for all flocks in step, so that one call of it serves them all."""
    for wanted in zip(*(flock.moves(iterations) for flock in flocks), strict=True):
        moves = [Move(who, np.clip(to, -1, 1)) for who, to in wanted]
        if len(moves[0].who):
            scores = fitness([move.to for move in moves]).reshape(len(flocks), -1)
            for flock, move, own in zip(flocks, moves, scores, strict=True):
                flock.settle(move, own)


def hidden_layer(Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sigmoid nodes (..., rows, nodes) from `weights` (..., inputs + 1, nodes), biases last."""
    return sigmoid_from_half(np.column_stack([Z, np.ones(len(Z), Z.dtype)]) @ (0.5 * weights))


@dataclass(frozen=True)
class ELMFitness:
    """RMSE on the rows `scored`, with output weights solved on the rows `fitted`."""

    Z: np.ndarray
    y: np.ndarray
    fitted: slice
    scored: slice
    ridge: float
    scale: float

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        # A few sparrows at a time keep their hidden layers in the processor's cache.
        parts = (self._score(positions[start : start + 2]) for start in range(0, len(positions), 2))
        return np.concatenate([np.empty(0), *parts])

    def _score(self, positions: np.ndarray) -> np.ndarray:
        weights = self.scale * positions.reshape(len(positions), self.Z.shape[1] + 1, -1)
        H = hidden_layer(self.Z, weights.astype(self.Z.dtype)).astype(float, copy=False)
        output, intercept = ridge_solution(H[:, self.fitted], self.y[self.fitted], self.ridge)
        predicted = (H[:, self.scored] @ output[..., None])[..., 0] + intercept[:, None]
        return np.asarray(np.sqrt(np.mean((predicted - self.y[self.scored]) ** 2, axis=1)))


def score_each(fitnesses: Sequence[ELMFitness], positions: Sequence[np.ndarray]) -> np.ndarray:
    """The scores of every search's positions, end to end."""
    return np.concatenate([each(own) for each, own in zip(fitnesses, positions, strict=True)])
