"""What is known about a curve before its own readings: from a run, or from the other curves."""

from collections.abc import Iterator
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ftd_ray.concrete.damage import never_healing
from ftd_ray.durability.continuation import SAMPLES, Continuation, History, Series
from ftd_ray.durability.outcomes import outcomes_of
from ftd_ray.durability.weibull_plot import WeibullPlot

if TYPE_CHECKING:
    from ftd_ray.data import Target
    from ftd_ray.predictor import Predictor

_GRID_POINTS = 13
_POINTS_AT_ONCE = 2000
_CONTRADICTION = 2.33
"""A normal score that one honest reading in a hundred exceeds, on each side."""


def learn_continuation(
    target: "Target", curves: list[History], finished: float = 0
) -> Continuation:
    cycles, values = np.concatenate([each.readings for each in curves], axis=1)
    return Continuation.learn(WeibullPlot.of(target, cycles, values), curves, finished)


class RunPrior:
    """One model of a run, in the standards' units. `X` has a row of inputs for each mix."""

    def __init__(self, predictor: "Predictor", model: str) -> None:
        predictor.members(model)
        self.predictor, self.model, self.axis = predictor, model, str(predictor.spec.cycles)
        self.outcomes = outcomes_of(predictor.spec.targets)
        seen = predictor.run.table.inputs[self.axis].to_numpy()
        self.last = float(seen.max())
        usual = np.quantile(seen, np.linspace(0, 1, _GRID_POINTS), method="nearest")
        start = 0 if predictor.knots else seen.min()
        self.grid = np.unique(
            [*(predictor.knots or usual), *np.linspace(start, self.last, _GRID_POINTS)]
        )
        self._continuations: dict[str, Continuation] = {}

    @cached_property
    def held_out(self) -> dict[str, list[History]]:
        """The study's curves, each beside what the model predicted without having seen it."""
        rows, found = self.predictor.held_out(self.model), {}
        rows["mix"] = self.predictor.run.table.curves.to_numpy()[rows["row"]]
        for key, outcome in self.outcomes.items():
            points = rows[rows["target"] == outcome.shown.name].groupby(["mix", "cycles"])
            means = points[["measured", "predicted"]].mean().reset_index()
            cycles, *values = means[["cycles", "measured", "predicted"]].to_numpy().T
            measured, predicted = map(outcome.to_standard, values)
            found[key] = [
                History(Series(cycles[at], measured[at]), Series(cycles[at], predicted[at]))
                for at in means.groupby("mix").indices.values()
            ]
        return found

    def continuation(self, key: str) -> Continuation:
        if key not in self._continuations:
            target = self.outcomes[key].standard
            self._continuations[key] = learn_continuation(target, self.held_out[key])
        return self._continuations[key]

    def ruin(self, key: str) -> float:
        """The way that a target of no known quantity goes: along the curves, or else over all."""
        curves = [each.readings for each in self.held_out[key]]
        along = sum(values[-1] - values[0] for _, values in curves)
        return inf if (along or np.cov(np.concatenate(curves, axis=1))[0, 1]) >= 0 else -inf

    def predicted(self, X: pd.DataFrame) -> dict[str, Series]:
        """Per outcome, the curves (mixes, cycles) over the study's span."""
        values = self.predictor.values(self._along(X, self.grid), self.model)
        return {
            key: Series(self.grid, outcome.to_standard(values[:, t].reshape(len(X), -1)))
            for t, (key, outcome) in enumerate(self.outcomes.items())
        }

    def samples(self, X: pd.DataFrame, cycles: np.ndarray) -> Iterator[dict[str, Series]]:
        """Mix by mix and per outcome, the curves (1 + samples, cycles), the predicted one first."""
        count = max(_POINTS_AT_ONCE // len(cycles), 1)
        for start in range(0, len(X), count):
            found = self.predictor.distribution(
                self._along(X[start : start + count], cycles), self.model
            )
            values = np.concatenate([found.predicted[None], found.samples(SAMPLES)])
            for mix in np.split(values, values.shape[1] // len(cycles), axis=1):
                curves = {}
                for t, (key, (_, shown)) in enumerate(self.outcomes.items()):
                    own = mix[..., t]
                    if shown.quantity and found.physical:
                        own = shown.from_damage(never_healing(shown.to_damage(own), shown))
                    curves[key] = Series(cycles, self.outcomes[key].to_standard(own))
                yield curves

    def contradictions(self, X: pd.DataFrame, last: pd.DataFrame) -> Iterator[tuple[int, str]]:
        """A phrase, with its mix's position, for each of the `last` readings that surprises.

        `last` has the columns position, quantity, cycles and value.
        """
        last = last[last["quantity"].isin(self.outcomes) & (last["cycles"] > 0)]
        if last.empty:
            return
        rows = X.take(last["position"]).assign(**{self.axis: last["cycles"].to_numpy()})
        found = self.predictor.distribution(rows.reset_index(drop=True), self.model)
        for t, (key, outcome) in enumerate(self.outcomes.items()):
            values = outcome.to_shown(last["value"].to_numpy(float))
            scores = found.scores(values[:, None])[:, t]
            odd = (last["quantity"] == key) & (np.abs(scores) > _CONTRADICTION)
            for at in np.flatnonzero(odd):
                read = f"{outcome.shown.name} is {values[at]:.4g} at {last['cycles'].iloc[at]:g}"
                expected = f"where it expected {found.predicted[at, t]:.3g}"
                yield (
                    last["position"].iloc[at],
                    f"readings contradict the model: {read}, {expected}",
                )

    def _along(self, X: pd.DataFrame, cycles: np.ndarray) -> pd.DataFrame:
        rows = X.take(np.arange(len(X)).repeat(len(cycles))).reset_index(drop=True)
        return rows.assign(**{self.axis: np.tile(cycles, len(X))})
