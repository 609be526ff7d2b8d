"""Which search job runs next. The order changes no result, unless time runs out."""

import math
import time
from collections.abc import Callable

from ftd_ray.study.ledger import Job, Ledger, Outcome
from ftd_ray.study.plan import Plan
from ftd_ray.study.search import ModelSearch, Trial

_FINISHING_FITS = 2.5
"""Folds' worth of work that a model needs after its search: the refit, and a fold of rows."""
_HANDOVER = 1.0  # seconds for Tune to stop, and for choosing what to refit
_OVERHEAD = 0.05  # seconds per job
_LIKELY_MEMBERS = 7


def is_essential(job: Job) -> bool:
    """The baselines' first trials and refits ignore the deadline, so a model is always left."""
    return job.model in ("mean", "ridge") and job.inputs == "all"


class Schedule:
    def __init__(self, plan: Plan, ledger: Ledger, deadline: float) -> None:
        self.ledger, self.deadline = ledger, deadline
        self.searches = {model: ModelSearch(plan, ledger, model) for model in plan.models}
        self.cpus = 1
        self.on_trial: Callable[[str, Trial], None] = lambda model, trial: None
        self._running: set[str] = set()
        self._fit_seconds: dict[tuple[str, int], float] = {}
        for search in self.searches.values():
            search.advance()

    @property
    def finished(self) -> bool:
        return not self._running and self.peek() is None

    def peek(self) -> Job | None:
        waiting = (
            job
            for search in self.searches.values()
            for job in search.ready
            if job.key not in self._running
        )
        if self.deadline == math.inf:  # longest first, so that no core idles at the end
            return max(waiting, key=self.seconds, default=None)
        spare = self.search_deadline() - time.time()
        return min((j for j in waiting if self._fits(j, spare)), key=self._urgency, default=None)

    def take(self) -> Job | None:
        if job := self.peek():
            self._running.add(job.key)
        return job

    def record(self, job: Job, outcome: Outcome) -> None:
        self.ledger.add(job, outcome)
        self._running.discard(job.key)
        self._fit_seconds = {k: v for k, v in self._fit_seconds.items() if k[0] != job.model}
        for trial in self.searches[job.model].advance():
            self.on_trial(job.model, trial)

    def search_deadline(self) -> float:
        """When the search must stop, to leave time for finishing the winner's likely members."""
        if self.deadline == math.inf:
            return math.inf
        ranked = sorted((b.score, m, b.number) for m, s in self.searches.items() if (b := s.best))
        fits = [self._fit(model, trial) for _, model, trial in ranked[:_LIKELY_MEMBERS]]
        reserve = max(_FINISHING_FITS * sum(fits) / self.cpus, 1.5 * max(fits, default=0))
        return self.deadline - _HANDOVER - reserve

    def seconds(self, job: Job) -> float:
        return _OVERHEAD + len(job.folds) * self._fit(job.model, job.trial)

    def seconds_left(self) -> float:
        """An estimate, for the search and the fits that follow it."""
        work = 0.0
        for search in self.searches.values():
            last = search.trials[-1]
            folds = sum(len(job.folds) for job in last.jobs)
            unfinished = search.budget - sum(trial.state != "waiting" for trial in search.trials)
            done = sum(t.seconds for t in search.trials if t.state == "waiting")
            work += (unfinished * folds + folds + 1) * self._fit(search.model, last.number) - done
        return min(work / self.cpus, self.deadline - time.time())

    def _fit(self, model: str, trial: int) -> float:
        if (model, trial) not in self._fit_seconds:
            search = self.searches[model]
            self._fit_seconds[model, trial] = search.fit_seconds(search.trials[trial])
        return self._fit_seconds[model, trial]

    def _fits(self, job: Job, spare: float) -> bool:
        """Whether the job's whole trial can end in time, and its model then be finished."""
        search = self.searches[job.model]
        if job.trial == 0 and is_essential(job):
            return True
        rest = sum(self.seconds(j) for j in search.trials[job.trial].jobs if j.folds > job.folds)
        if not search.best:
            rest += _FINISHING_FITS * self._fit(job.model, job.trial)
        own = self.seconds(job)
        if job.folds[0] == 0:  # the rest can start only after it
            return own + rest / self.cpus < spare
        return max(own, (own + rest) / self.cpus) < spare

    def _urgency(self, job: Job) -> tuple[int, float]:
        """Lowest first: begun trials, each model's first trial, then the models that pay off."""
        search = self.searches[job.model]
        if job.folds[0] > 0:
            return 0, job.folds[0]
        if job.trial == 0:
            return 1, self.seconds(job)
        scores = [best.score or 0.0 for s in self.searches.values() if (best := s.best)]
        own = search.best.score if search.best else None
        behind = min(own / min(scores), 10) if own and min(scores) > 0 else 2
        return 2, (sum(trial.seconds for trial in search.trials) + self.seconds(job)) * behind**8
