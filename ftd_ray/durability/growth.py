"""How a test's curve grows: a Weibull law whose level and shape vary from curve to curve.

On a Weibull plot, log(-log(1 - damage)) against log(cycles), that law is a straight line. Here
the line may also bend and wander, so late readings count for more than early ones. Other curves,
and a run's predictions for them, show how high, steep and straight such lines tend to be.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

_PIVOTS = (-1.5, 0.0, 1.5)
_LENGTH = 2.0
_ROUNDS = 25
_PRIOR_CURVES = 1.0
"""The weight of the default variances."""
_TAILS = 4.0
"""Student's degrees of freedom, so that a wild curve widens its own forecast and no other."""
_LEARNED_WEIGHT, _SURPRISE_WEIGHT = 0.5, 0.47
_SURPRISE = 1.5
"""The variance of a surprising mix's level: a factor of about 3 either way."""
_STEEPER = np.array([0, 0.1, 0, 0, 0])
"""Without it, chances came out too high for simulated mixes that surprise."""
_TREND_PRECISION = 1 / np.array([10, 0.3, 0.05, 0.3, 0.5]) ** 2


class Variances(NamedTuple):
    """Of the ways in which a line departs from the trend."""

    level: float
    early_tilt: float
    tilt: float
    late_tilt: float
    bend: float
    wander: float
    scatter: float
    noise: float
    """Of a reading, in units of the usual noise."""


class Line(NamedTuple):
    """Points of a Weibull plot, for one curve or as (curves, points)."""

    x: np.ndarray
    expected: np.ndarray
    """What a run predicts for y; 0 without one."""
    usual: np.ndarray
    """What it predicts for this mix at the usual cycles; the same at every point."""
    y: np.ndarray
    noise: np.ndarray
    """The variance of y that the usual noise of a reading causes."""


class Posterior(NamedTuple):
    """A multivariate Student's t for each curve."""

    mean: np.ndarray
    root: np.ndarray
    """The Cholesky factor of the scale matrix."""
    degrees: float
    log_evidence: np.ndarray


@dataclass(frozen=True)
class Growth:
    """A Student's t process on the Weibull plot."""

    trend: np.ndarray
    """The weights of `terms`."""
    variances: Variances
    weight: float
    """The share of curves that follow this law, before their readings are seen."""
    span: tuple[float, float] = (0.0, np.inf)
    """Where the curves learned from began and ended."""
    unseen_bend: float = 0.0
    """The variance that a slope gains per unit of x past the end of `span`."""

    def at_any_level(self, steeper: bool) -> Self:
        """The law for a mix that is far better or worse than those learned from."""
        variances = self.variances._replace(level=self.variances.level + _SURPRISE)
        return replace(
            self,
            trend=self.trend + steeper * _STEEPER,
            variances=variances,
            weight=_SURPRISE_WEIGHT,
        )

    def learn(self, lines: Sequence[Line]) -> Self:
        """The likeliest for these curves, by the multiplicative updates for variance components."""
        counts = np.array([len(line.x) for line in lines])
        read = np.arange(counts.max()) < counts[:, None]
        padded = np.zeros((len(Line._fields), *read.shape))
        padded[:, read] = np.concatenate(lines, axis=1)
        line = Line(*padded)
        span = (line.x[read].min(), line.x[read].max())
        growth = replace(self, span=span, unseen_bend=self.variances.bend)
        terms, apart = growth.terms(line) * read[..., None], _diagonal(~read)
        kernels = _kernels(line) * read[:, :, None] * read[:, None, :]
        usual = variances = np.array(self.variances._replace(level=self.variances.bend))
        weights = np.ones(len(lines))
        for _ in range(_ROUNDS):
            precision = np.linalg.inv(np.tensordot(variances, kernels, 1) + apart)
            weighted = precision @ terms * weights[:, None, None]
            trend = np.linalg.solve(
                np.einsum("cpa,cpb->ab", weighted, terms) + np.diag(_TREND_PRECISION),
                np.einsum("cpa,cp->a", weighted, line.y) + _TREND_PRECISION * self.trend,
            )
            residual = line.y - terms @ trend
            score = np.einsum("cpq,cq->cp", precision, residual)
            weights = (_TAILS + counts) / (_TAILS + (score * residual).sum(axis=1))
            seen = np.tensordot(kernels, np.einsum("c,cp,cq->cpq", weights, score, score), 3)
            expected = np.tensordot(kernels, precision, 3)
            seen = variances * seen + _PRIOR_CURVES * usual / variances
            variances = variances * np.sqrt(seen / (variances * expected + _PRIOR_CURVES))
        return replace(growth, trend=trend, variances=Variances(*variances), weight=_LEARNED_WEIGHT)

    def terms(self, line: Line) -> np.ndarray:
        """(..., points, terms). The curvature ends with the data, and the line goes straight on."""
        inside = np.clip(line.x, *self.span)
        curvature = inside * (2 * line.x - inside)
        return np.stack([np.ones_like(line.x), line.x, curvature, line.expected, line.usual], -1)


