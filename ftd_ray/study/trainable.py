"""A trial as Ray Tune runs it."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from ray import tune

from ftd_ray.evaluation.selection import HeldOut
from ftd_ray.study.fits import CONFIG_KEYS, FitResult, FitSpec
from ftd_ray.study.workers import ClusterWorkers


class Folds(NamedTuple):
    """What every trial of one model in one repeat shares."""

    like: FitSpec
    """Any one fit: the others differ in `trial`, `point` and `folds` alone."""
    parts: tuple[list[tuple[int, ...]], ...]
    """The folds of each fit, in the first `presets` trials and in the later ones."""
    presets: int
    held_out: HeldOut
    stored: dict[int, list[FitResult]]
    """Per trial that an earlier study left half done, the outcomes that it has."""


class CrossValidation(tune.Trainable):
    """Fits a configuration fold by fold, and reports its `score` on the folds so far.

    The fits are Ray tasks that declare their CPUs and GPUs. So a trial's folds can run side by
    side, and a worker loads torch once for the search, the refits and the report.
    """

    def setup(  # type: ignore[override]
        self, config: dict[str, Any], workers: ClusterWorkers, folds: dict[tuple[str, int], Folds]
    ) -> None:
        self._workers, self._folds = workers, folds
        self._tasks: dict[int, Any] = {}
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        shared, number = self._folds[new_config["model"], new_config["repeat"]], new_config["trial"]
        point = {name: value for name, value in new_config.items() if name not in CONFIG_KEYS}
        self._fits = [
            replace(shared.like, trial=number, point=point, folds=folds)
            for folds in shared.parts[number >= shared.presets]
        ]
        self._held_out = shared.held_out
        self._deadline = new_config.get("deadline", math.inf)
        self._outcomes = list(shared.stored.get(number, []))
        return True

    def step(self) -> dict[str, Any]:
        """`outcome` and `position` are for the ledger, and are gone before callbacks see them."""
        position = len(self._outcomes)
        # The first fit runs alone, as the trial may be pruned on it.
        more = self._workers.idle_cpus() - 1 if position else 0
        for ahead in range(position, len(self._fits))[: max(len(self._tasks) + more, 1)]:
            if ahead not in self._tasks:
                self._tasks[ahead] = self._workers.submit(self._fits[ahead], self._deadline)
        outcome = self._workers.outcome(self._tasks.pop(position), self._deadline)
        self._outcomes.append(outcome)
        folds = [fold for each in self._outcomes for fold in each.predictions]
        result = {"folds": len(folds), "outcome": outcome, "position": position}
        if outcome.state != "complete":
            return result | {"score": math.nan, "error": outcome.error or outcome.state}
        predicted = np.vstack(folds)
        return result | {"score": self._held_out.score(predicted, slice(len(predicted)))}

    def cleanup(self) -> None:
        while self._tasks:
            self._workers.cancel(self._tasks.popitem()[1])
