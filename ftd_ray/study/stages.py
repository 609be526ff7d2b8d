"""A study's stages: search, finish the chosen models, write the results and the report."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ftd_ray.data import UserError
from ftd_ray.evaluation.scores import BASELINES
from ftd_ray.predictor import Predictor
from ftd_ray.study.fits import FitResult, FitSpec
from ftd_ray.study.ledger import Ledger
from ftd_ray.study.outputs import write_results, write_trials
from ftd_ray.study.ownership import Place
from ftd_ray.study.plan import Plan
from ftd_ray.study.results import RepeatResults
from ftd_ray.study.schedule import Schedule, is_essential
from ftd_ray.study.search import Trial
from ftd_ray.study.workers import Order, Workers

_LEAST_SECONDS_FOR_REPORT = 45.0
_REPORT_SECONDS = 6.0
_WRITING_SECONDS = 1.0
_WRITING_SECONDS_PER_CELL = 1.5e-5  # per row, target and model


def writing_seconds(plan: Plan) -> float:
    """An estimate of the time that a study's results take, after its last fit."""
    cells = plan.table.targets.size * len(plan.models) * plan.settings.repeats
    return _WRITING_SECONDS + _WRITING_SECONDS_PER_CELL * cells


class Study:
    """One sitting of a study. It says which fits it needs, and a `FitQueue` has them done.

    Its time began at `started`, and its fits must end by `deadline`.
    """

    def __init__(self, plan: Plan, place: Place, started: float, deadline: float) -> None:
        self.plan, self.started, self.deadline = plan, started, deadline
        self.folder, self.display, self.check, self._held = place
        self.plans = [plan, *map(plan.repeated, range(1, plan.settings.repeats))]
        self.schedule = Schedule(self.plans, Ledger(self.folder, self.display.say), deadline)
        self.stage = "search"
        """Then refit, report and ended."""
        self.error: Exception | None = None
        self.on_trial: Callable[[Trial], None] = lambda trial: None
        self.work_left = self.schedule.work_left()
        """The latest estimate, in processor seconds."""
        self._results: list[RepeatResults] = []
        self._unsent: deque[FitSpec] = deque()
        self._refits = self._refitted = 0
        self._has_news, self._lacking, self._trials_due = True, "", 0.0

    @property
    def needs_fits(self) -> bool:
        return self.stage in ("search", "refit")

    @property
    def seconds_after_fits(self) -> float:
        """An estimate of what the results and the report still take."""
        report = _REPORT_SECONDS if self.plan.settings.report and self.stage != "ended" else 0
        return report + (writing_seconds(self.plan) if self.needs_fits else 0)

    @property
    def trial_counts(self) -> tuple[int, int]:
        """How many trials have ended, and how many there will be."""
        searches = self.schedule.searches.values()
        return sum(len(s.trials) - len(s.open) for s in searches), sum(s.budget for s in searches)

    @property
    def unsent_fits(self) -> int:
        """How many fits could start now, if the workers had room for them."""
        if self.stage == "search":
            return self.schedule.unsent_fits
        return len(self._unsent) if self.needs_fits else 0

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Let an error within the block end this study alone."""
        try:
            yield
        except Exception as error:
            self.end(error)

    def end(self, error: BaseException | None = None) -> None:
        if error and self.stage == "search":
            with suppress(OSError):  # a full disk must not hide the first error
                write_trials(self.folder, self.schedule.trials)
        if self.stage != "ended":
            self.stage, self.work_left = "ended", 0
            self.error = error if isinstance(error, Exception) else None
            self._held.__exit__(type(error) if error else None, error, None)

    def next_order(self, on_spec: bool = False) -> Order | None:
        """The fit to do next. One that is asked for `on_spec` may prove needless."""
        if self.stage == "refit" and self._unsent:
            fit = self._unsent.popleft()
            return self._order(fit, None, partial(self._record_refit, fit))
        if self.stage == "search" and (taken := self.schedule.take_fit(on_spec)):
            trial, position = taken
            return self._order(trial.fits[position], trial, partial(self._record, trial, position))
        return None

    def advance(self) -> None:
        """Go on to the next stage, if this one is over."""
        if self.stage == "search" and self.schedule.finished:
            self._begin_refits()
        if self.stage == "refit" and self._refitted == self._refits:
            results, *repeats = self._results
            self._refuse_if_all_failed(list(results.saved()))
            self.check()
            self.display.update("results", "Blending and scoring", self.seconds_after_fits)
            write_results(self.folder, results, repeats, time.time() - self.started)
            self.stage, self.work_left = "report", 0

    def report(self, workers: Workers) -> None:
        """Write the report, if it is wanted and there is time, and end the study."""
        if self.plan.settings.report and self.deadline - time.time() >= _LEAST_SECONDS_FOR_REPORT:
            from ftd_ray.report.study.build import write_report

            self.check()
            self.display.update("report", "Writing the report", _REPORT_SECONDS)
            # Other machines do not trust the user's own models.
            write_report(Predictor(self.folder), map if self.plan.own else workers.map)
        self.end()

    def show(self, lacking: str) -> None:
        """Publish how far the fits have come, if that or what the cluster lacks has changed."""
        if not self._has_news and lacking == self._lacking:
            return
        self._has_news, self._lacking = False, lacking
        text = f"Refitting: {self._refitted}/{self._refits}"
        if self.stage == "search":
            self.work_left = self.schedule.work_left()
            self._write_trials_so_far()
            text, (ended, planned) = f"Searching {len(self.plan.models)} models", self.trial_counts
            text += f": {ended}/{planned} trials" if ended else ""
            searches = self.schedule.searches.values()
            if ranked := [(best.score, s.model) for s in searches if (best := s.best)]:
                text += ", best score {:.3f} ({})".format(*min(ranked))
        fitting = min(self.work_left / self.schedule.cpus, self.deadline - time.time())
        self.display.update(self.stage, text, fitting + self.seconds_after_fits, lacking)

    def _order(
        self, fit: FitSpec, trial: Trial | None, record: Callable[[FitResult], None]
    ) -> Order:
        def is_wanted() -> bool:
            return self.needs_fits and (not trial or trial.state == "open")

        def on_outcome(outcome: FitResult) -> None:
            if is_wanted():
                self._has_news = True
                with self.guarded():
                    record(outcome)

        return Order(
            plan=self.plans[fit.repeat],
            fit=fit,
            deadline=self.schedule.search_deadline() if trial else self.deadline,
            is_essential=is_essential(fit) and not (trial and trial.number),
            seconds=self.schedule.seconds(fit),
            is_split=self.schedule.is_worth_splitting(fit),
            is_wanted=is_wanted,
            on_outcome=on_outcome,
        )

    def _record(self, trial: Trial, position: int, outcome: FitResult) -> None:
        for ended in self.schedule.record(trial, position, outcome):
            self.display.trial(ended.fits[0].model, ended.state, ended.seconds, ended.score)
            self.on_trial(ended)

    def _record_refit(self, fit: FitSpec, outcome: FitResult) -> None:
        self._results[0].record(fit, outcome)
        self._refitted += 1
        self.work_left -= self._results[0].seconds(fit)
        self.display.refitted()

    def _write_trials_so_far(self) -> None:
        if (began := time.time()) >= self._trials_due:
            with suppress(PermissionError):  # on Windows, while a spreadsheet has the file open
                write_trials(self.folder, self.schedule.trials)
            self._trials_due = time.time() + 200 * (time.time() - began)

    def _begin_refits(self) -> None:
        try:
            write_trials(self.folder, self.schedule.trials)
        except PermissionError:
            self.display.say(
                f"{self.folder}/trials.csv is open in another program, and is out of date. Close "
                "it, and run the same command again to update it."
            )
        self._results = [RepeatResults(plan, self.schedule) for plan in self.plans]
        results = self._results[0]
        self._refuse_if_all_failed(list(results.chosen))
        self._unsent = deque(results.finishing_fits())
        self._refits, self.work_left = len(self._unsent), sum(map(results.seconds, self._unsent))
        self.stage, self._has_news = "refit", True

    def _refuse_if_all_failed(self, usable: list[str]) -> None:
        compared = set(self.plan.models) - set(BASELINES) or set(self.plan.models)
        causes = [cause for model in sorted(compared) if (cause := self._results[0].error(model))]
        if causes and compared.isdisjoint(usable):
            raise UserError(f"every model failed. The first cause: {causes[0]}")
