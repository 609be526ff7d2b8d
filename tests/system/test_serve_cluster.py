"""`serve run` and `serve deploy` with the shipped config, on a Ray cluster of the test's own."""

import hashlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from ftd_ray.predictor import Run
from tests.serving.forms import Page
from tests.serving.server import BIN, client_for, free_port, metric, until


class Cluster:
    def __init__(self, home):
        self.home, self.port, self.gcs, self.dashboard = home, *(free_port() for _ in range(3))
        token = secrets.token_hex()
        # With this file at home, Ray does not ask cloud metadata addresses where it runs.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = os.environ | {
            "HOME": str(home),
            "FTD_TOKEN": "",
            "RAY_AUTH_TOKEN": token,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_worker_niceness": "0",
            "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{self.dashboard}/",
        }
        self.client, self.control = client_for(self.port), client_for(self.dashboard, token)

    def serve(self, *arguments):
        subprocess.run([BIN / "serve", *arguments], env=self.environment, check=True)

    def config(self, run, host="127.0.0.1", deployments=(), **arguments):
        config = yaml.safe_load(Path("serve/config.yaml").read_text())
        config["http_options"] = {"host": host, "port": self.port}
        config["applications"][0]["args"] |= {"run": str(run), **arguments}
        config["applications"][0]["deployments"] = list(deployments)
        (self.home / "config.yaml").write_text(yaml.safe_dump(config))
        return self.home / "config.yaml"

    def deploy(self, run, status="RUNNING", **settings):
        self.serve("deploy", self.config(run, **settings), "--address", str(self.control.base_url))
        until(lambda: self.application()["status"] == status)

    def application(self):
        details = self.control.get("/api/serve/applications/").raise_for_status()
        return details.json()["applications"]["ftd"]

    def replicas(self):
        replicas = self.application()["deployments"]["api"]["replicas"]
        return [replica["pid"] for replica in replicas if replica["state"] == "RUNNING"]

    @contextmanager
    def load(self, clients=2, pause=0.05):
        """Counts of the statuses that predictions get during the block."""
        body, done, statuses = {"rows": [self.about()["example"]]}, threading.Event(), []

        def ask():
            while not done.wait(pause):
                statuses.append(self.client.post("/predict", json=body).status_code)

        counts = Counter()
        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(ask) for _ in range(clients)]
            try:
                yield counts
            finally:
                done.set()
        for each in running:
            each.result()
        counts.update(statuses)

    def about(self):
        return self.client.get("/models").raise_for_status().json()


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as home:  # short, since Ray's sockets live in it
        cluster = Cluster(Path(home))
        command = [BIN / "ray", "start", "--head", "--block", "--num-cpus=4", f"--temp-dir={home}"]
        command += [f"--port={cluster.gcs}", f"--dashboard-port={cluster.dashboard}"]
        command += ["--dashboard-agent-listen-port=0", f"--ray-client-server-port={free_port()}"]
        command += ["--min-worker-port=0", "--max-worker-port=0"]
        with subprocess.Popen(command, env=cluster.environment) as head:
            try:
                until(lambda: cluster.control.get("/api/serve/applications/").is_success)
                yield cluster
            finally:
                head.terminate()


def test_on_any_address_serve_run_without_a_token_answers_only_this_machine(cluster, numeric_run):
    config = cluster.config(numeric_run, host="0.0.0.0")
    cluster.serve("run", config, "--non-blocking", "--address", f"127.0.0.1:{cluster.gcs}")
    until(cluster.about)
    # Serve's proxy takes this header for the client's address, if it comes from loopback.
    for headers in ({"X-Forwarded-For": "192.0.2.1"}, {"Host": "lab.example"}):
        response = cluster.client.get("/models", headers=headers)
        assert response.status_code == 403 and "FTD_TOKEN" in response.text
    cluster.serve("shutdown", "--yes", "--address", str(cluster.control.base_url))


def test_a_swap_fails_no_request_and_a_broken_run_changes_nothing(cluster, numeric_run, tmp_path):
    old, new, broken = (
        shutil.copytree(numeric_run, tmp_path / n) for n in ("old", "new", "broken")
    )
    (broken / Run(broken).summary.files["ridge"]).write_text("cut short")
    cluster.deploy(old)
    with cluster.load() as statuses:
        cluster.deploy(new)
        assert cluster.about()["run"] == "new"
        assert Page.open(cluster.client, "/").text("h1").startswith("new")
        cluster.deploy(broken, status="DEPLOY_FAILED")
        assert "damaged" in cluster.application()["message"]
        rows = {"rows": [cluster.about()["example"]]}
        assert cluster.client.post("/explain?model=ridge", json=rows).status_code == 200
    assert cluster.about()["run"] == "new"
    assert set(statuses) == {200}


