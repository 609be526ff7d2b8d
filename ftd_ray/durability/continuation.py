"""One quantity's curves, continued from their readings as samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from ftd_ray.durability.growth import DAMAGE_LAWS, OTHER_LAWS, Growth, Line, condition
from ftd_ray.durability.weibull_plot import WeibullPlot
from ftd_ray.evaluation.spread import COVERAGE, INTERVAL_SCORE

SAMPLES = 1000

_AHEAD = np.array([*np.arange(0.06, 1.3, 0.08), 1.45, 1.65, 1.9, 2.2, 2.6, 3, 4, 6, 10, 25])
"""Where a curve is sampled, in log(cycles) after its last reading."""
_ENDS = np.array([1 - COVERAGE, 1, 1 + COVERAGE]) / 2
_LEAST_CURVES, _MOST_CURVES, _MOST_READINGS = 4, 200, 12
_LEARNED_WEIGHTS, _DEFAULT_WEIGHTS = (0.5, 0.47), (0.024, 0.006)
"""Of the learned law and the same at any level, and of the default laws."""
_TRIAL_COVERAGE = 0.92
"""A little over 90%, as the trials are on the very curves that the law was learned from."""
_TRIAL_EVIDENCE = 10
"""What the laws' own spread counts for against trials on other curves, in curves."""
_COLLAPSE_RATE = 0.06
"""Per unit of log(cycles): one test in 25 starts to collapse in its second half."""
_COLLAPSE_EVIDENCE = 10.0
"""What that rate counts for, in units of log(cycles) that finished curves went through."""
_COLLAPSE_TIME = 0.2
"""From its start to failure, as a share of the cycles before it."""


class Series(NamedTuple):
    """Values of one curve at rising cycles, in the target's units."""

    cycles: np.ndarray
    values: np.ndarray

    def at(self, cycles: np.ndarray) -> np.ndarray:
        """`values` (..., cycles) interpolated, and held at either end."""
        place = np.interp(cycles, self.cycles, np.arange(len(self.cycles)))
        left = place.astype(int)
        before, after = self.values[..., left], self.values[..., np.ceil(place).astype(int)]
        return np.asarray(before + (place - left) * (after - before))


class History(NamedTuple):
    """A specimen's readings, and what a run predicted for its mix without them."""

    readings: Series
    predicted: Series | None = None

    def until(self, cycles: float) -> "History":
        shown = self.readings.cycles <= cycles
        return self._replace(readings=Series(*(each[shown] for each in self.readings)))


