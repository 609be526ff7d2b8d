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
WITHOUT_RUN = ("check", "grade", "forecast alone", "suggest")
COMMANDS = (*WITHOUT_RUN, "predict", "score", "forecast", "whatif", "explain", "design", "report")
ROUTES = ("grade", "predict", "forecast", "whatif", "explain", "suggest")
OPTIONS: dict[str, dict[str, object]] = {
    "explain": {"budget": 32},
    "suggest": {"minimise": "D_N"},
    "design": {"require": "DF >= 80", "minimise": "C"},
}


def seconds(call: Callable[[], object]) -> str:
    """The best of two calls, or of one if it takes over 2 s."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 2:
        started = time.perf_counter()
        try:
            call()
        except (ftd_ray.UserError, subprocess.CalledProcessError, httpx.HTTPStatusError):
            return "refused"
        times.append(time.perf_counter() - started)
    return f"{min(times):.2g}" if min(times) < 10 else f"{min(times):.0f}"


def command(*arguments: object) -> None:
    subprocess.run([FTD, *map(str, arguments)], check=True, capture_output=True)


def flags(options: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def post(client: httpx.Client, name: str, file: Path) -> None:
    headers, params = {"Content-Type": "text/csv"}, OPTIONS[name] if name == "suggest" else {}
    client.post(name, content=file.read_bytes(), headers=headers, params=params).raise_for_status()


def measure(options: argparse.Namespace, folder: Path, client: httpx.Client) -> None:
    run, sizes = options.run, options.rows
    saved, out = ftd_ray.load(run), folder / "out.csv"
    table = ftd_ray.simulate(seed=7, mixes=max(sizes) // 9 + 1).iloc[1:]
    files = [folder / f"{size}.csv" for size in sizes]
    for size, file in zip(sizes, files, strict=True):
        table[:size].to_csv(file, index=False)
    lines = {}
    for name in [name for name in options.commands if name not in ("design", "report")]:
        verb, given = name.split()[0], OPTIONS.get(name, {})
        owner, before = (ftd_ray, []) if name in WITHOUT_RUN else (saved, [run])
        function = getattr(owner, "load_table" if verb == "check" else verb)
        after = [] if verb == "check" else [f"--out={out}", *flags(given)]
        calls = {
            "Python": [partial(function, file, **given) for file in files],
            "CLI": [partial(command, verb, *before, file, *after) for file in files],
            "HTTP": [partial(post, client, name, file) for file in files if name in ROUTES],
        }
        for interface, each in calls.items():
            if each:
                lines[name, interface] = [seconds(call) for call in each]
                print(name, interface, lines[name, interface], file=sys.stderr)
    print(pd.DataFrame(lines, index=sizes).T.to_string())
    if "design" in options.commands:
        given = OPTIONS["design"]
        warm = seconds(partial(saved.design, **given))
        cold = seconds(partial(command, "design", run, f"--out={out}", *flags(given)))
        served = seconds(lambda: client.post("design", json=given).raise_for_status())
        print(f"design: Python {warm}, CLI {cold}, HTTP {served}")
    if "report" in options.commands:
        cold = seconds(partial(command, "report", run))
        print(f"report: Python {seconds(saved.report)}, CLI {cold}")
    print(f"--help: {seconds(partial(command, '--help'))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a default study of ftd_ray.simulate('b')")
    parser.add_argument("--rows", type=int, nargs="+", default=[40, 2000, 20000])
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
