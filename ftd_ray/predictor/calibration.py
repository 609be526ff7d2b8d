"""Each model's intervals, from its out-of-fold predictions."""

import numpy as np
import pandas as pd

from ftd_ray.data import Table, Target
from ftd_ray.evaluation.intervals import Interval, calibrate

BASELINE = "mean"
"""Stays a constant: physical curves would give it a skill that is not its own."""


def prediction_size(target: Target, predicted: np.ndarray) -> np.ndarray:
    """What the error grows with: the damage, or else the value itself."""
    if target.quantity:
        return np.maximum(target.to_damage(predicted), 0)
    return np.abs(predicted)


def calibrate_models(
    table: Table, held_out: pd.DataFrame, holdout: str, physical: bool
) -> dict[str, dict[str, Interval | None]]:
    """Per model and target, from out-of-fold rows of `Run.predictions`."""
    spec, groups = table.spec, table.groups(holdout)
    targets = {target.name: target for target in spec.targets}
    intervals: dict[str, dict[str, Interval | None]] = {}
    for (model, name), rows in held_out.groupby(["model", "target"], sort=False):
        target = targets[name]
        if physical and target.quantity:  # at 0 cycles the answer is known, not predicted
            rows = rows[table.inputs[spec.cycles].to_numpy()[rows["row"]] != 0]
        predicted = rows["predicted"].to_numpy()
        error = rows["measured"].to_numpy() - predicted
        found = calibrate(prediction_size(target, predicted), error, groups[rows["row"]])
        intervals.setdefault(model, {})[name] = found
    return intervals
