"""One quantity's curves, continued from their readings as samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ftd_ray.durability.growth import DAMAGE_LAWS, OTHER_LAWS, Growth, Line, condition
from ftd_ray.durability.weibull_plot import WeibullPlot
from ftd_ray.evaluation.spread import COVERAGE, INTERVAL_SCORE

SAMPLES = 1000
NOISE_SAMPLES = 21
"""Enough where only the readings' noise is unknown: every fifth percentile of it."""

_AHEAD = np.array([*np.arange(0.06, 1.3, 0.08), 1.45, 1.65, 1.9, 2.2, 2.6, 3, 4, 6, 10, 25])
"""Where a curve is sampled, in log(cycles) after its last reading."""
_ENDS = np.array([1 - COVERAGE, 1, 1 + COVERAGE]) / 2
_MIDDLE = np.array([0.4, 0.6])
"""The quantiles between which a forecast is kept, so that a long tail cannot carry it off."""
_LEAST_CURVES, _MOST_CURVES, _MOST_READINGS = 4, 200, 12
_OFFSET = 0.2
"""Of the plot on which curves follow a run's predictions, as a share of the usual failure."""
_TRIAL_COVERAGE = 0.92
"""A little over 90%, as the trials are on the very curves that the law was learned from."""
_TRIAL_EVIDENCE = 10
"""What the laws' own spread counts for against trials on other curves, in curves."""
_COLLAPSE_RATE = 0.065
"""Per unit of log(cycles): one test in 23 starts to collapse in its second half."""
_COLLAPSE_EVIDENCE = 10.0
"""What that rate counts for, in units of log(cycles) that finished curves went through."""
_COLLAPSE_TIME = 0.2
"""From its start to failure, as a share of the cycles before it."""
_UNSEEN = 0.05
"""How long a collapse goes on before it shows through the noise, in log(cycles)."""


class Series(NamedTuple):
    """The values (..., cycles) of curves at rising cycles, in the target's units."""

    cycles: np.ndarray
    values: np.ndarray

    def at(self, cycles: np.ndarray) -> np.ndarray:
        """The values interpolated, and held at either end."""
        place = np.interp(cycles, self.cycles, np.arange(len(self.cycles)))
        left = place.astype(int)
        before, after = self.values.T[left].T, self.values.T[np.ceil(place).astype(int)].T
        return np.asarray(before + (place - left) * (after - before))

    def where(self, kept: np.ndarray) -> "Series":
        return Series(self.cycles[kept], self.values[..., kept])


class History(NamedTuple):
    """Specimens' readings, and what a run predicted for their mixes without them."""

    readings: Series
    predicted: Series | None = None

    def until(self, cycles: float) -> "History":
        return self._replace(readings=self.readings.where(self.readings.cycles <= cycles))


