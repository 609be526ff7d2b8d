"""The one test for a mistyped reading: it disagrees with its own curve and with its siblings'."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import QUANTITIES

_DEVIATIONS = 4.0
"""How many times the scatter of the file's own steps a step may be off by."""
_SLACK = {"scaling": 3.0}
_USUAL_SLACK = 1.3
"""The factor by which a step may differ from the likely ones. Debris comes off in lumps."""
_FEWEST_STEPS = 4
"""A shorter curve has no course of its own to disagree with."""
_NEAR = 0.8
"""The share of the way to a limit from which a reading bears on when the limit is reached."""
_SCALING_NOISE = 0.25


class Typos(NamedTuple):
    """Per reading of one column."""

    odd: np.ndarray
    """Whether it is probably mistyped."""
    slipped: np.ndarray
    """Whether it would fit with its decimal point moved."""
    decides: np.ndarray
    """Whether a result would change if it were."""


def find_typos(frame: pd.DataFrame, power: float | None, limit: float | None) -> Typos:
    """Test the readings of one column, in the form and the order that `measure` gives them.

    `power` is that of a raw reading, whose first value all the later ones rest on. The steps
    between readings are tested: a wrong cell inside a curve spoils two, and one at an end spoils
    one. One step for the worse inside a curve is a crack, and no typo.
    """
    quantity = frame["quantity"].iloc[0]
    physics, curves = QUANTITIES[quantity], _Curves(frame)
    sign, intact = (-1 if physics.intact else 1), physics.intact or 0
    harm = sign * (frame["value"].to_numpy(float) - intact)
    if not power:
        harm = np.maximum(harm, 0)  # a specimen first takes up water, and goes on hardening
    first, last = np.isnan(curves.shifted(harm, -1)), np.isnan(curves.shifted(harm, 1))
    before = np.where(first & (curves.cycles > 0), 0, curves.shifted(harm, -1))
    step = harm - before
    likely, low, high, is_known = _likely_steps(curves, step, quantity, bool(power))
    low = np.where(~is_known & (curves.shifted(first, -1) == 1), 2 * low, low)  # as a gain may be

    value, raw = frame["value"].to_numpy(float), frame["raw"].to_numpy(float)
    slipped = np.zeros(len(frame), bool)
    for factor in (0.01, 0.1, 10, 100):
        if power:  # many times over its neighbour's
            other = np.where(first, curves.shifted(raw, 1), curves.shifted(raw, -1))
            slipped |= np.abs(factor * raw - other) < 0.3 * other
        else:
            moved = sign * (factor * value - intact) - before
            slipped |= (moved >= np.fmin(likely, 0)) & (moved <= high) & (np.abs(step) > 3 * high)

    miss = step - likely
    worse, better = (step > high) & (is_known | slipped), step < low
    off = worse | better
    comes_back = miss * curves.shifted(miss, 1) < 0
    comes_back &= (
        np.abs(np.log(np.abs(curves.shifted(miss, 1) / np.where(miss, miss, np.nan)) + 1e-12)) < 1
    )
    next_off = curves.shifted(off, 1) == 1
    inside = comes_back & (off | next_off)
    inside &= ~((curves.shifted(inside, -1) == 1) & ~next_off)
    alone = off & ~inside & (curves.shifted(inside, -1) != 1)
    at_start = (
        first
        & bool(power)
        & ((curves.shifted(alone, 1) == 1) | (slipped & ~last & (curves.shifted(slipped, 2) == 0)))
    )
    alone &= curves.shifted(at_start, -1) != 1
    at_end = alone & (last | (quantity == "scaling") | (slipped & worse))
    healed_to = curves.least_ahead(np.where(alone & ~at_end & (step < 0), harm - low, np.inf))
    odd = inside | at_start | at_end | (harm > healed_to)

    shift = np.abs(np.where(at_start, curves.shifted(miss, 1), np.nan_to_num(miss)))
    worst = np.where(at_start, curves.per_curve(harm, "max") + shift, np.fmax(harm, harm - miss))
    near = worst >= _NEAR * abs((np.nan if limit is None else limit) - intact)
    is_result = (at_start | at_end) & (quantity in ("modulus", "scaling"))
    return Typos(odd, odd & slipped, odd & (near | is_result | (quantity == "scaling")))


