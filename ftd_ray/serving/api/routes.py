"""One run's API. FastAPI documents each route, and `answers.reply` reads its body."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response

from ftd_ray.serving.api.bodies import Message, json_response
from ftd_ray.serving.api.endpoints import ENDPOINTS, Reply
from ftd_ray.serving.api.schemas import declaration

Ask = Callable[[Request, str, Message], Awaitable[Reply]]
"""Answers the message that a request brought to a path."""


def add_api(app: FastAPI, about: dict[str, Any], ask: Ask) -> None:
    """Give `app` the API of the run that `about` describes."""

    class Question(APIRoute):
        """A route whose body may be a file or 10,000 rows, which FastAPI must not parse itself."""

        def get_route_handler(self) -> Any:
            async def handle(request: Request) -> Response:
                reply = await ask(request, self.path, await Message.of(request))
                request.state.flagged = reply.flagged
                return reply.response

            return handle

    for path in ENDPOINTS:
        app.router.add_api_route(
            path, methods=["POST"], route_class_override=Question, **declaration(path, about)
        )

    @app.get("/models")
    async def models() -> Response:
        """The run's verdict, its models with their held-out scores, and its columns."""
        return json_response(about)
