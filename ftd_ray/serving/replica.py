"""The deployment that answers HTTP. It predicts in place: a second hop would add half again."""

import os
from typing import Any

from fastapi import FastAPI
from prometheus_client import CONTENT_TYPE_LATEST
from ray import serve
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ftd_ray.serving import site
from ftd_ray.serving.access import check_address
from ftd_ray.serving.api import answers
from ftd_ray.serving.api.batching import BatchedAnswer, Prediction, predict_batch
from ftd_ray.serving.api.bodies import Message, Records, answer_response
from ftd_ray.serving.api.description import describe
from ftd_ray.serving.api.endpoints import Reply
from ftd_ray.serving.metrics import Measured, Recorder
from ftd_ray.serving.run_site import run_app
from ftd_ray.serving.served import Served
from ftd_ray.serving.workers import OVERLOADED, Workers, unless_abandoned

_SMALL_BYTES, _SMALL_ROWS = 32_000, 16
"""A JSON prediction within both joins a batch."""


class Api:
    def __init__(
        self,
        run: Served,
        digest: bytes | None,
        explainer: DeploymentHandle,
        tally: DeploymentHandle,
    ) -> None:
        if os.environ.get("RAY_SERVE_ENABLE_HA_PROXY") == "1":  # it hides who is asking
            check_address("0.0.0.0", digest)
        self._run, self._digest, self._explainer = run, digest, explainer
        self._recorder = Recorder(tally, run.identity)
        self._predictor = run.predictor.preload()
        self._about = describe(run)
        self._predictor.predict([self._about["example"]])
        self._workers = Workers(2, 16, warm=("served:warm_up", run))
        self._workers.grow()

    def __serve_build_asgi_app__(self) -> FastAPI:
        secured = self._digest is not None
        compute = self._workers.run
        app = run_app(self._run, self._about, self._ask, compute, self._explain, secured=secured)

        @app.get("/metrics", response_class=Response)
        async def metrics() -> Response:
            """Prometheus metrics of all replicas."""
            return Response(await self._recorder.render(), media_type=CONTENT_TYPE_LATEST)

        site.complete(app, self._digest, workbench=False)
        paths = {getattr(route, "path", "") for route in app.routes}
        app.add_middleware(Measured, recorder=self._recorder, paths=paths)
        return app

    async def _ask(self, request: Request, path: str, message: Message) -> Reply:
        if path == "/predict" and not message.suffix and len(message.body) <= _SMALL_BYTES:
            table, options = answers.question(path, message)
            if len(table) <= _SMALL_ROWS and options.format == "json":
                return await self._predict(table, options)
        compute = self._explain if path == "/explain" else self._workers.run
        return await unless_abandoned(
            request, compute("api.answers:reply", self._run, path, message)
        )

    async def _predict(self, table: Records, options: Any) -> Reply:
        rows = answers.checked_rows(self._predictor, table, options)
        found = await self._batch(Prediction(rows, options.model))
        if isinstance(found, Exception):
            raise found
        findings = answers.findings_of(self._predictor, rows)
        response = answer_response({"rows": found.rows}, findings, self._run.identity)
        return Reply(response, found.flagged)

    @serve.batch(max_batch_size=64, batch_wait_timeout_s=0)
    async def _batch(self, batch: list[Prediction]) -> list[BatchedAnswer | Exception]:
        return predict_batch(self._predictor, batch)

    async def _explain(self, work: str, *arguments: Any) -> Any:
        try:
            return await self._explainer.run.remote(work, *arguments)
        except (BackPressureError, DeploymentUnavailableError):
            raise HTTPException(*OVERLOADED) from None