def slipped_counts(frame: pd.DataFrame) -> np.ndarray:
    """The counts far beyond a specimen's others, a tenth of which would carry their steps on."""
    curves = _Curves(frame)
    before, earlier = curves.shifted(curves.cycles, -1), curves.shifted(curves.cycles, -2)
    fits = curves.cycles / 10 <= before + 2 * (before - earlier)
    return np.asarray((earlier > 0) & (curves.cycles > 8 * before) & fits)


class _Curves:
    """Which readings follow each other in a specimen's curve, and which are siblings."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.cycles = frame["cycles"].to_numpy(float)
        self.series = frame.groupby(["mix", "quantity", "specimen"], sort=False).ngroup().to_numpy()
        self.points = frame.groupby(["mix", "cycles"], sort=False, dropna=False).ngroup().to_numpy()

    def shifted(self, values: np.ndarray, steps: int) -> np.ndarray:
        """Per reading, the value so many `steps` later in its curve; NaN if there is none."""
        same = np.roll(self.series, -steps) == self.series
        same[slice(-steps, None) if steps > 0 else slice(-steps)] = False
        return np.where(same & ~np.isnan(self.cycles), np.roll(values, -steps), np.nan)

    def per_curve(self, values: np.ndarray, statistic: str) -> np.ndarray:
        return np.asarray(pd.Series(values).groupby(self.series).transform(statistic))

    def least_ahead(self, values: np.ndarray) -> np.ndarray:
        """Per reading, the least of `values` from there to the end of its curve."""
        return np.asarray(pd.Series(values[::-1]).groupby(self.series[::-1]).cummin())[::-1]

    def of_siblings(self, values: np.ndarray) -> np.ndarray:
        """Per reading, the mean over the mix's other specimens at the same count."""
        known, own = ~np.isnan(values), np.nan_to_num(values)
        count = np.bincount(self.points, known)[self.points] - known
        return np.asarray(
            (np.bincount(self.points, own)[self.points] - own) / np.where(count, count, np.nan)
        )


def _likely_steps(
    curves: _Curves, step: np.ndarray, quantity: str, is_raw: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Per step: its likely size, its least and greatest, and whether its greatest is known."""
    length = curves.cycles - np.nan_to_num(curves.shifted(curves.cycles, -1))
    rate = step / np.where(length > 0, length, np.nan)
    around = pd.DataFrame({at: curves.shifted(rate, at) for at in range(-2, 3)})
    own = around.median(axis=1).to_numpy() * length
    count = curves.per_curve(step, "count")
    own = np.where(count > 2, own, around.drop(columns=0).median(axis=1).to_numpy() * length)

    noise = QUANTITIES[quantity].noise or _SCALING_NOISE
    rough = (step - length * (around[-1] + around[1]).to_numpy() / 2)[count >= _FEWEST_STEPS]
    rough = np.abs(rough[~np.isnan(rough)])
    # Independent errors in the readings make this 1.6 times as rough as they make one step.
    scatter = 1.48 * np.median(rough) / 1.6 if len(rough) else 0
    tolerance = np.clip(_DEVIATIONS * scatter, noise / 5, noise)

    siblings = curves.of_siblings(rate) * length
    pace = (np.abs(own) + tolerance / 3) / (np.abs(curves.of_siblings(own)) + tolerance / 3)
    growth = np.clip(
        around[-1].to_numpy() * length / np.fmax(around[-2].to_numpy() * length, tolerance / 3),
        1,
        2,
    )
    guesses = [
        own,
        own * np.where(np.isnan(around[1]), growth, 1),
        siblings * np.clip(np.nan_to_num(pace, nan=1), 0.25, 4),
    ]
    least, most = np.fmin.reduce(guesses), np.fmax.reduce(guesses)
    has_siblings = ~np.isnan(siblings)
    is_known = (count >= _FEWEST_STEPS) & (has_siblings | is_raw)
    slack = _SLACK.get(quantity, _USUAL_SLACK) * np.where(has_siblings, 1, 1.5)
    low = np.where(
        is_known, np.fmin(least / slack, least * slack) - tolerance, np.fmin(siblings, 0) - noise
    )
    high = np.maximum(most * slack, 0) + tolerance
    return (
        np.nan_to_num(
            np.where(is_known, (own + np.fmax(guesses[2], own) + np.fmin(guesses[2], own)) / 3, own)
        ),
        low,
        high,
        is_known,
    )
