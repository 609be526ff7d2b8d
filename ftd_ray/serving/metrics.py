"""Prometheus metrics of all replicas, kept in one place so that a scrape sees them all."""

import asyncio
import time
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from ray.serve.handle import DeploymentHandle
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ftd_ray.serving.api.bodies import VERSION_HEADER
from ftd_ray.serving.served import RunIdentity
from ftd_ray.serving.site import site_path

_SEND_AFTER = 0.25
_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Event(NamedTuple):
    """One request."""

    identity: RunIdentity
    route: str
    status: int
    seconds: float
    flagged: int


class Tally:
    """The deployment that counts. Every metric has the run and the version that answered."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        run = RunIdentity._fields
        labels = [*run, "route", "status"]
        self._served = Gauge("ftd_run_info", "1 for the run being served.", run, registry=registry)
        self._requests = Counter("ftd_requests", "Requests answered.", labels, registry=registry)
        self._errors = Counter("ftd_errors", "Answers of 400 and up.", labels, registry=registry)
        self._flagged = Counter("ftd_flagged_rows", "Rows with flags.", run, registry=registry)
        self._seconds = Histogram(
            "ftd_request_seconds",
            "Time to answer.",
            [*run, "route"],
            registry=registry,
            buckets=_BUCKETS,
        )

    async def add(self, events: list[Event]) -> None:
        for identity, route, status, seconds, flagged in events:
            self._requests.labels(*identity, route, status).inc()
            self._seconds.labels(*identity, route).observe(seconds)
            self._flagged.labels(*identity).inc(flagged)
            if status >= 400:
                self._errors.labels(*identity, route, status).inc()

    async def render(self, identity: RunIdentity) -> bytes:
        self._served.clear()
        self._served.labels(*identity).set(1)
        self._flagged.labels(*identity)  # so that it starts at 0
        return generate_latest(self._registry)


class Recorder:
    """A replica's side. It sends its events in bundles, so that no request waits for the tally."""

    def __init__(self, tally: DeploymentHandle, identity: RunIdentity) -> None:
        self._tally, self.identity = tally, identity
        self._events: list[Event] = []

    def record(self, event: Event) -> None:
        if not self._events:
            asyncio.get_running_loop().call_later(_SEND_AFTER, self._send)
        self._events.append(event)

    async def render(self) -> bytes:
        await asyncio.sleep(1.5 * _SEND_AFTER)  # for every replica's latest bundle
        return bytes(await self._tally.render.remote(self.identity))

    def _send(self) -> None:
        events, self._events = self._events, []
        self._tally.add.remote(events)


class Measured:
    """Middleware that records each request, under its path if that is one of `paths`."""

    def __init__(self, app: ASGIApp, recorder: Recorder, paths: set[str]) -> None:
        self._app, self._recorder, self._paths = app, recorder, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (path := site_path(scope)).startswith("/page/"):
            return await self._app(scope, receive, send)
        started, status, identity = time.perf_counter(), 500, self._recorder.identity

        async def watch(message: Message) -> None:
            nonlocal status, identity
            status = message.get("status", status)
            # A worker that started later than its replica may have read a newer run.
            if version := Headers(raw=message.get("headers", [])).get(VERSION_HEADER):
                identity = identity._replace(version=version)
            await send(message)

        try:
            await self._app(scope, receive, watch)
        except asyncio.CancelledError:
            status = 499  # the client left
            raise
        finally:
            route = path if path in self._paths else "other"
            flagged = scope.get("state", {}).get("flagged", 0)
            seconds = time.perf_counter() - started
            self._recorder.record(Event(identity, route, status, seconds, flagged))
