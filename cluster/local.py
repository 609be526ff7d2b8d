#!/usr/bin/env python
"""Run an autoscaling Ray cluster on this machine, until Ctrl-C.

It listens on loopback only, needs Ray's token, and ends no process but its own.
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from ftd_ray.study.cluster import PRIVATE_RAY, token_file

HOST = "127.0.0.1"
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--workers", type=int, default=2, help="the most worker nodes, of 1 CPU")
    parser.add_argument("--idle-seconds", type=float, default=30, help="before a worker is removed")
    parser.add_argument("--port", type=int, default=6379, help="for `ftd study --address`")
    parser.add_argument("--dashboard-port", type=int, default=8265, help="for `ray job submit`")
    arguments = parser.parse_args()
    if arguments.workers < 1:
        parser.error("--workers must be at least 1")
    for port in (arguments.port, arguments.dashboard_port):
        try:
            socket.create_server((HOST, port)).close()
        except (OSError, OverflowError) as error:
            parser.error(f"cannot listen on port {port} ({error}): choose another")
    return arguments


def write_config(folder: Path, arguments: argparse.Namespace) -> Path:
    config = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
    config["max_workers"] = config["available_node_types"]["cpu"]["max_workers"] = arguments.workers
    config["idle_timeout_minutes"] = arguments.idle_seconds / 60
    config["provider"]["gcs_address"] = f"{HOST}:{arguments.port}"
    path = folder / "cluster.yaml"
    path.write_text(yaml.safe_dump(config), "utf-8")
    return path


def start_head(scratch: Path, arguments: argparse.Namespace) -> subprocess.Popen[bytes]:
    environment = PRIVATE_RAY | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "RAY_FAKE_CLUSTER": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(token_file()),
        "RAY_USAGE_STATS_REPORT_URL": "",  # or Ray would still report that reports are off
    }
    command = [
        *(sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block"),
        "--num-cpus=0",
        f"--port={arguments.port}",
        f"--dashboard-host={HOST}",
        f"--dashboard-port={arguments.dashboard_port}",
        f"--autoscaling-config={write_config(scratch, arguments)}",
    ]
    return subprocess.Popen(command, env=os.environ | environment)


@contextmanager
def no_cloud_lookup() -> Iterator[None]:
    """Ray asks cloud metadata addresses where it runs, unless it finds this file at home."""
    marker = Path.home() / "ray_bootstrap_config.yaml"
    if ours := not marker.exists():
        marker.write_text("{}", "ascii")
    try:
        yield
    finally:
        if ours:
            marker.unlink(missing_ok=True)


def supervise(head: subprocess.Popen[bytes], stop: threading.Event) -> None:
    """Wait for `stop` or for the head to end, then end every process that it started."""
    started: set[psutil.Process] = set()
    while True:
        stopping = stop.wait(1) or head.poll() is not None
        # Remembered, since a process whose parent has died is no longer among our children.
        started = {process for process in started if process.is_running()}
        started |= set(psutil.Process().children(recursive=True))
        if stopping:
            break
    head.terminate()
    with suppress(subprocess.TimeoutExpired):
        head.wait(10)
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def main() -> int:
    arguments, stop = parse_arguments(), threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    with tempfile.TemporaryDirectory() as scratch, no_cloud_lookup():
        supervise(start_head(Path(scratch), arguments), stop)
    return 0 if stop.is_set() else 1


if __name__ == "__main__":
    sys.exit(main())
