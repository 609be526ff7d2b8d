"""How busy a study keeps many CPUs, beside plain Ray Tune. The fits sleep, so two cores will do.

`measure` runs both on a local Ray that declares `--cpus`. `simulate` takes the driver's cost per
trial that was measured to clusters that are too large to try.
"""

import argparse
import heapq
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import psutil
from sklearn.base import BaseEstimator, RegressorMixin

FOLDS, SHORTEST, LONGEST = 5, 0.5, 4.0


class Sleeper(RegressorMixin, BaseEstimator):
    """Takes `seconds` to fit, whatever its error, and logs when it did."""

    space: ClassVar = {"seconds": (SHORTEST, LONGEST), "offset": (-3.0, 3.0)}

    def __init__(self, seconds: float = 1.0, offset: float = 0.0, log: str = "") -> None:
        self.seconds, self.offset, self.log = seconds, offset, log

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        began = time.time()
        time.sleep(self.seconds)
        with Path(self.log).open("a") as file:
            file.write(f"{began},{time.time()}\n")
        self.level_ = np.mean(y) + self.offset * np.std(y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.full(len(X), self.level_)


@contextmanager
def warm_cluster(cpus: int, libraries: list[str], variables: dict[str, str]) -> Iterator[None]:
    """A local Ray whose workers have imported `libraries`, in the environment that they will need.

    A real node starts all its workers at once, in seconds. Two cores would take a minute over it.
    """
    import ray

    from ftd_ray.study.cluster import connect

    with connect(cpus=cpus), tempfile.TemporaryDirectory() as arrivals:

        @ray.remote(runtime_env={"env_vars": variables} if variables else None)
        def load() -> None:
            list(map(import_module, libraries))
            Path(arrivals, str(os.getpid())).touch()
            while len(list(Path(arrivals).iterdir())) < cpus:
                time.sleep(0.5)

        ray.get([load.remote() for _ in range(cpus)])
        yield


def ours(folder: Path, options: argparse.Namespace) -> None:
    import ftd_ray

    with warm_cluster(options.cpus, ["ftd_ray.study.workers"], {}):
        ftd_ray.run_study(
            ftd_ray.simulate(mixes=options.mixes),
            out=folder / "run",
            models={"sleeper": Sleeper(log=str(folder / "fits.csv"))},
            preset="thorough",
            trials=options.trials,
            report=False,
            progress=False,
        )


def plain(folder: Path, options: argparse.Namespace) -> None:
    """What the Tune tutorials would write: a trial holds a CPU, and fits its folds in turn."""
    from ray import tune
    from ray.tune.search.optuna import OptunaSearch

    def trial(config: dict[str, float]) -> None:
        for _ in range(FOLDS):
            model = Sleeper(**config, log=str(folder / "fits.csv")).fit(None, [-1, 1])
        tune.report({"score": abs(model.level_)})

    with warm_cluster(options.cpus, ["ray.tune", "sklearn.base"], {"PL_DISABLE_FORK": "1"}):
        tune.Tuner(
            trial,
            param_space={name: tune.uniform(*ends) for name, ends in Sleeper.space.items()},
            tune_config=tune.TuneConfig(
                metric="score",
                mode="min",
                search_alg=OptunaSearch(seed=0),
                num_samples=options.trials,
                max_concurrent_trials=options.cpus,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=str(folder), verbose=0),
        ).fit()


def is_worker(process: psutil.Process) -> bool:
    return process.name().startswith("ray::") and "Agent" not in process.name()


def measure(name: str, options: argparse.Namespace) -> str:
    """Figures for the search: from the first fit's start to the last trial's end."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--{flag}={getattr(options, flag)}" for flag in ("cpus", "trials", "mixes")]
        command = [sys.executable, __file__, name, f"--folder={folder}", *flags]
        driver, samples, memory = psutil.Popen(command, stdout=subprocess.DEVNULL), [], [0]
        while driver.poll() is None:
            with suppress(psutil.Error):
                family = [driver, *driver.children(recursive=True)]
                workers = sum(map(is_worker, family))
                samples.append((time.time(), sum(driver.cpu_times()[:2]), workers))
                if len(samples) % 15 == 0:
                    memory.append(sum(process.memory_full_info().pss for process in family))
            time.sleep(1)
        assert driver.returncode == 0
        fits = pd.read_csv(Path(folder, "fits.csv"), names=["began", "ended"])
        first, last, wasted = fits["began"].min(), fits["ended"].max(), 0
        if name == "ours":
            trials = pd.read_csv(Path(folder, "run", "trials.csv")).query("model == 'sleeper'")
            last = pd.Timestamp(trials["finished_at"].max()).timestamp()
            fits = fits[fits["began"] < last]
            wasted = len(fits) - trials["state"].map({"complete": FOLDS, "pruned": 1}).sum()
    at, used, processes = np.array(samples).T
    slept = (fits["ended"].clip(upper=last) - fits["began"]).sum()
    cost = (np.interp(last, at, used) - np.interp(first, at, used)) / options.trials
    return (
        f"{last - first:.0f} s, {slept / (last - first) / options.cpus:.0%} busy; "
        f"{wasted} of {len(fits)} fits were discarded; "
        f"{processes.max() / options.cpus:.2f} workers and actors per CPU; "
        f"{max(memory) / 1e9:.1f} GB; {1000 * cost:.1f} ms of driver time per trial; "
        f"load {os.getloadavg()[1]:.1f}"
    )


def simulated_busy(cpus: int, searches: int, cost: float, is_plain: bool, window: int) -> float:
    """The busy share for `searches` of 256 trials, none pruned, with `cost` seconds per trial.

    The driver starts one trial at a time. Plain Tune has no window, and a trial's folds take turns.
    """
    from ftd_ray.study.search import seen
    from ftd_ray.study.settings import StudyOptions

    plan = SimpleNamespace(settings=StudyOptions(out="", in_flight=window), in_rounds=False)
    seconds = np.random.default_rng(0).uniform(SHORTEST, LONGEST, (searches, 256))
    ends = np.full(seconds.shape, np.inf)
    free, driver_free, order = [0.0] * cpus, 0.0, count()
    due = [(0.0, next(order), search, 0) for search in range(searches)]
    while due:
        allowed, _, search, number = heapq.heappop(due)
        driver_free = max(driver_free, allowed) + cost
        fold = seconds[search, number]
        tasks = deque([FOLDS * fold] if is_plain else [fold] * FOLDS)
        while tasks:
            ends[search, number] = max(heapq.heappop(free), driver_free) + tasks.pop()
            heapq.heappush(free, ends[search, number])
        if number + 1 < 256:
            known = 0 if is_plain else seen(number + 1, plan)
            allowed = max(allowed, ends[search, :known].max(initial=0))
            heapq.heappush(due, (allowed, next(order), search, number + 1))
    return FOLDS * seconds.sum() / (ends.max() * cpus)


def simulate(options: argparse.Namespace) -> None:
    rows = [
        {
            "CPUs": cpus,
            "searches": searches,
            "ours": simulated_busy(cpus, searches, options.ours_ms / 1000, False, 32),
            "--in-flight 256": simulated_busy(cpus, searches, options.ours_ms / 1000, False, 256),
            "plain Tune": simulated_busy(cpus, searches, options.plain_ms / 1000, True, 32),
        }
        for cpus, counts in {32: [1], 256: [1, 8, 64], 2000: [8, 64]}.items()
        for searches in counts
    ]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.0%}".format))
    trial = FOLDS * (SHORTEST + LONGEST) / 2
    for name, cost in {"ours": options.ours_ms, "plain Tune": options.plain_ms}.items():
        print(f"{name}: the driver can feed {1000 * trial / cost:,.0f} CPUs with such trials")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["measure", "simulate", "ours", "plain"])
    parser.add_argument("--cpus", type=int, default=32)
    parser.add_argument("--trials", type=int, default=256)
    parser.add_argument("--mixes", type=int, default=30, help="with 111, trials are pruned")
    parser.add_argument("--ours-ms", type=float, help="to simulate: driver time per trial")
    parser.add_argument("--plain-ms", type=float, help="the same for plain Tune")
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.folder:
        {"ours": ours, "plain": plain}[options.what](options.folder, options)
    elif options.what == "simulate":
        if not (options.ours_ms and options.plain_ms):
            parser.error("give --ours-ms and --plain-ms, as `measure` found them")
        simulate(options)
    else:
        for name in ["ours", "plain"] if options.what == "measure" else [options.what]:
            print(f"{name}: {measure(name, options)}", flush=True)


if __name__ == "__main__":
    main()
