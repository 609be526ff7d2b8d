"""How alike the errors of two predictions are: along a curve, between mixes and between targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_FEATURES = 192
_SHARES = np.array([0.5, 0.65, 0.8, 0.9, 0.97])
_LENGTHS = 2.0 ** np.arange(-2, 5.5, 0.5)
_ABRUPT = 1e4
"""A frequency at which any two different points are unrelated."""
_SMOOTH = 2.0
"""Half of an input's range. A shorter length of held-out errors is that of the tests' scatter."""


@dataclass(frozen=True)
class Decay:
    """The correlation `share * exp(-gap / length)` of two different points."""

    share: float
    length: float

    @classmethod
    def learn(cls, gaps: np.ndarray, first: np.ndarray, second: np.ndarray) -> Self:
        """The likeliest for pairs of standard normal scores, which lie `gaps` apart."""
        if not len(gaps):
            return cls(0.8, 2.0)
        r = _SHARES[:, None, None] * np.exp(-gaps / _LENGTHS[:, None])
        loss = np.log1p(-(r**2)) + (first**2 - 2 * r * first * second + second**2) / (1 - r**2)
        share, length = np.unravel_index(loss.sum(axis=2).argmin(), loss.shape[:2])
        return cls(float(_SHARES[share]), float(_LENGTHS[length]))

    def frequencies(self, dimensions: int, rng: np.random.Generator, noise: bool) -> np.ndarray:
        """Draws (dimensions, features) from its spectrum, a multivariate Cauchy distribution.

        Without `noise` they are from Matérn 3/2's: the error of a model, unlike the scatter of a
        test, changes smoothly from mix to mix.
        """
        drawn = rng.normal(size=(dimensions, _FEATURES))
        if not noise:
            return drawn / np.sqrt(rng.chisquare(3, _FEATURES) / 3) / max(self.length, _SMOOTH)
        drawn /= np.abs(rng.normal(size=_FEATURES))
        abrupt = rng.permutation(_FEATURES) >= self.share * _FEATURES
        return np.asarray(drawn * np.where(abrupt, _ABRUPT, 1 / self.length))


@dataclass(frozen=True)
class Correlation:
    between_mixes: Decay
    along_curve: Decay
    """Over log(1 + cycles)."""
    between_targets: np.ndarray

    def scores(
        self, mixes: np.ndarray, cycles: np.ndarray, count: int, seed: int, noise: bool = True
    ) -> np.ndarray:
        """Standard normal scores (count, rows, targets) with these correlations.

        Each sample is one function of mix and cycles, built from random Fourier features. So the
        cost is linear in the rows, and a row's samples do not depend on the other rows.
        """
        rng, targets = np.random.default_rng(seed), len(self.between_targets)
        phase = mixes @ self.between_mixes.frequencies(mixes.shape[1], rng, noise)
        phase += np.log1p(cycles)[:, None] * self.along_curve.frequencies(1, rng, noise)
        phase = (phase - 2 * np.pi * np.rint(phase / (2 * np.pi))).astype(np.float32)
        features = np.hstack([np.cos(phase), np.sin(phase)])
        weights = rng.normal(size=((count + 1) // 2, 2 * _FEATURES, targets)) / np.sqrt(_FEATURES)
        weights = (weights @ np.linalg.cholesky(self.between_targets).T).astype(np.float32)
        half = np.stack([weights[..., t] @ features.T for t in range(targets)], axis=-1)
        return np.concatenate([half, -half])[:count]
