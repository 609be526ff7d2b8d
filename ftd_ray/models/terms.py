"""The terms that an equation may use, and the forward selection of a few of them."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.models.features import Ingredients
from ftd_ray.models.formula import Formula, compute

Link = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From a weighted sum of terms to the prediction and its derivative."""

_MOST_VARIABLES, _MOST_FACTORS, _MOST_LEVELS = 30, 16, 6
_LONGEST_LEVEL = 60
_BENDS = (0.1, 0.3, 0.5, 0.7, 0.9)
_PRIOR_ROWS = 30.0
"""The ridge penalty on standardised terms, in rows, where they explain nothing."""


class Fit(NamedTuple):
    columns: list[int]
    weights: np.ndarray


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


def candidates(columns: Mapping[str, np.ndarray], ranked: list[Formula]) -> Iterator[Formula]:
    """Each variable, alone, levelling off at a value or times another; and common categories."""
    yield from ranked
    for formula in ranked:
        values = compute(formula, columns)
        for bend in np.unique([rounded(value, 2) for value in np.quantile(values, _BENDS)]):
            if (values < bend).any() and (values > bend).any() and len(np.unique(values)) > 2:
                yield from (["min", formula, float(bend)], ["max", formula, float(bend)])
    yield from (["*", *pair] for pair in combinations(ranked[:_MOST_FACTORS], 2))
    for name, values in columns.items():
        if values.dtype != float:
            counts = pd.Series(values).value_counts().head(_MOST_LEVELS)
            for level in counts.index[counts < len(values)]:
                if 0 < len(level) <= _LONGEST_LEVEL and level.isprintable():
                    yield ["is", name, level]


def forward_selection(
    T: np.ndarray, y: np.ndarray, link: Link, fixed: int, most: int
) -> Iterator[Fit]:
    """Least-squares fits to the first `fixed` columns of `T`, and then with one more each time.

    The next column is the one that most lowers the error of the linearised fit.
    """
    columns, weights, squares = list(range(fixed)), np.zeros(fixed), T**2
    for added in range(min(most, T.shape[1] - fixed) + 1):
        A = T[:, columns]
        for _ in range(3 if added else 12):  # Gauss-Newton steps
            predicted, slope = link(A @ weights)
            unexplained = np.mean((y - predicted) ** 2) / (y.var() or 1)
            penalty = _PRIOR_ROWS * min(unexplained, 1) * np.mean(slope**2) + 1e-12
            penalties = np.where(np.arange(len(columns)) < fixed, 1e-9, penalty)
            weighted = A * slope[:, None] ** 2
            curvature = weighted.T @ A + np.diag(penalties)
            gradient = (slope * (y - predicted)) @ A - penalties * weights
            step = np.linalg.lstsq(curvature, gradient)[0]
            weights = weights + step / max(1, np.abs(A @ step).max() / 2)
        yield Fit(columns, weights)
        predicted, slope = link(A @ weights)
        overlap = weighted.T @ T
        explained = np.sum(overlap * (np.linalg.pinv(curvature) @ overlap), axis=0)
        novelty = np.maximum(slope**2 @ squares - explained, 0) + penalty
        gain = ((slope * (y - predicted)) @ T) ** 2 / novelty
        gain[columns] = -1
        columns, weights = [*columns, int(gain.argmax())], np.append(weights, 0)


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
