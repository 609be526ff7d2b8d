"""What is known about a curve before its own readings: from a run, or from the other curves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

from ftd_ray.concrete.damage import never_healing
from ftd_ray.durability.continuation import SAMPLES, Continuation, History, Series
from ftd_ray.durability.outcomes import outcomes_of
from ftd_ray.durability.weibull_plot import WeibullPlot

if TYPE_CHECKING:
    from ftd_ray.data import Target
    from ftd_ray.durability.running import RunningTests
    from ftd_ray.predictor import Predictor

_GRID_POINTS = 13
_POINTS_AT_ONCE = 2000
_CONTRADICTION = 2.33
"""A normal score that one honest reading in a hundred exceeds, on each side."""
_MOST_WIDENING = 10


class Contradictions(NamedTuple):
    """Per mix, the last readings that a run did not expect."""

    phrases: list[list[str]]
    widening: np.ndarray
    """How much wider the run's interval would have had to be to hold them."""

    @classmethod
    def none(cls, mixes: int) -> Self:
        return cls([[] for _ in range(mixes)], np.ones(mixes))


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

    def samples(
        self, X: pd.DataFrame, cycles: np.ndarray, widening: np.ndarray
    ) -> Iterator[dict[str, Series]]:
        """Mix by mix and per outcome, the curves (1 + samples, cycles), the predicted one first."""
        count = max(_POINTS_AT_ONCE // len(cycles), 1)
        for start in range(0, len(X), count):
            part = slice(start, start + count)
            found = self.predictor.distribution(self._along(X[part], cycles), self.model)
            found = replace(found, widening=widening[part].repeat(len(cycles)))
            values = np.concatenate([found.predicted[None], found.samples(SAMPLES)])
            for mix in np.split(values, values.shape[1] // len(cycles), axis=1):
                curves = {}
                for t, (key, (_, shown)) in enumerate(self.outcomes.items()):
                    own = mix[..., t]
                    if shown.quantity and found.physical:
                        own = shown.from_damage(never_healing(shown.to_damage(own), shown))
                    curves[key] = Series(cycles, self.outcomes[key].to_standard(own))
                yield curves

    def contradictions(self, tests: "RunningTests") -> Contradictions:
        phrases, widening = contradictions = Contradictions.none(len(tests.mixes))
        means = tests.readings.groupby(["mix", "quantity", "cycles"], as_index=False)[
            "value"
        ].mean()
        last = means[means["cycles"] > 0].drop_duplicates(["mix", "quantity"], keep="last")
        if last.empty:
            return contradictions
        mixes, cycles = tests.positions.get_indexer(last["mix"]), last["cycles"].to_numpy()
        rows = tests.designs.take(mixes).assign(**{self.axis: cycles}).reset_index(drop=True)
        found = self.predictor.distribution(rows, self.model)
        for t, (key, outcome) in enumerate(self.outcomes.items()):
            values = outcome.to_shown(last["value"].to_numpy(float))
            scores = found.scores(values[:, None])[:, t]
            for at in np.flatnonzero(last["quantity"].eq(key) & (np.abs(scores) > _CONTRADICTION)):
                mix, expected = mixes[at], found.predicted[at, t]
                phrases[mix].append(
                    f"readings contradict the model: {outcome.shown.name} is {values[at]:.4g} "
                    f"at {cycles[at]:g}, where it expected {expected:.3g}"
                )
                miss = abs(values[at] - expected) / found.half_width[at, t]
                widening[mix] = max(widening[mix], min(miss, _MOST_WIDENING))
        return contradictions

    def _along(self, X: pd.DataFrame, cycles: np.ndarray) -> pd.DataFrame:
        rows = X.take(np.arange(len(X)).repeat(len(cycles))).reset_index(drop=True)
        return rows.assign(**{self.axis: np.tile(cycles, len(X))})
