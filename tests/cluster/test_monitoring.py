import asyncio
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from prometheus_client import generate_latest

from ftd_ray.serving.metrics import Event, Tally
from ftd_ray.serving.served import RunIdentity
from ftd_ray.study.monitor import Monitor
from tests.refusals import refused
from tests.serving.server import client_for, free_port, metric, until

MONITORING = Path(__file__).parents[2] / "cluster" / "monitoring"


def test_every_metric_in_the_dashboard_and_the_alerts_is_exported():
    monitor, tally = Monitor(None), Tally()
    monitor.run("a").trial("svm", "complete", 1.0, 0.5)
    identity = RunIdentity("a", "1")
    asyncio.run(tally.add([Event(identity, "/predict", 500, 0.01, 1)]))
    exported = (generate_latest(monitor.registry) + asyncio.run(tally.render(identity))).decode()
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    used = set(re.findall(r"ftd_\w+", f"{dashboard} {(MONITORING / 'alerts.yml').read_text()}"))
    assert len(used) >= 10
    assert used <= set(re.findall(r"^ftd_\w+", exported, re.M))


def test_the_best_score_is_the_lowest_and_an_estimate_is_not_progress():
    monitor = Monitor(None)
    run, value = monitor.run("a"), monitor.registry.get_sample_value
    for state, score in [("complete", 0.5), ("complete", 0.3), ("failed", None), ("complete", 0.4)]:
        run.trial("svm", state, 1.0, score)
    monitor.run("b").trial("svm", "complete", 1.0, 0.1)
    own = {"run": "a"}
    progressed = value("ftd_study_last_progress_timestamp_seconds", own)
    run.progress(12)
    assert value("ftd_study_best_score", own | {"model": "svm"}) == 0.3
    assert value("ftd_study_trials_total", own | {"model": "svm", "state": "complete"}) == 3
    assert value("ftd_study_seconds_left", own) == 12
    assert value("ftd_study_last_progress_timestamp_seconds", own) == progressed


def test_a_busy_port_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with refused("bad-option"), Monitor(port):
            pass


def test_one_port_serves_each_run_until_its_final_state_has_been_scraped():
    client, monitor = client_for(port := free_port()), Monitor(port)
    monitor.__enter__()
    first, second = monitor.run("a"), monitor.run("b")
    first.stage("search")
    first.stage("refit")
    monitor.cpus(8, 6, 20)
    stages = re.findall(r'run="(\w)",stage="(\w+)"', client.get("/metrics").text)
    assert sorted(stages) == [("a", "refit"), ("b", "starting")]
    assert metric(client, "ftd_study_cpus_waiting") == 20
    first.ended("finished")
    second.ended("failed")
    with ThreadPoolExecutor(1) as pool:
        leaving = pool.submit(monitor.__exit__)
        with pytest.raises(TimeoutError):
            leaving.result(0.6)
        last = client.get("/metrics").text
        until(leaving.done)
    states = re.findall(r'ftd_study_state{run="(\w)",state="(\w+)"} 1', last)
    assert states == [("a", "finished"), ("b", "failed")] and "stage=" not in last
    with pytest.raises(httpx.ConnectError):
        client.get("/metrics")
