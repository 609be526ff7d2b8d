"""How a prediction follows each input, and which inputs act together.

`predict` takes rows of inputs and returns (rows, targets). `X` is a sample of the training rows.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

Predict = Callable[[pd.DataFrame], np.ndarray]
_BINS = 8


def grid(column: pd.Series) -> np.ndarray:
    """Values of a numeric column that cut it into bins of about equally many rows."""
    known = column.dropna().to_numpy(float)
    if len(distinct := np.unique(known)) <= _BINS + 1:
        return distinct
    return np.unique(np.quantile(known, np.linspace(0, 1, _BINS + 1), method="nearest"))


def accumulated_local_effects(predict: Predict, X: pd.DataFrame, name: str) -> pd.DataFrame:
    """The effect on each target (columns) at each value of `grid` (index), with mean 0.

    A row is only moved across its own bin, so mixes that nobody would make are never asked about.
    """
    X = X[X[name].notna()]
    edges = grid(X[name])
    bins = np.searchsorted(edges, X[name]).clip(1) - 1
    moved = pd.concat([X, X]).assign(**{name: np.concatenate([edges[bins], edges[bins + 1]])})
    low, high = np.split(predict(moved.reset_index(drop=True)), 2)
    steps = pd.DataFrame(high - low).groupby(bins).mean().to_numpy()
    return _centred(np.vstack([0 * steps[:1], steps.cumsum(axis=0)]), edges, X[name])


def partial_dependence(predict: Predict, X: pd.DataFrame, column: pd.Series) -> pd.DataFrame:
    """The effect on each target when every row is moved to every value of the grid.

    `column` gives the input's name and values, and may have more rows than `X`.
    """
    edges = grid(column)
    moved = pd.concat([X] * len(edges), ignore_index=True)
    moved[column.name] = edges.repeat(len(X))
    means = predict(moved).reshape(len(edges), len(X), -1).mean(axis=1)
    return _centred(means, edges, column.dropna())


def influence(predict: Predict, X: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Per name (index) and target (columns), the root mean square of all that the input does."""
    at = _swapped(predict, X, [(name,) for name in names])
    changes = np.array([at[name,] - at[()] for name in names])
    return pd.DataFrame(np.sqrt(np.mean(changes**2, axis=1) / 2), names)


def interactions(predict: Predict, X: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Per pair of `names` (index) and target (columns), what the two do only together.

    It is the root mean square of the part of the prediction that is no sum of separate effects,
    in the target's units. Each row borrows the two inputs from another, alone and together.
    """
    pairs = list(combinations(names, 2))
    at = _swapped(predict, X, [*((name,) for name in names), *pairs])
    joint = np.array([at[a, b] - at[a,] - at[b,] + at[()] for a, b in pairs])
    index = pd.MultiIndex.from_tuples(pairs, names=["first", "second"])
    return pd.DataFrame(np.sqrt(np.mean(joint**2, axis=1) / 4), index)


def _swapped(
    predict: Predict, X: pd.DataFrame, swaps: list[tuple[str, ...]]
) -> dict[tuple[str, ...], np.ndarray]:
    """Predictions with each set of inputs, and with none, taken from another row."""
    X = X.reset_index(drop=True)
    other = X.sample(frac=1, random_state=0).reset_index(drop=True)
    return {swap: predict(X.assign(**other[list(swap)])) for swap in [(), *swaps]}


def _centred(curve: np.ndarray, edges: np.ndarray, values: pd.Series) -> pd.DataFrame:
    means = [np.interp(values, edges, each).mean() for each in curve.T]
    return pd.DataFrame(curve - means, pd.Index(edges, name="value"))