def test_replicas_scale_up_share_metrics_survive_a_kill_and_scale_down(cluster, numeric_run):
    eager = {"min_replicas": 1, "max_replicas": 2, "target_ongoing_requests": 1}
    eager |= {"upscale_delay_s": 0, "downscale_delay_s": 5}
    eager |= {"metrics_interval_s": 0.5, "look_back_period_s": 2}
    cluster.deploy(numeric_run, deployments=[{"name": "api", "autoscaling_config": eager}])
    assert len(cluster.replicas()) == 1
    with cluster.load(clients=8, pause=0) as statuses:
        until(lambda: len(cluster.replicas()) == 2)
        time.sleep(2)  # so that both have answered
    assert metric(cluster.client, "ftd_requests_total", route="/predict") == statuses.total()

    with cluster.load(clients=8, pause=0) as statuses:
        until(lambda: len(cluster.replicas()) == 2)
        os.kill(killed := cluster.replicas()[0], signal.SIGKILL)
        until(lambda: len(set(cluster.replicas()) - {killed}) == 2)
    assert statuses.total() - statuses[200] <= 8  # only those under way on the killed replica
    until(lambda: len(cluster.replicas()) == 1)


def test_overload_gets_503(cluster, numeric_run):
    tight = {"name": "api", "max_ongoing_requests": 2, "max_queued_requests": 2}
    cluster.deploy(numeric_run, deployments=[tight])
    with cluster.load(clients=24, pause=0) as statuses:
        time.sleep(2)
    assert set(statuses) == {200, 503}


def test_several_runs_answer_and_are_monitored_each_under_its_own_version(cluster, tmp_path):
    saved = Path("tests/predictor")
    runs = {"rdme": saved / "format-1/run", "scaling": saved / "format-2/run"}
    config = yaml.safe_load(Path("serve/several.yaml").read_text())
    config["http_options"]["port"] = cluster.port
    for application in config["applications"]:
        name = application["name"]
        application["args"]["run"] = str(shutil.copytree(runs[name], tmp_path / name))
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    cluster.serve("deploy", tmp_path / "config.yaml", "--address", str(cluster.control.base_url))

    expected = {}
    for asked, (name, run) in enumerate(runs.items(), 1):
        version = hashlib.sha256((run / "summary.json").read_bytes()).hexdigest()[:12]
        client = client_for(cluster.port, path=f"/{name}")
        about = until(lambda client=client: client.get("/models").raise_for_status().json())
        body = {"rows": [about["example"]]}
        answers = [client.post("/predict", json=body) for _ in range(asked)]
        for answer in (client.get("/models"), *answers):
            assert answer.json().items() >= {"run": name, "version": version}.items(), answer.text
        as_file = client.post("/predict?format=csv", json=body)
        assert as_file.headers["ftd-run-version"] == version
        assert Page.open(client, "/").text("h1").startswith(name)
        expected[name, version] = asked + 1

    scrapes = yaml.safe_load(Path("cluster/monitoring/prometheus.yml").read_text())
    [job] = [job for job in scrapes["scrape_configs"] if job["job_name"] == "serve"]
    for group in job["static_configs"]:
        group["targets"] = [f"127.0.0.1:{cluster.port}"]
    (tmp_path / "ftd_token").touch()
    only_serve = {"global": scrapes["global"], "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(only_serve))
    prometheus = client_for(port := free_port())

    def counted():
        query = {"query": 'ftd_requests_total{route="/predict"} * on (run) group_left ftd_run_info'}
        found = prometheus.get("/api/v1/query", params=query).raise_for_status().json()["data"]
        return {
            (each["metric"]["run"], each["metric"]["version"]): int(each["value"][1])
            for each in found["result"]
        }

    command = ["prometheus", f"--web.listen-address=127.0.0.1:{port}", "--log.level=warn"]
    command += [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    with subprocess.Popen(command) as process:
        try:
            until(lambda: counted() == expected, 90)
        finally:
            process.terminate()
