"""Samples of mixes' curves: from its readings where it has some, and else from the run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import inf
from typing import NamedTuple

import numpy as np

from ftd_ray.durability.continuation import (
    NOISE_SAMPLES,
    SAMPLES,
    Continuation,
    History,
    Series,
    quantiles,
)
from ftd_ray.durability.curves import MEASURES, Curve
from ftd_ray.durability.measured import Mix
from ftd_ray.durability.outlook import Outlook
from ftd_ray.durability.priors import RunPrior, learn_continuation
from ftd_ray.durability.running import RunningTests

_STEPS_PAST_THE_STUDY = 8
_VALUES_AT_ONCE, _USUAL_AHEAD = 250_000, 10


class Batch(NamedTuple):
    """Mixes that were read alike, and are asked about at the same cycles."""

    positions: list[int]
    """Among `RunningTests.mixes`."""
    continued: dict[str, dict[int, Series]]
    """Per outcome that was read and specimen's number, the samples (samples, mixes, cycles)."""
    outlook: Outlook


@dataclass(frozen=True)
class Sampler:
    tests: RunningTests
    prior: RunPrior | None
    moments: np.ndarray
    """The cycles at which chances are asked for."""
    widening: np.ndarray
    """Per mix, of the run's spread for outcomes that were not read."""

    def batches(self, asked: list[np.ndarray]) -> Iterator[Batch]:
        """Each mix is continued at least as far as the rising cycles that are `asked` of it."""
        groups, designs = list(self._alike(asked)), self.tests.designs
        drawn: Iterator[dict[str, Series]] = iter(())
        if prior := self.prior:
            unread = [position for group in groups for position in group if self._unread(position)]
            drawn = prior.samples(designs.take(unread), self._grid(prior), self.widening[unread])
        for group in groups:
            each = list(islice(drawn, len(group))) if self._unread(group[0]) else []
            from_run = {key: _stack([m[key] for m in each], 1) for key in self._unread(group[0])}
            yield self._sample(group, from_run, asked[group[0]][-1])

    def _alike(self, asked: list[np.ndarray]) -> Iterator[list[int]]:
        """The positions of each batch's mixes."""
        alike = defaultdict(list)
        for position, (mix, read) in enumerate(zip(self.tests.mixes, self._readings, strict=True)):
            alike[asked[position].tobytes(), *_schedule(mix, read)].append(position)
        for group in alike.values():
            first, cycles = self.tests.mixes[group[0]], asked[group[0]]
            samples = NOISE_SAMPLES if self._is_finished(group[0], cycles[-1]) else SAMPLES
            values = samples * max(len(first.specimens), 1) * (len(cycles) + _USUAL_AHEAD)
            size = max(_VALUES_AT_ONCE // values, 1)
            yield from (group[start : start + size] for start in range(0, len(group), size))

    def _unread(self, position: int) -> list[str]:
        """The outcomes for which a mix has only the run."""
        predicted = self.prior.outcomes if self.prior else {}
        return [key for key in predicted if key not in self._readings[position]]

    def _end(self, to: float) -> float:
        """How far a mix is graded. Rows that are added past it change no grade."""
        return max(self.tests.moment or to, self._study_end)

    @property
    def _study_end(self) -> float:
        return self.prior.last if self.prior else 0.0

    def _is_finished(self, position: int, to: float) -> bool:
        ends = (each.cycles[-1] for own in self._readings[position].values() for each in own)
        return not self._unread(position) and min(ends, default=0) >= max(self._end(to), to)

    def _sample(self, group: list[int], from_run: Mapping[str, Series], to: float) -> Batch:
        tests, end, finished = self.tests, self._end(to), self._is_finished(group[0], to)
        mixes = [tests.mixes[position] for position in group]
        continued, read, curves = {}, {}, {}
        for key in self._readings[group[0]]:
            run = None if finished else self._predicted.get(key)
            expected = run and Series(run.cycles, run.values[group])
            law, specimens = self._continuations[key], (self._readings[n][key] for n in group)
            histories = [History(_stack(own), expected) for own in zip(*specimens, strict=True)]
            each = [law.through(own) if finished else law(own, max(end, to)) for own in histories]
            values = np.stack([mix.curves[key].values for mix in mixes])
            read[key] = replace(mixes[0].curves[key], values=values)
            continued[key] = dict(zip(read[key].specimens, each, strict=True))
            curves[key] = _after_readings(read[key], each, end)
        known_to: dict[str, float] = {}
        for key, (cycles, values) in from_run.items():
            quantity = tests.outcomes[key].standard.quantity
            ruin = MEASURES[key].ruin if key in MEASURES else -inf if quantity == "modulus" else inf
            curves[key] = Curve(cycles, values[:, :, None], ruin, irreversible=quantity is not None)
            known_to |= dict.fromkeys([key, tests.outcomes[key].shown.name], self._study_end)
        outlook = Outlook(
            tests.standard, mixes, self._judged(read), self._judged(curves), known_to, tests.moment
        )
        return Batch(group, continued, outlook)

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
    def _predicted(self) -> dict[str, Series]:
        return self.prior.predicted(self.tests.designs) if self.prior else {}

    @cached_property
    def _ruins(self) -> dict[str, float]:
        prior = self.prior
        plain = [key for key, o in prior.outcomes.items() if not o.shown.quantity] if prior else []
        return {key: prior.ruin(key) for key in plain if prior}

    @cached_property
    def _readings(self) -> list[dict[str, list[Series]]]:
        return [_specimen_readings(mix, self.tests.outcomes) for mix in self.tests.mixes]

    @cached_property
    def _continuations(self) -> dict[str, Continuation]:
        found = {}
        for key, outcome in self.tests.outcomes.items():
            # The specimens of one mix are too alike to count as several curves.
            curves = [History(mix[key][0]) for mix in self._readings if key in mix]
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


def _specimen_readings(mix: Mix, outcomes: Iterable[str]) -> dict[str, list[Series]]:
    """Per outcome, each specimen's readings, if any of them says something."""
    found = {}
    for key in (key for key in outcomes if key in mix.curves):
        judged, read = mix.curves[key], mix.readings.get(key)
        curve = read if read and read.specimens == judged.specimens else judged
        if curve.cycles[-1] > 0:
            own = [Series(curve.cycles, row).where(~np.isnan(row)) for row in curve.values]
            # A specimen that was only read before the test can only be like another.
            like = next(one for one in own if one.cycles[-1] > 0)
            found[key] = [one if one.cycles[-1] > 0 else like for one in own]
    return found


def _schedule(mix: Mix, read: Mapping[str, list[Series]]) -> Iterator[object]:
    """What was read on which specimen and when, as parts of a key."""
    for key, specimens in read.items():
        curve = mix.curves[key]
        yield key, curve.specimens, curve.cycles.tobytes(), np.isnan(curve.values).tobytes()
        yield from (each.cycles.tobytes() for each in specimens)


def _stack(curves: Sequence[Series], axis: int = 0) -> Series:
    return Series(curves[0].cycles, np.stack([each.values for each in curves], axis))


def _after_readings(judged: Curve, samples: list[Series], end: float) -> Curve:
    """Each specimen's readings as they were taken, and then its median and its samples."""
    later = np.concatenate([each.cycles for each in samples])
    cycles = np.unique([*judged.cycles, *later[later < end], end])
    shape = (1 + len(samples[0].values), *judged.values.shape[:-1], len(cycles))
    values = np.empty(shape, order="F")
    for specimen, each in enumerate(samples):
        read = Series(judged.cycles, judged.values[:, specimen])
        read = read.where(~np.isnan(read.values).any(axis=0))
        past = np.searchsorted(cycles, read.cycles[-1], side="right")
        values[:, :, specimen, :past] = read.at(cycles[:past])
        values[1:, :, specimen, past:] = future = each.at(cycles[past:])
        values[0, :, specimen, past:] = quantiles(future, np.array(0.5))
    return replace(judged, cycles=cycles, values=values)
