"""Studies on the local autoscaling cluster, with faults, and as Prometheus sees them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pandas as pd
import psutil
import pytest

from ftd_ray.data import simulate
from tests.serving.server import free_port

ROOT, BIN = Path(__file__).parents[2], Path(sys.executable).parent
STUDY = ["--models", "ridge,ssa-elm", "--folds", "3", "--cpus", "2", "--no-report"]
STUDY += ["--sparrow-actors", "2"]
TRIALS = 12


def wait_for(condition, *, while_running):
    deadline = time.monotonic() + 300
    while True:
        with suppress(httpx.HTTPError, psutil.NoSuchProcess):
            if found := condition():
                return found
        assert while_running.poll() is None, f"{while_running.args} has ended"
        assert time.monotonic() < deadline
        time.sleep(0.5)


@contextmanager
def running(command, environment=None):
    process = subprocess.Popen([str(word) for word in command], env=environment, cwd=ROOT)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@dataclass
class Cluster:
    launcher: subprocess.Popen
    port: int
    dashboard: str
    environment: dict

    @property
    def token_file(self):
        return Path(self.environment["HOME"], ".ray", "auth_token")

    def workers(self):
        """The ids of the worker nodes that are alive."""
        headers = {"Authorization": f"Bearer {self.token_file.read_text()}"}
        answer = httpx.get(f"http://{self.dashboard}/api/v0/nodes", headers=headers)
        nodes = answer.raise_for_status().json()["data"]["result"]["result"]
        return [n["node_id"] for n in nodes if n["state"] == "ALIVE" and not n["is_head_node"]]

    def processes(self, text=""):
        """Those that this cluster started, with `text` in their command line."""
        found = []
        for process in psutil.Process(self.launcher.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [process] * (text in " ".join(process.cmdline()))
        return found


@pytest.fixture(scope="module")
def cluster():
    port, dashboard_port = free_port(), free_port()
    options = ["--port", port, "--dashboard-port", dashboard_port, "--idle-seconds", 10]
    with tempfile.TemporaryDirectory() as home:  # short, since Ray makes sockets in it
        environment = {key: v for key, v in os.environ.items() if not key.startswith("RAY_")}
        environment |= {"HOME": home, "RAY_TMPDIR": home, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        with running([sys.executable, "cluster/local.py", *options], environment) as launcher:
            cluster = Cluster(launcher, port, f"127.0.0.1:{dashboard_port}", environment)
            wait_for(cluster.token_file.exists, while_running=launcher)
            wait_for(lambda: cluster.workers() == [], while_running=launcher)
            yield cluster
            started = cluster.processes()
        assert launcher.returncode == 0
        for process in psutil.wait_procs(started, timeout=10)[1]:
            assert process.status() == psutil.STATUS_ZOMBIE
        assert not Path(home, "ray_bootstrap_config.yaml").exists()


@pytest.fixture
def table(tmp_path):
    simulate(mixes=30).to_csv(tmp_path / "mixes.csv", index=False)
    return tmp_path / "mixes.csv"


def test_the_cluster_listens_on_loopback_and_needs_the_token(cluster):
    assert httpx.get(f"http://{cluster.dashboard}/api/jobs/").status_code == 401
    listening = {
        (connection.laddr.ip, connection.laddr.port)
        for process in cluster.processes()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert cluster.port in {port for _, port in listening}
    assert not {(ip, port) for ip, port in listening if not ip.endswith(("127.0.0.1", "::1"))}


def test_a_submitted_study_scales_the_cluster_and_outlives_an_actor_and_a_node(
    cluster, table, tmp_path, study_in_process
):
    out, metrics_port = tmp_path / "run", free_port()
    submit = [BIN / "ray", "job", "submit", "--address", f"http://{cluster.dashboard}", "--"]
    study = ["jobs/full_study.py", table, "--out", out, *STUDY, "--trials", TRIALS]

    def sparrow_trials():
        metrics = httpx.get(f"http://127.0.0.1:{metrics_port}/metrics").text
        assert 'stage="refit"' not in metrics, "the search ended before the faults"
        counts = re.findall(r'ftd_study_trials_total\{model="ssa-elm".*\} (\S+)', metrics)
        return sum(map(float, counts))

    assert cluster.workers() == []
    with running([*submit, *study, "--metrics-port", metrics_port], cluster.environment) as job:
        wait_for(lambda: len(cluster.workers()) == 2 and sparrow_trials(), while_running=job)
        wait_for(lambda: cluster.processes("ray::SparrowActor"), while_running=job)[0].kill()
        (node,) = cluster.processes(f"--node_id={cluster.workers()[0]}")
        for process in [node, *node.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert sparrow_trials() < TRIALS
        assert job.wait(600) == 0
    wait_for(lambda: cluster.workers() == [], while_running=cluster.launcher)

    calm = tmp_path / "calm"
    study_in_process(table, calm, models="ridge,ssa-elm", folds=3, trials=TRIALS)
    pd.testing.assert_frame_equal(*(pd.read_csv(run / "leaderboard.csv") for run in (out, calm)))


def test_prometheus_finds_the_dashboards_metrics_in_a_running_study(cluster, table, tmp_path):
    folder = Path(
        shutil.copytree(ROOT / "cluster/monitoring", tmp_path / "monitoring", symlinks=True)
    )
    ports = {"9310": free_port(), "8000": free_port(), "8265": cluster.dashboard.partition(":")[2]}
    config = folder / "prometheus.yml"
    config.write_text(re.sub("|".join(ports), lambda m: str(ports[m[0]]), config.read_text()))
    (folder / "ray_token").unlink(missing_ok=True)
    (folder / "ray_token").symlink_to(cluster.token_file)
    address = f"127.0.0.1:{free_port()}"
    prometheus = ["prometheus", f"--config.file={config}", f"--web.listen-address={address}"]
    prometheus += [f"--storage.tsdb.path={tmp_path / 'data'}", "--log.level=warn"]
    study = [BIN / "ftd", "study", table, "--out", tmp_path / "run", *STUDY, "--trials", 5000]
    study += ["--address", f"127.0.0.1:{cluster.port}", "--metrics-port", ports["9310"]]

    def query(expression):
        answer = httpx.get(
            f"http://{address}/api/v1/query", params={"query": expression.replace("$run", ".*")}
        )
        return answer.raise_for_status().json()["data"]["result"]

    panels = json.loads((folder / "dashboard.json").read_text())["panels"]
    serving = [panel["title"] for panel in panels].index("Serving")
    with running(prometheus), running(study, cluster.environment) as process:
        for target in (t for panel in panels[:serving] for t in panel.get("targets", [])):
            print("waiting for", target["expr"])
            wait_for(lambda target=target: query(target["expr"]), while_running=process)
        assert query("ftd_study_stage")[0]["metric"]["stage"] == "search"
        rules = httpx.get(f"http://{address}/api/v1/rules").json()["data"]["groups"][0]["rules"]
        assert {rule["state"] for rule in rules} == {"inactive"}
