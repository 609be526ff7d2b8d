"""Errors in the target's own units, pooled over rows."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 500
_RANGE = (0.05, 0.95)


def metrics(measured: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """RMSE, MAE, R², and MAPE in %, which leaves out `mape_skipped` rows that measured 0."""
    error, nonzero, spread = np.abs(predicted - measured), measured != 0, measured.var()
    relative = error[nonzero] / np.abs(measured[nonzero])
    return {
        "rmse": float(np.sqrt(np.mean(error**2))),
        "mae": float(error.mean()),
        "r2": float(1 - np.mean(error**2) / spread) if spread > 0 else np.nan,
        "mape": float(100 * relative.mean()) if len(relative) else np.nan,
        "mape_skipped": len(measured) - len(relative),
        "rows": len(measured),
    }


def bootstrap_ranges(
    measured: np.ndarray, predicted: np.ndarray, groups: np.ndarray
) -> dict[str, float]:
    """The 5th and 95th percentiles of RMSE and R² when whole groups are drawn again."""
    codes = np.unique(groups, return_inverse=True)[1]
    centred = measured - measured.mean()
    terms = (np.ones(len(codes)), (predicted - measured) ** 2, centred, centred**2)
    sums = np.column_stack([np.bincount(codes, term) for term in terms])
    count, squares, total, total_squares = (resample_counts(len(sums), _RESAMPLES) @ sums).T
    spread = total_squares - total**2 / count
    varies = spread > 1e-12 * total_squares
    rmse = np.quantile(np.sqrt(squares / count), _RANGE)
    r2 = np.quantile(1 - squares[varies] / spread[varies] if varies.any() else np.nan, _RANGE)
    return {"rmse_low": rmse[0], "rmse_high": rmse[1], "r2_low": r2[0], "r2_high": r2[1]}


def skill(squares: ArrayLike, baseline: ArrayLike, groups: np.ndarray) -> dict[str, float]:
    """1 - MSE / the baseline's MSE, from each row's squared errors, with its range over groups."""
    codes = np.unique(groups, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(codes, each) for each in (squares, baseline)])
    own, theirs = np.vstack([sums.sum(axis=0), resample_counts(len(sums), _RESAMPLES) @ sums]).T
    skills = (theirs - own) / np.maximum(theirs, 1e-12 * own + 1e-300)
    low, high = np.quantile(skills[1:], _RANGE)
    return {"skill": float(skills[0]), "skill_low": float(low), "skill_high": float(high)}


@lru_cache(maxsize=2)
def resample_counts(groups: int, resamples: int) -> np.ndarray:
    """How often each group is drawn (resamples, groups); the same at every call."""
    drawn = np.random.default_rng(0).integers(groups, size=(resamples, groups))
    offsets = groups * np.arange(resamples)[:, None]
    return np.bincount((drawn + offsets).ravel(), minlength=drawn.size).reshape(drawn.shape)
