"""Forecasts of unseen mixes from the first half of their readings, beside the simple rules."""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

import ftd_ray
from ftd_ray.data import load_rows
from ftd_ray.durability import Forecaster
from ftd_ray.durability.continuation import cut_short
from ftd_ray.durability.skill import score_methods
from ftd_ray.predictor import Predictor

TABLES = ("freeze_thaw_strength", "uci_strength", "boxcrete")
METHODS = ("forecast", "winner alone", "straight line", "last reading", "exponential", "Weibull")


def forecast_hidden(predictor: Predictor, table: pd.DataFrame, fold: int) -> pd.DataFrame:
    """The readings of `table` that the protocol scores or shows, each with its forecast."""
    target, axis = predictor.spec.target_names[0], predictor.spec.cycles
    table = table.reset_index(drop=True)
    mixes = load_rows(table, predictor.spec, targets=True).mixes
    curves = pd.DataFrame({"mix": mixes, "cycles": table[axis], "measured": table[target]})
    trial = cut_short(curves.sort_values(["mix", "cycles"]), 1 / 2)
    shown = table.loc[trial.index].assign(**{target: trial["measured"]})
    started = time.perf_counter()
    forecaster = Forecaster(predictor.preload())
    learning = time.perf_counter() - started
    answer = forecaster.forecast(shown)
    started = time.perf_counter()
    forecaster.forecast(shown[trial["mix"] == trial["mix"].iloc[0]])
    one_mix = time.perf_counter() - started
    return trial.assign(
        mix=f"{fold} " + trial["mix"],
        predicted=predictor.predict(shown)[f"{target} predicted"].to_numpy(),
        learning=learning,
        one_mix=one_mix,
        **{end: answer[f"{target} {end}"].to_numpy() for end in ("lower", "upper")},
        forecast=answer[f"{target} predicted"].to_numpy(),
    )


def print_row(name: str, folds: list[tuple[Predictor, pd.DataFrame]]) -> None:
    parts = [forecast_hidden(*each, fold) for fold, each in enumerate(folds)]
    trial = pd.concat(parts, ignore_index=True)
    scores = score_methods(folds[0][0].spec.targets[0], trial, trial["forecast"])
    rmse = {score["method"]: f"{score['rmse']:.4g}" for score in scores}
    hidden = trial[trial["measured"].isna()]
    cells = [
        name,
        f"{scores[0]['curves']}, {scores[0]['readings']}",
        *(rmse.get(method, "") for method in METHODS),
        f"{hidden['actual'].between(hidden['lower'], hidden['upper']).mean():.0%}",
        *(f"{1000 * trial[column].median():.0f}" for column in ("learning", "one_mix")),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="folder of real tables with a fold column")
    parser.add_argument("--runs", type=Path, help="folder of runs named <table>-<fold>")
    parser.add_argument("--shapes", nargs="*", default=["accelerating", "levelling", "mixed"])
    arguments = parser.parse_args()

    headings = ["RMSE", "curves, readings", *METHODS, "coverage", "load (ms)", "one mix (ms)"]
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for stem in TABLES if arguments.data and arguments.runs else ():
        table = pd.read_csv(arguments.data / f"{stem}.csv")
        runs = {arguments.runs / f"{stem}-{fold}": rows for fold, rows in table.groupby("fold")}
        if all((run / "summary.json").exists() for run in runs):
            print_row(stem, [(Predictor(run), rows) for run, rows in runs.items()])
    for shape in arguments.shapes:
        table = ftd_ray.simulate(mixes=120, shape=shape)
        unseen = pd.factorize(table["Mix"])[0] % 2 == 1
        with tempfile.TemporaryDirectory() as out:
            settings = {"preset": "quick", "models": "ridge,svm,extra-trees", "trials": 4}
            run = ftd_ray.run_study(
                table[~unseen], out=out, report=False, progress=False, **settings
            )
            print_row(f"simulated, {shape}", [(run, table[unseen])])


if __name__ == "__main__":
    main()
