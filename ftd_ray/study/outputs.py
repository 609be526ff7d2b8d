"""Writing what a study found into its run folder."""

import json

import numpy as np
import pandas as pd

from ftd_ray.data import Folder, csv_bytes
from ftd_ray.evaluation.scores import score_predictions
from ftd_ray.models import model_class
from ftd_ray.predictor import Run
from ftd_ray.predictor.calibration import calibrate_models
from ftd_ray.predictor.run import Summary, leaderboard
from ftd_ray.study.ledger import FINAL, PAPER
from ftd_ray.study.results import Results
from ftd_ray.study.search import ModelSearch
from ftd_ray.study.work import fewer_inputs

_TRIAL_COLUMNS = ["model", "trial", "state", "score", "seconds", "finished_at", "params", "error"]
_HISTORY_COLUMNS = [
    "model",
    "trial",
    "fold",
    "chosen",
    "epoch",
    "loss",
    "validation_loss",
    "seconds",
]


def write_trials(folder: Folder, searches: dict[str, ModelSearch]) -> None:
    rows = [
        (
            model,
            trial.number,
            trial.state,
            trial.score,
            round(trial.seconds, 3),
            max(outcome.finished_at for outcome in trial.outcomes),
            json.dumps(trial.point),
            next((outcome.error for outcome in trial.outcomes if outcome.error), ""),
        )
        for model, search in searches.items()
        for trial in search.trials
        if trial.state != "waiting"
    ]
    folder.write("trials.csv", pd.DataFrame(rows, columns=_TRIAL_COLUMNS).to_csv(index=False))


def write_results(folder: Folder, results: Results, seconds: float) -> None:
    plan, weights = results.plan, results.winner()
    predictions = results.predictions(weights).assign(repeat=0)
    whole = predictions[predictions["inputs"] == "all"]
    held_out = whole[whole["holdout"] == plan.holdout]
    intervals = calibrate_models(plan.table, held_out, plan.holdout, physical=bool(plan.knots))
    rows, groups = np.arange(len(plan.table)), plan.groups(plan.holdout)
    scores = score_predictions(plan.table, predictions, physical=bool(plan.knots))
    summary = Summary(
        holdout=plan.holdout,
        folds={split: n for split, n in results.folds.items() if split not in (FINAL, PAPER)},
        objective=plan.objective,
        params={
            model: plan.estimator(model, trial.number, trial.point).get_params()
            for model, trial in results.chosen.items()
        },
        weights={str(target): each[each > 0].to_dict() for target, each in weights.items()},
        files={model: file for model, file in results.saved().items() if model in intervals},
        knots=plan.knots,
        intervals=intervals,
        skipped={m: _why_skipped(s) for m, s in results.searches.items() if not s.complete},
        fewer_inputs=fewer_inputs(plan, rows, groups) if len(whole) < len(predictions) else [],
        notes=_notes(results),
        seconds=seconds,
    )
    if not folder.exists("scores.parquet") or folder.read("scores.parquet") != scores.to_parquet():
        folder.delete("report.html")  # it describes an earlier state of the run
    folder.write("predictions.parquet", predictions.to_parquet())
    folder.write("scores.parquet", scores.to_parquet())
    folder.write("histories.parquet", _histories(results).to_parquet())
    folder.write("leaderboard.csv", csv_bytes(leaderboard(scores)))
    Run(folder).finish(summary)


def _histories(results: Results) -> pd.DataFrame:
    frames = []
    for model, chosen in results.chosen.items():
        searched = (job for trial in results.searches[model].trials for job in trial.jobs)
        for job in (*searched, *results.jobs(model, FINAL)):
            outcome = results.ledger.complete(job)
            for fold, history in zip(job.folds, outcome.histories if outcome else [], strict=False):
                about = {
                    "model": model,
                    "trial": job.trial,
                    "fold": -1 if job.split == FINAL else fold,
                    "chosen": job.trial == chosen.number,
                    "epoch": np.arange(len(history["loss"])) + 1,
                }
                frames.append(pd.DataFrame(about | history))
    return (
        pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=_HISTORY_COLUMNS)
    )


def _why_skipped(search: ModelSearch) -> str:
    errors = (outcome.error for trial in search.trials for outcome in trial.outcomes)
    return next(
        (f"it failed: {error}" for error in errors if error), "it did not fit in the time limit"
    )


def _notes(results: Results) -> list[str]:
    plan, notes = results.plan, []
    for model in results.chosen:
        if (most := model_class(model).most_rows) and len(plan.table) > most:
            notes.append(f"{model} learned from a sample of {most:,} rows.")
    if unsaved := [model for model in results.chosen if model not in results.saved()]:
        notes.append(f"Ranked, but not refitted and so not saved: {', '.join(unsaved)}.")
    for split, folds in plan.splits.items():
        if results.folds[split] < len(folds):
            notes.append(
                f"To meet the time limit, the {split} scores use {results.folds[split]} of "
                f"{len(folds)} folds."
            )
    return notes
