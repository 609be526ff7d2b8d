"""Learning curves: how a model's error falls as it is given more groups."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from ftd_ray.data.splits import grouped_folds
from ftd_ray.predictor import Predictor
from ftd_ray.predictor.calibration import BASELINE
from ftd_ray.predictor.curves import PhysicalCurves

SHARES = (0.25, 0.5, 0.75, 1.0)
_FOLDS, _DRAWS = 5, 3


def learning_curve(predictor: Predictor, model: str) -> pd.DataFrame:
    """Held-out predictions of a saved model's settings, refitted on shares of the training groups.

    Columns: share, groups (trained on), draw, row, target, measured, predicted. Each draw has its
    own folds, and within it a larger share holds the smaller ones.
    """
    table, spec = predictor.run.table, predictor.spec
    groups, Y = table.groups(predictor.run.summary.holdout), table.targets.to_numpy()
    estimator, parts = predictor.estimator(model), []
    for draw in range(_DRAWS):
        rng = np.random.default_rng(draw)
        for train, test in grouped_folds(groups, min(_FOLDS, groups.max() + 1), draw):
            order = rng.permutation(np.unique(groups[train]))
            knots = [] if model == BASELINE else predictor.knots
            curves = PhysicalCurves.through(table.inputs.iloc[test], spec, knots)
            for share in SHARES:
                kept = order[: max(round(share * len(order)), 2)]
                rows = np.flatnonzero(np.isin(groups, kept))
                if np.isnan(Y[rows]).all(axis=0).any():
                    continue
                fitted = clone(estimator).fit(table.inputs.iloc[rows], Y[rows], groups[rows])
                about = {"share": share, "groups": len(kept), "draw": draw}
                cells = {
                    "row": test.repeat(Y.shape[1]),
                    "target": spec.target_names * len(test),
                    "measured": Y[test].ravel(),
                    "predicted": curves.predict(fitted).ravel(),
                }
                parts.append(pd.DataFrame(about | cells).dropna())
    return pd.concat(parts, ignore_index=True)
