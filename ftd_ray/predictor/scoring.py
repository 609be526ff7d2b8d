"""A run's saved models, tested against measurements."""

import numpy as np
import pandas as pd

from ftd_ray.data import Rows, UserError, headers
from ftd_ray.evaluation.metrics import metrics
from ftd_ray.evaluation.scores import BASELINES, known_zeros
from ftd_ray.predictor.flags import SIMULATED_RUN
from ftd_ray.predictor.predictor import Predictor


def score_rows(predictor: Predictor, rows: Rows) -> pd.DataFrame:
    """Per model and target: the metrics, skill, coverage, `trained_rows` and `notes`."""
    spec, X = predictor.spec, rows.inputs
    counted = rows.targets.notna().to_numpy() & ~(known_zeros(spec, X) & bool(predictor.knots))
    if not counted.any():
        after = " after 0 cycles" if rows.targets.notna().any(axis=None) else ""
        names = headers.listed(spec.target_names)
        raise UserError(f"there is no measured value of {names}{after} to score")
    seen = predictor.run.table.inputs
    trained, same_mix = (_among(X, seen, names) for names in (spec.input_names, spec.design_names))
    scores = []
    for model in predictor.names:
        found = predictor.distribution(X, model)
        lower, upper = found.interval()
        for t in np.flatnonzero(counted.any(axis=0)):
            at = counted[:, t]
            measured, low, high = rows.targets.to_numpy()[at, t], lower[at, t], upper[at, t]
            covered = np.where(np.isnan(low), np.nan, (low <= measured) & (measured <= high))
            notes = [SIMULATED_RUN] if predictor.run.table.simulated else []
            scores.append(
                {"model": model, "target": spec.target_names[t]}
                | metrics(measured, found.predicted[at, t])
                | {"coverage": covered.mean(), "trained_rows": trained[at].sum()}
                | {"notes": " ".join(_overlap(trained[at], same_mix[at]) + notes)}
            )
    board = pd.DataFrame(scores)
    best = board["rmse"].where(board["model"].isin(BASELINES)).groupby(board["target"])
    board.insert(5, "skill", 1 - (board["rmse"] / best.transform("min")) ** 2)
    return board


def _among(X: pd.DataFrame, seen: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Whether each row of `X` agrees with some row of `seen` in the columns `names`."""
    if not names:
        return np.zeros(len(X), bool)
    own, theirs = (pd.util.hash_pandas_object(f[names].round(9), index=False) for f in (X, seen))
    return np.asarray(own.isin(theirs))


def _overlap(trained: np.ndarray, same_mix: np.ndarray) -> list[str]:
    if not same_mix.any():
        return []
    count, others = trained.sum(), (same_mix & ~trained).sum()
    parts = [f"{count:,} were trained on"] if count else []
    if others:
        parts.append(f"{others:,} are further readings of mixes that were trained on")
    return [f"Of these {len(trained):,} rows, {' and '.join(parts)}, so the scores flatter."]
