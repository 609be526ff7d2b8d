"""A real `ftd serve` or `ftd app`, for tests."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

BIN = Path(sys.executable).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def client_for(port, token=None, path=""):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    url = f"http://127.0.0.1:{port}{path}"
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)


@contextmanager
def serving(place, token="", command="serve", port=None):
    """The process and a client for it, once it says that it serves."""
    port = port or free_port()
    command = [BIN / "ftd", command, place, "--port", str(port)]
    environment = os.environ | {"FTD_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert any("Ctrl-C stops" in line for line in process.stdout)
            with client_for(port, token) as client:
                yield process, client
        finally:
            process.terminate()
            process.wait(120)


def until(condition, seconds=180):
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.HTTPError, KeyError):
            if result := condition():
                return result
        time.sleep(0.2)
    raise AssertionError("the expected state never came")


def metric(client, name, **labels):
    from prometheus_client.parser import text_string_to_metric_families

    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
