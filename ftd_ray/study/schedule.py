"""Which trial and which fit of a study run next. The order changes no result, unless time ends."""

import math
import time

from ftd_ray.evaluation.scores import BASELINES
from ftd_ray.study.fits import FitResult, FitSpec
from ftd_ray.study.ledger import Ledger
from ftd_ray.study.plan import Plan
from ftd_ray.study.search import ModelSearch, Trial

_FINISHING_FOLDS = 2.5
"""Folds' worth of work that a model needs after its search: the refit, and a fold of rows."""
_HANDOVER_SECONDS = 1.0  # for choosing what to refit
_RESTART_SECONDS = 5.0  # for a worker that takes the place of one that was stopped by force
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
        self.cpus = 1.0
        """This study's share of the cluster."""
        self.running: set[Trial] = set()
        self._unsent: dict[Trial, list[int]] = {}
        self._has_own_models = bool(plans[0].own)
        for search in self.searches.values():
            search.advance()

    @property
    def trials(self) -> list[Trial]:
        return [trial for search in self.searches.values() for trial in search.trials]

    @property
    def finished(self) -> bool:
        if self.deadline == math.inf:
            return not self.running and not any(s.waiting for s in self.searches.values())
        return not self.running and self.peek() is None

    @property
    def unsent_fits(self) -> int:
        """How many fits are sure to be needed, and have not been taken."""
        begun = sum(p < trial.needed for trial, unsent in self._unsent.items() for p in unsent)
        return begun + sum(t.needed for search in self.searches.values() for t in search.waiting)

    def peek(self) -> Trial | None:
        """The trial to start next. A model's trials start in the order of their numbers."""
        ready = [search.waiting[0] for search in self.searches.values() if search.waiting]
        if self.deadline == math.inf:  # longest first, so that no core idles at the end
            return max(ready, key=self._trial_seconds, default=None)
        spare = self.search_deadline() - time.time()
        return min((t for t in ready if self._has_time(t, spare)), key=self.urgency, default=None)

    def start(self, trial: Trial) -> None:
        self._search(trial.fits[0]).waiting.remove(trial)
        self.running.add(trial)
        self._unsent[trial] = trial.missing

    def take_fit(self, on_spec: bool = False) -> tuple[Trial, int] | None:
        """A running trial and the position of its next fit, the oldest trial's first.

        A fit that is taken `on_spec` will be wasted if its trial is pruned.
        """
        for trial, positions in self._unsent.items():
            if positions[0] < trial.needed or (on_spec and not self._may_hang(trial)):
                position = positions.pop(0)
                if not positions:
                    del self._unsent[trial]
                return trial, position
        return None

    def record(self, trial: Trial, position: int, outcome: FitResult) -> list[Trial]:
        """Store the outcome of a trial's fit, and return the trials that end with it."""
        if trial.state != "open":
            return []
        fit = trial.fits[position]
        search = self._search(fit)
        ended = search.record(trial, position, self.ledger.add(fit, outcome))
        for each in ended:
            self.running.discard(each)
            self._unsent.pop(each, None)
            if each in search.waiting:  # it was pruned on fits that an earlier study stored
                search.waiting.remove(each)
        return ended

    def search_deadline(self) -> float:
        """When the search must stop, to leave time for finishing the winner's likely members."""
        if self.deadline == math.inf:
            return math.inf
        folds = [seconds for _, seconds in self._ranked()[:_LIKELY_MEMBERS]]
        reserve = max(_FINISHING_FOLDS * sum(folds) / self.cpus, 1.5 * max(folds, default=0))
        reserve += _RESTART_SECONDS if self._has_own_models else 0
        return self.deadline - _HANDOVER_SECONDS - reserve

    def seconds(self, fit: FitSpec) -> float:
        """An estimate for a fit of any trial that has been proposed."""
        search = self._search(fit)
        return _SECONDS_PER_TASK + len(fit.folds) * search.fold_seconds(search.trials[fit.trial])

    def is_worth_splitting(self, fit: FitSpec) -> bool:
        """Whether each of a fit's folds should be a task, so that they can run side by side."""
        search = self._search(fit)
        if len(fit.folds) == 1 or not search.fits_folds_apart:
            return False
        if fit.model in search.plan.own and not search.timed:
            return self.deadline == math.inf
        return search.fold_seconds(search.trials[fit.trial]) > 4 * _SECONDS_PER_TASK

    def work_left(self) -> float:
        """An estimate of the processor seconds for the search and the fits that follow it."""
        work = 0.0
        for search in self.searches.values():
            last = search.trials[-1]
            whole = sum(map(self.seconds, last.fits))
            work += sum(map(self._trial_seconds, search.open))
            work += whole * (search.budget - len(search.trials))
            work += 0 if search.plan.repeat else whole + search.fold_seconds(last)
        return work

    def urgency(self, trial: Trial) -> tuple[int, bool, float]:
        """Lowest first: each model's first trial, then the models that pay off, then repeats."""
        search, seconds = self._search(trial.fits[0]), self._trial_seconds(trial)
        if trial.number == 0:
            return search.plan.repeat, False, seconds
        own = search.best.score if search.best else None
        least = min((score for score, _ in self._ranked()), default=0)
        behind = min(own / least, 10) if own and least > 0 else 2
        spent = sum(each.seconds for each in search.trials)
        return search.plan.repeat, True, (spent + seconds) * behind**8

    def _search(self, fit: FitSpec) -> ModelSearch:
        return self.searches[fit.model, fit.repeat]

    def _trial_seconds(self, trial: Trial) -> float:
        folds = sum(len(trial.fits[position].folds) for position in trial.missing)
        return _SECONDS_PER_TASK + folds * self._search(trial.fits[0]).fold_seconds(trial)

    def _ranked(self) -> list[tuple[float, float]]:
        """Each model's best score so far and its seconds per fold, best first."""
        first = (search for search in self.searches.values() if not search.plan.repeat)
        return sorted((best.score or 0.0, s.fold_seconds(best)) for s in first if (best := s.best))

    def _may_hang(self, trial: Trial) -> bool:
        """Whether this is an untried model of the user's, which could use up the time limit."""
        search = self._search(trial.fits[0])
        is_untried = not any(each.outcomes for each in search.trials)
        return self.deadline < math.inf and search.model in search.plan.own and is_untried

    def _has_time(self, trial: Trial, spare: float) -> bool:
        """Whether the trial can end in `spare` seconds, and its model then be finished."""
        if trial.number == 0 and is_essential(trial.fits[0]):
            return True
        search = self._search(trial.fits[0])
        first, *rest = (self.seconds(trial.fits[position]) for position in trial.missing)
        if not search.best:
            rest.append(_FINISHING_FOLDS * search.fold_seconds(trial))
        return first + sum(rest) / self.cpus < spare and not (
            trial.number and self._may_hang(trial)
        )
