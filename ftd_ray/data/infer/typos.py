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
"""The `noise` of scaling in kg/m²: a sixth of the limit of the CDF test."""


class Typos(NamedTuple):
    """Per reading of one column."""

    odd: np.ndarray
    """Whether it is probably mistyped."""
    slipped: np.ndarray
    """Whether it would fit with its decimal point moved."""
    decides: np.ndarray
    """Whether a result would change if it were."""


class _Steps(NamedTuple):
    """Per reading, what the step up to it should be like, as a rise in damage."""

    likely: np.ndarray
    least: np.ndarray
    most: np.ndarray
    is_known: np.ndarray
    """Whether there is enough to go by to tell a step beyond `most` from a collapse."""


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
    before = np.where(curves.first & (curves.cycles > 0), 0, curves.shifted(harm, -1))
    step = harm - before
    steps = _likely_steps(curves, step, quantity, bool(power))
    miss, next_miss = step - steps.likely, curves.shifted(step - steps.likely, 1)

    slipped = np.zeros(len(frame), bool)
    for factor in (0.01, 0.1, 10, 100):
        if power:
            raw = frame["raw"].to_numpy(float)
            beside = np.where(curves.first, curves.shifted(raw, 1), curves.shifted(raw, -1))
            slipped |= np.abs(factor * raw - beside) < 0.3 * beside
        else:
            moved = sign * (factor * frame["value"].to_numpy(float) - intact) - before
            fits = (moved >= np.fmin(steps.likely, 0)) & (moved <= steps.most)
            slipped |= fits & (np.abs(step) > 3 * steps.most)
    worse = (step > steps.most) & (steps.is_known | slipped)
    off = worse | (step < steps.least)

    comes_back = (miss * next_miss < 0) & (np.abs(next_miss) < np.e * np.abs(miss))
    comes_back &= np.abs(miss) < np.e * np.abs(next_miss)
    inside = comes_back & (off | curves.holds(off, 1))
    inside &= ~curves.holds(inside, -1) | curves.holds(off, 1)
    alone = off & ~inside & ~curves.holds(inside, -1)
    starts_slipped = slipped & (curves.shifted(slipped, 2) == 0)
    at_start = curves.first & bool(power) & (curves.holds(alone, 1) | starts_slipped)
    alone &= ~curves.holds(at_start, -1)
    at_end = alone & (curves.last | (quantity == "scaling") | (slipped & worse))
    heals_to = np.where(alone & ~at_end & (step < 0), harm - steps.least, np.inf)
    odd = inside | at_start | at_end | (harm > curves.least_ahead(heals_to))

    worst = np.fmax(harm, harm - miss)
    worst = np.where(at_start, curves.per_curve(harm, "max") + np.abs(next_miss), worst)
    is_near = worst >= _NEAR * abs((np.nan if limit is None else limit) - intact)
    is_result = (quantity == "scaling") | ((at_start | at_end) & (quantity == "modulus"))
    return Typos(odd, odd & slipped, odd & (is_near | is_result))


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
        self.first, self.last = (np.isnan(self.shifted(self.cycles, steps)) for steps in (-1, 1))

    def shifted(self, values: np.ndarray, steps: int) -> np.ndarray:
        """Per reading, the value so many `steps` later in its curve; NaN if there is none."""
        same = np.roll(self.series, -steps) == self.series
        same[slice(-steps, None) if steps > 0 else slice(-steps)] = False
        return np.where(same & ~np.isnan(self.cycles), np.roll(values, -steps), np.nan)

    def holds(self, truths: np.ndarray, steps: int) -> np.ndarray:
        """Per reading, whether there is one so many `steps` later of which `truths` holds."""
        return np.asarray(self.shifted(truths, steps) == 1)

    def per_curve(self, values: np.ndarray, statistic: str) -> np.ndarray:
        return np.asarray(pd.Series(values).groupby(self.series).transform(statistic))

    def least_ahead(self, values: np.ndarray) -> np.ndarray:
        """Per reading, the least of `values` from there to the end of its curve."""
        return np.asarray(pd.Series(values[::-1]).groupby(self.series[::-1]).cummin())[::-1]

    def of_siblings(self, values: np.ndarray) -> np.ndarray:
        """Per reading, the mean over the mix's other specimens at the same count."""
        known, own = ~np.isnan(values), np.nan_to_num(values)
        count = np.bincount(self.points, known)[self.points] - known
        total = np.bincount(self.points, own)[self.points] - own
        return np.asarray(total / np.where(count, count, np.nan))


def _likely_steps(curves: _Curves, step: np.ndarray, quantity: str, is_raw: bool) -> _Steps:
    """What each step should be by its own curve, and by its siblings at this specimen's pace."""
    length = curves.cycles - np.nan_to_num(curves.shifted(curves.cycles, -1))
    rate = step / np.where(length > 0, length, np.nan)
    around = pd.DataFrame({at: curves.shifted(rate, at) * length for at in range(-2, 3)})
    count = curves.per_curve(step, "count")
    own = np.where(count > 2, around.median(axis=1), around.drop(columns=0).median(axis=1))

    noise = QUANTITIES[quantity].noise or _SCALING_NOISE
    rough = (around[0] - (around[-1] + around[1]) / 2)[count >= _FEWEST_STEPS].abs().dropna()
    # Independent errors in the readings make this 1.6 times as rough as they make one step.
    scatter = 1.48 * rough.median() / 1.6 if len(rough) else 0
    tolerance = np.clip(_DEVIATIONS * scatter, noise / 5, noise)
    slight = tolerance / 3  # a ratio of smaller steps is scatter

    siblings = curves.of_siblings(rate) * length
    pace = (np.abs(own) + slight) / (np.abs(curves.of_siblings(own)) + slight)
    paced = siblings * np.clip(np.nan_to_num(pace, nan=1), 0.25, 4)
    growth = np.clip(around[-1] / np.fmax(around[-2], slight), 1, 2).where(around[1].isna(), 1)
    guesses = [own, own * growth.to_numpy(), paced]

    has_siblings = ~np.isnan(siblings)
    is_known = (count >= _FEWEST_STEPS) & (has_siblings | is_raw)
    slack = _SLACK.get(quantity, _USUAL_SLACK) * np.where(has_siblings, 1, 1.5)
    least, most = np.fmin.reduce(guesses), np.fmax.reduce(guesses)
    # With nothing else to go by, only healing is odd, and less so while concrete still hardens.
    healing = (np.fmin(siblings, 0) - noise) * np.where(curves.holds(curves.first, -1), 2, 1)
    return _Steps(
        likely=np.nan_to_num(np.where(is_known & has_siblings, (2 * own + paced) / 3, own)),
        least=np.where(is_known, np.fmin(least / slack, least * slack) - tolerance, healing),
        most=np.maximum(most * slack, 0) + tolerance,
        is_known=is_known,
    )
