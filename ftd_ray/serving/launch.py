"""Serving from one command, until it is interrupted."""

import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from ray import serve

from ftd_ray.serving.access import listen
from ftd_ray.serving.app import Arguments, build
from ftd_ray.study.cluster import connect

_QUIET = {"log_level": "WARNING", "enable_access_log": False}


def serve_until_stopped(args: Arguments, host: str, port: int, ready: Callable[[], None]) -> None:
    """Ctrl-C and SIGTERM both stop Serve and Ray, and return."""
    listen(host, port).close()
    application = build(args)
    os.environ.pop("RAY_ADDRESS", None)  # stopping must not take a shared cluster's Serve along
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    with suppress(KeyboardInterrupt), connect():
        for stop in (signal.SIGINT, signal.SIGTERM):  # after Ray has set its own handlers
            signal.signal(stop, signal.default_int_handler)
        try:
            serve.start(http_options={"host": host, "port": port}, logging_config=_QUIET)
            serve.run(application, name="ftd")
            ready()
            while True:
                time.sleep(1)
        finally:
            serve.shutdown()
