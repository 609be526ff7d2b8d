"""Each model's spread, and the correlation of errors, from out-of-fold predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ftd_ray.data import Table, Target
from ftd_ray.evaluation.correlation import Correlation, Decay
from ftd_ray.evaluation.scores import without_known_zeros
from ftd_ray.evaluation.spread import Spread, calibrate
from ftd_ray.predictor.neighbours import Neighbours

BASELINE = "mean"
"""Stays a constant: physical curves would give it a skill that is not its own."""
_MOST_PAIRS = 4000
_TARGET_SHRINKAGE = 0.95


def prediction_size(target: Target, predicted: np.ndarray) -> np.ndarray:
    """What the error grows with: the damage, or else the value itself."""
    if target.quantity:
        return np.maximum(target.to_damage(predicted), 0)
    return np.abs(predicted)


def with_distances(table: Table, held_out: pd.DataFrame, neighbours: Neighbours) -> pd.DataFrame:
    """The first repeat of one holdout's predictions, with the columns distance and cycles."""
    rows = held_out[held_out["repeat"] == 0]
    distances = neighbours.held_out_distances(rows.groupby("row")["fold"].first())
    cycles = table.inputs[table.spec.cycles].to_numpy()[rows["row"]] if table.spec.cycles else 0.0
    return rows.assign(distance=rows["row"].map(distances), cycles=cycles)


def calibrate_models(
    table: Table, held_out: pd.DataFrame, holdout: str, physical: bool
) -> dict[str, dict[str, Spread | None]]:
    """Per model and target, from the rows of `Run.predictions` with that `holdout`."""
    groups, targets = table.groups(holdout), {t.name: t for t in table.spec.targets}
    held_out = with_distances(table, held_out, Neighbours(table))
    counted = without_known_zeros(table, held_out) if physical else held_out
    spreads: dict[str, dict[str, Spread | None]] = {}
    for (model, name), rows in counted.groupby(["model", "target"], sort=False):
        size = prediction_size(targets[name], rows["predicted"].to_numpy())
        error = (rows["measured"] - rows["predicted"]).to_numpy()
        spread = calibrate(size, rows["distance"].to_numpy(), error, groups[rows["row"]])
        if spread:
            spread = replace(spread, last_cycles=float(rows["cycles"].max()) or None)
        if spread and not targets[name].quantity:  # damage has its physical bounds instead
            spread = replace(spread, most_added=float(np.ptp(rows["measured"])))
        spreads.setdefault(model, {})[name] = spread
    return spreads


def learn_correlation(table: Table, scored: pd.DataFrame, points: np.ndarray) -> Correlation:
    """Learn from one model's held-out rows, which have row, fold, cycles, target and score.

    Mixes are paired within a fold only: like two new mixes, they were predicted by one model.
    """
    rows = scored.dropna(subset="score")
    ranks = rows.groupby("target")["score"]
    rows = rows.assign(score=(rows["score"] / ranks.transform("std")).clip(-3, 3).fillna(0))
    mix = np.unique(points, axis=0, return_inverse=True)[1][rows["row"]]
    rows = rows.assign(mix=mix, time=np.log1p(rows["cycles"]))

    one, other = _pairs(rows, ["target", "mix"], "time")
    gaps = np.abs(one["time"].to_numpy() - other["time"].to_numpy())
    along = Decay.learn(gaps, one["score"].to_numpy(), other["score"].to_numpy())
    one, other = _pairs(rows, ["target", "fold", "time"], "mix")
    gaps = np.linalg.norm(points[one["row"]] - points[other["row"]], axis=1)
    between = Decay.learn(gaps, one["score"].to_numpy(), other["score"].to_numpy())

    names = table.spec.target_names
    by_target = rows.pivot(index="row", columns="target", values="score").reindex(columns=names)
    targets = _TARGET_SHRINKAGE * by_target.fillna(0).corr().fillna(0).to_numpy()
    np.fill_diagonal(targets, 1)
    return Correlation(between, along, targets)


def _pairs(rows: pd.DataFrame, same: list[str], differ: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Random pairs of rows that agree in the columns `same`, but not in `differ`."""
    if rows.empty:
        return rows, rows
    rng = np.random.default_rng(0)
    rows = rows.sort_values(same)
    block = rows.groupby(same).ngroup().to_numpy()
    one = rng.integers(len(rows), size=_MOST_PAIRS)
    other = rng.integers(*(np.searchsorted(block, block[one], side) for side in ("left", "right")))
    kept = rows[differ].to_numpy()[one] != rows[differ].to_numpy()[other]
    return rows.iloc[one[kept]], rows.iloc[other[kept]]
