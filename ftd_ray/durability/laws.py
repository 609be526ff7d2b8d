"""The exponential and Weibull damage laws, fitted to many curves at once by least squares."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import Target
from ftd_ray.data.splits import sample_groups
from ftd_ray.evaluation.metrics import metrics

if TYPE_CHECKING:
    from ftd_ray.predictor import Run

LEAST_READINGS = 3
"""The exponential law has three parameters."""
_MOST_ROWS = 2000
_STEPS, _ZOOMS = 9, 8
_COLUMNS = ["target", "model", "rmse", "mae", "r2", "mape", "rows"]


def exponential(curve: np.ndarray, x: np.ndarray, damage: np.ndarray) -> np.ndarray:
    """D = a·exp(b·x) + c at every row, fitted per `curve` to the rows with a `damage`.

    `curve` counts up from 0 in order, and `x` is 1 at each curve's last reading.
    """
    read, y = ~np.isnan(damage), np.nan_to_num(damage)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray((_sums(curve, values * read) / _sums(curve, read * 1.0))[..., curve])

    def law(b: np.ndarray) -> np.ndarray:
        growth = np.exp(np.minimum((b + 1e-6) * x, 50))  # at b = 0 the law is a straight line
        growth -= mean(growth)
        return np.asarray(mean(y) + growth * mean(growth * y) / (mean(growth**2) + 1e-30))

    return _least_squares(law, [(-10, 10)], curve, damage)


def weibull(curve: np.ndarray, x: np.ndarray, damage: np.ndarray) -> np.ndarray:
    """D = 1 - exp(-(x/ε)^β); arguments as for `exponential`."""
    log_x = np.log(np.maximum(x, 1e-300))

    def law(log_hazard: np.ndarray, log_beta: np.ndarray) -> np.ndarray:
        exponent = np.clip(log_hazard + np.exp(log_beta) * log_x, -50, 5)
        return np.asarray(-np.expm1(-np.exp(exponent)))

    return _least_squares(law, [(-7, 1.5), (-1.5, 2)], curve, damage)


LAWS = {"exponential": exponential, "Weibull": weibull}


def follows_laws(target: Target) -> bool:
    """Whether the laws suit a target: they are for a share of a total loss, which only grows."""
    return target.physics is not None and target.has_total_loss and not target.physics.dip


def apply_laws(curve: np.ndarray, cycles: np.ndarray, damage: np.ndarray) -> dict[str, np.ndarray]:
    """Each law's damage at every row. Rows are sorted by `curve`; NaN marks those not fitted."""
    curve = np.unique(curve, return_inverse=True)[1]
    last = pd.Series(np.where(np.isnan(damage), 0, cycles)).groupby(curve).transform("max")
    x = cycles / last.to_numpy()
    return {name: law(curve, x, damage).clip(-1, 1) for name, law in LAWS.items()}


def compare_laws(run: "Run") -> pd.DataFrame:
    """The laws and the models, scored on the same readings of the `rows` holdout.

    A law is fitted to a mix's other readings, so it says nothing about an untested mix.
    """
    table, scores = run.table, []
    held_out = run.predictions.query("holdout == 'rows' and inputs == 'all'")
    if table.spec.cycles is None:
        return pd.DataFrame(columns=_COLUMNS)
    curves = pd.factorize(table.curves)[0]
    readings = pd.DataFrame({"mix": curves, "cycles": table.inputs[table.spec.cycles]})
    readings = readings.iloc[sample_groups(curves, _MOST_ROWS, seed=0)]
    for target in table.spec.targets:
        rows = held_out[held_out["target"] == target.name]
        if not target.has_total_loss or rows.empty:
            continue
        measured = table.targets[target.name]
        known = readings.assign(damage=target.to_damage(measured)).dropna()
        by_laws = _held_out_damage(known, rows.groupby("row")["fold"].first())
        by_models = rows.pivot(index="row", columns="model", values="predicted")
        both = by_laws.apply(target.from_damage).join(by_models).dropna()
        if both.empty:
            continue
        for model in both:
            found = metrics(measured[both.index].to_numpy(), both[model].to_numpy())
            scores.append({"target": target.name, "model": model, **found})
    return pd.DataFrame(scores, columns=_COLUMNS)


def _held_out_damage(readings: pd.DataFrame, folds: pd.Series) -> pd.DataFrame:
    """Per law, each row's damage when its mix is fitted without that row's fold."""
    readings = readings.assign(row=readings.index, fold=folds)
    fits = readings[["mix", "fold"]].dropna().drop_duplicates()
    rows = fits.assign(curve=range(len(fits))).merge(readings, on="mix", suffixes=("_held", ""))
    held = rows["fold"] == rows["fold_held"]
    fitted = rows["cycles"].mask(held).groupby(rows["curve"]).transform("nunique")
    rows = rows.assign(damage=rows["damage"].mask(held), held=held)[fitted >= LEAST_READINGS]
    if rows.empty:
        return pd.DataFrame(columns=list(LAWS))
    found = apply_laws(*(rows[name].to_numpy() for name in ("curve", "cycles", "damage")))
    return pd.DataFrame(found, rows["row"])[(rows["held"] & (rows["cycles"] > 0)).to_numpy()]


def _least_squares(
    law: Callable[..., np.ndarray],
    ranges: list[tuple[float, float]],
    curve: np.ndarray,
    damage: np.ndarray,
) -> np.ndarray:
    """The law at each curve's best parameters, found on ever finer grids."""
    axes = np.meshgrid(*[np.linspace(-1, 1, _STEPS)] * len(ranges))
    grid = np.reshape(axes, (len(ranges), -1, 1))
    low, high = np.transpose(ranges)[:, :, None, None]
    centre, span = (low + high) / 2 + np.zeros(curve[-1] + 1), (high - low) / 2
    for _ in range(_ZOOMS):
        tried = centre + span * grid  # (parameters, grid points, curves)
        squares = _sums(curve, np.nan_to_num(law(*tried[..., curve]) - damage) ** 2)
        centre = np.take_along_axis(tried, squares.argmin(0)[None, None], axis=1)
        span = span / 3
    return np.asarray(law(*centre[..., curve])[0])


def _sums(curve: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, np.flatnonzero(np.diff(curve, prepend=-1)), axis=-1)