@dataclass(frozen=True)
class Continuation:
    """What other curves taught about how a curve goes on."""

    plot: WeibullPlot
    laws: Mapping[WeibullPlot, tuple[Growth, ...]]
    """Each curve follows one of them; its readings tell which."""
    collapse_rate: float
    stretch: float = 1.0
    """Of the laws' spread, so that 90% intervals held on other curves that were cut short."""

    @classmethod
    def learn(cls, plot: WeibullPlot, others: Sequence[History], finished: float = 0.0) -> Self:
        """From other curves. Those read to `finished` cycles show how often tests collapse."""
        defaults = DAMAGE_LAWS if plot.failure else OTHER_LAWS
        untaught = cls(plot, {plot: defaults}, _COLLAPSE_RATE * bool(plot.failure))
        others = [each for each in others if plot.shows(each.readings.cycles).any()]
        if sum(plot.shows(each.readings.cycles).sum() > 1 for each in others) < _LEAST_CURVES:
            return untaught
        others = sorted(others, key=lambda each: -min(len(each.readings.cycles), 4))[:_MOST_CURVES]
        learned = defaults[0].learn([_line(plot, each) for each in others])
        unusual = (learned.at_any_level(bool(plot.failure)), *defaults)
        laws: dict[WeibullPlot, tuple[Growth, ...]] = {plot: (learned, *unusual)}
        if plot.failure and others[0].predicted:
            near = replace(plot, offset=_OFFSET * plot.failure)
            follows = defaults[0].learn([_line(near, each) for each in others])
            laws = {near: (follows,), plot: unusual}
        return replace(untaught, laws=laws)._tried_on(others, finished)

    def __call__(self, history: History, to: float) -> Series:
        """Samples (SAMPLES, ..., cycles) of the curves: through the readings, and on past `to`."""
        plot = self.plot
        ahead = plot.cycles_at(plot.x(history.readings.cycles[-1]) + _AHEAD)
        ahead = ahead[: np.searchsorted(ahead, to) + 1]
        later = self._sample(history, ahead)
        np.moveaxis(later, 0, -2)[:] += self._collapses(_AHEAD[: len(ahead)])
        return self._curves(history.readings, ahead, later, _draws(plot.seed).noise)

    def through(self, history: History) -> Series:
        """Samples (NOISE_SAMPLES, ..., cycles) of curves that need no more than their readings."""
        noise = quantiles(_draws(self.plot.seed).noise, np.linspace(0, 1, NOISE_SAMPLES))
        later = np.empty((NOISE_SAMPLES, *history.readings.values.shape[:-1], 0))
        return self._curves(history.readings, _AHEAD[:0], later, noise)

    def _curves(
        self, read: Series, ahead: np.ndarray, later: np.ndarray, noise: np.ndarray
    ) -> Series:
        read = read.where(self.plot.shows(read.cycles)) if self.plot.failure else read
        cycles = np.concatenate([[0.0] * bool(self.plot.failure), read.cycles, ahead])
        return Series(cycles, self.plot.curves(read.values, later, self._noise * noise))

    def _collapses(self, steps: np.ndarray) -> np.ndarray:
        """The amounts (SAMPLES, steps) that collapses add. One may just have begun unseen."""
        draws = _draws(0)  # a collapse shows in every quantity at once
        start = -np.log(draws.collapse[:, None]) / max(self.collapse_rate, 1e-9) - _UNSEEN
        since = np.expm1(np.maximum(np.append(0, steps) - start, 0))
        amounts = self.plot.failure * (since / _COLLAPSE_TIME / draws.pace[:, None]) ** 2
        return np.asarray(amounts[:, 1:] - amounts[:, :1])

    @property
    def _noise(self) -> float:
        """The standard deviation of a reading, as an amount."""
        return float(self.plot.noise * np.sqrt(self.laws[self.plot][0].variances.noise))

    def _sample(self, history: History, ahead: np.ndarray) -> np.ndarray:
        """Amounts (SAMPLES, ..., ahead), from each law in proportion to its evidence."""
        found, values = [], history.readings.values
        for plot, laws in self.laws.items():
            line, base = _line(plot, history, ahead), plot.base(values)
            posteriors = condition(laws, line, line.x.shape[-1] - len(ahead))
            found += [(plot, base, each) for each in posteriors]
        evidence = np.array([each.log_evidence for *_, each in found])
        shares = np.cumsum(np.exp(evidence - evidence.max(axis=0)), axis=0)
        ends = np.rint(SAMPLES * shares / shares[-1]).astype(int)
        errors = _draws(self.plot.seed).normal[:, : len(ahead)]
        errors = self.stretch * _tails(found[0][2].degrees)[:, None] * errors
        amounts = np.empty((SAMPLES, *values.shape[:-1], len(ahead)), order="F")
        for curve in np.ndindex(values.shape[:-1]):
            parts = pairwise([0, *ends[:, *curve].tolist()])
            for (plot, base, each), (start, end) in zip(found, parts, strict=True):
                if start < end:
                    heights = each.root[curve] @ errors[start:end].T + each.mean[curve][:, None]
                    amounts[start:end, *curve] = plot.amounts(heights, base[curve]).T
        return amounts

    def _tried_on(self, others: Sequence[History], finished: float) -> Self:
        """With the stretch and the collapse rate that the second halves of these curves show."""
        plot, errors = self.plot, []
        collapses, exposure = self.collapse_rate * _COLLAPSE_EVIDENCE, _COLLAPSE_EVIDENCE
        for history in others:
            cycles, values = history.readings
            half = history.until(cycles[-1] / 2)
            if plot.shows(half.readings.cycles).sum() < 2:
                continue
            hidden = slice(len(half.readings.cycles), None)
            later = self._sample(half, cycles[hidden][-_MOST_READINGS:])
            low, middle, high = np.quantile(later, _ENDS, axis=0)
            actual = plot.amount(values[hidden][-_MOST_READINGS:])
            half_width = np.where(actual > middle, high, low) - middle
            half_width = np.hypot(half_width, INTERVAL_SCORE * self._noise)
            errors.append(np.abs(actual - middle) / half_width)
            # A test that failed early, and was ended, says nothing against late collapses.
            collapsed = actual[-1] > high[-1] + plot.failure / 2
            if plot.failure and (collapsed or cycles[-1] >= finished):
                collapses += collapsed
                exposure += np.log(cycles[-1] / half.readings.cycles[-1])
        needed = np.quantile(np.concatenate(errors), _TRIAL_COVERAGE) if errors else 1.0
        share = len(errors) / (len(errors) + _TRIAL_EVIDENCE)
        stretch = float(np.clip(needed, 0.5, 2) ** share)
        return replace(self, collapse_rate=collapses / exposure, stretch=stretch)


