"""Reaching a Ray cluster, or starting a private one."""

import io
import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from ftd_ray.data import Folder, UserError

PRIVATE_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds loopback only, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # at Ray's 15, any other program starves the workers
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}
"""The environment of a Ray that serves this machine alone."""
Embedded = Callable[[], str]
"""Waits for an embedded Ray to be up, and returns its address."""


@contextmanager
def connect(
    address: str | None = None, cpus: int | None = None, embedded: Embedded | None = None
) -> Iterator[None]:
    """Be connected to Ray within the block.

    That is the cluster this process is already part of, or else the one at `address` or
    RAY_ADDRESS (which a Ray job sets), or else an embedded one with `cpus` cores. The
    caller may have started that one ahead, as `embedded`.
    """
    import ray

    if ray.util.client.ray.is_connected():
        raise _no_ray_client()
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        variables = {}
        if is_embedded(address):
            address = (embedded or stack.enter_context(start_embedded(cpus)))()
            variables = _home(Path.home())
        address = address or os.environ["RAY_ADDRESS"]
        if address.startswith("ray://"):
            raise _no_ray_client()
        stack.callback(ray.shutdown)
        try:
            ray.init(
                address,
                runtime_env={"env_vars": variables} if variables else None,
                logging_level=logging.WARNING,
                log_to_driver=False,
            )
        except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
            raise UserError(f"cannot reach the Ray cluster at {address}: {error}") from error
        yield


def is_embedded(address: str | None) -> bool:
    """Whether `connect` would start a Ray of its own."""
    ray = sys.modules.get("ray")  # importing it takes a second
    return not (address or os.environ.get("RAY_ADDRESS") or (ray and ray.is_initialized()))


def token_file() -> Path:
    """Where Ray's clients look for the token. One is made there if there is none."""
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text(os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32), "ascii")
    return path.resolve()


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables within the block."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def logs_to(folder: Folder) -> Iterator[None]:
    """Send what Ray logs in this process to `ray.log` in the run folder."""
    import ray.tune  # noqa: F401 (it sets up its loggers when first imported)

    earlier = folder.read("ray.log") if folder.exists("ray.log") else b""
    handler = logging.StreamHandler(log := io.StringIO())
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    # Tune misses a log file for each trial, which is switched off on purpose.
    handler.addFilter(lambda record: record.module != "experiment_analysis")
    loggers = [logging.getLogger(name) for name in ("ray", "ray.tune", "ray.train")]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.handlers, logger.propagate = [handler], False
    try:
        yield
    finally:
        for logger, state in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = state
        folder.write("ray.log", earlier + log.getvalue().encode())


@contextmanager
def start_embedded(cpus: int | None) -> Iterator[Embedded]:
    """Start a Ray that listens on loopback only, and makes no outbound request.

    Ray reads these settings at import, so it runs in a child process. That gets a home of its own
    for the one file that keeps Ray from asking cloud metadata addresses; workers keep the user's.
    """
    try:
        token = {"RAY_AUTH_TOKEN_PATH": str(token_file())}
    except OSError:  # in a home that cannot be written to, the token lasts as long as the process
        token = {"RAY_AUTH_TOKEN": os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))}
    with tempfile.TemporaryDirectory(prefix="ftd-ray-") as home, tempfile.TemporaryFile() as log:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}", "ascii")
        # Packages in the user's home must still be found from the other one.
        paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "ftd_ray.study.head", str(cpus or "")],
            env=os.environ | PRIVATE_RAY | token | paths | _home(home),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as head:
            yield partial(_await_address, head, log)


def _no_ray_client() -> UserError:
    message = (
        "Ray Client (ray://) cannot carry this work. From another machine, submit it with `ray job "
        "submit`; on one of the cluster's nodes, give the head's address, such as 10.0.0.1:6379"
    )
    return UserError(message, kind="ray-client", option="address")


def _await_address(head: subprocess.Popen[bytes], log: IO[bytes]) -> str:
    assert head.stdout
    if not (port := head.stdout.readline().decode().strip()):
        log.seek(0)
        cause = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise UserError(f"Ray did not start: {cause}", kind="ray")
    # Ray would replace a plain 127.0.0.1 by this machine's outward address.
    return f"[::ffff:127.0.0.1]:{port}"


def _home(path: str | Path) -> dict[str, str]:
    return dict.fromkeys(("HOME", "USERPROFILE"), str(path))
