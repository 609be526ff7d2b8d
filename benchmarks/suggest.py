"""Rounds of `suggest` until a top mix turns up, by SLAMD's protocol; and its speed and memory.

    python benchmarks/suggest.py rounds DATA_FOLDER [--seeds 25] [--method ftd|baybe|random]
    python benchmarks/suggest.py rounds DATA_FOLDER --pools others
    python benchmarks/suggest.py large

Start with 4 or 20 random mixes from below the 95th percentile of strength, test one more per
round, and count the rounds until one is at or above it. Equal mixes are merged. Every method
gets the same starts. `baybe` is BayBE's default recommender, which must be installed.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import ftd_ray

TARGET = "Strength (MPa)"
Chooser = Callable[[list[int]], int]
covered: list[bool] = []


def pools(data: Path, which: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each pool's distinct mixes, with their mean strength in the last column."""

    def merged(inputs: pd.DataFrame, strength: pd.Series) -> pd.DataFrame:
        inputs = inputs.astype(float).fillna(0)
        inputs = inputs.loc[:, inputs.nunique() > 1]
        rows = inputs.assign(**{TARGET: strength})
        return rows.groupby(list(inputs), as_index=False, sort=False).mean()

    if which == "next_test":
        for file in sorted((data / which).glob("*.csv")):
            table = pd.read_csv(file)
            yield file.name.split("_")[0], merged(table.iloc[:, 1:-2], table.iloc[:, -1])
        return
    table = pd.read_csv(data / "uci_strength.csv").query("`Age (d)` == 28")
    yield "uci", merged(table.iloc[:, :7], table[TARGET])
    table = pd.read_csv(data / "boxcrete.csv").query("Time == 28")
    yield "boxcrete", merged(table.iloc[:, 1:9], table["Strength (Mean)"] / 145)
    table = pd.read_csv(data / "uhpc_text.csv")
    for part in range(3):
        rows = table[pd.factorize(table["Source"])[0] % 10 == part]
        yield f"uhpc {part}", merged(rows.iloc[:, 1:19], rows["Strength 28d (MPa)"])


def ftd(pool: pd.DataFrame) -> Chooser:
    candidates = pool.drop(columns=TARGET)

    def choose(tested: list[int]) -> int:
        rows = ftd_ray.suggest(pool.iloc[tested], maximise=TARGET, candidates=candidates, count=1)
        row, lower, upper = (rows[name][0] for name in ("candidate", *rows.columns[-3:-1]))
        covered.append(lower <= pool[TARGET][row] <= upper)
        return int(row)

    return choose


def baybe(pool: pd.DataFrame) -> Chooser:
    from baybe import Campaign
    from baybe.parameters import NumericalDiscreteParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    candidates = pool.drop(columns=TARGET)
    parameters = [NumericalDiscreteParameter(name, pool[name].unique()) for name in candidates]
    space = SearchSpace.from_dataframe(candidates, parameters)
    objective = NumericalTarget(TARGET).to_objective()

    def choose(tested: list[int]) -> int:
        campaign = Campaign(space, objective, allow_recommending_already_measured=False)
        campaign.add_measurements(pool.iloc[tested])
        chosen = campaign.recommend(1)[candidates.columns].to_numpy()
        return int(np.abs(candidates.to_numpy() - chosen).sum(axis=1).argmin())

    return choose


def random(pool: pd.DataFrame) -> Chooser:
    rng = np.random.default_rng(0)
    return lambda tested: int(rng.choice(pool.index.difference(tested)))


def rounds(data: Path, which: str, method: Callable[[pd.DataFrame], Chooser], seeds: range) -> None:
    counts, seconds = [], []
    for name, pool in pools(data, which):
        choose, top = method(pool), (pool[TARGET] >= pool[TARGET].quantile(0.95)).to_numpy()
        for start in (4, 20):
            for seed in seeds:
                rng = np.random.default_rng([start, seed])
                tested = rng.choice(np.flatnonzero(~top), start, replace=False).tolist()
                while not top[tested[-1]]:
                    began = time.process_time()
                    tested.append(choose(tested))
                    seconds.append(time.process_time() - began)
                counts.append({"pool": name, "start": start, "rounds": len(tested) - start})
    found = pd.DataFrame(counts)
    table = found.pivot_table("rounds", "start", "pool")
    error = found.pivot_table("rounds", "start", "pool", "sem").pow(2).sum(axis=1) ** 0.5
    print(table.assign(mean=table.mean(axis=1), error=error / table.shape[1]).round(2).to_string())
    print(f"A round takes a median {1000 * np.median(seconds):.0f} ms of processor time.")
    if covered:
        print(f"The 90% interval held {np.mean(covered):.0%} of the suggested mixes' results.")


def large() -> None:
    rng = np.random.default_rng(0)
    for inputs, results in ((10, 20), (40, 200)):
        candidates = pd.DataFrame(rng.uniform(0, 100, (100_000, inputs)).round(1)).add_prefix("x")
        table = candidates[:results].assign(y=candidates[:results] @ rng.normal(size=inputs))
        began = time.process_time()
        ftd_ray.suggest(table, maximise="y", candidates=candidates)
        seconds = time.process_time() - began
        tracemalloc.start()
        ftd_ray.suggest(table, maximise="y", candidates=candidates)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"100,000 x {inputs} candidates, {results} results: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    methods = {method.__name__: method for method in (ftd, baybe, random)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["rounds", "large"])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--pools", choices=["next_test", "others"], default="next_test")
    parser.add_argument("--method", choices=methods, default="ftd")
    parser.add_argument("--seeds", type=int, default=25)
    parser.add_argument("--first", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.check == "large":
        large()
    else:
        seeds = range(given.first, given.first + given.seeds)
        rounds(given.data, given.pools, methods[given.method], seeds)
