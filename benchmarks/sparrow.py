"""SSA-ELM's cost per evaluation on one core against mealpy, and the gain from a second actor."""

import argparse
import time

import numpy as np
from mealpy import SSA, FloatVar
from scipy.special import expit
from threadpoolctl import threadpool_limits

import ftd_ray
from ftd_ray.models import SSAELMRegressor
from ftd_ray.models.backend import Backend, Fitness
from ftd_ray.study.cluster import connect
from ftd_ray.study.sparrows import flock

HIDDEN = 50


def with_mealpy(X: np.ndarray, y: np.ndarray, population: int, iterations: int) -> float:
    """Processor seconds per evaluation, with the usual pseudo-inverse fitness on the same split."""
    Z, cut, calls = (X - X.mean(0)) / X.std(0), 2 * len(y) // 3, []

    def fitness(position: np.ndarray) -> float:
        calls.append(1)
        weights = position.reshape(-1, HIDDEN)
        H = expit(Z @ weights[:-1] + weights[-1])
        return np.sqrt(np.mean((H[cut:] @ (np.linalg.pinv(H[:cut]) @ y[:cut]) - y[cut:]) ** 2))

    ones = np.ones((X.shape[1] + 1) * HIDDEN)
    problem = {
        "obj_func": fitness,
        "bounds": FloatVar(-ones, ones),
        "minmax": "min",
        "log_to": None,
    }
    started = time.process_time()
    SSA.OriginalSSA(epoch=iterations, pop_size=population).solve(problem, seed=0)
    return (time.process_time() - started) / len(calls)


def with_ours(X: np.ndarray, y: np.ndarray, population: int, iterations: int) -> float:
    calls = []

    def counted(fitness: Fitness) -> Fitness:
        return lambda positions: (calls.append(len(positions[0])), fitness(positions))[1]

    model = SSAELMRegressor(
        HIDDEN, population=population, iterations=iterations, engineered=False, random_state=0
    )
    started = time.process_time()
    model.fit(X, y, backend=Backend(spread=counted))
    return (time.process_time() - started) / sum(calls)


def on_actors(X: np.ndarray, y: np.ndarray, population: int, actors: int) -> float:
    """Seconds for 20 iterations, once the actors are up. With none, in this process."""
    model, times = SSAELMRegressor(HIDDEN, population=population, random_state=0), []
    with flock(actors) as sparrows:
        for _ in range(3):
            started = time.perf_counter()
            model.fit(X, y, backend=Backend(spread=sparrows.spread if actors else None))
            times.append(time.perf_counter() - started)
    return min(times)


def rows(count: int) -> tuple[np.ndarray, np.ndarray]:
    table = ftd_ray.load_table(ftd_ray.simulate("b", mixes=count // 9 + 1))
    return table.inputs.to_numpy()[:count], table.targets.to_numpy()[:count, 0]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Rows | Population | mealpy (ms) | Ours (ms) | Ratio |\n|---|---|---|---|---|")
    with threadpool_limits(1):
        for count, population in ((576, 10), (1000, 30), (5000, 30)):
            X, y = rows(count)
            theirs, ours = (
                min(f(X, y, population, 10) for _ in range(2)) for f in (with_mealpy, with_ours)
            )
            times = f"{theirs * 1e3:.2f} | {ours * 1e3:.2f}"
            print(f"| {count} | {population} | {times} | {theirs / ours:.1f}x |")
    print("\n| Rows | Population | No actor (s) | 1 | 2 | Gain |\n|---|---|---|---|---|---|")
    with connect(cpus=2):
        for count, population in ((576, 5), (2000, 5), (5000, 5), (5000, 50)):
            none, one, two = (on_actors(*rows(count), population, n) for n in (0, 1, 2))
            times = f"{none:.2f} | {one:.2f} | {two:.2f}"
            print(f"| {count} | {population} | {times} | {none / two:.2f}x |")


if __name__ == "__main__":
    main()
