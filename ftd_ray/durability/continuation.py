"""One target's curves, continued from each mix's own readings.

Curves are tidy frames with the columns mix (a whole number), cycles, measured (NaN where there is
no reading), predicted and reach (half the width of the prediction's interval; NaN if it has
none), all in the target's units. They are sorted, with one row per mix and cycle count.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from ftd_ray.data import Target
from ftd_ray.durability.process import Batch, Process
from ftd_ray.evaluation.intervals import COVERAGE, Interval, calibrate
from ftd_ray.predictor.calibration import prediction_size
from ftd_ray.predictor.curves import bounded

SIGMAS = NormalDist().inv_cdf((1 + COVERAGE) / 2)
"""The half width of an interval, in standard deviations of a normal distribution."""
_LEARNED_MIXES, _LEARNED_READINGS = 200, 16
_CELLS_AT_ONCE = 200_000
_TRIAL_SHARES = (1 / 4, 1 / 2, 3 / 4)


@dataclass(frozen=True)
class Continuation:
    target: Target
    process: Process
    shift: float
    """Added to the cycles, where a curve need not start from nothing at 0."""
    interval: Interval
    """In standard deviations of the process."""

    @classmethod
    def learn(cls, target: Target, held_out: pd.DataFrame) -> Self | None:
        """From curves whose predictions come from models that had not seen the mix."""
        curves = _thinned(held_out[informative(target, held_out)])
        if curves.empty:
            return None
        cycles = curves["cycles"]
        shift = 0.0 if cycles.min() > 0 else (cycles.mean() - 2 * cycles.min()) or 1.0
        process = Process.learn(_batch(curves, target, shift))
        assumed = cls(target, process, shift, Interval(SIGMAS, 0.0))
        return replace(assumed, interval=assumed._calibrated(curves) or assumed.interval)

    def __call__(self, curves: pd.DataFrame) -> pd.DataFrame:
        """`curves` with `predicted` and `reach` updated, for the mixes that have readings."""
        curves = curves.copy()
        useful = informative(self.target, curves)
        chosen = useful.groupby(curves["mix"]).transform("any") & _exposed(self.target, curves)
        if chosen.any():
            mean, deviation = self._conditioned(curves[chosen])
            reach = deviation * self.interval.half_width(prediction_size(self.target, mean))
            curves.loc[chosen, "predicted"] = mean
            curves.loc[chosen, "reach"] = np.minimum(reach, curves.loc[chosen, "reach"])
        return curves

    def _conditioned(self, curves: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        mean, deviation = np.empty((2, len(curves)))
        _, mix, sizes = np.unique(curves["mix"], return_inverse=True, return_counts=True)
        size = sizes[mix]
        for rows in curves.groupby([size, mix * size**2 // _CELLS_AT_ONCE]).indices.values():
            expected, spread = self.process.condition(
                _batch(curves.iloc[rows], self.target, self.shift)
            )
            mean[rows], deviation[rows] = self._physical(expected).ravel(), spread.ravel()
        return mean, deviation * self.target.whole if self.target.quantity else deviation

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

    def _calibrated(self, curves: pd.DataFrame) -> Interval | None:
        """From continuing the learned curves themselves, cut off at several points."""
        trials = []
        for share in _TRIAL_SHARES:
            shown = shown_part(curves, share)
            trial = curves.assign(actual=curves["measured"], measured=curves["measured"][shown])
            trial = trial[shown.groupby(curves["mix"]).transform("any")]
            trial["mean"], trial["deviation"] = self._conditioned(trial)
            trials.append(trial[trial["measured"].isna()])
        rest = pd.concat(trials)
        size = prediction_size(self.target, rest["mean"].to_numpy())
        error = (rest["actual"] - rest["mean"]) / rest["deviation"]
        return calibrate(size, error.to_numpy(), rest["mix"].to_numpy())


def informative(target: Target, curves: pd.DataFrame) -> pd.Series:
    """The readings that tell mixes apart."""
    return curves["measured"].notna() & _exposed(target, curves)


def shown_part(curves: pd.DataFrame, share: float) -> pd.Series:
    """The rows up to a share of their mix's last cycle."""
    return curves["cycles"] <= share * curves.groupby("mix")["cycles"].transform("max") + 1e-9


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
        values = curves[name].to_numpy()
        cells[layer, mix, point] = target.to_damage(values) if target.quantity else values
    return Batch(*cells)
