"""The progress of a study, or of all the studies of a sweep, as Prometheus metrics on one port."""

import math
import threading
import time
from contextlib import suppress
from typing import Self
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server
from prometheus_client.metrics_core import Metric

from ftd_ray.data import Remedy, UserError

_TRIAL_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)
_TRIAL_STATES = ("complete", "pruned", "failed", "timeout")
_RUN_STATES = ("running", "finished", "stopped", "failed")
_LEAST_WAIT, _LONGEST_WAIT = 6.0, 90.0
"""The bounds on the wait for a last scrape, in seconds. They outlast the scrape interval of
cluster/monitoring/prometheus.yml, and Prometheus's own default of a minute."""
_SENDING_SECONDS = 0.2


class Monitor:
    """Serves `/metrics` on `port` while it is entered. With no port it serves nothing.

    On leaving it waits for one more scrape, so that Prometheus learns how each run ended.
    """

    def __init__(self, port: int | None, host: str = "127.0.0.1") -> None:
        self._port, self._host = port, host
        self._server: WSGIServer | None = None
        self._has_runs = False
        self.registry = registry = CollectorRegistry()
        self._scrapes = _Scrapes()
        registry.register(self._scrapes)  # first, so that a scrape is noted before it reads a value

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"ftd_study_{name}", meaning, labels, registry=registry)

        self.states = gauge("state", "1 for the state that the run is in", "run", "state")
        self.stages = gauge("stage", "1 for the stage now running", "run", "stage")
        self.best_scores = gauge("best_score", "Lowest search score so far", "run", "model")
        self.seconds_left = gauge("seconds_left", "Estimated time left; NaN if unknown", "run")
        self.last_progress = gauge(
            "last_progress_timestamp_seconds",
            "When a trial last finished or a stage last began",
            "run",
        )
        self.trials = Counter(
            "ftd_study_trials", "Finished trials", ["run", "model", "state"], registry=registry
        )
        self.trial_seconds = Histogram(
            "ftd_study_trial_seconds",
            "Duration of a trial",
            ["run", "model"],
            buckets=_TRIAL_SECONDS,
            registry=registry,
        )
        self._cpus = (
            gauge("cpus", "CPUs that the studies may use"),
            gauge("cpus_busy", "CPUs that are fitting"),
            gauge("cpus_waiting", "Further CPUs that the waiting fits would fill"),
        )

    def __enter__(self) -> Self:
        if self._port is not None:
            try:
                self._server, _ = start_http_server(self._port, self._host, self.registry)
            except (OSError, OverflowError) as error:
                message = f"cannot serve metrics on {self._host}:{self._port} ({error})"
                raise UserError(
                    message, Remedy("use another port", "metrics_port"), kind="bad-option"
                ) from error
        return self

    def __exit__(self, *_: object) -> None:
        if self._server is None:
            return
        self.cpus(0, 0, 0)
        if self._has_runs:
            with suppress(KeyboardInterrupt):  # the work is over, so Ctrl-C only ends the wait
                self._scrapes.await_next()
        self._server.shutdown()
        self._server.server_close()

    def run(self, name: str) -> "RunMonitor":
        """Start to report on the run of this name."""
        self._has_runs = True
        return RunMonitor(self, name)

    def cpus(self, total: float, busy: float, waiting: float) -> None:
        for gauge, value in zip(self._cpus, (total, busy, waiting), strict=True):
            gauge.set(value)


class RunMonitor:
    """The metrics that carry one run's name as their `run` label."""

    def __init__(self, monitor: Monitor, name: str) -> None:
        self._monitor, self._name, self._stage = monitor, name, ""
        self._best: dict[str, float] = {}
        self._set_state("running")
        self.progress(None)
        self.stage("starting")

    def stage(self, name: str) -> None:
        self._leave_stage()
        self._stage = name
        self._monitor.stages.labels(self._name, name).set(1)
        self._note_progress()

    def trial(self, model: str, state: str, seconds: float, score: float | None) -> None:
        monitor = self._monitor
        # Prometheus sees no increase in a counter that first appears at 1.
        for known in _TRIAL_STATES:
            monitor.trials.labels(self._name, model, known)
        monitor.trials.labels(self._name, model, state).inc()
        monitor.trial_seconds.labels(self._name, model).observe(seconds)
        if score is not None and score < self._best.get(model, math.inf):
            self._best[model] = score
            monitor.best_scores.labels(self._name, model).set(score)
        self._note_progress()

    def progress(self, seconds_left: float | None) -> None:
        """Update the estimate alone, so that a ticking clock cannot hide a stalled study."""
        estimate = math.nan if seconds_left is None else seconds_left
        self._monitor.seconds_left.labels(self._name).set(estimate)

    def ended(self, state: str) -> None:
        """`state` is finished, stopped or failed."""
        self._leave_stage()
        self.progress(0 if state == "finished" else None)
        self._set_state(state)
        self._note_progress()

    def _set_state(self, state: str) -> None:
        for known in _RUN_STATES:
            self._monitor.states.labels(self._name, known).set(known == state)

    def _leave_stage(self) -> None:
        if self._stage:
            self._monitor.stages.remove(self._name, self._stage)
        self._stage = ""

    def _note_progress(self) -> None:
        self._monitor.last_progress.labels(self._name).set_to_current_time()


class _Scrapes:
    """A collector of no metrics, which notes when the others are read."""

    def __init__(self) -> None:
        self._seen = threading.Event()
        self._last, self._interval = time.monotonic(), 0.0

    def collect(self) -> list[Metric]:
        now = time.monotonic()
        self._last, self._interval = now, now - self._last
        self._seen.set()
        return []

    def await_next(self) -> None:
        """Wait for a scrape, unless it is clearly overdue by the interval between the last two."""
        self._seen.clear()
        due = self._last + 1.5 * self._interval - time.monotonic()
        if self._seen.wait(min(max(due, _LEAST_WAIT), _LONGEST_WAIT)):
            time.sleep(_SENDING_SECONDS)
