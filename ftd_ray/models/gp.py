"""A Gaussian process that tells a mix's own quirks from what carries over to other mixes."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from ftd_ray.data.splits import sample_groups
from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Params, Range, Space
from ftd_ray.models.linalg import squared_distances
from ftd_ray.models.per_target import Fit, PerTarget

# Variances: the smooth surface, a linear trend, a group's offset, its own surface, and noise.
_PRIOR_VARIANCES = np.log([1.0, 0.2, 0.05, 0.05, 0.05])
_VARIANCE_SPREAD = 1.5
_TUNING_ROWS = 500
_STEPS = 20


class GPRegressor(PerTarget):
    """A Matérn 3/2 kernel with a length for each input, fitted by marginal likelihood.

    Rows of one group share an offset and a surface of their own, which prediction leaves out.
    The lengths have a log-normal prior with deviation `freedom`: small tables overfit without it.
    """

    space: ClassVar[Space] = {"freedom": Range(0.2, 2.0, log=True)}
    first_trials: ClassVar[list[Params]] = [{"freedom": 0.7}]
    most_rows = 3000

    def __init__(
        self,
        freedom: float = 0.7,
        cycles: str | None = None,
        engineered: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.freedom = freedom
        self.cycles = cycles
        self.engineered = engineered
        self.random_state = random_state

    def seconds(self, X: pd.DataFrame) -> float:
        return 0.5 * min(len(X) / _TUNING_ROWS, 1) ** 2 + 0.1 * (min(len(X), 3000) / 1000) ** 2.3

    def _fit_target(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, backend: Backend
    ) -> Fit:
        total_variance = Z.var(axis=0).sum() or 1.0
        prior = np.append(_PRIOR_VARIANCES, np.full(Z.shape[1], np.log(2 * total_variance**0.5)))
        spread = np.append(np.full(5, _VARIANCE_SPREAD), np.full(Z.shape[1], self.freedom))
        rows = sample_groups(groups, _TUNING_ROWS, self.random_state or 0)
        sample = Likelihood(Z[rows], y[rows], groups[rows], total_variance)

        def objective(deviations: np.ndarray) -> tuple[float, np.ndarray]:
            backend.check_time()
            value, gradient = sample.misfit(prior + spread * deviations)
            return value + deviations @ deviations / 2, spread * gradient + deviations

        found = minimize(
            objective,
            np.zeros(len(prior)),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-5, 5)] * len(prior),
            options={"maxfun": _STEPS, "ftol": 1e-4},
        )
        theta = prior + spread * found.x
        covariance = Likelihood(Z, y, groups, total_variance).covariance(theta)[0]
        weights = cho_solve(cho_factor(covariance, overwrite_a=True, check_finite=False), y)
        (surface, trend), lengths = np.exp(theta[:2]), np.exp(theta[5:])
        return {
            "lengths": lengths,
            "points": Z / lengths,
            "weights": surface * weights,
            "slopes": trend / total_variance * (weights @ Z),
        }

    def _predict_target(self, target: int, Z: np.ndarray) -> np.ndarray:
        fit = self.fits_[target]
        kernel = _matern(Z / fit["lengths"], fit["points"])[0]
        return np.asarray(kernel @ fit["weights"] + Z @ fit["slopes"])


def _matern(A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel (1 + s)·exp(-s) at s = √3·distance, and its factor exp(-s)."""
    s = squared_distances(3**0.5 * A, 3**0.5 * B)
    np.sqrt(s, out=s)
    decay = np.exp(-s)
    s += 1
    s *= decay
    return s, decay


class Likelihood:
    """Of `theta`: the logarithms of the five variances, then of the inputs' lengths."""

    def __init__(
        self, Z: np.ndarray, y: np.ndarray, groups: np.ndarray, total_variance: float
    ) -> None:
        self.Z, self.y = Z, y
        self.linear = Z @ Z.T / total_variance
        self.pairs = np.nonzero(groups[:, None] == groups)

    def covariance(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Between the rows, with the two results of `_matern`."""
        surface, trend, offset, own, noise = np.exp(theta[:5])
        points = self.Z / np.exp(theta[5:])
        kernel, decay = _matern(points, points)
        result = surface * kernel + trend * self.linear
        result[self.pairs] += offset + own * kernel[self.pairs]
        result.flat[:: len(result) + 1] += noise + 1e-6
        return result, kernel, decay

    def misfit(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log marginal likelihood, less a constant, and its gradient."""
        variances, points = np.exp(theta[:5]), self.Z / np.exp(theta[5:])
        covariance, kernel, decay = self.covariance(theta)
        factor = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
        alpha = cho_solve((factor, True), self.y, check_finite=False)
        value = self.y @ alpha / 2 + np.log(factor.diagonal()).sum()
        half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        W = half.T + half  # twice the misfit's derivative by the covariance
        W.flat[:: len(W) + 1] /= 2
        W -= np.outer(alpha, alpha)
        within = W[self.pairs]
        by_variance = [
            np.einsum("ij,ij", W, kernel),
            np.einsum("ij,ij", W, self.linear),
            within.sum(),
            within @ kernel[self.pairs],
            W.trace(),
        ]
        W *= decay
        W[self.pairs] *= 1 + variances[3] / variances[0]
        by_length = W.sum(axis=1) @ points**2 - np.einsum("ij,ij->j", points, W @ points)
        return float(value), np.append(variances * by_variance / 2, 3 * variances[0] * by_length)
