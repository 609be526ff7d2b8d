"""A study's stages: search, finish the chosen models, write the results and the report."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property

import ray
from ray import tune

from ftd_ray.data import Folder, UserError
from ftd_ray.evaluation.scores import BASELINES
from ftd_ray.models.backend import Backend
from ftd_ray.predictor import Predictor
from ftd_ray.study.cluster import is_embedded, logs_to
from ftd_ray.study.fits import FitResult, FitSpec
from ftd_ray.study.ledger import Ledger
from ftd_ray.study.outputs import write_results, write_trials
from ftd_ray.study.plan import Plan
from ftd_ray.study.progress import Display
from ftd_ray.study.results import RepeatResults
from ftd_ray.study.schedule import Schedule, is_essential
from ftd_ray.study.search import Trial
from ftd_ray.study.tuning import tune_search
from ftd_ray.study.work import work
from ftd_ray.study.workers import ClusterWorkers, start_workers

_LEAST_SECONDS_FOR_REPORT = 45.0
_REPORT_SECONDS = 6.0
_STOPPING_RAY_SECONDS = 2.0
_WRITING_SECONDS = 2.5  # and leaving Python
_WRITING_SECONDS_PER_CELL = 1.5e-5  # per row, target and model


class Study:
    """One sitting of a study.

    `cluster` connects to Ray; with none, fits run in this process. `check` raises to stop it.
    """

    def __init__(
        self,
        plan: Plan,
        folder: Folder,
        display: Display,
        started: float,
        cluster: AbstractContextManager[None] | None,
        callbacks: Sequence[tune.Callback],
        check: Callable[[], None],
    ) -> None:
        self.plan, self.folder, self.display, self.started = plan, folder, display, started
        self.cluster, self.callbacks, self.check = cluster, callbacks, check
        limit, settings = plan.settings.time_limit or math.inf, plan.settings
        cells = plan.table.targets.size * len(plan.models) * settings.repeats
        self.deadline = started + limit - _WRITING_SECONDS - _WRITING_SECONDS_PER_CELL * cells
        self.deadline -= _STOPPING_RAY_SECONDS if cluster else 0
        self.plans = [plan, *map(plan.repeated, range(1, settings.repeats))]
        self.schedule = Schedule(self.plans, Ledger(folder, display.say), self.deadline)
        self.schedule.on_trial = self._trial_ended
        self._stack = ExitStack()
        self._shown_at = 0.0

    def run(self) -> None:
        with self._stack:
            try:
                self._search()
            finally:
                write_trials(self.folder, self.schedule.trials)
            results, *repeats = (RepeatResults(plan, self.schedule) for plan in self.plans)
            self._refuse_if_all_failed(results, list(results.chosen))
            self._finish(results)
            self._refuse_if_all_failed(results, list(results.saved()))
            self.check()
            self.display.stage("results", "Blending and scoring", self._seconds_left(0))
            write_results(self.folder, results, repeats, time.time() - self.started)
            self._report()

    @cached_property
    def workers(self) -> ClusterWorkers | None:
        """Ray is reached by the first fit that needs it."""
        if not self.cluster:
            return None
        embedded, enter = is_embedded(self.plan.settings.address), self._stack.enter_context
        self.display.stage("starting", "Starting Ray" if embedded else "Joining the cluster")
        enter(logs_to(self.folder))
        enter(self.cluster)
        workers = enter(start_workers(self.plans, embedded))
        self.schedule.cpus = min(workers.at_once, int(ray.cluster_resources().get("CPU", 1)))
        return workers

    def _search(self) -> None:
        schedule = self.schedule
        if schedule.finished:
            return
        workers = self.workers
        text = f"Searching {len(self.plan.models)} models"
        self.display.stage("search", text, self._seconds_left(schedule.work_left()))
        if workers:
            tune_search(schedule, workers, self.callbacks, self.check)
        while trial := schedule.take():
            deadline = schedule.trial_deadline(trial)
            while trial.remaining:
                schedule.record(trial, self._fit_here(trial.remaining[0], deadline))

    def _finish(self, results: RepeatResults) -> None:
        if not (fits := results.finishing_fits()):
            return
        deadlines = [(fit, math.inf if is_essential(fit) else self.deadline) for fit in fits]
        if self.workers:
            outcomes = self.workers.outcomes(deadlines, self.check)
        else:
            outcomes = ((fit, self._fit_here(fit, deadline)) for fit, deadline in deadlines)
        work_left = sum(map(results.seconds, fits))
        self.display.stage("refit", "Refitting the chosen models", self._seconds_left(work_left))
        for done, (fit, outcome) in enumerate(outcomes, 1):
            results.record(fit, outcome)
            work_left -= results.seconds(fit)
            self.display.monitor.stage("refit")  # which counts as progress
            self.display.update(f"Refitting: {done}/{len(fits)}", self._seconds_left(work_left))

    def _report(self) -> None:
        if not self.plan.settings.report or self.deadline - time.time() < _LEAST_SECONDS_FOR_REPORT:
            return
        from ftd_ray.report.study.build import write_report

        self.display.stage("report", "Writing the report", _REPORT_SECONDS)
        # It is not worth starting Ray for, and other machines do not trust the user's own models.
        workers = None if self.plan.own else vars(self).get("workers")
        write_report(Predictor(self.folder), workers.map if workers else map)

    def _fit_here(self, fit: FitSpec, deadline: float) -> FitResult:
        self.check()
        return work(self.plans[fit.repeat], fit, Backend(deadline))

    def _seconds_left(self, work_left: float) -> float:
        fitting = min(work_left / self.schedule.cpus, self.deadline - time.time())
        return fitting + _WRITING_SECONDS + _REPORT_SECONDS * self.plan.settings.report

    def _trial_ended(self, trial: Trial) -> None:
        self.display.monitor.trial(trial.fits[0].model, trial.state, trial.seconds, trial.score)
        if time.time() < self._shown_at:
            return
        began, searches = time.time(), self.schedule.searches.values()
        write_trials(self.folder, trials := self.schedule.trials)
        done, total = sum(t.state != "open" for t in trials), sum(s.budget for s in searches)
        text = f"{done}/{total} trials"
        if ranked := [(best.score, s.model) for s in searches if (best := s.best)]:
            text += ", best score {:.3f} ({})".format(*min(ranked))
        self.display.update(text, self._seconds_left(self.schedule.work_left()))
        self._shown_at = time.time() + max(0.5, 50 * (time.time() - began))

    def _refuse_if_all_failed(self, results: RepeatResults, usable: list[str]) -> None:
        compared = set(self.plan.models) - set(BASELINES) or set(self.plan.models)
        causes = [cause for model in sorted(compared) if (cause := results.error(model))]
        if causes and compared.isdisjoint(usable):
            raise UserError(f"every model failed. The first cause: {causes[0]}")
