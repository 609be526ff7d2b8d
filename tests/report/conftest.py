"""Run folders of any shape, made without Ray: each model is fitted with its default settings."""

import numpy as np
import pandas as pd
import pytest

from ftd_ray.data.splits import Fold, grouped_folds
from ftd_ray.data.storage import pack
from ftd_ray.evaluation.metrics import bootstrap_ranges, metrics
from ftd_ray.models import REGISTRY, model_class
from ftd_ray.predictor import WINNER, Predictor, Run
from ftd_ray.predictor.calibration import calibrate_models
from ftd_ray.predictor.curves import Curves, choose_knots
from ftd_ray.predictor.run import Manifest, Summary

KEYS = ["model", "inputs", "holdout", "target"]


def fit(name, table, rows):
    model = model_class(name)(**dict(REGISTRY[name].fixed))
    wanted = {"cycles": table.spec.cycles, "text_columns": table.spec.text_names}
    wanted |= {"random_state": 0, "epochs": 12}
    model.set_params(**{key: value for key, value in wanted.items() if key in model.get_params()})
    return model.fit(table.inputs.iloc[rows], table.targets.to_numpy()[rows])


def predict(name, table, holdout, folds):
    knots = [] if name == "mean" else choose_knots(table.spec, table.inputs)
    for number, (train, test) in enumerate(folds):
        curves = Curves.through(table.inputs.iloc[test], table.spec, knots)
        predicted = curves.predict(fit(name, table, train))
        for t, target in enumerate(table.spec.target_names):
            rows = {"row": test, "measured": table.targets[target].to_numpy()[test]}
            keys = dict(zip(KEYS, (name, "all", holdout, target), strict=True))
            yield pd.DataFrame(keys | {"fold": number, **rows, "predicted": predicted[:, t]})


def score(table, rows):
    pair = rows["measured"].to_numpy(), rows["predicted"].to_numpy()
    return metrics(*pair) | bootstrap_ranges(*pair, table.groups("mix")[rows["row"]])


def write_run(folder, table, models=("mean", "ridge"), *, paper=False, unsaved=(), **summary):
    """The last of `models` wins."""
    splits = {holdout: grouped_folds(table.groups(holdout), 2, 0) for holdout in ("mix", "rows")}
    if paper:
        train, test = splits["rows"][0]
        splits |= {"train": [Fold(train, train)], "test": [Fold(train, test)]}
    parts = [p for name in models for each in splits.items() for p in predict(name, table, *each)]
    found = pd.concat(parts).dropna(subset="measured")
    winner = found[found["model"] == models[-1]].assign(model=WINNER)
    found = pd.concat([found, winner], ignore_index=True)
    scores = [
        dict(zip(KEYS, keys, strict=True)) | score(table, rows)
        for keys, rows in found.groupby(KEYS)
    ]
    fitted = {name: fit(name, table, np.arange(len(table))) for name in models}
    files = {name: f"models/{name}.npz" for name in models if name not in unsaved}

    run = Run(folder)
    run.write_table(table)
    settings = {"preset": "paper-ssa" if paper else "standard", "seed": 7, "time_limit": None}
    settings |= {"encoder_update": "epoch", "fewer_inputs": []}
    manifest = Manifest(settings=settings, fingerprint=table.fingerprint, versions={"numpy": "2"})
    run.folder.write_json("run.json", manifest.model_dump())
    run.folder.write("predictions.parquet", found.to_parquet())
    run.folder.write("scores.parquet", pd.DataFrame(scores).to_parquet())
    trials = {"model": models, "trial": 0, "state": "complete", "score": 0.5, "seconds": 1.0}
    run.folder.write("trials.csv", pd.DataFrame(trials).to_csv(index=False))
    for name, file in files.items():
        run.folder.write(file, pack(fitted[name].state()))
    knots = choose_knots(table.spec, table.inputs)
    intervals = calibrate_models(table, found[found["holdout"] == "mix"], "mix", bool(knots))
    decided = Summary(
        holdout="mix",
        folds={holdout: len(folds) for holdout, folds in splits.items() if len(folds) > 1},
        objective="rmse",
        params={name: model.get_params() for name, model in fitted.items()},
        weights={target: {models[-1]: 1.0} for target in table.spec.target_names},
        files=files,
        knots=knots,
        intervals=intervals,
        seconds=1,
        **summary,
    )
    run.folder.write_json("summary.json", decided.model_dump())
    return Predictor(folder)


@pytest.fixture(scope="session")
def make_run(tmp_path_factory):
    return lambda *given, **options: write_run(tmp_path_factory.mktemp("run"), *given, **options)
