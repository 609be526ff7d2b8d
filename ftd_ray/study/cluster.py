"""Reaching a Ray cluster, or starting a private one."""

import io
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

from ftd_ray.data import Folder, UserError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def connect(address: str | None = None, cpus: int | None = None) -> Iterator[None]:
    """Be connected to Ray within the block.

    That is the cluster this process is already part of, or else the one at `address` or
    RAY_ADDRESS (which a Ray job sets), or else an embedded one with `cpus` cores.
    """
    import ray

    if ray.is_initialized():
        yield
        return
    address = address or os.environ.get("RAY_ADDRESS")
    try:
        if address:
            _join(address)
            yield
        else:
            with _embedded(cpus):
                yield
    finally:
        ray.shutdown()


def is_embedded(address: str | None) -> bool:
    """Whether `connect` would start a Ray of its own."""
    import ray

    return not (address or os.environ.get("RAY_ADDRESS") or ray.is_initialized())


@contextmanager
def logs_to(folder: Folder) -> Iterator[None]:
    """Send what Ray logs in this process to `ray.log` in the run folder."""
    earlier = folder.read("ray.log").decode() if folder.exists("ray.log") else ""
    handler = logging.StreamHandler(log := io.StringIO())
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    # Tune misses a log file for each trial, which is switched off on purpose.
    handler.addFilter(lambda record: record.module != "experiment_analysis")
    with ExitStack() as stack:
        for name in ("ray", "ray.tune", "ray.train"):
            logger = logging.getLogger(name)
            stack.enter_context(mock.patch.multiple(logger, handlers=[handler], propagate=False))
        try:
            yield
        finally:
            folder.write("ray.log", earlier + log.getvalue())


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.WARNING, log_to_driver=False)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise UserError(f"cannot reach the Ray cluster at {address}: {error}") from error


@contextmanager
def _embedded(cpus: int | None) -> Iterator[None]:
    """A Ray that listens on loopback only, and makes no outbound request."""
    import ray
    from ray._private import node, ray_constants

    environment = ONE_THREAD | {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",  # at Ray's 15, any other program starves the workers
    }
    # These processes would have nothing to do, and starting them takes seconds.
    idle: Any = dict.fromkeys(
        ("start_api_server", "start_monitor", "start_log_monitor"), mock.DEFAULT
    )
    with (
        _home_for_ray() as home,
        mock.patch.dict(os.environ, environment),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # read at import
    ):
        with mock.patch.dict(os.environ, HOME=home), mock.patch.multiple(node.Node, **idle):
            ray.init(
                "local",
                num_cpus=cpus,
                include_dashboard=False,
                logging_level=logging.WARNING,
                log_to_driver=False,
            )
        yield


@contextmanager
def _home_for_ray() -> Iterator[str]:
    """The user's home, plus the one file that keeps Ray from asking cloud metadata addresses.

    It is made of links, so that workers still find the user's token, credentials and packages.
    """
    from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled

    with suppress(RuntimeError):  # in a home that cannot be written to, the token is temporary too
        ensure_token_if_auth_enabled()
    with tempfile.TemporaryDirectory(prefix="ftd-ray-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        for entry in Path.home().glob("*"):
            with suppress(FileExistsError):
                Path(home, entry.name).symlink_to(entry)
        yield home
