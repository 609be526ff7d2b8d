"""What an operator sees of real studies in MLflow and Prometheus, and predictions on Ray Data."""

import re
import shutil
import subprocess
from contextlib import suppress

import httpx
import pandas as pd
import pytest
from mlflow import MlflowClient

import ftd_ray
from ftd_ray.study import search
from ftd_ray.study.cluster import start_embedded
from ftd_ray.study.ownership import cancel
from tests.serving.server import BIN, client_for, free_port

TABLE = ftd_ray.simulate("b", mixes=12, cycles=(0, 100, 200, 300))
FUSSY = """
from sklearn.linear_model import Ridge

class Fussy(Ridge):
    space = {"alpha": (0.01, 100.0, True)}

    def fit(self, X, y):
        if self.alpha > 1:
            raise ValueError("too much")
        return super().fit(X, y)
"""


@pytest.fixture(autouse=True)
def _own_stores(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("FTD_TRUST_FILE", str(tmp_path / "trusted"))


def logged(folder):
    """MLflow's client, and the parent runs and the trials in a folder's store."""
    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name(folder.name).experiment_id])
    trials = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    return client, [run for run in runs if run not in trials], trials


def test_mlflow_has_one_parent_through_an_interruption_and_each_trials_true_status(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(search, "COSTLY_SECONDS", 0)
    (tmp_path / "fussy.py").write_text(FUSSY)
    out = tmp_path / "run"
    options = {"out": out, "models": f"svm,{tmp_path}/fussy.py:Fussy", "trials": 8, "folds": 3}
    options |= {"track": "mlflow", "cpus": 1, "seed": 3}

    def cancel_in_the_search(progress):
        if progress.stage == "search" and list(out.glob("ledger/*")):
            cancel(out)

    with pytest.raises(KeyboardInterrupt):
        ftd_ray.run_study(TABLE, on_progress=cancel_in_the_search, **options)
    _, [stopped], trials = logged(out)
    assert stopped.info.status == "KILLED" and "RUNNING" not in {t.info.status for t in trials}

    run = ftd_ray.run_study(TABLE, **options).run
    client, [parent], trials = logged(out)
    assert (parent.info.run_id, parent.info.status) == (stopped.info.run_id, "FINISHED")
    assert parent.data.params.items() >= {("seed", "3"), ("fingerprint", run.table.fingerprint)}
    board = run.leaderboard.set_index(["model", "holdout"])
    assert parent.data.metrics["rmse of D_N"] == board.loc[("winner", "mix"), "rmse"]
    artifacts = {each.path for each in client.list_artifacts(parent.info.run_id)}
    assert artifacts >= {"leaderboard.csv", "report.html"}
    stored, states = run.trials.set_index(["model", "trial"]), set()
    for trial in trials:
        own = stored.loc[trial.data.params["model"], int(trial.data.params["trial"])]
        assert trial.data.tags["state"] == own["state"]
        states.add((own["state"], trial.info.status))
        if own["state"] == "complete":
            assert trial.data.metrics["score"] == pytest.approx(own["score"])
        if own["state"] == "failed":
            assert "too much" in trial.data.tags["error"]
    assert states == {("complete", "FINISHED"), ("pruned", "KILLED"), ("failed", "FAILED")}


def test_a_sweep_has_one_experiment_and_one_port_whose_last_scrape_has_every_ending(tmp_path):
    TABLE.to_csv(tmp_path / "mixes.csv", index=False)
    (tmp_path / "sweep.toml").write_text(
        'table = "mixes.csv"\nmodels = "ridge"\ntrials = 2\nreport = false\n'
        '[matrix]\nignore = [[], ["CT"], ["Absent"]]\n'
    )
    out, client, last = tmp_path / "out", client_for(port := free_port()), ""
    command = [BIN / "ftd", "sweep", tmp_path / "sweep.toml", "--out", out, "--cpus", "1"]
    with subprocess.Popen([*command, "--track", "mlflow", "--metrics-port", str(port)]) as sweep:
        while sweep.poll() is None:
            with suppress(httpx.TransportError):
                last = client.get("/metrics").text
            with suppress(subprocess.TimeoutExpired):
                sweep.wait(2)
    assert dict(re.findall(r'ftd_study_state{run="(.+)",state="(\w+)"} 1', last)) == {
        "ignore-none": "finished",
        "ignore-CT": "finished",
        "ignore-Absent": "failed",
    }
    _, parents, trials = logged(out)
    assert {run.info.run_name: run.info.status for run in parents} == {
        "ignore-none": "FINISHED",
        "ignore-CT": "FINISHED",
    }
    assert {t.data.tags["mlflow.parentRunId"] for t in trials} == {p.info.run_id for p in parents}
    assert ftd_ray.compare(out)["reference"].tolist() == ["", "ignore-none"]


def test_ray_data_writes_the_file_that_one_process_writes(numeric_run, tmp_path):
    table = pd.concat([ftd_ray.simulate("b", seed=2, mixes=100)] * 25, ignore_index=True)
    table.assign(Row=table.index).to_csv(tmp_path / "in.csv", index=False)
    bad = table.assign(W=table["W"].astype(str).mask(table.index == 20_000, "wet"))
    bad.to_csv(tmp_path / "bad.csv", index=False)
    run = shutil.copytree(numeric_run, tmp_path / "run")

    def predict(source, out, *options):
        command = [BIN / "ftd", "predict", run, source, "--out", out, *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    here = predict("in.csv", "here.csv")
    with start_embedded(2) as address:
        on_ray = ["--address", address()]
        there, refused = (predict(f"{n}.csv", f"{n}-ray.csv", *on_ray) for n in ("in", "bad"))
    assert (there.returncode, there.stderr) == (0, "")
    assert there.stdout.replace("in-ray", "here") == here.stdout
    written = (pd.read_csv(tmp_path / name) for name in ("here.csv", "in-ray.csv"))
    pd.testing.assert_frame_equal(*written)
    assert refused.returncode == 2 and "data row 20001" in refused.stderr
    assert not (tmp_path / "bad-ray.csv").exists()
