"""The rows of a forecast: the user's own, and those added after each specimen's last."""

from collections.abc import Mapping
from functools import reduce
from math import ceil, nan
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data import UserError
from ftd_ray.data.limits import MOST_ROWS, check_limit
from ftd_ray.durability.continuation import summarise
from ftd_ray.durability.options import Forecasting
from ftd_ray.durability.priors import RunPrior
from ftd_ray.durability.running import RunningTests
from ftd_ray.durability.sampling import Batch

_ENDS = ("predicted", "lower", "upper")
_MOST_POINTS, _USUAL_POINTS = 500, 60
"""Different cycle counts in one mix."""


class ForecastRows:
    """They start as the run's predictions, or blank, and are filled in batch by batch."""

    def __init__(
        self,
        tests: RunningTests,
        prior: RunPrior | None,
        options: Forecasting,
        widening: np.ndarray,
    ) -> None:
        self.tests = tests
        self.points = _points(tests, prior, options)
        """Per row: mix, specimen, cycles, and the `row` of the user's that it is or follows."""
        self.cycles = self.points["cycles"].to_numpy()
        rows = self.points.groupby("mix").indices
        self.of_mix = [rows[mix.name] for mix in tests.mixes]
        numbers = {(m.name, name): n for m in tests.mixes for n, name in enumerate(m.specimens)}
        named = zip(self.points["mix"].tolist(), self.points["specimen"].tolist(), strict=True)
        self._specimens = np.array([numbers.get(each, -1) for each in named])
        names = [f"{o.shown.name} {end}" for o in tests.outcomes.values() for end in _ENDS]
        self._columns = {name: np.full(len(self.points), nan) for name in names}
        self._flags = np.full(len(self.points), "simulated data" * tests.simulated, object)
        if prior:
            X = tests.inputs.take(self.points["row"]).reset_index(drop=True)
            X, mixes = (
                X.assign(**{prior.axis: self.cycles}),
                tests.positions.get_indexer(self.points["mix"]),
            )
            found = prior.predictor.columns(X, prior.model, widening[mixes])
            self._flags[:] = found.pop("flags")
            self._columns |= found
        self._means = {name: self._columns[name].copy() for name in names}
        """The same for the mean of all the specimens of each row's mix."""

    def fill(self, batch: Batch) -> None:
        """Give each row its specimen's forecast or, if it names none, their mean."""
        each = [self.of_mix[position] for position in batch.positions]
        rows, mixes = np.concatenate(each), np.arange(len(each)).repeat(list(map(len, each)))
        cycles, places = np.unique(self.cycles[rows], return_inverse=True)
        for key, specimens in batch.continued.items():
            outcome = self.tests.outcomes[key]
            samples = {n: outcome.to_shown(own.at(cycles)) for n, own in specimens.items()}
            found = means = summarise(reduce(np.add, samples.values()) / len(samples))[
                :, mixes, places
            ]
            for number, own in samples.items() if len(samples) > 1 else ():
                is_own = self._specimens[rows] == number
                found = np.where(is_own, summarise(own)[:, mixes, places], found)
            for end, values, mean in zip(_ENDS, found.round(10), means.round(10), strict=True):
                name = f"{outcome.shown.name} {end}"
                self._columns[name][rows], self._means[name][rows] = values, mean

    def flag(self, position: int, flags: list[str]) -> str:
        """Add `flags` to a mix's rows. Returns all the flags of its last one."""
        rows = self.of_mix[position]
        if flags:
            self._flags[rows] = [
                "; ".join(filter(None, [*flags, own])) for own in self._flags[rows]
            ]
        return str(self._flags[rows[self.cycles[rows].argmax()]])

    def frame(self, about_mixes: Mapping[str, Any]) -> pd.DataFrame:
        """The user's rows keep their index. Added ones repeat only what describes the mix."""
        rows, added = self.tests.rows, self.points[len(self.tests.places) :]
        answers = pd.DataFrame({**self._columns, "flags": self._flags.tolist(), **about_mixes})
        given = rows.beside(answers[: len(self.tests.places)])
        if added.empty:
            return given
        first = self.points.groupby(["mix", "specimen"])["row"].transform("min")[added.index]
        new = rows.cells.take(first).loc[:, rows.cells.columns.isin(self.tests.describing)]
        whole = (added["cycles"] % 1 == 0).all()
        new = new.assign(**{self.tests.cycles: added["cycles"].to_numpy(int if whole else float)})
        later = answers.loc[added.index].set_axis(given.columns[-answers.shape[1] :], axis=1)
        new = pd.concat([new.set_axis(added.index), later], axis=1)
        if pd.api.types.is_integer_dtype(given.index):
            new.index = given.index.max() + 1 + np.arange(len(new))
        return pd.concat([given, new])

    def curves(self) -> pd.DataFrame:
        """Every specimen's readings. A mean of those still read would heal as others leave."""
        parts, readings = [], self.tests.readings
        for key, outcome in self.tests.outcomes.items():
            name, read = outcome.shown.name, readings[readings["quantity"] == key]
            by_row = read.groupby("row")["value"].mean().reindex(self.points.index)
            measured = outcome.to_shown(by_row.to_numpy(float))
            ends = {end: self._means[f"{name} {end}"] for end in _ENDS}
            parts.append(
                self.points[["mix", "cycles"]].assign(target=name, measured=measured, **ends)
            )
        drawn = pd.concat(parts).dropna(subset="predicted").drop_duplicates()
        order = np.lexsort(
            [drawn["cycles"], *(pd.factorize(drawn[n])[0] for n in ("target", "mix"))]
        )
        return drawn.take(order).reset_index(drop=True)


def _points(tests: RunningTests, prior: RunPrior | None, options: Forecasting) -> pd.DataFrame:
    given = tests.places.assign(row=np.arange(len(tests.places)))
    to = options.to
    if to is None and prior is None and len(given) == tests.readings["row"].nunique():
        to = tests.moment  # with no run and no row to fill, the answer would hold nothing new
    if to is not None:
        steps = _steps(to, options.step, _usual_step(tests, prior))
        last = given.sort_values("cycles", kind="stable").groupby(["mix", "specimen"]).tail(1)
        check_limit(len(last) * len(steps), 2 * MOST_ROWS, "points to forecast")
        later = last.sort_index().merge(pd.Series(steps, name="step"), how="cross")
        later = later[later["step"] > later["cycles"]]
        given = pd.concat([given, later.assign(cycles=later.pop("step"))], ignore_index=True)
    most = given.groupby("mix")["cycles"].nunique().max()
    check_limit(most, _MOST_POINTS, "different cycle counts in one mix")
    return given


def _usual_step(tests: RunningTests, prior: RunPrior | None) -> float:
    """The commonest gap between readings, in the study or else in the table."""
    curves, cycles = [tests.places["mix"], tests.places["specimen"]], tests.places["cycles"]
    if prior:
        table = prior.predictor.run.table
        curves, cycles = [table.curves], table.inputs[prior.axis]
    gaps = cycles.sort_values().groupby(curves).diff()
    return float(next(iter(gaps[gaps > 0].mode()), cycles.max() or 1.0))


def _steps(to: float, step: float | None, usual: float) -> np.ndarray:
    step = step or usual * ceil(to / usual / _USUAL_POINTS)
    if (count := ceil(to / step - 1e-9)) > _MOST_POINTS:
        message = f"{step:g} would add over {_MOST_POINTS} rows to a mix"
        raise UserError(message, kind="bad-option", option="step")
    return np.append(step * np.arange(1, count), to).round(9)
