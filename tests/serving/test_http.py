"""The HTTP API, against one real server."""

import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ftd_ray.cli import main
from ftd_ray.data import simulate, write_table
from ftd_ray.predictor import Predictor
from ftd_ray.serving.bodies import FILE_TYPES, MOST_BYTES, records
from tests.serving.server import metric, serving

CSV = {"Content-Type": "text/csv"}


@pytest.fixture(scope="module")
def client(text_run):
    with serving(text_run) as (process, client):
        yield client
    assert process.returncode == 0


@pytest.fixture(scope="module")
def spec(text_run):
    return Predictor(text_run).spec


@pytest.fixture(scope="module")
def table():
    return simulate("a", seed=5, mixes=3, words=12)


@pytest.fixture(scope="module")
def mix(client):
    return client.get("/models").json()["example"]


@pytest.fixture
def command(tmp_path):
    """What a command writes for a table."""

    def run(name, *arguments, table):
        write_table(table, tmp_path / "in.csv")
        line = [name, *arguments, tmp_path / "in.csv", "--out", tmp_path / "out.csv"]
        result = CliRunner().invoke(main, list(map(str, line)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return pd.read_csv(tmp_path / "out.csv")

    return run


def assert_same(response, expected):
    assert response.status_code == 200, response.text
    is_csv = response.headers["content-type"].startswith("text/csv")
    text = response.text if is_csv else pd.DataFrame(response.json()["rows"]).to_csv(index=False)
    found = pd.read_csv(io.StringIO(text))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)


def post(client, path, table, **options):
    return client.post(path, json={"rows": json.loads(table.to_json(orient="records")), **options})


@pytest.mark.parametrize("rows", [1, 5, 27])
def test_predict_equals_the_command(client, command, text_run, table, rows):
    assert_same(
        post(client, "/predict", table[:rows]), command("predict", text_run, table=table[:rows])
    )


def test_every_model_answers_by_name(client, command, text_run, table):
    names = [model["name"] for model in client.get("/models").json()["models"]]
    assert names == Predictor(text_run).names
    for name in names:
        expected = command("predict", "--model", name, text_run, table=table[:3])
        assert_same(post(client, "/predict", table[:3], model=name), expected)
        assert_same(post(client, f"/predict?model={name}&format=csv", table[:3]), expected)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_files_go_in_and_csv_comes_out(client, command, text_run, table, tmp_path, suffix):
    write_table(table, file := tmp_path / f"table.{suffix}")
    media_type = next(name for name, known in FILE_TYPES.items() if known == suffix)
    headers = {"Content-Type": media_type, "Accept": "text/csv"}
    response = client.post("/predict", content=file.read_bytes(), headers=headers)
    assert_same(response, command("predict", text_run, table=table))


def test_explain_equals_the_command_and_gives_token_weights(client, command, text_run, table):
    response = post(client, "/explain", table[4:6], model="ridge")
    assert_same(response, command("explain", "--model", "ridge", text_run, table=table[4:6]))
    assert "tokens" not in response.json()
    tokens = pd.DataFrame(post(client, "/explain", table[4:5]).json()["tokens"])
    np.testing.assert_allclose(tokens.groupby("column")["weight"].sum(), 1, atol=1e-4)


def test_forecast_equals_the_command(client, command, text_run, table):
    expected = command("forecast", "--to", 300, text_run, table=table[:4])
    assert_same(post(client, "/forecast", table[:4], to=300), expected)


def test_grade_takes_readings_as_measured_and_a_bare_mix_as_predicted(
    client, command, text_run, table, spec
):
    assert_same(post(client, "/grade", table), command("grade", table=table))
    expected = command("grade", "--run", text_run, table=table)
    assert_same(post(client, "/grade", table.drop(columns=spec.target_names)), expected)
    assert_same(post(client, "/grade", table, basis="predicted"), expected)


@pytest.mark.parametrize("path", ["/predict", "/explain", "/forecast"])
@pytest.mark.parametrize("cell", ["many", -1, [1]])
def test_a_bad_cell_is_named(client, mix, spec, path, cell):
    response = client.post(path, json={"rows": [mix, mix | {spec.cycles: cell}]})
    assert response.status_code == 422
    assert (response.json()["row"], response.json()["column"]) == (1, spec.cycles)
    assert response.json()["cause"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"{",
        b'{"rows": []}',
        b'{"rows": [1]}',
        b'{"rows": [{"\\ud800": 1}]}',
        b"[" * 9999,
    ],
)
def test_a_malformed_body_gets_422(client, body):
    assert client.post("/predict", content=body).status_code == 422


