"""A Gaussian process for as few as four results, with a fixed kernel: so few cannot fit one."""

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import stdtrit

_LENGTH = 1.5
"""The joint kernel's length, in standard deviations of all inputs together."""
_ADDITIVE_DECAY = 3.0
"""How much each input's own kernel decays over that input's range."""
_NOISES = (0.02, 0.1, 0.5)
_NOISE_ODDS = np.log([0.8, 0.15, 0.05])
_PRIOR_RESULTS = 4
"""How many results the prior on the variance is worth."""
_LEVEL = 0.99
"""Gives a 90% interval for the chosen mixes, which are those that the surrogate overrates."""
_CELLS_AT_ONCE, _SAMPLE = 1_000_000, 1000


def midranks(values: np.ndarray) -> np.ndarray:
    """Each value's place among them all, from 0 to 1. Equal values share one."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[codes] / len(values))


class Kernel:
    """How alike the `mixes` are, by position: half by all inputs jointly, half by each alone.

    The second half carries what a result says of one ingredient to mixes that differ otherwise.
    """

    def __init__(self, mixes: pd.DataFrame) -> None:
        scaled = [_scaled(column.to_numpy()) for _, column in mixes.items()]
        varying = [column for column in scaled if column.any()] or [
            np.zeros(len(mixes), np.float32)
        ]
        self._points = np.column_stack(varying)
        pairs = np.random.default_rng(0).integers(len(mixes), size=(2, _SAMPLE))
        sample = self._points[pairs[0]] if len(mixes) > _SAMPLE else self._points
        centred = (sample - sample.mean(axis=0)) / np.maximum(sample.std(axis=0), 1e-6)
        # Inputs that say much the same, such as a solution and its parts, share their weight.
        weights = np.maximum(((centred.T @ centred / len(sample)) ** 2).sum(axis=1), 1) ** -0.5
        gaps = np.minimum(np.abs(self._points[pairs[0]] - self._points[pairs[1]]), 1)
        variance = max((gaps**2).mean(axis=0) @ weights / 2, 1e-9)
        self._joint = (3 / _LENGTH**2 / variance * weights).astype(np.float32)
        self._additive = weights / weights.sum()
        self._shares = [0.5 / max(1 - float(part.mean()), 0.05) for part in self._parts(gaps)]
        self.variance = 1 + sum(self._shares)
        """The prior variance of one mix. The 1 stands for the unknown mean."""

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The covariances (first, second)."""
        found, points = np.ones((len(first), len(second))), self._points[first, None]
        step = max(_CELLS_AT_ONCE // max(points.size, 1), 1)
        for start in range(0, len(second), step):
            gaps = np.abs(points - self._points[second[start : start + step]])
            for share, part in zip(self._shares, self._parts(np.minimum(gaps, 1)), strict=True):
                found[:, start : start + step] += share * part
        return found

    def _parts(self, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A Matérn 3/2 kernel, and a mean of exponential ones."""
        distance = np.sqrt(gaps**2 @ self._joint)
        return (1 + distance) * np.exp(-distance), np.exp(-_ADDITIVE_DECAY * gaps) @ self._additive


def _scaled(values: np.ndarray) -> np.ndarray:
    """Numbers from 0 to 1, by value and rank so that no outlier squashes the rest; or codes."""
    if values.dtype.kind != "f":
        return np.asarray(pd.factorize(values)[0], np.float32)
    if (blank := np.isnan(values)).any():
        values = np.where(blank, 0 if blank.all() else np.median(values[~blank]), values)
    low, high = values.min(), values.max()
    if low == high:
        return np.zeros(len(values), np.float32)
    both = (values - low) / (high - low) + midranks(values)
    return np.asarray((both - both.min()) / np.ptp(both), np.float32)


class Surrogate:
    """One measured quantity over all the mixes of a kernel, in its own unit.

    `values` were measured on the mixes at `rows`, each with some `extra_noise`. `trend` is the
    prior mean of every mix. Those two are in standard deviations of the values.
    """

    def __init__(
        self,
        kernel: Kernel,
        rows: np.ndarray,
        values: np.ndarray,
        extra_noise: np.ndarray,
        trend: np.ndarray,
    ) -> None:
        self._kernel, self._rows = kernel, rows
        spread = values.std(ddof=1) or abs(values.mean()) / 10 or 1.0
        self._prior = values.mean() + spread * (trend - trend[rows].mean())
        residuals = (values - self._prior[rows]) / spread
        covariance = kernel(rows, rows) + np.diag(extra_noise**2)
        self._freedom = len(rows) - 1 + _PRIOR_RESULTS
        fits = []
        for noise, odds in zip(_NOISES, _NOISE_ODDS, strict=True):
            factor = np.linalg.cholesky(covariance + noise * np.eye(len(rows)))
            whitened = solve_triangular(factor, residuals, lower=True, check_finite=False)
            scale = (whitened @ whitened + _PRIOR_RESULTS) / self._freedom
            evidence = odds - np.log(factor.diagonal()).sum() - self._freedom / 2 * np.log(scale)
            fits.append((evidence, noise, scale, factor, spread * whitened))
        _, self.noise, scale, self._factor, self._whitened = max(fits, key=lambda fit: fit[0])
        self.scale = spread * np.sqrt(scale)
        """Turns the kernel's standard deviations into the quantity's unit."""

    def posterior(self, rows: np.ndarray) -> "Posterior":
        cross = self._kernel(self._rows, rows)
        loadings = solve_triangular(self._factor, cross, lower=True, check_finite=False)
        mean = self._prior[rows] + self._whitened @ loadings
        return Posterior(self, self._kernel, rows, mean, loadings)

    def interval(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What tests of these mixes would measure: the median, and the ends of a 90% interval."""
        found = self.posterior(rows)
        half = stdtrit(self._freedom, _LEVEL) * self.scale * np.sqrt(found.variance + self.noise)
        return found.mean, found.mean - half, found.mean + half


class Posterior:
    """A surrogate at some mixes, which its methods name by their place among those."""

    def __init__(
        self,
        fit: Surrogate,
        kernel: Kernel,
        rows: np.ndarray,
        mean: np.ndarray,
        loadings: np.ndarray,
    ) -> None:
        self._fit, self._kernel, self._rows, self._loadings = fit, kernel, rows, loadings
        self.mean = mean
        self.variance = np.maximum(kernel.variance - (loadings**2).sum(axis=0), 1e-9)
        """Each mix's variance, in the kernel's units."""

    @property
    def deviation(self) -> np.ndarray:
        return np.asarray(self._fit.scale * np.sqrt(self.variance))

    def loadings(self, places: np.ndarray) -> np.ndarray:
        """How far a test at each of `places` would move every mean, as a standard deviation."""
        covariance = self._kernel(self._rows[places], self._rows)
        covariance -= self._loadings[:, places].T @ self._loadings
        return np.asarray(covariance / np.sqrt(self.variance[places, None] + self._fit.noise))

    def expect_test(self, place: int) -> None:
        """Take a test as done, with the expected result: the means stay, and the variances fall."""
        loadings = self.loadings(np.array([place]))
        self._loadings = np.vstack([self._loadings, loadings])
        self.variance = np.maximum(self.variance - loadings[0] ** 2, 1e-9)
