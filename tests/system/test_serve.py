"""`ftd serve` on real Ray: batches, overload, metrics, abandoned work, and generated requests.

One server has a token, and reads its run from moto's S3 on loopback.
"""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import boto3
import httpx
import numpy as np
import psutil
import pytest
from moto.server import ThreadedMotoServer

from ftd_ray.predictor import Predictor
from ftd_ray.serving.api.bodies import records
from ftd_ray.serving.api.endpoints import ENDPOINTS
from tests.serving.forms import Page
from tests.serving.server import BIN, metric, serving, until
from tests.system.proxy import proxy_to

TOKEN = "a-long-secret"


@pytest.fixture(scope="module")
def stored_run(text_run):
    store = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    store.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*store.get_host_and_port()))
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        bucket = boto3.Session().resource("s3").create_bucket(Bucket="served")
        for file in text_run.rglob("*.*"):
            bucket.put_object(Key=f"run/{file.relative_to(text_run)}", Body=file.read_bytes())
        yield "s3://served/run"
    store.stop()


@pytest.fixture(scope="module")
def server(stored_run):
    with serving(stored_run, TOKEN) as (process, client):
        yield psutil.Process(process.pid), client
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0
        left = psutil.wait_procs(children, 30)[1]
        assert not [child for child in left if child.status() != "zombie"]


@pytest.fixture(scope="module")
def client(server):
    return server[1]


@pytest.fixture(scope="module")
def about(client):
    return client.get("/models").json()


def test_the_token_guards_everything_about_the_run(client):
    for wrong in ("", "Bearer wrong", TOKEN):
        headers = {"Authorization": wrong}
        for path in ("/", "/models", "/metrics", "/openapi.json", "/report.html"):
            assert client.get(path, headers=headers).status_code == 401
        for path in ENDPOINTS:
            assert client.post(path, headers=headers).status_code == 401
    assert client.get("/healthz", headers={"Authorization": ""}).status_code == 200


def test_every_route_and_page_answers_behind_a_proxy(client, about, tmp_path):
    with (
        proxy_to(client.base_url.port, tmp_path) as address,
        httpx.Client(base_url=address, verify=False, timeout=120, trust_env=False) as outside,
    ):
        page = Page.open(outside, "/").send({"token": TOKEN}, form="form")
        assert page.response.url == address and "Frost grade" in page.text()
        assert "RDME predicted" in page.rows()
        assert Page.open(outside, "/drivers", data={}).charts()
        for path, body in about["examples"].items():
            assert outside.post(path, json=body).json()["rows"]


def test_concurrent_requests_each_get_their_own_answer(client, about, text_run):
    rows = [about["example"] | {about["cycles"]: "bad" if n % 5 == 0 else n} for n in range(60)]
    with ThreadPoolExecutor(30) as pool:
        answers = list(pool.map(lambda row: client.post("/predict", json={"rows": [row]}), rows))
    assert [answer.status_code for answer in answers] == [422, 200, 200, 200, 200] * 12
    expected = records(Predictor(text_run).predict([r for n, r in enumerate(rows) if n % 5]))
    found = [answer.json()["rows"][0] for answer in answers if answer.is_success]
    assert found == [pytest.approx(row, abs=1e-3) for row in expected]


def test_too_many_explanations_get_503_while_predictions_go_on(client, about):
    body = {"rows": [about["example"]]}
    with ThreadPoolExecutor(40) as pool:
        pending = [pool.submit(client.post, "/explain?model=ridge", json=body) for _ in range(40)]
        assert client.post("/predict", json=body).status_code == 200
    assert {each.result().status_code for each in pending} == {200, 503}


def test_an_abandoned_explanation_stops_computing(server, about):
    process, client = server
    workers = [p for p in process.children(recursive=True) if "spawn_main" in " ".join(p.cmdline())]
    texts = [column["name"] for column in about["inputs"] if column["kind"] == "text"]
    long = dict.fromkeys(texts, " ".join(f"word{n}" for n in range(1500)))
    with pytest.raises(httpx.TimeoutException):
        client.post("/explain", json={"rows": [about["example"] | long] * 50}, timeout=1)
    until(lambda: not all(worker.is_running() for worker in workers), 60)
    assert client.post("/explain", json={"rows": [about["example"]]}).status_code == 200
    assert metric(client, "ftd_errors_total", route="/explain", status="499") == 1


def test_metrics_count_requests_errors_and_flagged_rows(client, about):
    def counts():
        names = ("requests_total", "request_seconds_count", "errors_total")
        found = [metric(client, f"ftd_{name}", route="/predict") for name in names]
        return np.array([*found, metric(client, "ftd_flagged_rows_total")])

    before, mix = counts(), about["example"]
    client.post("/predict", json={"rows": [mix, *[mix | {about["cycles"]: 9999}] * 2]})
    client.post("/predict", json={})
    assert list(counts() - before) == [2, 2, 1, 2]


def test_schemathesis_finds_no_server_error(client, tmp_path):
    command = [BIN / "schemathesis", "run", f"{client.base_url}/openapi.json"]
    command += ["--url", str(client.base_url), "--header", f"Authorization: Bearer {TOKEN}"]
    command += ["--checks", "not_a_server_error,response_schema_conformance"]
    command += ["--phases", "examples,fuzzing", "--max-examples", "10", "--seed", "0"]
    command += ["--exclude-path", "/metrics", "--request-timeout", "120"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