def _line(plot: WeibullPlot, history: History, ahead: np.ndarray = _AHEAD[:0]) -> Line:
    """The readings on the plot, thinned if they are many, and then the points `ahead`."""
    cycles, values = history.readings.where(plot.shows(history.readings.cycles))
    shown = np.arange(len(cycles))[:: -int(np.ceil(len(cycles) / _MOST_READINGS))][::-1]
    x = plot.x(np.append(cycles[shown], ahead))
    line = Line(*np.zeros((len(Line._fields), *values.shape[:-1], len(x))))
    line.x[:] = x
    for field, read in zip((line.y, line.noise), plot.heights(cycles, values), strict=True):
        field[..., : len(shown)] = read[..., shown]
    if history.predicted:
        at, predicted = history.predicted.where(plot.shows(history.predicted.cycles))
        excess = Series(
            plot.x(at), plot.heights(at, predicted)[0] - bool(plot.failure) * plot.x(at)
        )
        line.expected[:], line.usual[:] = excess.at(x), excess.at(np.zeros(1))
    return line


def quantiles(samples: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Those of `samples` (samples, ...) that lie at these levels. They may be infinite."""
    return np.sort(samples, axis=0)[np.rint(levels * (len(samples) - 1)).astype(int)]


def interval_ends(samples: np.ndarray) -> np.ndarray:
    """The two of `samples` between which 90% of them lie."""
    return quantiles(samples, _ENDS[::2])


def summarise(samples: np.ndarray) -> np.ndarray:
    """The forecast, and the lower and upper ends of its interval, as (3, ..., cycles).

    The forecast is the samples' mean, with those outside the interval counted as on its ends.
    """
    lower, upper, *middle = quantiles(samples, np.append(_ENDS[::2], _MIDDLE))
    return np.stack([samples.clip(lower, upper).mean(axis=0).clip(*middle), lower, upper])


class _Draws(NamedTuple):
    """Per sample: its path, when and how fast it would collapse, and its readings' noise."""

    normal: np.ndarray
    collapse: np.ndarray
    pace: np.ndarray
    noise: np.ndarray


@cache
def _draws(seed: int) -> _Draws:
    """The same for all curves of a quantity, so a forecast does not depend on what else is asked.

    The specimens of a mix then depart from their forecasts together, as one batch does.
    """
    rng = np.random.default_rng(seed)
    half = rng.normal(size=(SAMPLES // 2, len(_AHEAD) + 1))
    normal = np.stack([half, -half], axis=1).reshape(SAMPLES, -1)
    collapse = (rng.permutation(SAMPLES) + 0.5) / SAMPLES
    return _Draws(normal[:, 1:], collapse, rng.lognormal(0, 0.5, SAMPLES), normal[:, 0])


@cache
def _tails(degrees: float) -> np.ndarray:
    """The factors that turn normal draws into Student's."""
    squares = np.random.default_rng(0).chisquare(degrees, SAMPLES // 2)
    return np.sqrt(degrees / squares).repeat(2)
