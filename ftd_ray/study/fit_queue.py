"""The one queue of fits that a study, or all the studies of a sweep, share."""

import math
import time
from collections.abc import Callable

from ftd_ray.study.search import Trial
from ftd_ray.study.stages import Study
from ftd_ray.study.workers import Workers

POLL_SECONDS = 0.1
_REVIEW_SECONDS = 0.5


class FitQueue:
    """Keeps the workers supplied with the studies' fits.

    First come fits that are sure to be needed, then new trials. A CPU that would still be idle
    gets a later fold of a trial that may yet be pruned. `on_review` is called twice a second.
    """

    def __init__(
        self, studies: list[Study], workers: Workers, on_review: Callable[[], None]
    ) -> None:
        self.studies, self.workers, self._on_review = studies, workers, on_review
        self._review_due = 0.0
        self._review()

    @property
    def active(self) -> list[Study]:
        return [study for study in self.studies if study.needs_fits]

    @property
    def is_searching(self) -> bool:
        return any(study.stage == "search" for study in self.studies)

    def start_trial(self) -> tuple[Study, Trial] | None:
        """Start the trial whose turn it is, if the workers have room for one."""
        if self.workers.tasks >= self.workers.at_once or not (chosen := self._next_trial()):
            return None
        study, trial = chosen
        study.schedule.start(trial)
        self._send(self.workers.at_once)
        return chosen

    def step(self, timeout: float) -> None:
        """Wait up to `timeout` for fits to end, record them, and send the fits that follow."""
        workers = self.workers
        if workers.tasks < workers.cpus and not self._next_trial():
            self._send(workers.cpus, on_spec=True)
        for order, outcome in workers.outcomes(timeout):
            order.on_outcome(outcome)
        for study in self.active:
            with study.guarded():
                study.advance()
        self._send(workers.at_once)
        self._review()

    def finish(self) -> None:
        """Do all the fits that are left."""
        while self.active:
            while self.start_trial():
                pass
            self.step(POLL_SECONDS)

    def _next_trial(self) -> tuple[Study, Trial] | None:
        """The studies take their turns in order or, against the clock, share the time."""
        searching = (study for study in self.studies if study.stage == "search")
        ready = ((study, trial) for study in searching if (trial := study.schedule.peek()))
        if self.studies[0].deadline == math.inf:
            return next(ready, None)
        return min(ready, key=lambda pair: pair[0].schedule.urgency(pair[1]), default=None)

    def _send(self, most: int, on_spec: bool = False) -> None:
        for study in self.active:
            while self.workers.tasks < most and (order := study.next_order(on_spec)):
                self.workers.submit(order)

    def _review(self) -> None:
        if time.monotonic() >= self._review_due:
            self._review_due = time.monotonic() + _REVIEW_SECONDS
            active = self.active
            self.workers.review(sum(study.work_left for study in active))
            for study in active:
                study.schedule.cpus = max(self.workers.cpus, 1) / len(active)
                with study.guarded():
                    study.show(self.workers.lacking)
                    study.check()
            self._on_review()
