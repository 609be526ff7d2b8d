"""The server against a plain Ray Serve deployment of the same predictor, with wrk on loopback.

All have one replica behind the same proxy, and take turns. Serve's default of 5 requests under way
slows a plain deployment under many clients, so it also runs with the server's 64. At the end the
server's replica is killed under load.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx
import psutil
from ray import serve
from starlette.requests import Request
from starlette.responses import Response

from ftd_ray.predictor import Predictor
from ftd_ray.serving.app import Arguments, build
from ftd_ray.study.cluster import connect

SCRIPT = """
wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"
local bodies, at = {}, 0
for line in io.lines(os.getenv("BODIES")) do bodies[#bodies + 1] = line end
request = function() at = at % #bodies + 1; return wrk.format(nil, nil, nil, bodies[at]) end
done = function(s, latency)
  local failed = s.errors.status + s.errors.read + s.errors.write + s.errors.timeout
  local rate = s.requests / s.duration * 1e6
  print(rate, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, failed)
end
"""


class Result(NamedTuple):
    rate: float
    median: float
    slowest: float
    failed: float


@serve.deployment(ray_actor_options={"num_cpus": 0}, logging_config={"enable_access_log": False})
class Plain:
    def __init__(self, run: str) -> None:
        self.predictor = Predictor(run).preload()

    async def __call__(self, request: Request) -> Response:
        body = await request.json()
        answer = self.predictor.predict(body["rows"], body["model"])
        return Response(f'{{"rows": {answer.to_json(orient="records")}}}')


def wrk(url: str, bodies: list[Any], clients: int, seconds: int) -> Result:
    with tempfile.NamedTemporaryFile("w") as script, tempfile.NamedTemporaryFile("w") as lines:
        print(SCRIPT, file=script, flush=True)
        print(*map(json.dumps, bodies), sep="\n", file=lines, flush=True)
        command = ["wrk", "-t1", f"-c{clients}", f"-d{seconds}", "--timeout=30", "-s", script.name]
        output = subprocess.check_output([*command, url], env=os.environ | {"BODIES": lines.name})
    time.sleep(1)  # for the requests that wrk left under way
    return Result(*map(float, output.splitlines()[-1].split()))


@contextmanager
def meanwhile(work: Callable[[], object], threads: int) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            work()

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat) for _ in range(threads)]
        yield
        done.set()
    for each in running:
        each.result()


def show(case: str, server: str, results: list[Result]) -> Result:
    rate, median, slowest, _ = map(statistics.median, zip(*results, strict=True))
    failed = sum(result.failed for result in results)
    print(f"| {case} | {server} | {rate:.1f} | {median:.1f} | {slowest:.1f} | {failed:.0f} |")
    return Result(rate, median, slowest, failed)


def kill_under_load(client: httpx.Client, body: Any, clients: int = 16) -> None:
    answers: list[tuple[float, int]] = []

    def ask() -> None:
        status = client.post("/predict", json=body).status_code
        answers.append((time.monotonic(), status))

    ours = psutil.Process().children(recursive=True)
    replica = next(p for p in ours if "ServeReplica:ftd:api" in " ".join(p.cmdline()))
    with meanwhile(ask, clients):
        time.sleep(2)
        replica.kill()
        killed = time.monotonic()
        while not (again := [at for at, status in answers if at > killed + 0.5 and status == 200]):
            time.sleep(0.2)
        time.sleep(2)
    failed = sum(status != 200 for _, status in answers)
    print(
        f"\nOnly replica killed under {clients} clients: {failed} of {len(answers)} requests "
        f"failed, and answers resumed after {min(again) - killed:.1f} s."
    )


def main(run: str, port: int, seconds: int, repeats: int) -> None:
    predictor, url = Predictor(run), f"http://127.0.0.1:{port}"
    sample = predictor.run.table.inputs.sample(1000, replace=True, random_state=0)
    rows = json.loads(sample.to_json(orient="records"))
    winner, ridge = ([{"rows": [r], "model": m} for r in rows] for m in ("winner", "ridge"))
    cases = {
        "winner, 1 client": (winner, 1),
        "winner, 32 clients": (winner, 32),
        "ridge, 1 client": (ridge, 1),
        "ridge, 32 clients": (ridge, 32),
        "winner, 1,000 rows, 2 clients": ([{"rows": rows, "model": "winner"}], 2),
    }
    serve.start(http_options={"port": port}, logging_config={"log_level": "WARNING"})
    serve.run(build(Arguments(run=run, max_replicas=1)), name="ftd")
    urls = {"ftd": f"{url}/predict"}
    for name, most in {"plain": 5, "plain-64": 64}.items():
        plain = Plain.options(max_ongoing_requests=most).bind(predictor.run.folder.uri)
        serve.run(plain, name=name, route_prefix=f"/{name}")
        urls[name] = f"{url}/{name}"
    for address in urls.values():
        wrk(address, [*winner[:9], {"rows": rows, "model": "winner"}], 4, 3)  # to warm up

    print(f"The winner blends {', '.join(predictor.members())}.\n")
    print("| Case | Server | Requests/s | Median, ms | 99th, ms | Failed |\n" + "|---" * 6 + "|")
    for case, (bodies, clients) in cases.items():
        turns = [[wrk(u, bodies, clients, seconds) for u in urls.values()] for _ in range(repeats)]
        found = {name: show(case, name, [t[at] for t in turns]) for at, name in enumerate(urls)}
        ours = found.pop("ftd")
        for name, other in found.items():
            rate, median = ours.rate / other.rate, ours.median / other.median
            print(f"| | ftd / {name} | {rate:.2f} | {median:.2f} | | |")
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        with meanwhile(lambda: client.post("/explain", json=winner[0]).raise_for_status(), 1):
            results = [wrk(urls["ftd"], winner, 1, seconds) for _ in range(repeats)]
        show("winner, 1 client, while explaining", "ftd", results)
        kill_under_load(client, winner[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a finished run folder that has a ridge")
    parser.add_argument("--port", type=int, default=8123)
    parser.add_argument("--seconds", type=int, default=3, help="per measurement")
    parser.add_argument("--repeats", type=int, default=2, help="the median is shown")
    arguments = parser.parse_args()
    with connect():
        try:
            main(**vars(arguments))
        finally:
            serve.shutdown()
