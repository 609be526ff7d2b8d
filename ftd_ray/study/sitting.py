"""One command's work: studies that share a cluster, a queue, a metrics port and a time limit."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any, Self

from ftd_ray.data import Folder, UserError
from ftd_ray.study.cluster import Embedded, connect, is_embedded, logs_to, start_embedded
from ftd_ray.study.manifest import begin_run
from ftd_ray.study.monitor import Monitor
from ftd_ray.study.ownership import Place, own
from ftd_ray.study.plan import Plan
from ftd_ray.study.progress import Display, Progress
from ftd_ray.study.settings import StudyOptions

if TYPE_CHECKING:
    from ray import tune

    from ftd_ray.study.fit_queue import FitQueue
    from ftd_ray.study.stages import Study
    from ftd_ray.study.workers import Workers

_LEAST_SECONDS_FOR_RAY = 30.0
"""With a shorter time limit, starting Ray would cost more than its workers give back."""
_LEAVING_SECONDS = 1.5
_STOPPING_RAY_SECONDS = 2.0

Watcher = Callable[[list["Study"], "Workers"], None]


class Sitting:
    """Holds the run folders that are added to it while it is entered, and runs their studies.

    Of `settings` it uses the time limit and those that say where studies run.
    """

    def __init__(
        self, settings: StudyOptions, started: float, callbacks: "Sequence[tune.Callback]" = ()
    ) -> None:
        if settings.in_process and (callbacks or settings.track):
            raise UserError("callbacks and tracking need Ray Tune", option="in_process")
        self._settings, self._started, self._callbacks = settings, started, callbacks
        self._added: list[tuple[Plan, Place]] = []
        self._names: list[str] = []
        self._trackers: list[tune.Callback] = []
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        port, host = self._settings.metrics_port, self._settings.metrics_host
        self.monitor = self._stack.enter_context(Monitor(port, host))
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def add(
        self,
        plan: Plan,
        on_progress: Callable[[Progress], None] | None = None,
        within: Display | None = None,
    ) -> Place:
        """Take the plan's run folder. A study of a sweep is shown `within` the sweep's display."""
        folder, tracker = Folder(plan.settings.out), None
        if self._settings.track:
            from ftd_ray.study import tracking

            sweep = within.folder if within else None
            tracker = tracking.tracker(self._settings.track, folder, sweep)
        with ExitStack() as held:
            check = held.enter_context(own(folder))
            begin_run(folder, plan)
            shown = self._settings.progress and not within
            monitor = self.monitor.run(folder.name)
            display = held.enter_context(Display(folder, monitor, shown, on_progress, within))
            if isinstance(tracker, AbstractContextManager):
                held.enter_context(tracker)
            place = Place(folder, display, check, self._stack.enter_context(held.pop_all()))
        self._added.append((plan, place))
        if tracker:
            self._trackers.append(tracker)
        if within:
            self._names.append(folder.name)
        return place

    def run(
        self, folder: Folder, display: Display, watch: Watcher = lambda *_: None
    ) -> list["Study"]:
        """Run the studies, and return them, each finished or with its error.

        Ray's log goes to `folder`, and what concerns all the studies to `display`. `watch` is
        called twice a second while there are fits to do, and before each report.
        """
        with ExitStack() as ray_stack:
            embedded, settings = None, self._settings
            is_new = not all(place.folder.names("ledger") for _, place in self._added)
            if self._uses_ray and is_new and is_embedded(settings.address):
                # It starts while Tune is imported.
                embedded = ray_stack.enter_context(start_embedded(settings.cpus))
            from ftd_ray.study.fit_queue import FitQueue
            from ftd_ray.study.workers import Workers

            studies, workers = self._studies(), Workers()

            def on_review() -> None:
                busy = 0 if workers.lacking else min(workers.tasks, workers.cpus)
                ready = workers.tasks + sum(study.unsent_fits for study in studies)
                self.monitor.cpus(workers.cpus, busy, ready - busy)
                watch(studies, workers)

            try:
                if self._uses_ray and any(study.needs_fits for study in studies):
                    workers = self._join(ray_stack, embedded, folder, display)
                queue = FitQueue(studies, workers, on_review)
                if queue.is_searching and self._uses_ray:
                    self._tune(queue)
                queue.finish()
                for study in studies:
                    if study.stage == "report":
                        on_review()
                        with study.guarded():
                            study.report(workers)
            except BaseException as error:
                for study in studies:
                    study.end(error)
                raise
        return studies

    @property
    def _uses_ray(self) -> bool:
        settings = self._settings
        is_short = (settings.time_limit or math.inf) < _LEAST_SECONDS_FOR_RAY
        # Only another process can be stopped by force, and a user's own model may need that.
        is_needed = self._callbacks or self._trackers or any(plan.own for plan, _ in self._added)
        return not settings.in_process and bool(
            is_needed or not is_short or not is_embedded(settings.address)
        )

    def _studies(self) -> list["Study"]:
        """The studies, each as far on as its ledger takes it."""
        from ftd_ray.study.stages import Study, writing_seconds

        deadline = self._started + (self._settings.time_limit or math.inf) - _LEAVING_SECONDS
        deadline -= sum(writing_seconds(plan) for plan, _ in self._added)
        deadline -= _STOPPING_RAY_SECONDS if self._uses_ray else 0
        studies = [Study(plan, place, self._started, deadline) for plan, place in self._added]
        for study in studies:
            with study.guarded():
                study.advance()
        return studies

    def _join(
        self, stack: ExitStack, embedded: Embedded | None, folder: Folder, display: Display
    ) -> "Workers":
        from ftd_ray.study.workers import ClusterWorkers

        is_own = is_embedded(self._settings.address)
        display.update("starting", "Starting Ray" if is_own else "Joining the cluster")
        stack.enter_context(logs_to(folder))
        stack.enter_context(connect(self._settings.address, self._settings.cpus, embedded))
        return ClusterWorkers([plan for plan, _ in self._added], is_own, stack, display.say)

    def _tune(self, queue: "FitQueue") -> None:
        from ftd_ray.study.tuning import OneRun, tune_search

        trackers, names = self._trackers, self._names
        if names:
            trackers = list(map(OneRun, trackers, names))
        named = dict(zip(queue.studies, names, strict=False))
        tune_search(queue, [*self._callbacks, *trackers], named)
