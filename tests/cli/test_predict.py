import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

import ftd_ray
from ftd_ray.cli import main


def ftd(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    ftd_ray.simulate("b", seed=9, mixes=3).to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "new.csv"


def test_predict_writes_what_python_answers(numeric_run, table, tmp_path):
    assert (
        ftd(
            "predict", numeric_run, table, "--out", tmp_path / "out.csv", "--model", "svm"
        ).exit_code
        == 0
    )
    expected = ftd_ray.load(numeric_run).predict(pd.read_csv(table), "svm")
    written = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_series_equal(written["D_N predicted"], expected["D_N predicted"])


def test_score_lists_every_saved_model(numeric_run, table):
    output = ftd("score", numeric_run, table).output
    assert all(name in output for name in ftd_ray.load(numeric_run).names)


def test_mistakes_exit_with_2_and_a_short_message(numeric_run, table, tmp_path):
    pd.read_csv(table).drop(columns="CT").to_csv(tmp_path / "short.csv", index=False)
    for arguments, cause in [
        (("predict", numeric_run, tmp_path / "short.csv", "--out", tmp_path / "o.csv"), "CT"),
        (("predict", tmp_path, table, "--out", tmp_path / "o.csv"), "not a run folder"),
        (("explain", numeric_run, table, "--out", table), "would replace"),
        (("study", table), "--out"),
        (("study", tmp_path / "absent.csv", "--out", tmp_path / "run"), "absent.csv"),
    ]:
        result = ftd(*arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, ftd_ray.cli; assert not {'numpy', 'pandas', 'ray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_explain_with_a_budget_states_its_error_and_still_adds_up(numeric_run, table, tmp_path):
    result = ftd("explain", numeric_run, table, "--out", tmp_path / "shap.csv", "--budget", 32)
    assert "standard error" in result.output
    totals = pd.read_csv(tmp_path / "shap.csv").groupby("row")["shap"].sum()
    predicted = ftd_ray.load(numeric_run).predict(table)["D_N predicted"]
    assert totals.tolist() == pytest.approx(predicted.tolist(), abs=1e-9)
