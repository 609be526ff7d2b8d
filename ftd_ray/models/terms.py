"""The terms that an equation may use, and the forward selection of a few of them."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.models.features import Ingredients
from ftd_ray.models.formula import Formula, compute

Link = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Maps a weighted sum of terms to the prediction and its derivative."""

_MOST_VARIABLES, _MOST_LEVELS = 30, 6
_LONGEST_LEVEL = 60
_MOST_STEPS = 20
_BENDS = (0.1, 0.3, 0.5, 0.7, 0.9)
_PRIOR_ROWS = 30.0
"""The ridge penalty on standardised terms, in rows, where they explain nothing."""


class Fit(NamedTuple):
    """Some columns of a matrix of terms, and their weights."""

    columns: list[int]
    weights: np.ndarray
    inverse: np.ndarray = np.empty(0)
    """The inverse of the penalised normal equations' matrix."""
    penalty: float = 0.0


def rounded(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")


def variables(
    columns: Mapping[str, np.ndarray], y: np.ndarray, ingredients: Ingredients
) -> list[Formula]:
    """The numeric inputs that vary and a mix's ratios, the most correlated with `y` first."""
    numbers = {
        name: ["input", name, rounded(np.nanmedian(values), 6)]
        for name, values in columns.items()
        if values.dtype == float and not np.isnan(values).all()
    }
    found, strengths = [], []
    for formula in (*numbers.values(), *_ratios(numbers, ingredients)):
        if np.ptp(values := compute(formula, columns)) > 0:
            found.append(formula)
            strengths.append(abs((values - values.mean()) @ y) / values.std())
    return [found[at] for at in np.argsort(strengths)[::-1][:_MOST_VARIABLES]]


def candidates(
    columns: Mapping[str, np.ndarray], ranked: list[Formula], products: bool
) -> Iterator[Formula]:
    """Each variable, alone, levelling off at a value or times another; categories; blanks."""
    yield from ranked
    for formula in ranked:
        values = compute(formula, columns)
        for bend in np.unique([rounded(value, 2) for value in np.quantile(values, _BENDS)]):
            if (values < bend).any() and (values > bend).any() and len(np.unique(values)) > 2:
                yield from (["min", formula, float(bend)], ["max", formula, float(bend)])
    if products:
        yield from (["*", *pair] for pair in combinations(ranked, 2))
    for name, values in columns.items():
        if values.dtype == float:
            if np.isnan(values).any():
                yield ["blank", name]
        else:
            counts = pd.Series(values).value_counts().head(_MOST_LEVELS)
            for level in counts.index[counts < len(values)]:
                if 0 < len(level) <= _LONGEST_LEVEL and level.isprintable():
                    yield ["is", name, level]


def least_squares(T: np.ndarray, y: np.ndarray, link: Link, start: Fit, fixed: int) -> Fit:
    """Gauss-Newton steps from `start`, with a ridge penalty on all but the first `fixed` terms."""
    A, weights = T[:, start.columns], start.weights
    for _ in range(_MOST_STEPS):
        predicted, slope = link(A @ weights)
        unexplained = np.mean((y - predicted) ** 2) / (y.var() or 1)
        penalty = _PRIOR_ROWS * min(unexplained, 1) * np.mean(slope**2) + 1e-9
        penalties = np.where(np.arange(len(weights)) < fixed, 1e-9, penalty)
        J = A * slope[:, None]
        inverse = np.linalg.pinv(J.T @ J + np.diag(penalties), hermitian=True)
        step = inverse @ ((y - predicted) @ J - penalties * weights)
        change = np.abs(A @ step).max()
        weights = weights + step / max(1, change / 2)
        if change < 0.05:
            break
    return Fit(start.columns, weights, inverse, penalty)


def stepwise(T: np.ndarray, y: np.ndarray, link: Link, fixed: int, most: int) -> Iterator[Fit]:
    """Fits to the first `fixed` columns of `T` and 0, 1, ... `most` others.

    The next column is the one that most lowers the error of the linearised fit.
    """
    fit = least_squares(T, y, link, Fit(list(range(fixed)), np.zeros(fixed)), fixed)
    yield fit
    squares = T**2
    for _ in range(min(most, T.shape[1] - fixed)):
        A = T[:, fit.columns]
        predicted, slope = link(A @ fit.weights)
        overlap = (A * slope[:, None] ** 2).T @ T
        explained = np.sum(overlap * (fit.inverse @ overlap), axis=0)
        novelty = np.maximum(slope**2 @ squares - explained, 0) + fit.penalty
        gain = ((slope * (y - predicted)) @ T) ** 2 / novelty
        gain[fit.columns] = -1
        grown = Fit([*fit.columns, int(gain.argmax())], np.append(fit.weights, 0))
        fit = least_squares(T, y, link, grown, fixed)
        yield fit


def _ratios(numbers: dict[str, Formula], ingredients: Ingredients) -> list[Formula]:
    """The binder content and what engineers divide by it; none without water and cement."""

    def amounts(*kinds: str) -> list[Formula]:
        return [formula for name, formula in numbers.items() if ingredients.get(name) in kinds]

    def total(*kinds: str) -> Formula:
        return ["+", *found] if len(found := amounts(*kinds)) > 1 else found[0]

    if not (amounts("water") and amounts("cement")):
        return []
    binder = ["named", "binder", ["max", total("cement", "addition"), 1]]
    water = ["max", total("water"), 1]
    over_binder = [total("water"), *amounts("cement", "addition", "plasticiser")]
    over_binder += [total("aggregate")] if amounts("aggregate") else []
    ratios = [["/", amount, binder] for amount in over_binder]
    return [binder, *ratios, ["/", binder, water], ["/", total("cement"), water]]
