"""The deployment that answers HTTP. It predicts in place: a second hop would add half again."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from prometheus_client import CONTENT_TYPE_LATEST
from ray import serve
from ray.serve._private.constants import RAY_SERVE_ENABLE_HA_PROXY
from ray.serve.context import _get_global_client
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ftd_ray.data import RowError, Upload, UserError
from ftd_ray.predictor import WINNER, Predictor
from ftd_ray.serving import bodies
from ftd_ray.serving.access import admit, check_address
from ftd_ray.serving.answers import Answers
from ftd_ray.serving.batching import Job, predict_batch
from ftd_ray.serving.bodies import Question, Records, json_response, table_response
from ftd_ray.serving.description import describe
from ftd_ray.serving.metrics import Recorder
from ftd_ray.serving.openapi import openapi
from ftd_ray.serving.options import ENDPOINTS

T = TypeVar("T")
Handler = Callable[[Request], Awaitable[Response]]

PAGE = Path(__file__).with_name("page")
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
_SMALL_BYTES, _SMALL_ROWS = 32_000, 16
"""A request within both is read on the event loop, and joins a batch."""
_MOST_SLOW = 16


class Api:
    def __init__(
        self, run: str, digest: bytes | None, explainer: DeploymentHandle, tally: DeploymentHandle
    ) -> None:
        # Only here is the real address known, however Serve was started.
        client = None if RAY_SERVE_ENABLE_HA_PROXY else _get_global_client()
        check_address(client.http_config.host if client else "0.0.0.0", digest)
        self._run, self._digest, self._explainer = run, digest, explainer
        self._recorder = Recorder(tally)
        self._predictor = Predictor(run).preload()
        self._answers = Answers(self._predictor)
        self._about = describe(self._predictor)
        self._predictor.predict([self._about["example"]], WINNER)
        self._threads, self._slow = ThreadPoolExecutor(2), 0

    def __serve_build_asgi_app__(self) -> Starlette:
        posts = {
            "/predict": self._predict,
            "/explain": self._explain,
            "/forecast": self._tabular(self._answers.forecast),
            "/grade": self._tabular(self._answers.grade),
        }
        private = {
            "/models": _document(self._about),
            "/openapi.json": _document(openapi(self._about, secured=self._digest is not None)),
            "/metrics": self._metrics,
        }
        public = {
            "/healthz": _document({"status": "ok"}),
            "/": _page("index.html"),
            "/docs": _page("docs.html"),
        }
        routes = [
            *(Route(p, self._guarded(p, h), methods=["POST"]) for p, h in posts.items()),
            *(Route(p, self._guarded(p, h)) for p, h in private.items()),
            *(Route(p, self._guarded(p, h, public=True)) for p, h in public.items()),
            Mount("/page", StaticFiles(directory=PAGE, packages=[("fastapi_offline", "static")])),
        ]
        return Starlette(routes=routes, exception_handlers={HTTPException: self._unrouted})

    def _guarded(self, route: str, handler: Handler, public: bool = False) -> Handler:
        async def answer(request: Request) -> Response:
            started, request.state.flagged, request.state.route = time.perf_counter(), 0, route
            try:
                if not public:
                    admit(request.headers, self._digest)
                response = await handler(request)
            except Exception as error:
                response = _refusal(error)
            seconds = time.perf_counter() - started
            self._recorder.record((route, response.status_code, seconds, request.state.flagged))
            return response

        return answer

    async def _unrouted(self, request: Request, error: Exception) -> Response:
        response = _refusal(error)
        self._recorder.record(("other", response.status_code, 0, 0))
        return response

    async def _predict(self, request: Request) -> Response:
        question = await self._question(request)
        table, options = question
        if isinstance(table, Upload) or len(table) > _SMALL_ROWS or options.format != "json":
            return await self._aside(_tabulate, self._answers.predict, question, request)
        rows = await self._batch(Job(self._answers.rows(question, "/predict"), options.model))
        if isinstance(rows, Exception):
            raise rows
        request.state.flagged = sum(bool(row["flags"]) for row in rows)
        return json_response({"rows": rows})

    @serve.batch(max_batch_size=64, batch_wait_timeout_s=0)
    async def _batch(self, jobs: list[Job]) -> list[Records | Exception]:
        return predict_batch(self._predictor, jobs)

    async def _explain(self, request: Request) -> Response:
        question = await self._question(request)
        X = (await self._aside(self._answers.rows, question, "/explain")).inputs
        shap, tokens = await self._explainer.explain.remote(self._run, X, question.options.model)
        extra = {} if tokens is None else {"tokens": bodies.records(tokens)}
        return table_response(shap, question, **extra)

    def _tabular(self, answer: Callable[[Question], pd.DataFrame]) -> Handler:
        async def handler(request: Request) -> Response:
            return await self._aside(_tabulate, answer, await self._question(request), request)

        return handler

    async def _metrics(self, request: Request) -> Response:
        return Response(await self._recorder.render(), media_type=CONTENT_TYPE_LATEST)

    async def _question(self, request: Request) -> Question:
        body, endpoint = await bodies.read_body(request), ENDPOINTS[request.state.route]
        if len(body) <= _SMALL_BYTES:
            return bodies.parse(request, body, endpoint)
        return await self._aside(bodies.parse, request, body, endpoint)

    async def _aside(self, work: Callable[..., T], *arguments: Any) -> T:
        """Do slow work in a thread, so that small predictions go on meanwhile."""
        if self._slow >= _MOST_SLOW:
            raise HTTPException(503)
        self._slow += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(work, *arguments))
        finally:
            self._slow -= 1


def _tabulate(
    answer: Callable[[Question], pd.DataFrame], question: Question, request: Request
) -> Response:
    frame = answer(question)
    if "flags" in frame:
        request.state.flagged = int(frame["flags"].astype(bool).sum())
    return table_response(frame, question)


def _document(content: Any) -> Handler:
    async def handler(request: Request) -> Response:
        return json_response(content)

    return handler


def _page(name: str) -> Handler:
    async def handler(request: Request) -> Response:
        return FileResponse(PAGE / name, headers={"Content-Security-Policy": _POLICY})

    return handler


def _refusal(error: Exception) -> Response:
    match error:
        case RowError(row=row, column=column, cause=cause):
            where = {"row": row, "column": column, "cause": cause}
            return json_response({"detail": str(error), **where}, 422)
        case UserError() | ClientDisconnect():
            return json_response({"detail": str(error)}, 422)
        case BackPressureError() | DeploymentUnavailableError() | HTTPException(status_code=503):
            detail = "the server is overloaded: try again shortly"
            return json_response({"detail": detail}, 503, {"Retry-After": "1"})
        case HTTPException():
            return json_response({"detail": error.detail}, error.status_code, error.headers)
    logging.getLogger("ray.serve").error("A request failed", exc_info=error)
    return json_response({"detail": "internal error; the server's log has the cause"}, 500)