def condition(laws: Sequence[Growth], line: Line, read: int) -> list[Posterior]:
    """Under each law, the later points of each curve, given its first `read`."""
    prior = np.array([law.terms(line) @ law.trend for law in laws])[..., None]
    kernels = _kernels(line)
    kernels[Variances._fields.index("scatter"), ..., read:, read:] = 1  # one smooth curve ahead
    covariance = np.tensordot([law.variances for law in laws], kernels, 1)
    for law, each in zip(laws, covariance, strict=True):
        if law.unseen_bend and line.x.max() > law.span[1]:
            beyond = np.maximum(line.x - law.span[1], 0)[..., None]
            near, far = np.minimum(beyond, beyond.mT), np.maximum(beyond, beyond.mT)
            each += law.unseen_bend * near**2 * (far / 2 - near / 6)
    own, across = covariance[..., :read, :read], covariance[..., read:, :read]
    residual, precision = line.y[..., :read, None] - prior[..., :read, :], np.linalg.inv(own)
    surprise, degrees = residual.mT @ precision @ residual, _TAILS + read
    means = prior[..., read:, :] + across @ precision @ residual
    left = covariance[..., read:, read:] - across @ precision @ across.mT
    roots = np.linalg.cholesky(left * (_TAILS + surprise) / degrees + 1e-9 * np.eye(left.shape[-1]))
    loss = np.linalg.slogdet(own)[1] + degrees * np.log1p(surprise[..., 0, 0] / _TAILS)
    # Of the readings themselves, so that laws on different plots can be compared.
    loss -= np.log(line.noise[..., :read]).sum(axis=-1)
    return [
        Posterior(means[n, ..., 0], roots[n], degrees, np.log(law.weight) - loss[n] / 2)
        for n, law in enumerate(laws)
    ]


def _kernels(line: Line) -> np.ndarray:
    """(variances, ..., points, points), in the order of `Variances`."""
    x, other = line.x[..., :, None], line.x[..., None, :]
    gap = np.abs(x - other) / _LENGTH
    return np.stack(
        [
            np.ones_like(gap),
            *((x - pivot) * (other - pivot) for pivot in _PIVOTS),
            (1 + np.sqrt(3) * gap) * np.exp(-np.sqrt(3) * gap),
            np.exp(-gap),
            _diagonal(np.ones_like(line.x)),
            _diagonal(line.noise),
        ]
    )


def _diagonal(values: np.ndarray) -> np.ndarray:
    return np.asarray(values[..., None] * np.eye(values.shape[-1]))


_DAMAGE = Variances(9, 0.01, 0.01, 0.01, 0.1, 0.025, 0.005, 1.5)
DAMAGE_LAWS = (
    Growth(np.array([0, 1, 0, 0, 0]), _DAMAGE, 0.024),
    Growth(np.array([0, 2, 0, 0, 0]), _DAMAGE, 0.006),
    Growth(np.array([0, 2, 0, 0, 0]), _DAMAGE._replace(bend=10), 0.003),
)
"""Before other curves are seen: damage grows in step with the cycles or, less often, speeds up or
turns sharply, as when a collapse has begun."""
OTHER_LAWS = (
    Growth(np.zeros(5), Variances(9, 0.002, 0.002, 0.002, 0.02, 0.001, 0.0001, 1), 0.015),
    Growth(np.zeros(5), Variances(9, 0.2, 0.2, 0.2, 0.2, 0.001, 0.0001, 1), 0.015),
)
"""Any other quantity changes slowly or quickly, either way."""
