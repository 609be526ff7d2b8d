"""A study's stages: search, finish the chosen models, write the results and the report."""

import math
import time
from contextlib import ExitStack
from functools import cached_property

import ray

from ftd_ray.data import Folder, UserError
from ftd_ray.models.backend import Backend
from ftd_ray.predictor import Predictor
from ftd_ray.predictor.calibration import BASELINE
from ftd_ray.study.cluster import connect, is_embedded, logs_to
from ftd_ray.study.ledger import FINAL, Job, Ledger, Outcome
from ftd_ray.study.outputs import write_results, write_trials
from ftd_ray.study.plan import Plan
from ftd_ray.study.progress import Display
from ftd_ray.study.results import Results
from ftd_ray.study.schedule import Schedule, is_essential
from ftd_ray.study.search import Trial
from ftd_ray.study.tuning import tune_search
from ftd_ray.study.work import work
from ftd_ray.study.workers import Order, Workers, hire

LEAST_TIME_FOR_RAY = 30.0
"""With a shorter time limit, starting Ray would cost more than its workers give back."""
_REPORT_SECONDS = 45.0
"""Under a time limit, the report is written only if this much is left."""
_STOPPING_RAY_SECONDS = 2.0
_WRITING_SECONDS = 2.5  # and leaving Python
_WRITING_SECONDS_PER_CELL = 1.5e-5  # per row, target and model


