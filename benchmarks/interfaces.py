"""Seconds for each command through Python, the command line and HTTP, by number of rows.

Python and HTTP are timed warm, the command line from a cold start. `explain` has a budget of 32
coalitions, except over HTTP; explain.py times exact values.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import pandas as pd

import ftd_ray

FTD = Path(sys.executable).with_name("ftd")
PORT = 8765
COMMANDS = ("check", "grade", "predict", "forecast", "explain", "report")


def seconds(call: Callable[[], object]) -> str:
    """The best of up to three calls that fit in about 3 s."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 3:
        started = time.perf_counter()
        try:
            call()
        except (ftd_ray.UserError, subprocess.CalledProcessError, httpx.HTTPStatusError):
            return "refused"
        times.append(time.perf_counter() - started)
    return f"{min(times):.2g}" if min(times) < 10 else f"{min(times):.0f}"


def command(*arguments: object) -> None:
    subprocess.run([FTD, *map(str, arguments)], check=True, capture_output=True)


def post(client: httpx.Client, route: str, file: Path) -> None:
    headers = {"Content-Type": "text/csv"}
    client.post(route, content=file.read_bytes(), headers=headers).raise_for_status()


def measure(options: argparse.Namespace, folder: Path, client: httpx.Client) -> None:
    run, sizes = options.run, options.rows
    saved, out = ftd_ray.load(run), folder / "out.csv"
    table = ftd_ray.simulate(seed=7, mixes=max(sizes) // 9 + 1).iloc[1:]
    files = [folder / f"{size}.csv" for size in sizes]
    for size, file in zip(sizes, files, strict=True):
        table[:size].to_csv(file, index=False)
    python = {"check": ftd_ray.load_table, "grade": ftd_ray.grade}
    python |= {name: getattr(saved, name) for name in ("predict", "forecast")}
    python["explain"] = partial(saved.explain, budget=32)
    lines = {}
    for name in [name for name in python if name in options.commands]:
        before = [] if name in ("check", "grade") else [run]
        after = [] if name == "check" else ["--out", out]
        after += ["--budget=32"] * (name == "explain")
        calls = {
            "Python": [partial(python[name], file) for file in files],
            "CLI": [partial(command, name, *before, file, *after) for file in files],
            "HTTP": [partial(post, client, f"/{name}", file) for file in files if name != "check"],
        }
        for interface, each in calls.items():
            if each:
                lines[name, interface] = [seconds(call) for call in each]
                print(name, interface, lines[name, interface], file=sys.stderr)
    print(pd.DataFrame(lines, index=sizes).T.to_string())
    if "report" in options.commands:
        cold = seconds(partial(command, "report", run))
        print(f"report: Python {seconds(saved.report)}, CLI {cold}")
    print(f"--help: {seconds(partial(command, '--help'))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a default study of ftd_ray.simulate('b')")
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 2000, 20000])
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    options = parser.parse_args()
    serve = [FTD, "serve", options.run, f"--port={PORT}"]
    environment = os.environ | {"FTD_TOKEN": ""}
    with (
        subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=environment) as server,
        tempfile.TemporaryDirectory() as folder,
        httpx.Client(base_url=f"http://127.0.0.1:{PORT}", timeout=600, trust_env=False) as client,
    ):
        try:
            next(line for line in server.stdout if line.startswith("Serving at"))
            measure(options, Path(folder), client)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
