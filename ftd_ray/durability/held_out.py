"""A study's own curves, beside what its winner predicted for them without having seen them."""

import numpy as np
import pandas as pd

from ftd_ray.data import Target
from ftd_ray.predictor import WINNER, Predictor


def held_out_curves(predictor: Predictor, target: Target) -> pd.DataFrame:
    """In the form that `Continuation` takes."""
    run, spec = predictor.run, predictor.spec
    rows = run.predictions
    rows = rows[
        rows["model"].eq(WINNER) & rows["inputs"].eq("all") & rows["target"].eq(target.name)
    ]
    # A row split would flatter the predictions, so it is the last resort.
    order = ["source"] * (run.summary.holdout == "source") + ["mix", "rows"]
    rows = rows[rows["holdout"] == next((h for h in order if rows["holdout"].eq(h).any()), None)]
    X, predicted = run.table.inputs.take(rows["row"]), rows["predicted"].to_numpy()
    bounds = predictor.interval(X, predicted[:, None].repeat(len(spec.targets), axis=1))
    lower, upper = (bound[:, spec.targets.index(target)] for bound in bounds)
    curves = {
        "mix": pd.factorize(run.table.curves)[0][rows["row"]],
        "cycles": X[spec.cycles].to_numpy(),
        "measured": rows["measured"].to_numpy(),
        "predicted": predicted,
        "reach": reach(predicted, lower, upper),
    }
    return pd.DataFrame(curves).groupby(["mix", "cycles"], as_index=False).mean()


def reach(predicted: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Half an interval's width, as it was before a physical bound cut one side short."""
    return np.maximum(upper - predicted, predicted - lower)
