"""The workbench from one command, until it is interrupted."""

import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from ftd_ray.serving.access import listen, token_digest
from ftd_ray.serving.workbench.app import workbench_app
from ftd_ray.serving.workbench.workspace import Workspace


def open_workbench(folder: Path, host: str, port: int, ready: Callable[[], None]) -> None:
    """Ctrl-C and SIGTERM both stop the workbench and its studies, and return."""
    with listen(host, port) as socket, suppress(KeyboardInterrupt):
        folder.mkdir(parents=True, exist_ok=True)
        app = workbench_app(Workspace(folder.resolve()), token_digest())
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        ready()
        uvicorn.Server(config).run([socket])
