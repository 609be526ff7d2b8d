"""TPE against random search at equal trials, from the same first trials and on the same folds."""

import argparse
import sys
import tempfile

import numpy as np
import pandas as pd

import ftd_ray
from ftd_ray.study import search


def errors(table: str, options: argparse.Namespace, seed: int) -> pd.DataFrame:
    """Per model: the best search score, and the held-out RMSE after choosing among the trials."""
    with tempfile.TemporaryDirectory() as out:
        quiet = {"in_process": True, "report": False, "progress": False}
        chosen = {"models": options.models, "trials": options.trials, "seed": seed}
        run = ftd_ray.run_study(table, out=out, **chosen, **quiet).run
        board = run.leaderboard[run.leaderboard["holdout"] == run.summary.holdout]
        found = {
            "search score": run.trials.groupby("model")["score"].min(),
            "held-out RMSE": board.groupby("model")["rmse"].mean(),
        }
    return pd.DataFrame(found).loc[options.models.split(",")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", help="tables or study files")
    parser.add_argument("--models", default="svm,elm,rbfnn")
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--seeds", type=int, default=3)
    options, usual, ratios = parser.parse_args(), search.RANDOM_TRIALS, []
    for table in options.tables:
        for seed in range(options.seeds):
            pair = []
            for random_trials in (usual, sys.maxsize):
                search.RANDOM_TRIALS = random_trials
                pair.append(errors(table, options, seed))
            ratios.append(pair[0] / pair[1])
    logs = np.log(pd.concat(ratios))
    print("TPE over random, as a geometric mean:", np.exp(logs.groupby("model").mean()), sep="\n")
    for name, column in logs.items():
        mean, error = np.exp(column.mean()), column.sem()
        wins = f"TPE better in {(column < 0).sum()}, worse in {(column > 0).sum()} of {len(column)}"
        print(f"{name}: {mean:.3f} ± {error:.3f}; {wins}")


if __name__ == "__main__":
    main()