class Study:
    def __init__(self, plan: Plan, folder: Folder, display: Display, started: float) -> None:
        self.plan, self.folder, self.display, self.started = plan, folder, display, started
        self.limit = plan.settings.time_limit or math.inf
        cells = plan.table.targets.size * len(plan.models)
        self.deadline = started + self.limit - _WRITING_SECONDS - _WRITING_SECONDS_PER_CELL * cells
        self.deadline -= _STOPPING_RAY_SECONDS if self.limit >= LEAST_TIME_FOR_RAY else 0
        self.ledger = Ledger(folder)
        self.schedule = Schedule(plan, self.ledger, self.deadline)
        self.schedule.on_trial = self._trial_ended
        self._stack = ExitStack()
        self._shown_at = 0.0

    def run(self) -> None:
        with self._stack:
            try:
                self._search()
            finally:
                write_trials(self.folder, self.schedule.searches)
            results = Results(self.plan, self.ledger, self.schedule.searches)
            self._refuse_if_all_failed(list(results.chosen))
            self._finish(results)
            self._refuse_if_all_failed(list(results.saved()))
            self.display.stage("results", "Blending and scoring")
            write_results(self.folder, results, time.time() - self.started)
            self._report()

    @cached_property
    def workers(self) -> Workers | None:
        """Ray is started by the first job that needs it; never, if time is too short."""
        settings = self.plan.settings
        embedded = is_embedded(settings.address)
        if embedded and self.limit < LEAST_TIME_FOR_RAY:
            return None
        self.display.stage("starting", "Starting Ray" if embedded else "Joining the Ray cluster")
        self._stack.enter_context(logs_to(self.folder))
        self._stack.enter_context(connect(settings.address, settings.cpus))
        workers = self._stack.enter_context(hire(self.plan, joined=not embedded))
        self.schedule.cpus = min(workers.at_once, int(ray.cluster_resources().get("CPU", 1)))
        return workers

    def _search(self) -> None:
        schedule = self.schedule
        if schedule.finished:
            return
        workers = self.workers
        self.display.stage("search", f"Searching {len(self.plan.models)} models")

        def deadline(job: Job) -> float:
            essential = job.trial == 0 and is_essential(job)
            return math.inf if essential else schedule.search_deadline()

        if workers:
            tune_search(schedule, workers, lambda job: self._order(workers, job, deadline(job)))
        while job := schedule.take():
            schedule.record(job, work(self.plan, job, Backend(deadline(job))))

    def _finish(self, results: Results) -> None:
        jobs = [job for job in self._finishing_jobs(results) if not self.ledger.get(job)]
        if not jobs:
            return
        workers, seconds = self.workers, {job.key: self.schedule.seconds(job) for job in jobs}
        self.display.stage("refit", "Refitting the chosen models")

        def record(job: Job, outcome: Outcome) -> None:
            self.ledger.add(job, outcome)
            del seconds[job.key]
            done = len(jobs) - len(seconds)
            left = min(sum(seconds.values()) / self.schedule.cpus, self.deadline - time.time())
            self.display.monitor.stage("refit")  # which counts as progress
            self.display.update(f"Refitting: {done}/{len(jobs)} fits", done / len(jobs), left)

        def deadline(job: Job) -> float:
            return math.inf if is_essential(job) else self.deadline

        if workers:
            workers.run_all([self._order(workers, job, deadline(job)) for job in jobs], record)
            return
        for job in jobs:
            record(job, work(self.plan, job, Backend(deadline(job))))

    def _finishing_jobs(self, results: Results) -> list[Job]:
        """In the order to run them: longest first or, against the clock, most needed first."""
        plan, schedule = self.plan, self.schedule
        finals = [results.jobs(model, FINAL)[0] for model in results.chosen]

        def others() -> list[Job]:
            return [job for variant in results.variants() for job in results.jobs(*variant)]

        if self.limit == math.inf:
            return sorted(finals + others(), key=schedule.seconds, reverse=True)
        if plan.search == plan.holdout != "rows":
            spare = (self.deadline - time.time()) * schedule.cpus
            while results.folds["rows"] > 1 and spare < 1.3 * sum(
                schedule.seconds(job)
                for job in finals + others()
                if job.inputs == "all" and not self.ledger.get(job)
            ):
                results.folds["rows"] -= 1
        weights = results.weights(plan.search, list(results.chosen))
        members = weights.index[weights.any(axis=1)]

        def need(job: Job) -> tuple[bool, bool, bool, float]:
            optional = job.inputs != "all", job.model not in members
            return *optional, job.split != FINAL, -schedule.seconds(job)

        return sorted(finals + others(), key=need)

    def _report(self) -> None:
        if not self.plan.settings.report or self.deadline - time.time() < _REPORT_SECONDS:
            return
        from ftd_ray.report.build import write_report

        self.display.stage("report", "Writing the report")
        workers = vars(self).get("workers")  # not worth starting Ray for
        write_report(Predictor(self.folder), workers.map if workers else map)

    def _order(self, workers: Workers, job: Job, deadline: float) -> Order:
        fit_seconds = self.schedule.searches[job.model].guess(job.trial, job.point)
        return workers.order(job, deadline, fit_seconds)

    def _trial_ended(self, model: str, trial: Trial) -> None:
        self.display.monitor.trial(model, trial.state, trial.seconds, trial.score)
        if time.time() < self._shown_at:
            return
        began, searches = time.time(), self.schedule.searches
        write_trials(self.folder, searches)
        done = sum(trial.state != "waiting" for s in searches.values() for trial in s.trials)
        total = sum(search.budget for search in searches.values())
        text = f"{done}/{total} trials"
        if ranked := [(best.score, name) for name, s in searches.items() if (best := s.best)]:
            text += ", best score {:.3f} ({})".format(*min(ranked))
        self.display.update(text, done / total, self.schedule.seconds_left())
        self._shown_at = time.time() + max(0.5, 50 * (time.time() - began))

    def _refuse_if_all_failed(self, usable: list[str]) -> None:
        if usable and (usable != [BASELINE] or len(self.plan.models) == 1):
            return
        outcomes = (self.ledger.get(job) for job in self.ledger.jobs.values())
        if errors := sorted((o.finished_at, o.error) for o in outcomes if o and o.error):
            raise UserError(f"every model failed. The first cause: {errors[0][1]}")
