"""Paired tests between models that were cross-validated on the same folds.

`predictions` holds one target's held-out rows: model, repeat, fold, group, measured, predicted.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
LEAST_GROUPS = 5
"""Fewer give no test: their spread says too little."""
_COLUMNS = ["model", "reference", "difference", "low", "high", "p", "p_adjusted", "groups"]


def group_errors(predictions: pd.DataFrame, by: list[str]) -> pd.Series:
    """The RMSE of the rows that share each value of the columns `by`."""
    squares = (predictions["predicted"] - predictions["measured"]) ** 2
    return squares.groupby([predictions[name] for name in by], sort=False).mean() ** 0.5


def paired_tests(predictions: pd.DataFrame, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """For each (model, reference), a t-test of their mean difference in RMSE per group.

    Groups are the units, since the rows of one err together. Folds share training rows, so their
    errors are not independent either: the variance is multiplied by 1/repeats + k/(k - 1) for k
    folds, which is Nadeau and Bengio's correction. `p_adjusted` is Holm's, over all `pairs`;
    `low` and `high` are the unadjusted 95% interval of `difference`.
    """
    wide = group_errors(predictions, ["group", "repeat", "model"]).unstack(["model", "repeat"])
    errors = {model: wide[model] for model in wide.columns.unique("model")}
    folds = max(predictions["fold"].nunique(), 2)
    rows = []
    for model, reference in pairs:
        differences = (errors[model] - errors[reference]).to_numpy()  # (groups, repeats)
        differences = differences[:, ~np.isnan(differences).all(axis=0)]
        differences = differences[~np.isnan(differences).any(axis=1)]
        groups, repeats = differences.shape
        if groups < LEAST_GROUPS or not repeats:
            continue
        mean, overlap = differences.mean(), 1 / repeats + folds / (folds - 1)
        standard_error = np.sqrt(overlap * differences.var(axis=0, ddof=1).mean() / groups)
        noise = 1e-9 * np.nanmean(errors[reference]) + 1e-300  # equal models differ by rounding
        p = 2 * stdtr(groups - 1, -abs(mean) / max(standard_error, noise))
        half_width = stdtrit(groups - 1, 1 - LEVEL / 2) * standard_error
        rows.append((model, reference, mean, mean - half_width, mean + half_width, p, p, groups))
    tests = pd.DataFrame(rows, columns=_COLUMNS)
    return tests.assign(p_adjusted=holm(tests["p"].to_numpy(float)))


def holm(p: np.ndarray) -> np.ndarray:
    """p-values that keep the chance of any false finding among them at the level asked for."""
    order = np.argsort(p, kind="stable")
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.asarray(np.minimum(adjusted, 1)[np.argsort(order)])