@dataclass(frozen=True)
class Continuation:
    """What other curves taught about how a curve goes on."""

    plot: WeibullPlot
    laws: tuple[Growth, ...]
    """Each curve follows one of them; its readings tell which."""
    weights: tuple[float, ...]
    collapse_rate: float
    stretch: float = 1.0
    """Of the laws' spread, so that 90% intervals held on other curves that were cut short."""

    @classmethod
    def learn(cls, plot: WeibullPlot, others: Sequence[History], finished: float = 0.0) -> Self:
        """From other curves. Those read to `finished` cycles show how often tests collapse."""
        laws = DAMAGE_LAWS if plot.failure else OTHER_LAWS
        weights = _DEFAULT_WEIGHTS[: len(laws)]
        found = cls(plot, laws, weights, _COLLAPSE_RATE * bool(plot.failure))
        others = [each for each in others if plot.shows(each.readings.cycles).any()]
        others.sort(key=lambda each: -min(len(each.readings.cycles), 4))
        if sum(plot.shows(each.readings.cycles).sum() > 1 for each in others) < _LEAST_CURVES:
            return found
        others = others[:_MOST_CURVES]
        learned = laws[0].learn([found._line(each) for each in others])
        laws, weights = (learned, learned.at_any_level(), *laws), (*_LEARNED_WEIGHTS, *weights)
        return replace(found, laws=laws, weights=weights)._tried_on(others, finished)

    def __call__(self, history: History, to: float) -> Series:
        """Samples (SAMPLES, cycles) of the curve: through the readings, and on past `to`."""
        plot, (cycles, values) = self.plot, history.readings
        if not plot.shows(cycles).any():  # a specimen that was only read before the test
            return self(history._replace(readings=Series(cycles[-1:] + 1, values[-1:])), to)
        ahead = plot.cycles_at(plot.x(cycles[-1]) + _AHEAD)
        ahead = ahead[: np.searchsorted(ahead, to) + 1]
        steps = _AHEAD[: len(ahead)]
        later = plot.amounts(self._sample(history, ahead), values)
        draws = _draws(plot.seed)
        start = -np.log(draws.collapse) / max(self.collapse_rate, 1e-9)
        hit = np.flatnonzero(start < steps[-1])
        since = np.expm1(np.maximum(steps - start[hit, None], 0))
        later[hit] += plot.failure * (since / _COLLAPSE_TIME / draws.pace[hit, None]) ** 2
        return Series(*plot.curves(history.readings, ahead, later, self._noise * draws.noise))

    @property
    def _noise(self) -> float:
        """The standard deviation of a reading, as an amount."""
        return float(self.plot.noise * np.sqrt(self.laws[0].variances.noise))

    def _sample(self, history: History, ahead: np.ndarray) -> np.ndarray:
        """Heights on the plot (SAMPLES, ahead), from each law in proportion to its evidence."""
        line, draws = self._line(history, ahead), _draws(self.plot.seed)
        found = condition(self.laws, line, len(line.x) - len(ahead))
        evidence = np.array([each.log_evidence for each in found])
        shares = np.cumsum(np.exp(evidence - evidence.max()) * self.weights)
        ends = np.rint(SAMPLES * shares / shares[-1]).astype(int)
        heights = []
        for each, start, end in zip(found, [0, *ends[:-1]], ends, strict=True):
            tails = self.stretch * _tails(each.degrees)[start:end, None]
            heights.append(each.mean + tails * draws.normal[start:end, : len(ahead)] @ each.root.T)
        return np.vstack(heights)

    def _line(self, history: History, ahead: np.ndarray = _AHEAD[:0]) -> Line:
        plot = self.plot
        cycles, values = (each[plot.shows(history.readings.cycles)] for each in history.readings)
        shown = np.arange(len(cycles))[:: -int(np.ceil(len(cycles) / _MOST_READINGS))][::-1]
        y, noise = (np.append(each[shown], 0 * ahead) for each in plot.heights(cycles, values))
        x = plot.x(np.append(cycles[shown], ahead))
        expected = np.zeros(len(x) + 1)
        if history.predicted:
            at, predicted = (
                each[plot.shows(history.predicted.cycles)] for each in history.predicted
            )
            excess = plot.heights(at, predicted)[0] - bool(plot.failure) * plot.x(at)
            expected = np.interp([*x, 0], plot.x(at), excess)
        return Line(x, expected[:-1], np.full(len(x), expected[-1]), y, noise)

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
            heights = self._sample(half, cycles[hidden][-_MOST_READINGS:])
            low, middle, high = plot.amounts(np.quantile(heights, _ENDS, 0), half.readings.values)
            actual = plot.amount(values[hidden][-_MOST_READINGS:])
            half_width = np.where(actual > middle, high, low) - middle
            errors.append(
                np.abs(actual - middle) / np.hypot(half_width, INTERVAL_SCORE * self._noise)
            )
            if plot.failure and (actual[-1] >= plot.failure or cycles[-1] >= finished):
                collapses += actual[-1] > high[-1] + plot.failure / 2
                exposure += np.log(cycles[-1] / half.readings.cycles[-1])
        needed = np.quantile(np.concatenate(errors), _TRIAL_COVERAGE) if errors else 1.0
        share = len(errors) / (len(errors) + _TRIAL_EVIDENCE)
        stretch = float(np.clip(needed, 0.5, 2) ** share)
        return replace(self, collapse_rate=collapses / exposure, stretch=stretch)


def interval_ends(samples: np.ndarray) -> np.ndarray:
    """The two of `samples` (samples, ...) between which 90% of them lie."""
    return np.sort(samples, axis=0)[np.rint(_ENDS[::2] * (len(samples) - 1)).astype(int)]


def summarise(samples: np.ndarray) -> np.ndarray:
    """The forecast, and the lower and upper ends of its interval, as (3, cycles).

    The forecast is the samples' mean, with those outside the interval counted as on its ends.
    """
    lower, upper = interval_ends(samples)
    return np.stack([samples.clip(lower, upper).mean(axis=0).clip(lower, upper), lower, upper])


class _Draws(NamedTuple):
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
