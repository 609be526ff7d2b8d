"""Sparrow Search (Xue and Shen 2020), and the fitness of an ELM's hidden layer.

Only NumPy is imported here, so that an actor that scores sparrows starts at once.
"""

from dataclasses import dataclass

import numpy as np

from ftd_ray.models.backend import Fitness
from ftd_ray.models.linalg import ridge_solution, sigmoid_from_half

PRODUCERS, SCOUTS, SAFETY_THRESHOLD = 0.2, 0.1, 0.8


def sparrow_search(
    fitness: Fitness, dimensions: int, population: int, iterations: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise over [-1, 1] in each dimension: the best position, and the best score by iteration.

    The sparrows of one role move together, so each iteration calls `fitness` three times.
    """
    x = rng.uniform(-1, 1, (population, dimensions))
    f = np.array(fitness(x))
    producers, scouts = (max(1, round(share * population)) for share in (PRODUCERS, SCOUTS))
    rank = np.arange(1, population + 1)[:, None]

    def try_moves(who: np.ndarray, to: np.ndarray) -> None:
        if len(who):
            to = np.clip(to, -1, 1)
            score = fitness(to)
            better = score < f[who]
            x[who[better]], f[who[better]] = to[better], score[better]

    history = [f.min()]
    for _ in range(iterations):
        order = np.argsort(f, kind="stable")
        x[:], f[:] = x[order], f[order]
        q = rng.standard_normal((population, 1))

        who = np.arange(producers)
        if rng.random() < SAFETY_THRESHOLD:
            alpha = 1 - rng.random((producers, 1))
            try_moves(who, x[who] * np.exp(-rank[who] / (alpha * iterations)))
        else:
            try_moves(who, x[who] + q[who])

        who, leader = np.arange(producers, population), x[f.argmin()]
        signs = rng.choice([-1.0, 1.0], (len(who), dimensions))
        following = leader + (signs * np.abs(x[who] - leader)).mean(axis=1, keepdims=True)
        starving = q[who] * np.exp((x[-1] - x[who]) / rank[who] ** 2)
        try_moves(who, np.where(rank[who] > population / 2, starving, following))

        who, best, worst = rng.choice(population, scouts, replace=False), f.argmin(), f.argmax()
        inward = x[best] + rng.standard_normal((scouts, dimensions)) * np.abs(x[who] - x[best])
        step = rng.uniform(-1, 1, scouts) / (f[who] - f[worst] + 1e-50)
        away = x[who] + step[:, None] * np.abs(x[who] - x[worst])
        try_moves(who, np.where((f[who] > f[best])[:, None], inward, away))
        history.append(f.min())
    return x[f.argmin()], np.array(history)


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
        parts = np.split(positions, range(2, len(positions), 2))
        return np.concatenate([self._score(part) for part in parts])

    def _score(self, positions: np.ndarray) -> np.ndarray:
        weights = self.scale * positions.reshape(len(positions), self.Z.shape[1] + 1, -1)
        H = hidden_layer(self.Z, weights.astype(self.Z.dtype)).astype(float, copy=False)
        output, intercept = ridge_solution(H[:, self.fitted], self.y[self.fitted], self.ridge)
        predicted = (H[:, self.scored] @ output[..., None])[..., 0] + intercept[:, None]
        return np.asarray(np.sqrt(np.mean((predicted - self.y[self.scored]) ** 2, axis=1)))
