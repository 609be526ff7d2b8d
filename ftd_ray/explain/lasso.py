"""Which inputs a linear model keeps as its penalty grows."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from ftd_ray.data.splits import inner_folds
from ftd_ray.models.features import encode, learn_recipe

_FOLDS = 5
_PENALTIES = np.geomspace(1, 1e-3, 31)
"""The penalties to try, as shares of the least one that keeps no input."""


@dataclass(frozen=True)
class LassoPath:
    """Inputs and target are standardised, so coefficients compare across both."""

    coefficients: pd.DataFrame
    """One row per penalty (the index, falling) and one column per input.

    A category has no single sign, so it gets the spread of its levels' effects.
    """
    errors: pd.Series
    """Per penalty, the mean squared error on held-out groups."""

    @property
    def alpha(self) -> float:
        """The penalty with the least error."""
        return float(self.errors.idxmin())

    @property
    def importances(self) -> pd.Series:
        """Each input's absolute coefficient at `alpha`, largest first."""
        return self.coefficients.loc[self.alpha].abs().sort_values(ascending=False, kind="stable")


def lasso_path(X: pd.DataFrame, y: np.ndarray | pd.Series, groups: np.ndarray) -> LassoPath:
    """The path for one target, over the rows where it was measured."""
    measured = ~np.isnan(np.asarray(y, dtype=float))
    X, y, groups = X[measured], np.asarray(y, dtype=float)[measured], np.asarray(groups)[measured]
    y = (y - y.mean()) / (y.std() or 1)
    matrix, owners = _expand(X)
    scaled = _standardised(matrix, matrix)
    alphas = max(np.abs(scaled.T @ y).max() / len(y), 1e-9) * _PENALTIES

    squares = np.zeros(len(alphas))
    folds = inner_folds(groups, _FOLDS, seed=0) if len(y) > 1 else []
    for train, test in folds:
        fold, centre = _standardised(matrix, matrix[train]), y[train].mean()
        predicted = fold[test] @ _solve(fold[train], y[train] - centre, alphas) + centre
        squares += ((predicted - y[test, None]) ** 2).sum(axis=0)

    path, effects = _solve(scaled, y, alphas), {}
    for name in X.columns:
        own = np.flatnonzero(owners == name)
        effects[name] = (scaled[:, own] @ path[own]).std(axis=0)
        if pd.api.types.is_numeric_dtype(X[name]):
            effects[name] *= np.where(path[own[0]] < 0, -1, 1)
    index = pd.Index(alphas, name="alpha")
    return LassoPath(pd.DataFrame(effects, index), pd.Series(squares / len(y), index))


def top_inputs(
    X: pd.DataFrame, Y: np.ndarray | pd.DataFrame, groups: np.ndarray, count: int
) -> list[str]:
    """The `count` most important inputs over all targets, the most important first.

    Those that the chosen penalty drops rank by how long they last along the path.
    """
    targets = np.asarray(Y, dtype=float).reshape(len(X), -1).T
    paths = [lasso_path(X, y, groups) for y in targets if not np.isnan(y).all()]
    ranks = pd.DataFrame(
        {
            "importance": sum(path.importances[X.columns] for path in paths),
            "lasts": sum((path.coefficients != 0).sum() for path in paths),
        }
    )
    return list(ranks.sort_values(["importance", "lasts"], ascending=False).index[:count])


def _expand(X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """`X` as a matrix, and the input behind each of its columns."""
    recipe = learn_recipe(X)
    owners = [*recipe["numbers"], *(recipe["numbers"][at] for at in recipe["blanks"])]
    owners += [name for name, levels in recipe["levels"].items() for _ in levels]
    return encode(recipe, X), np.array(owners)


def _standardised(matrix: np.ndarray, like: np.ndarray) -> np.ndarray:
    spread = np.where(np.ptp(like, axis=0) > 0, like.std(axis=0), np.inf)
    return np.asarray((matrix - like.mean(axis=0)) / spread)


def _solve(matrix: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Coefficients (columns, penalties)."""
    with warnings.catch_warnings():
        # Ingredients sum to a near-constant, so the weakest penalties converge only slowly.
        warnings.simplefilter("ignore", ConvergenceWarning)
        _, coefficients, _ = linear_model.lasso_path(
            np.asfortranarray(matrix),
            y,
            alphas=alphas,
            precompute=matrix.T @ matrix,
            Xy=matrix.T @ y,
            check_input=False,
        )
    return np.asarray(coefficients)
