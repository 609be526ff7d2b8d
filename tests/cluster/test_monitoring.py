import asyncio
import json
import re
import socket
from pathlib import Path

import httpx
import pytest
from prometheus_client import generate_latest

from ftd_ray.serving.metrics import Tally
from ftd_ray.study.monitor import Monitor
from tests.refusals import refused

MONITORING = Path(__file__).parents[2] / "cluster" / "monitoring"


def test_every_metric_in_the_dashboard_and_the_alerts_is_exported():
    monitor, tally = Monitor(None), Tally()
    monitor.stage("search")
    monitor.trial("svm", "complete", 1.0, 0.5)
    asyncio.run(tally.add([("/predict", 500, 0.01, 1)]))
    exported = (generate_latest(monitor.registry) + asyncio.run(tally.render())).decode()
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    used = set(re.findall(r"ftd_\w+", f"{panels} {(MONITORING / 'alerts.yml').read_text()}"))
    assert len(used) >= 10
    assert used <= set(re.findall(r"^ftd_\w+", exported, re.M))


def test_the_best_score_is_the_lowest_and_an_estimate_is_not_progress():
    monitor = Monitor(None)
    value = monitor.registry.get_sample_value
    for state, score in [("complete", 0.5), ("complete", 0.3), ("failed", None), ("complete", 0.4)]:
        monitor.trial("svm", state, 1.0, score)
    progressed = value("ftd_study_last_progress_timestamp_seconds")
    monitor.progress(12)
    assert value("ftd_study_best_score", {"model": "svm"}) == 0.3
    assert value("ftd_study_trials_total", {"model": "svm", "state": "complete"}) == 3
    assert value("ftd_study_seconds_left") == 12
    assert value("ftd_study_last_progress_timestamp_seconds") == progressed


def test_metrics_are_served_only_while_the_study_runs_and_on_a_free_port():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with refused("bad-option"), Monitor(port):
            pass
    with Monitor(port) as monitor:
        monitor.stage("search")
        monitor.stage("refit")
        metrics = httpx.get(f"http://127.0.0.1:{port}/metrics").text
    assert re.findall(r'stage="(\w+)"', metrics) == ["refit"]
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"http://127.0.0.1:{port}/metrics")
