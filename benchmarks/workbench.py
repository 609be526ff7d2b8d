"""How long the workbench takes to start, to show each page, and to refuse a long workbook."""

import argparse
import io
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import xlsxwriter

from ftd_ray.serving.api.bodies import EXCEL

TABLE, RUN = "/tables/demo-simulated.csv", "/runs/run"


def long_workbook() -> bytes:
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["Cycles", *[1] * 190_000])
    return buffer.getvalue()


def timed(ask: Callable[..., httpx.Response], *arguments: Any, **keywords: Any) -> float:
    started = time.perf_counter()
    assert ask(*arguments, **keywords).status_code in (200, 413)
    return time.perf_counter() - started


def measure(client: httpx.Client) -> None:
    client.post("/demo")
    examples = client.get(f"{RUN}/models").json()["examples"]
    asked = {name: value for name, value in examples["/design"].items() if value}
    too_long = {"content": long_workbook(), "headers": {"Content-Type": EXCEL}}
    requests: dict[str, tuple[Any, ...]] = {
        "Table, 420 rows": (client.get, f"{TABLE}/", {}),
        "Grade, 48 mixes": (client.get, f"{TABLE}/grade", {}),
        "Forecast, 48 mixes": (client.get, f"{TABLE}/forecast", {}),
        "Predict": (client.get, f"{RUN}/", {}),
        "Drivers": (client.get, f"{RUN}/drivers", {}),
        "Design": (client.post, f"{RUN}/new-mix", {"data": asked}),
        "Next tests": (client.post, f"{RUN}/next-tests", {"data": asked}),
        "Refusing 190,000 rows": (client.post, f"{RUN}/predict", too_long),
    }
    for name, (ask, path, keywords) in requests.items():
        first, *later = (timed(ask, path, **keywords) for _ in range(4))
        print(f"| {name} | {first:.2f} | {statistics.median(later):.2f} |")


def main(run: str, port: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(run, Path(folder, "runs", "run"))
        command = [str(Path(sys.executable).with_name("ftd")), "app", folder, "--port", str(port)]
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server, client:
            try:
                assert server.stdout and server.stdout.readline()
                client.get("/").raise_for_status()
                print("| Page | First time, s | Later, s |\n|---|---|---|")
                print(f"| Start to first page | {time.perf_counter() - started:.2f} | |")
                measure(client)
            finally:
                server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a finished run folder, such as runs/demo")
    parser.add_argument("--port", type=int, default=8124)
    main(**vars(parser.parse_args()))
