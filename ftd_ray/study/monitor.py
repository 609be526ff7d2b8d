"""A running study's progress, as Prometheus metrics."""

import math
from typing import Self
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from ftd_ray.data import Remedy, UserError

_TRIAL_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)
_STATES = ("complete", "pruned", "failed", "timeout")


class Monitor:
    """Serves `/metrics` on `port` while it is entered. With no port it serves nothing."""

    def __init__(self, port: int | None, host: str = "127.0.0.1") -> None:
        self._port, self._host = port, host
        self._server: WSGIServer | None = None
        self._best: dict[str, float] = {}
        self.registry = registry = CollectorRegistry()
        self._trials = Counter(
            "ftd_study_trials", "Finished trials", ["model", "state"], registry=registry
        )
        self._best_score = Gauge(
            "ftd_study_best_score", "Lowest search score so far", ["model"], registry=registry
        )
        self._trial_seconds = Histogram(
            "ftd_study_trial_seconds",
            "Duration of a trial",
            ["model"],
            buckets=_TRIAL_SECONDS,
            registry=registry,
        )
        self._stage = Gauge(
            "ftd_study_stage", "1 for the stage now running", ["stage"], registry=registry
        )
        self._seconds_left = Gauge(
            "ftd_study_seconds_left", "Estimated time left; NaN if unknown", registry=registry
        )
        self._last_progress = Gauge(
            "ftd_study_last_progress_timestamp_seconds",
            "When a trial last finished or a stage last began",
            registry=registry,
        )
        self._seconds_left.set(math.nan)
        self._last_progress.set_to_current_time()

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
        if self._server is not None:
            self._server.shutdown()
            self._server.server_close()

    def stage(self, name: str) -> None:
        self._stage.clear()
        self._stage.labels(name).set(1)
        self._last_progress.set_to_current_time()

    def trial(self, model: str, state: str, seconds: float, score: float | None) -> None:
        # Prometheus sees no increase in a counter that first appears at 1.
        for known in _STATES:
            self._trials.labels(model, known)
        self._trials.labels(model, state).inc()
        self._trial_seconds.labels(model).observe(seconds)
        if score is not None and score < self._best.get(model, math.inf):
            self._best[model] = score
            self._best_score.labels(model).set(score)
        self._last_progress.set_to_current_time()

    def progress(self, seconds_left: float | None) -> None:
        """Update the estimate alone, so that a ticking clock cannot hide a stalled study."""
        self._seconds_left.set(math.nan if seconds_left is None else seconds_left)
