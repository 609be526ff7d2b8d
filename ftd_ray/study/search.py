"""One model's search. Its course depends on the ledger alone, never on what finished first."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from ftd_ray.models import model_class
from ftd_ray.models.base import Params
from ftd_ray.study import presets
from ftd_ray.study.ledger import Job, Ledger, Outcome
from ftd_ray.study.plan import Plan
from ftd_ray.study.proposals import Observation, propose

COSTLY_SECONDS = 2.5
"""A model whose fit is thought to take longer spreads its folds over workers, and is pruned."""


@dataclass
class Trial:
    number: int
    point: Params
    jobs: list[Job]
    outcomes: list[Outcome]
    state: str = "waiting"
    """Ends as complete, pruned, failed or timeout."""
    score: float | None = None
    first_fold_score: float | None = None

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for outcome in self.outcomes)

    @cached_property
    def predictions(self) -> np.ndarray:
        return np.vstack([fold for outcome in self.outcomes for fold in outcome.predictions])


class ModelSearch:
    """TPE proposes a round of trials at a time, having seen every earlier round."""

    def __init__(self, plan: Plan, ledger: Ledger, model: str) -> None:
        self.plan, self.ledger, self.model = plan, ledger, model
        self.trials: list[Trial] = []
        self.ready: list[Job] = []
        """The jobs that could run now, or are running."""
        self._kind = model_class(model)
        self._points = {job.trial: job.point for job in ledger.jobs.values() if job.model == model}
        self._held_out = plan.held_out(plan.search)
        self._first_fold = plan.held_out(plan.search, folds=1)
        self._folds = tuple(range(len(plan.splits[plan.search])))
        self.budget = presets.trial_budget(plan.settings, model)
        self._guesses: dict[int, float] = {}
        self._costly = self.guess(0, self._kind.first_trials[0]) > COSTLY_SECONDS

    @property
    def complete(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == "complete"]

    @property
    def best(self) -> Trial | None:
        return min(self.complete, key=lambda trial: trial.score or 0.0, default=None)

    def fit_seconds(self, trial: Trial) -> float:
        """What one fold of `trial` should take: the guess, corrected by this model's record."""
        guess = self.guess(trial.number, trial.point)
        timed = (
            each
            for each in chain([trial], reversed(self.trials))
            if each.outcomes and each.outcomes[0].state == "complete"
        )
        if not (like := next(timed, None)):
            return guess
        measured = like.outcomes[0].seconds / len(like.jobs[0].folds)
        return measured * guess / self.guess(like.number, like.point)

    def advance(self) -> list[Trial]:
        """Take in what the ledger has gained, and return the trials that this ends."""
        ended = []
        while True:
            self.ready = []
            for trial in [trial for trial in self.trials if trial.state == "waiting"]:
                self.ready += self._settle(trial)
                if trial.state != "waiting":
                    ended.append(trial)
            if self.ready or len(self.trials) >= self.budget:
                return ended
            self._begin_round()

    def guess(self, number: int, point: Params) -> float:
        """The model's own guess at the seconds of one fit. It does not depend on the machine."""
        if number not in self._guesses:
            estimator = self.plan.estimator(self.model, number, point)
            self._guesses[number] = estimator.seconds(self.plan.table.inputs)
        return self._guesses[number]

    def _begin_round(self) -> None:
        start = len(self.trials)
        numbers = range(start, min(start + presets.in_flight(self.plan.settings), self.budget))
        first = self._kind.first_trials
        if not all(number in self._points for number in numbers):
            seen = [Observation(trial.point, trial.score) for trial in self.trials]
            points = first[start : numbers.stop]
            seed = self.plan.seed(f"{self.model} search", start)
            points += propose(self._kind.space, seen, len(numbers) - len(points), seed)
            self._points = dict(zip(numbers, points, strict=True)) | self._points
        parts = [(k,) for k in self._folds] if self._costly else [self._folds]
        for number in numbers:
            point = self._points[number]
            jobs = [Job(self.model, number, point, self.plan.search, folds) for folds in parts]
            self.trials.append(Trial(number, point, jobs, []))

    def _settle(self, trial: Trial) -> list[Job]:
        """End the trial if its outcomes allow; otherwise return the jobs that it waits for."""
        found = [self.ledger.get(job) for job in trial.jobs]
        trial.outcomes = [outcome for outcome in found if outcome]
        if not found[0]:
            return trial.jobs[:1]
        if self._costly and found[0].state == "complete":
            trial.first_fold_score = self._first_fold.score(found[0].predictions[0])
            earlier = self.trials[: trial.number]
            if any(other.state == "waiting" and not other.outcomes for other in earlier):
                return []
            rivals = [t.first_fold_score for t in earlier if t.first_fold_score is not None]
            if rivals and trial.first_fold_score > np.median(rivals):
                trial.state = "pruned"
                return []
            if not all(found):
                return [job for job, outcome in zip(trial.jobs, found, strict=True) if not outcome]
        trial.state = next((o.state for o in trial.outcomes if o.state != "complete"), "complete")
        if trial.state == "complete":
            trial.score = self._held_out.score(trial.predictions)
        return []
