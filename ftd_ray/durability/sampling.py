"""Samples of each mix's curves: from its readings where it has some, and else from the run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.durability.continuation import Continuation, History, Series, summarise
from ftd_ray.durability.curves import MEASURES, Curve
from ftd_ray.durability.measured import Mix
from ftd_ray.durability.outlook import Outlook
from ftd_ray.durability.priors import RunPrior, learn_continuation
from ftd_ray.durability.running import RunningTests

_STEPS_PAST_THE_STUDY = 8


class SampledMix(NamedTuple):
    name: str
    continued: dict[str, dict[str, Series]]
    """Per outcome that was read, each specimen's samples."""
    outlook: Outlook


@dataclass(frozen=True)
class Sampler:
    tests: RunningTests
    prior: RunPrior | None
    moments: np.ndarray
    """The cycles at which chances are asked for."""

    def mixes(self, points: pd.DataFrame) -> Iterator[SampledMix]:
        """Each is continued at least as far as its `points` (mix, cycles)."""
        tests, prior = self.tests, self.prior
        last = points.groupby("mix")["cycles"].max().to_dict()
        predicted = prior.predicted(self.designs) if prior else {}
        unread = [bool(predicted.keys() - self._histories[m.name].keys()) for m in tests.mixes]
        drawn = prior.samples(self.designs[unread], self._grid(prior)) if prior else repeat({})
        for position, mix in enumerate(tests.mixes):
            expected = {
                key: Series(at, values[position]) for key, (at, values) in predicted.items()
            }
            from_run = next(drawn) if unread[position] else {}
            yield self._sample(mix, expected, from_run, last[mix.name])

    @cached_property
    def designs(self) -> pd.DataFrame:
        """With a run: the inputs of each mix's last row."""
        last = self.tests.places.sort_values("cycles", kind="stable").groupby("mix").tail(1)
        rows = pd.Series(last.index, last["mix"])[[mix.name for mix in self.tests.mixes]]
        return self.tests.inputs.take(rows).reset_index(drop=True)

    def contradictions(self) -> dict[str, list[str]]:
        """Per mix, a phrase for each outcome whose last reading the run did not expect."""
        names = [mix.name for mix in self.tests.mixes]
        found: dict[str, list[str]] = {name: [] for name in names}
        if self.prior:
            points = self.tests.readings.groupby(["mix", "quantity", "cycles"], as_index=False)
            last = points["value"].mean().drop_duplicates(["mix", "quantity"], keep="last")
            last["position"] = pd.Index(names).get_indexer(last["mix"])
            for position, phrase in self.prior.contradictions(self.designs, last):
                found[names[position]].append(phrase)
        return found

    def _sample(
        self, mix: Mix, expected: Mapping[str, Series], from_run: Mapping[str, Series], to: float
    ) -> SampledMix:
        tests, histories = self.tests, self._histories[mix.name]
        study_end = self.prior.last if self.prior else 0.0
        end = max(tests.moment or to, study_end)
        continued, curves = {}, {}
        for key, specimens in histories.items():
            each = [
                self._continuations[key](History(own, expected.get(key)), max(end, to))
                for own in specimens
            ]
            judged = mix.curves[key]
            continued[key] = {
                mix.specimens[n]: s for n, s in zip(judged.specimens, each, strict=True)
            }
            curves[key] = _after_readings(judged, each, max(end, to))
        known_to: dict[str, float] = {}
        for key in [key for key in from_run if key not in curves]:
            cycles, values = from_run[key]
            quantity = tests.outcomes[key].standard.quantity
            ruin = MEASURES[key].ruin if key in MEASURES else -inf if quantity == "modulus" else inf
            curves[key] = Curve(cycles, values[:, None], ruin, irreversible=quantity is not None)
            known_to |= dict.fromkeys([key, tests.outcomes[key].shown.name], study_end)
        read = replace(mix, curves=self._judged({key: mix.curves[key] for key in histories}))
        outlook = Outlook(tests.standard, read, self._judged(curves), known_to)
        return SampledMix(mix.name, continued, outlook)

    def _judged(self, curves: Mapping[str, Curve]) -> dict[str, Curve]:
        """Under their measures and, where the user's limits may name them so, their headers."""
        standard, found = self.tests.standard, {}
        for key in (key for key in self.tests.judged if key in curves):
            curve, outcome = curves[key], self.tests.outcomes[key]
            if not curve.irreversible and key in self._ruins:
                curve = replace(curve, ruin=self._ruins[key])
            found[key] = (
                replace(curve, values=curve.values.clip(0)) if key == "mass_loss" else curve
            )
            if outcome.shown.name != key and (standard.require or not standard.measures):
                ruin = -inf if outcome.shown.quantity == "modulus" else inf
                found[outcome.shown.name] = replace(
                    curve, values=outcome.to_shown(curve.values), ruin=ruin
                )
        return found

    @cached_property
    def _ruins(self) -> dict[str, float]:
        prior = self.prior
        plain = [key for key, o in prior.outcomes.items() if not o.shown.quantity] if prior else []
        return {key: prior.ruin(key) for key in plain if prior}

    @cached_property
    def _histories(self) -> dict[str, dict[str, list[Series]]]:
        """Per mix and outcome, each specimen's readings, if any of them says something."""
        found: dict[str, dict[str, list[Series]]] = {}
        for mix in self.tests.mixes:
            found[mix.name] = {}
            for key in (key for key in self.tests.outcomes if key in mix.curves):
                judged, read = mix.curves[key], mix.readings.get(key)
                curve = read if read and read.specimens == judged.specimens else judged
                if curve.cycles[-1] > 0:
                    known = ~np.isnan(curve.values)
                    each = zip(curve.values, known, strict=True)
                    own = [Series(curve.cycles[at], row[at]) for row, at in each]
                    # A specimen that was only read before the test can only be like another.
                    like = next(one for one in own if one.cycles[-1] > 0)
                    found[mix.name][key] = [one if one.cycles[-1] > 0 else like for one in own]
        return found

    @cached_property
    def _continuations(self) -> dict[str, Continuation]:
        found = {}
        for key, outcome in self.tests.outcomes.items():
            # The specimens of one mix are too alike to count as several curves.
            curves = [History(mix[key][0]) for mix in self._histories.values() if key in mix]
            if curves and self.prior and key in self.prior.outcomes:
                found[key] = self.prior.continuation(key)
            elif curves:
                found[key] = learn_continuation(
                    outcome.standard, curves, self.tests.standard.cycles
                )
        return found

    def _grid(self, prior: RunPrior) -> np.ndarray:
        end = max(self.moments.max(), prior.last)
        beyond = np.linspace(prior.last, end, _STEPS_PAST_THE_STUDY)
        return np.unique([*prior.grid, *beyond, *self.moments])


def _after_readings(judged: Curve, samples: list[Series], end: float) -> Curve:
    """Each specimen's readings as they were taken, and then its forecast and its samples."""
    later = np.concatenate([each.cycles for each in samples])
    cycles = np.unique([*judged.cycles, *later[later < end], end])
    values = np.empty((1 + len(samples[0].values), len(samples), len(cycles)))
    for specimen, (read, each) in enumerate(zip(judged.values, samples, strict=True)):
        known = ~np.isnan(read)
        past = np.searchsorted(cycles, judged.cycles[known][-1], side="right")
        values[:, specimen, :past] = np.interp(cycles[:past], judged.cycles[known], read[known])
        values[1:, specimen, past:] = future = each.at(cycles[past:])
        values[0, specimen, past:] = summarise(future)[0]
    return replace(judged, cycles=cycles, values=values)
