"""One target's curves, continued from each mix's own readings.

Curves are tidy frames with the columns mix (a whole number), cycles, measured (NaN where there is
no reading), predicted and reach (half the width of the prediction's interval; NaN if it has
none), all in the target's units. They are sorted, with one row per mix and cycle count.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from ftd_ray.concrete.damage import bounded
from ftd_ray.data import Target
from ftd_ray.durability.process import Batch, Process
from ftd_ray.evaluation.intervals import COVERAGE, Interval, calibrate
from ftd_ray.predictor.calibration import prediction_size

SIGMAS = NormalDist().inv_cdf((1 + COVERAGE) / 2)
"""The half width of an interval, in standard deviations of a normal distribution."""
_LEARNED_MIXES, _LEARNED_READINGS = 200, 16
_CELLS_AT_ONCE = 200_000
_TRIAL_SHARES = (1 / 4, 1 / 2, 3 / 4)
_DOUBTS = 2 ** np.arange(1, 5.5, 0.5)
"""Times the plain prediction's RMSE; at least 2, so that readings can always overrule it."""
_USUAL_SURPRISE = 3
"""A mix whose readings surprise by more is unlike those learned from, and its interval widens."""
_NORMAL = Interval(SIGMAS, 0.0)


@dataclass(frozen=True)
class Continuation:
    target: Target
    process: Process
    shift: float
    """Added to the cycles, where a curve need not start from nothing at 0."""
    doubt: float = np.inf
    """The process's deviation at which the plain prediction counts as much as it does.

    Far ahead of a few faint readings, a model that knows the mix is the better guide.
    """
    interval: Interval = _NORMAL
    """In standard deviations of the process."""

    @classmethod
    def learn(cls, target: Target, held_out: pd.DataFrame) -> Self | None:
        """From curves whose predictions come from models that had not seen the mix."""
        curves = _thinned(held_out[_informative(target, held_out)])
        if curves.empty:
            return None
        cycles = curves["cycles"]
        shift = 0.0 if cycles.min() > 0 else (cycles.mean() - 2 * cycles.min()) or 1.0
        process = Process.learn(_batch(curves, target, shift))
        return cls(target, process, shift)._tried_on(curves)

    def __call__(self, curves: pd.DataFrame) -> pd.DataFrame:
        """`curves` with `predicted` and `reach` updated, for the mixes that have readings."""
        curves = curves.copy()
        useful = _informative(self.target, curves)
        chosen = useful.groupby(curves["mix"]).transform("any") & _exposed(self.target, curves)
        if chosen.any():
            mean, deviation = self._forecast(curves[chosen])
            reach = deviation * self.interval.half_width(prediction_size(self.target, mean))
            # Readings widen an interval only when they contradict the prediction.
            plain = curves[chosen]
            widest = np.maximum(plain["reach"], np.abs(mean - plain["predicted"]))
            curves.loc[chosen, "predicted"] = mean
            curves.loc[chosen, "reach"] = np.minimum(reach, widest)
        return curves

    def _forecast(self, curves: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Per row, the expected value and its standard deviation."""
        mean, deviation = np.empty((2, len(curves)))
        for rows, batch in self._batches(curves):
            found = self.process.condition(batch)
            expected, spread = _hedged(batch.predicted, found.mean, found.deviation, self.doubt)
            spread *= np.maximum(found.surprise / _USUAL_SURPRISE, 1) ** 2
            mean[rows], deviation[rows] = self._physical(expected).ravel(), spread.ravel()
        return mean, deviation * self.target.whole if self.target.quantity else deviation

    def _batches(self, curves: pd.DataFrame) -> Iterator[tuple[np.ndarray, Batch]]:
        """Curves of one length at a time, with their row numbers."""
        _, mix, sizes = np.unique(curves["mix"], return_inverse=True, return_counts=True)
        size = sizes[mix]
        for rows in curves.groupby([size, mix * size**2 // _CELLS_AT_ONCE]).indices.values():
            yield rows, _batch(curves.iloc[rows], self.target, self.shift)

    def _physical(self, expected: np.ndarray) -> np.ndarray:
        """In the target's units, within bounds and never healing, once water uptake is over."""
        if self.target.quantity is None:
            return expected
        start = np.zeros((len(expected), 1))
        if self.target.quantity == "mass_loss":
            start = np.where(expected.min(1) < 0, expected.argmin(1), 0)[:, None]
        uptake = np.arange(expected.shape[1]) < start
        rising = np.maximum.accumulate(np.where(uptake, -np.inf, expected), axis=1)
        return bounded(self.target, self.target.from_damage(np.where(uptake, expected, rising)))

    def _tried_on(self, curves: pd.DataFrame) -> Self:
        """With the doubt and the interval that suit these curves, cut off at several points."""
        trials = [cut_short(curves, share, least=1) for share in _TRIAL_SHARES]
        trial = pd.concat(trials, keys=_TRIAL_SHARES, names=["share", None]).reset_index("share")
        trial = trial.assign(group=trial["mix"], mix=trial.groupby(["share", "mix"]).ngroup())
        hidden = trial["measured"].isna().to_numpy()
        if not hidden.any():
            return self
        found = np.empty((3, len(trial)))
        for rows, batch in self._batches(trial):
            mean, deviation, _ = self.process.condition(batch)
            found[:, rows] = np.reshape([batch.predicted, mean, deviation], (3, -1))
        plain, mean, deviation = found[:, hidden]
        actual = trial["actual"].to_numpy()[hidden]
        truth = _as_damage(self.target, actual)
        doubts = _DOUBTS * np.sqrt(np.mean((plain - truth) ** 2) + 1e-24)
        errors = _hedged(plain, mean, deviation, doubts[:, None])[0] - truth
        tuned = replace(self, doubt=float(doubts[(errors**2).sum(1).argmin()]))

        mean, deviation = (each[hidden] for each in tuned._forecast(trial))
        size, groups = prediction_size(self.target, mean), trial["group"].to_numpy()[hidden]
        return replace(
            tuned, interval=calibrate(size, (actual - mean) / deviation, groups) or _NORMAL
        )


def _informative(target: Target, curves: pd.DataFrame) -> pd.Series:
    """The readings that tell mixes apart."""
    return curves["measured"].notna() & _exposed(target, curves)


def cut_short(curves: pd.DataFrame, share: float, least: int = 2) -> pd.DataFrame:
    """The readings up to a share of each mix's last cycle; the column `actual` keeps them all.

    Mixes that are left with fewer than `least` readings after 0 cycles are dropped.
    """
    mix, cycles, measured = (curves[name] for name in ("mix", "cycles", "measured"))
    shown = cycles <= share * cycles.groupby(mix).transform("max") + 1e-9
    enough = (shown & (cycles > 0)).groupby(mix).transform("sum") >= least
    return curves.assign(actual=measured, measured=measured.where(shown))[enough]


def _hedged(
    plain: np.ndarray, mean: np.ndarray, deviation: np.ndarray, doubt: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The process and the plain prediction, each weighted by its precision."""
    trust = 1 / (1 + (deviation / doubt) ** 2)
    return plain + trust * (mean - plain), deviation * np.sqrt(trust)


def _as_damage(target: Target, values: np.ndarray) -> np.ndarray:
    return target.to_damage(values) if target.quantity else values


def _exposed(target: Target, curves: pd.DataFrame) -> pd.Series:
    """Every mix is undamaged at 0 cycles, so there is nothing to learn or forecast there."""
    return (curves["cycles"] > 0) | (target.quantity is None)


def _thinned(curves: pd.DataFrame) -> pd.DataFrame:
    """Few enough curves and readings to learn from in a moment; those with a shape come first."""
    sizes = curves.groupby("mix").size().sample(frac=1, random_state=0)
    kept = sizes.clip(upper=3).sort_values(ascending=False, kind="stable").index[:_LEARNED_MIXES]
    curves = curves[curves["mix"].isin(kept)]
    stride = -(-curves["mix"].map(sizes) // _LEARNED_READINGS)
    return curves[curves.groupby("mix").cumcount(ascending=False) % stride == 0]


def _batch(curves: pd.DataFrame, target: Target, shift: float) -> Batch:
    """One row per mix, as damage if the quantity is known. Short curves are padded."""
    _, first, mix = np.unique(curves["mix"], return_index=True, return_inverse=True)
    point = np.arange(len(curves)) - first[mix]
    cells = np.empty((3, len(first), point.max() + 1))
    cells[:] = np.reshape([1, np.nan, 0], (3, 1, 1))
    cells[0, mix, point] = np.maximum(curves["cycles"].to_numpy() + shift, 1e-9)
    for layer, name in enumerate(["measured", "predicted"], start=1):
        cells[layer, mix, point] = _as_damage(target, curves[name].to_numpy())
    return Batch(*cells)
