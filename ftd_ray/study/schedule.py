"""Which trial runs next. The order changes no result, unless time runs out."""

import math
import time
from collections.abc import Callable

from ftd_ray.evaluation.scores import BASELINES
from ftd_ray.study.fits import FitResult, FitSpec
from ftd_ray.study.ledger import Ledger
from ftd_ray.study.plan import Plan
from ftd_ray.study.search import ModelSearch, Trial

_FINISHING_FOLDS = 2.5
"""Folds' worth of work that a model needs after its search: the refit, and a fold of rows."""
_HANDOVER_SECONDS = 1.0  # for Tune to stop, and for choosing what to refit
_SECONDS_PER_TASK = 0.05
_LIKELY_MEMBERS = 7


def is_essential(fit: FitSpec) -> bool:
    """Whether a fit ignores the time limit, so that a usable model is always left."""
    return fit.model in (*BASELINES, "ridge") and fit.inputs == "all" and not fit.repeat


class Schedule:
    """Every model's search in every repeat, and the trials that are running."""

    def __init__(self, plans: list[Plan], ledger: Ledger, deadline: float) -> None:
        self.ledger, self.deadline = ledger, deadline
        self.searches = {
            (model, plan.repeat): ModelSearch(plan, ledger, model)
            for plan in plans
            for model in plan.models
        }
        self.cpus = 1
        self.on_trial: Callable[[Trial], None] = lambda trial: None
        self.running: set[Trial] = set()
        for search in self.searches.values():
            search.advance()

    @property
    def trials(self) -> list[Trial]:
        return [trial for search in self.searches.values() for trial in search.trials]

    @property
    def finished(self) -> bool:
        return not self.running and self.peek() is None

    def peek(self) -> Trial | None:
        """The trial to run next. A model's trials start in the order of their numbers."""
        firsts = (
            next((t for t in search.round if t.remaining and t not in self.running), None)
            for search in self.searches.values()
        )
        ready = [trial for trial in firsts if trial]
        if self.deadline == math.inf:  # longest first, so that no core idles at the end
            return max(ready, key=self._trial_seconds, default=None)
        spare = self._search_deadline() - time.time()
        return min((t for t in ready if self._has_time(t, spare)), key=self._urgency, default=None)

    def take(self) -> Trial | None:
        if trial := self.peek():
            self.running.add(trial)
        return trial

    def record(self, trial: Trial, outcome: FitResult) -> None:
        """Take in the outcome of the trial's next fit. It stops running once it needs no more."""
        if trial.remaining:  # or it was pruned meanwhile
            trial.outcomes.append(self.ledger.add(trial.remaining[0], outcome))
            for ended in self._search(trial.fits[0]).advance():
                self.on_trial(ended)
        if not trial.remaining:
            self.running.discard(trial)

    def trial_deadline(self, trial: Trial) -> float:
        return math.inf if self._is_essential(trial) else self._search_deadline()

    def seconds(self, fit: FitSpec) -> float:
        """An estimate for a fit of any trial that has been proposed."""
        search = self._search(fit)
        return _SECONDS_PER_TASK + len(fit.folds) * search.fold_seconds(search.trials[fit.trial])

    def work_left(self) -> float:
        """An estimate of the processor seconds for the search and the fits that follow it."""
        work = 0.0
        for search in self.searches.values():
            last = search.trials[-1]
            whole = sum(map(self.seconds, last.fits))
            work += sum(map(self._trial_seconds, search.round))
            work += whole * (search.budget - len(search.trials))
            work += 0 if search.plan.repeat else whole + search.fold_seconds(last)
        return work

    def _search(self, fit: FitSpec) -> ModelSearch:
        return self.searches[fit.model, fit.repeat]

    def _trial_seconds(self, trial: Trial) -> float:
        return sum(map(self.seconds, trial.remaining))

    def _is_essential(self, trial: Trial) -> bool:
        return trial.number == 0 and is_essential(trial.fits[0])

    def _ranked(self) -> list[tuple[float, float]]:
        """Each model's best score so far and its seconds per fold, best first."""
        first = (search for search in self.searches.values() if not search.plan.repeat)
        return sorted((best.score or 0.0, s.fold_seconds(best)) for s in first if (best := s.best))

    def _search_deadline(self) -> float:
        """When the search must stop, to leave time for finishing the winner's likely members."""
        folds = [seconds for _, seconds in self._ranked()[:_LIKELY_MEMBERS]]
        reserve = max(_FINISHING_FOLDS * sum(folds) / self.cpus, 1.5 * max(folds, default=0))
        return self.deadline - _HANDOVER_SECONDS - reserve

    def _has_time(self, trial: Trial, spare: float) -> bool:
        """Whether the trial can end in `spare` seconds, and its model then be finished."""
        search = self._search(trial.fits[0])
        first, *rest = map(self.seconds, trial.remaining)
        if not search.best:
            rest.append(_FINISHING_FOLDS * search.fold_seconds(trial))
        return self._is_essential(trial) or first + sum(rest) / self.cpus < spare

    def _urgency(self, trial: Trial) -> tuple[int, bool, float]:
        """Lowest first: each model's first trial, then the models that pay off, then repeats."""
        search, seconds = self._search(trial.fits[0]), self._trial_seconds(trial)
        if trial.number == 0:
            return search.plan.repeat, False, seconds
        own = search.best.score if search.best else None
        least = min((score for score, _ in self._ranked()), default=0)
        behind = min(own / least, 10) if own and least > 0 else 2
        spent = sum(each.seconds for each in search.trials)
        return search.plan.repeat, True, (spent + seconds) * behind**8
