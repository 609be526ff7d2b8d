"""The page in a real browser, and the API under generated requests.

Both use one server, which has a token and reads its run from moto's S3 on loopback.
"""

import re
import shutil
import signal
import subprocess

import boto3
import pandas as pd
import psutil
import pytest
from moto.server import ThreadedMotoServer
from playwright.sync_api import expect, sync_playwright

from ftd_ray.data import simulate, write_table
from ftd_ray.predictor import Predictor
from tests.serving.server import BIN, serving

TOKEN = "a-long-secret"
expect.set_options(timeout=60_000)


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
def client(stored_run):
    with serving(stored_run, TOKEN) as (process, client):
        yield client
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0
        assert not psutil.wait_procs(children, 30)[1]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, client):
    page, problems, urls = browser.new_page(), [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: urls.append(request.url))
    page.goto(str(client.base_url))
    page.get_by_label("access token").fill(TOKEN)
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("#prediction svg").first).to_be_visible()
    yield page
    page.close()
    assert not problems
    assert all(url.removeprefix("blob:").startswith(str(client.base_url)) for url in urls)


def field(parent, column):
    return parent.locator(f'[data-column="{column}"]').first


def test_the_token_guards_everything_about_the_run(client):
    for wrong in ("", "Bearer wrong", TOKEN):
        headers = {"Authorization": wrong}
        for path in ("/models", "/metrics", "/openapi.json"):
            assert client.get(path, headers=headers).status_code == 401
        for path in ("/predict", "/explain", "/forecast", "/grade"):
            assert client.post(path, headers=headers).status_code == 401
    assert client.get("/healthz", headers={"Authorization": ""}).status_code == 200


def test_a_typical_mix_shows_its_curve_grade_and_drivers(page, client):
    run = client.get("/models").json()
    [row] = client.post("/predict", json={"rows": [run["example"]]}).json()["rows"]
    shown = page.locator("#prediction .tile strong").first.inner_text().replace("−", "-")
    assert float(shown) == pytest.approx(row[f"{run['targets'][0]['name']} predicted"], rel=0.01)
    expect(page.locator("#simulated")).to_be_visible()
    expect(page.locator("#grade")).to_contain_text("Frost grade")
    expect(page.locator("#grade")).not_to_contain_text(re.compile(r"(at least F\d+) to \1"))
    expect(page.locator("#drivers .bars")).to_have_count(len(run["targets"]))
    expect(page.locator("#drivers mark").first).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_undamaged_mix_still_shows_its_interval(page, text_run):
    field(page, Predictor(text_run).spec.cycles).fill("0")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#prediction")).to_contain_text("90% interval: 0 to 0")


def test_readings_turn_the_prediction_into_a_forecast(page, text_run):
    spec = Predictor(text_run).spec
    page.get_by_text("Add readings").click()
    field(page.locator("#readings"), spec.cycles).fill("50")
    field(page.locator("#readings"), spec.target_names[0]).fill("1")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#prediction circle.reading")).to_have_count(1)
    expect(page.locator("#prediction")).to_contain_text("Chance to pass")


def test_a_bad_value_is_named_and_stays_text(page, text_run):
    cycles = Predictor(text_run).spec.cycles
    field(page, cycles).fill("<b>many</b>")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#prediction .problem")).to_contain_text(f"{cycles}: '<b>many</b>'")


def test_an_uploaded_table_comes_back_with_predictions(page, text_run, tmp_path):
    write_table(simulate("a", seed=2, mixes=3, words=12), file := tmp_path / "mixes.xlsx")
    page.get_by_label("File").set_input_files(file)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    found, expected = pd.read_csv(download.value.path()), Predictor(text_run).predict(file)
    pd.testing.assert_frame_equal(found.filter(like="predicted"), expected.filter(like="predicted"))


def test_the_api_docs_open_offline(page):
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/forecast")).to_be_visible()


def test_schemathesis_finds_no_server_error(client, tmp_path):
    command = [BIN / "schemathesis", "run", f"{client.base_url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--exclude-path", "/metrics"]
    command += ["--checks", "not_a_server_error,response_schema_conformance"]
    command += ["--phases", "examples,fuzzing", "--max-examples", "25", "--seed", "0"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
