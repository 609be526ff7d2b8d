"""How well curves can be forecast from their early readings, beside the simple rules."""

from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.concrete.damage import bounded
from ftd_ray.data import Target
from ftd_ray.data.splits import grouped_folds, sample_groups
from ftd_ray.durability.continuation import Continuation, cut_short
from ftd_ray.durability.held_out import held_out_curves
from ftd_ray.durability.laws import apply_laws
from ftd_ray.evaluation.metrics import metrics
from ftd_ray.predictor import Predictor

_SHARES = {"first third": 1 / 3, "first half": 1 / 2}
_FOLDS, _MOST_ROWS = 5, 2000
_COLUMNS = ["target", "shown", "method", "rmse", "mae", "coverage", "curves", "readings"]


def forecast_skill(predictor: Predictor) -> pd.DataFrame:
    """Errors on the rest of the study's curves. Each is forecast by what other mixes taught."""
    scores = []
    for target in predictor.spec.targets if predictor.spec.cycles else ():
        curves = held_out_curves(predictor, target)
        if curves["mix"].nunique() < _FOLDS:
            continue
        curves = curves.iloc[sample_groups(curves["mix"].to_numpy(), _MOST_ROWS, seed=0)]
        trials = {name: cut_short(curves, share) for name, share in _SHARES.items()}
        forecasts: dict[str, list[pd.DataFrame]] = {name: [] for name in trials}
        mixes = curves["mix"].to_numpy()
        for train, test in grouped_folds(mixes, min(_FOLDS, len(set(mixes))), seed=0):
            if continuation := Continuation.learn(target, curves.iloc[train]):
                for name, trial in trials.items():
                    forecasts[name].append(continuation(trial[trial["mix"].isin(mixes[test])]))
        for name, trial in trials.items():
            if not trial.empty:
                forecast = pd.concat(forecasts[name]).reindex(trial.index)
                found = score_methods(target, trial, forecast["predicted"])
                found[0]["coverage"] = _coverage(forecast)
                scores += [{"target": target.name, "shown": name, **score} for score in found]
    return pd.DataFrame(scores, columns=_COLUMNS)


def score_methods(target: Target, trial: pd.DataFrame, forecast: pd.Series) -> list[dict[str, Any]]:
    """Scores on the hidden readings of curves that were `cut_short`."""
    hidden, actual = trial["measured"].isna().to_numpy(), trial["actual"].to_numpy()
    answers = {"forecast": forecast, "winner alone": trial["predicted"], **_rules(target, trial)}
    sizes = {"curves": trial["mix"].nunique(), "readings": int(hidden.sum())}
    return [
        {"method": method, **metrics(actual[hidden], np.asarray(values)[hidden]), **sizes}
        for method, values in answers.items()
    ]


def _coverage(forecast: pd.DataFrame) -> float:
    hidden = forecast[forecast["measured"].isna() & forecast["reach"].notna()]
    return float((hidden["predicted"] - hidden["actual"]).abs().le(hidden["reach"]).mean())


def _rules(target: Target, trial: pd.DataFrame) -> dict[str, np.ndarray]:
    """What an engineer would do by hand."""
    mix, cycles = trial["mix"].to_numpy(), trial["cycles"].to_numpy(float)
    shown = trial[["cycles", "measured"]].where(trial["measured"].notna(), axis=0).groupby(mix)
    (start, first), (end, last) = (shown.transform(at).to_numpy().T for at in ("first", "last"))
    if target.quantity:
        start, first = 0 * start, target.from_damage(0 * start)
    rules = {
        "straight line": first + (last - first) * (cycles - start) / (end - start),
        "last reading": last,
    }
    if target.quantity:
        laws = apply_laws(mix, cycles, target.to_damage(trial["measured"].to_numpy()))
        rules |= {name: target.from_damage(damage) for name, damage in laws.items()}
    return {name: bounded(target, values) for name, values in rules.items()}
