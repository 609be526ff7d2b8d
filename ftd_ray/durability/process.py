"""A Gaussian process for how a mix's measured curve departs from its predicted one.

A predicted curve is split in three: the table's *typical* curve, that curve scaled to this mix's
predicted *level*, and the *detail* that is left. Held-out curves show how far to trust each
part, and how much mixes differ in scale, in bend and by noise.

Arrays are (mixes, points), with NaN in `measured` wherever there is no reading.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

_POWERS = np.linspace(-1, 4, 51)
_BENDS = -np.array([0, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4])
_ROUNDS = 30
_EARLY_SHARE = 0.5
_TAILS = 4
"""Student's degrees of freedom while learning, so that one wild curve cannot set the spread."""
_JITTER = 1e-8


class Batch(NamedTuple):
    cycles: np.ndarray
    """Above 0, since curves are described on a logarithmic axis."""
    measured: np.ndarray
    predicted: np.ndarray


class Posterior(NamedTuple):
    mean: np.ndarray
    deviation: np.ndarray
    """A new reading's standard deviation, for a mix like those learned from."""
    surprise: np.ndarray
    """How far the mix's readings lie from what was expected, in standard deviations."""


@dataclass(frozen=True)
class TypicalCurve:
    """`height * exp(power * x + bend * x²)` with `x = log(cycles / middle)`, never turning back."""

    middle: float
    power: float
    bend: float
    height: float

    @classmethod
    def learn(cls, cycles: np.ndarray, measured: np.ndarray) -> Self:
        """The shape that fits best when each mix may scale it freely."""
        read = ~np.isnan(measured)
        middle, y = float(np.median(cycles[read])), np.nan_to_num(measured)
        powers, bends = (grid.reshape(-1, 1, 1) for grid in np.meshgrid(_POWERS, _BENDS))
        shapes = _shape(np.log(cycles / middle), powers, bends) * read
        heights = (shapes * y).sum(2) / (shapes**2).sum(2)
        spare = read.sum(1) - 1
        misfit = ((y - heights[..., None] * shapes) ** 2).sum(2) / np.maximum(spare, 1)
        # The last term decides when no mix has two readings: one curve through them all.
        best = (np.log(misfit + 1e-3) @ spare + 1e-6 * np.log(_scatter(shapes, y))).argmin()
        height = max(float(np.median(np.abs(heights[best]))), 1e-3)
        return cls(middle, powers[best].item(), bends[best].item(), height)

    def __call__(self, cycles: np.ndarray) -> np.ndarray:
        return self.height * _shape(np.log(cycles / self.middle), self.power, self.bend)


