"""Sweeps, and dry runs."""

from unittest import mock

import pandas as pd
import pytest
from click.testing import CliRunner

import ftd_ray
from ftd_ray.cli import main
from ftd_ray.models import SVMRegressor
from ftd_ray.study import workers
from ftd_ray.study.ownership import status
from tests.refusals import refused

TABLE = ftd_ray.simulate("b", mixes=12, cycles=(0, 100, 200, 300))
OPTIONS = {"models": "ridge", "trials": 5, "folds": 3}
COMMON = """
table = "mixes.csv"
out = "sweep"
models = "ridge"
trials = 5
folds = 3
report = false
progress = false
"""


@pytest.fixture
def sweep_file(tmp_path):
    def write(matrix):
        TABLE.to_csv(tmp_path / "mixes.csv", index=False)
        (tmp_path / "sweep.toml").write_text(f"{COMMON}\n[matrix]\n{matrix}")
        return tmp_path / "sweep.toml"

    return write


def test_each_combination_is_the_study_that_it_would_be_alone(sweep_file, study_in_process):
    file = sweep_file('seed = [0, 1]\nignore = [[], ["CT"]]')
    result = ftd_ray.run_sweep(file, cpus=2, track="tensorboard")
    names = [f"ignore-{ignored}_seed-{seed}" for seed in (0, 1) for ignored in ("none", "CT")]
    assert list(result.runs) == names
    alone = study_in_process(
        file.with_name("mixes.csv"), file.with_name("alone"), seed=1, ignore="CT", **OPTIONS
    )
    pd.testing.assert_frame_equal(result.runs[names[-1]].leaderboard, alone.leaderboard)
    compared = pd.read_csv(file.with_name("sweep") / "comparison.csv")
    assert list(compared["run"]) == names and {"seed", "ignore", "difference_low"} < set(compared)
    for name, run in result.runs.items():
        assert len(run.run.folder.names("tensorboard")) == len(run.trials)
        assert status(file.with_name("sweep") / name).state == "finished"
    assert status(file.with_name("sweep")).state == "finished"


def test_a_sweep_resumes_and_grows_without_repeating_a_fit(sweep_file):
    real, done = workers.work, []

    def work(plan, fit, backend):
        done.append((plan.settings.seed, fit.key))
        if len(done) == 20:
            done[-1] = None
            raise KeyboardInterrupt
        return real(plan, fit, backend)

    with mock.patch.object(workers, "work", work):
        with pytest.raises(KeyboardInterrupt):
            ftd_ray.run_sweep(file := sweep_file("seed = [0, 1]"), in_process=True)
        assert status(file.with_name("sweep")).state == "stopped"
        result = ftd_ray.run_sweep(sweep_file("seed = [0, 1, 2]"), in_process=True)
    assert len(result.runs) == 3
    assert len(done) == len(set(done))


def test_failed_studies_stop_no_other_and_are_named(sweep_file, monkeypatch):
    monkeypatch.setattr(SVMRegressor, "_fit_target", lambda *_: 1 / 0)
    file = sweep_file('models = ["svm", "ridge"]\ntable = ["gone.csv", "mixes.csv"]')
    done = CliRunner().invoke(main, ["sweep", str(file), "--in-process"], catch_exceptions=False)
    runs = pd.read_csv(file.parent / "sweep/runs.csv").set_index(["models", "table"])
    assert done.exit_code == 2
    assert runs["state"].tolist() == ["failed", "failed", "failed", "finished"]
    assert "ZeroDivisionError" in runs["error"]["svm", "mixes.csv"] and "gone.csv" in done.stderr
    assert "ridge" in ftd_ray.load(file.parent / "sweep" / runs["run"].iloc[-1]).names


def test_one_time_limit_leaves_every_study_a_model(sweep_file):
    result = ftd_ray.run_sweep(sweep_file("seed = [0, 1]"), time_limit=0.01)
    assert ["ridge" in run.names for run in result.runs.values()] == [True, True]


@pytest.mark.parametrize(
    ("matrix", "kind"),
    [
        ("", "bad-matrix"),
        ("seed = 3", "bad-matrix"),
        ("seed = []", "bad-matrix"),
        ("seed = [1, 1]", "bad-matrix"),
        ("cpus = [1, 2]", "bad-matrix"),
        ("sede = [1, 2]", "bad-option"),
        ("seed = [1, -2]", "bad-option"),
    ],
)
def test_a_bad_matrix_is_refused_before_anything_is_written(sweep_file, matrix, kind):
    with refused(kind):
        ftd_ray.run_sweep(file := sweep_file(matrix))
    assert not file.with_name("sweep").exists()


def test_a_value_cannot_lead_a_run_out_of_the_sweeps_folder(sweep_file):
    file = sweep_file('table = ["mixes.csv", "../%s/mixes.csv"]')
    file.write_text(file.read_text() % file.parent.name)
    assert not any("/" in name for name in ftd_ray.run_sweep(file, dry_run=True).parts)
    with refused("sweep"):
        ftd_ray.run_study(file)


def test_a_dry_run_counts_the_fits_that_are_left_and_writes_nothing(sweep_file):
    file, real, folds = sweep_file("seed = [0, 1]"), workers.work, []

    def work(plan, fit, backend):
        folds.extend(fit.folds)
        return real(plan, fit, backend)

    expected = ftd_ray.run_sweep(file, dry_run=True)
    said = CliRunner().invoke(main, ["sweep", str(file), "--dry-run"], catch_exceptions=False)
    assert f"{expected.fits} fits" in said.stdout and expected.cpu_hours > 0
    assert not file.with_name("sweep").exists()
    with mock.patch.object(workers, "work", work):
        runs = ftd_ray.run_sweep(file, in_process=True).runs.values()
    assert expected.trials == sum(len(run.trials) for run in runs)
    assert expected.fits == pytest.approx(len(folds), rel=0.2)
    assert ftd_ray.run_sweep(file, dry_run=True).fits == 0