def test_no_request_can_name_a_file(client, mix, table, tmp_path):
    write_table(table, file := tmp_path / "table.csv")
    for path in ("/predict", "/explain", "/forecast", "/grade"):
        for body in ({"rows": str(file)}, {"run": str(tmp_path)}, {"model": str(file)}):
            assert client.post(path, json={"rows": [mix]} | body).status_code == 422


def test_too_much_gets_413_before_it_is_parsed(client, mix):
    unparsable = b'{"rows": [' + b"{}," * 10_001 + b"!"
    assert client.post("/predict", content=unparsable).status_code == 413
    assert client.post("/predict", content=b"a\n" * 11_000, headers=CSV).status_code == 413
    assert client.post("/predict", content=b" " * (MOST_BYTES + 1)).status_code == 413
    assert client.post("/predict", content=iter([b" " * MOST_BYTES, b" "])).status_code == 413
    assert client.post("/explain", json={"rows": [mix] * 51}).status_code == 413
    assert client.post("/predict", json={"rows": [mix | {"a": "{" * 11_000}]}).status_code == 200


def test_concurrent_requests_each_get_their_own_answer(client, mix, spec, text_run):
    rows = [mix | {spec.cycles: "bad" if n % 5 == 0 else n} for n in range(60)]
    with ThreadPoolExecutor(30) as pool:
        answers = list(pool.map(lambda row: client.post("/predict", json={"rows": [row]}), rows))
    assert [answer.status_code for answer in answers] == [422, 200, 200, 200, 200] * 12
    expected = records(Predictor(text_run).predict([r for n, r in enumerate(rows) if n % 5]))
    found = [answer.json()["rows"][0] for answer in answers if answer.is_success]
    assert found == [pytest.approx(row, abs=1e-3) for row in expected]


def test_too_many_explanations_get_503_while_predictions_go_on(client, mix):
    with ThreadPoolExecutor(40) as pool:
        pending = [
            pool.submit(client.post, "/explain?model=ridge", json={"rows": [mix]})
            for _ in range(40)
        ]
        assert client.post("/predict", json={"rows": [mix]}).status_code == 200
    assert {each.result().status_code for each in pending} == {200, 503}


def test_openapi_shows_the_runs_columns_and_a_working_example(client, spec):
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        if "post" in operations:
            content = operations["post"]["requestBody"]["content"]["application/json"]
            columns = content["schema"]["properties"]["rows"]["items"]["properties"]
            assert all(c.unit in columns[c.name]["description"] for c in spec.inputs)
            assert client.post(path, json=content["example"]).status_code == 200


def test_metrics_count_requests_errors_and_flagged_rows(client, mix, spec):
    def counts():
        names = ("requests_total", "request_seconds_count", "errors_total")
        found = [metric(client, f"ftd_{name}", route="/predict") for name in names]
        return np.array([*found, metric(client, "ftd_flagged_rows_total")])

    before = counts()
    client.post("/predict", json={"rows": [mix, *[mix | {spec.cycles: 9999}] * 2]})
    client.post("/predict", json={})
    assert list(counts() - before) == [2, 2, 1, 2]


def test_without_a_token_only_local_names_are_answered(client):
    assert client.get("/models", headers={"Host": "localhost:1"}).status_code == 200
    assert client.get("/models", headers={"Host": "site.example"}).status_code == 403


def test_example_requests_run(client):
    command = [sys.executable, "serve/example_requests.py", str(client.base_url)]
    answers = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert all(answers[name]["rows"] for name in ("predict", "explain", "forecast", "grade"))