@dataclass(frozen=True)
class Process:
    unit: float
    """The readings' root mean square, which makes everything else free of units."""
    typical: TypicalCurve
    pulls: np.ndarray
    """How far the mean moves towards the typical level, and towards the typical shape."""
    variances: np.ndarray
    """One for each of `_departures`."""

    @classmethod
    def learn(cls, batch: Batch) -> Self:
        """Maximum likelihood, by the multiplicative updates for variance components."""
        read = ~np.isnan(batch.measured)
        unit = float(np.sqrt(np.mean(batch.measured[read] ** 2))) or 1.0
        typical = TypicalCurve.learn(batch.cycles, batch.measured / unit)
        # A forecast takes the level from early readings alone, so learning must do the same.
        early = read.cumsum(1) - 1 < _EARLY_SHARE * read.sum(1, keepdims=True)
        moves, kernels = _departures(batch, early & read, unit, typical)
        moves, kernels = moves * read[..., None], kernels * _outer(read)
        error = np.nan_to_num(batch.measured - batch.predicted) / unit

        typical_size = np.einsum("kmii->k", kernels) / read.sum() + 1e-3
        variances = (np.mean(error[read] ** 2) + _JITTER) / len(kernels) / typical_size
        least, weights = 1e-3 * variances, np.ones(len(error))
        for _ in range(_ROUNDS):
            precision = _precision(np.tensordot(variances, kernels, 1), read)
            weighted = precision @ moves * weights[:, None, None]
            normal = np.einsum("mia,mib->ab", weighted, moves) + np.eye(2)
            pulls = np.linalg.solve(normal, np.einsum("mia,mi->a", weighted, error))
            rest = error - moves @ pulls
            score = np.einsum("mij,mj->mi", precision, rest)
            weights = (_TAILS + read.sum(1)) / (_TAILS + (score * rest).sum(1))
            seen = np.tensordot(kernels, weights[:, None, None] * _outer(score), 3)
            expected = np.tensordot(kernels, precision, 3)
            variances = np.maximum(variances * np.sqrt(seen.clip(0) / (expected + 1e-30)), least)
        return cls(unit, typical, pulls, variances)

    def condition(self, batch: Batch) -> Posterior:
        """The curves to expect, given that each mix has at least one reading."""
        read = ~np.isnan(batch.measured)
        moves, kernels = _departures(batch, read, self.unit, self.typical)
        total = np.tensordot(self.variances, kernels, 1)
        smooth = np.tensordot(self.variances[:-2], kernels[:-2], 1) * read[:, None, :]
        precision = _precision(total, read)
        gain = smooth @ precision
        prior = batch.predicted + self.unit * moves @ self.pulls
        error = np.nan_to_num(batch.measured - prior)
        mean = prior + np.einsum("mij,mj->mi", gain, error)
        variance = np.einsum("mii->mi", total) - (gain * smooth).sum(2)
        misfit = np.einsum("mi,mij,mj->m", error, precision, error) / read.sum(1)
        surprise = np.sqrt(misfit.clip(0))[:, None] / self.unit
        return Posterior(mean, self.unit * np.sqrt(variance.clip(_JITTER)), surprise)


def _departures(
    batch: Batch, early: np.ndarray, unit: float, curve: TypicalCurve
) -> tuple[np.ndarray, np.ndarray]:
    """The ways to depart from a prediction: those of the mean, and the random ones.

    They are (mixes, points, 2) and (kernels, mixes, points, points), the last two being noise.
    """
    typical, predicted = curve(batch.cycles), batch.predicted / unit
    anchor = typical * early
    level = typical * ((anchor * predicted).sum(1) / (anchor**2).sum(1))[:, None]
    detail = predicted - level
    x = np.log(batch.cycles)
    apart = np.abs(x[:, :, None] - x[:, None, :])
    bends, wanders, alone = np.exp(-(apart**2) / 4), np.exp(-apart / 2), np.eye(x.shape[1])
    offsets = _outer(np.ones_like(x))
    scales = [_outer(typical), _outer(level)]
    kernels = [
        *(scale * change for scale in scales for change in (1, bends, wanders)),
        _outer(detail),
        offsets,
        offsets * alone,
        _outer(level) * alone,
    ]
    return np.stack([typical - level, -detail], axis=-1), np.stack(kernels)


def _precision(covariance: np.ndarray, read: np.ndarray) -> np.ndarray:
    """The inverse among the readings; the other points are set apart from them."""
    diagonal = np.einsum("mii->mi", covariance)
    apart = np.where(read, _JITTER * (1 + diagonal), 1)
    return np.linalg.inv(covariance * _outer(read) + apart[..., None] * np.eye(read.shape[1]))


def _shape(x: np.ndarray, power: np.ndarray | float, bend: np.ndarray | float) -> np.ndarray:
    turned = power * (power + 2 * bend * x) < 0
    x = np.where(turned, -power / (2 * np.minimum(bend, -1e-9)), x)
    return np.asarray(np.exp(np.clip(power * x + bend * x**2, -30, 30)))


def _scatter(shapes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Per shape, the squared error of the one best scaling for all mixes."""
    explained = (shapes * y).sum((1, 2)) ** 2 / (shapes**2).sum((1, 2))
    return np.asarray(np.maximum((y**2).sum() - explained, _JITTER))


def _outer(values: np.ndarray) -> np.ndarray:
    return np.asarray(values[:, :, None] * values[:, None, :])
