"""Runs that released versions saved must always open. Never regenerate one of them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import ftd_ray
from ftd_ray.data.storage import pack, unpack

SAVED = Path(__file__).parent / "format-1"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_format_predicts_what_it_did_when_saved(version):
    saved = SAVED.with_name(f"format-{version}")
    run, expected = ftd_ray.load(saved / "run"), pd.read_csv(saved / "expected.csv")
    assert set(run.names) == set(expected["model"])
    for model, rows in expected.groupby("model"):
        rows = rows.drop(columns="model")
        answer = run.predict(saved / "rows.csv", model)[rows.columns]
        np.testing.assert_allclose(answer, rows, rtol=1e-4, atol=1e-5, err_msg=model)


def test_format_1_opens_whole(tmp_path):
    saved = ftd_ray.load(shutil.copytree(SAVED / "run", tmp_path / "run"))
    run = saved.run
    assert set(run.leaderboard["model"]) >= set(saved.names)
    assert len(run.predictions) > len(run.table) > 0
    assert set(run.histories["model"]) >= {"dnn", "mdl-msa"}
    assert saved.forecast(SAVED / "rows.csv")["RDME predicted"].notna().all()


def test_format_1_is_scored_by_today_s_rules():
    saved = ftd_ray.load(SAVED / "run")
    board, table = saved.leaderboard, saved.run.table
    assert "cycles-only" in set(board["model"]) and board["skill"].notna().all()
    assert board["rows"].max() == (table.inputs["NOC"] > 0).sum()
    assert set(saved.verdicts) == {"MLR (%)", "RDME"}


FILES = ["run.json", "summary.json", "table.json", "table.parquet", "predictions.parquet"]


@pytest.mark.parametrize(
    "name", [*FILES, "scores.parquet", "trials.csv", "histories.parquet", "model"]
)
@pytest.mark.parametrize("harm", ["cut short", "missing", "foreign"])
def test_a_damaged_or_foreign_file_is_named(numeric_run, tmp_path, name, harm):
    folder = shutil.copytree(numeric_run, tmp_path / "run", ignore=shutil.ignore_patterns("ledger"))
    files = ftd_ray.load(folder).run.summary.files
    foreign = (
        b"{}" if name.endswith((".json", ".csv")) else (SAVED / "run/table.parquet").read_bytes()
    )
    if name == "model":
        name, foreign = files["ridge"], (SAVED / "run/models/ridge-0.npz").read_bytes()
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if harm != "missing":
        (folder / name).write_bytes(foreign if harm == "foreign" else content[:20])
    unfinished = (name, harm) == ("summary.json", "missing")
    with pytest.raises(ftd_ray.UserError, match="not finished" if unfinished else name):
        saved = ftd_ray.load(folder).preload()
        _ = saved.run.trials, saved.run.histories


kinds = st.sampled_from([np.float32, np.float64, np.int64, bool])
values = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
trees = st.recursive(
    values | arrays.arrays(kinds, arrays.array_shapes()),
    lambda children: st.lists(children) | st.dictionaries(st.text(), children),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(trees)
def test_what_is_packed_comes_back(tree):
    np.testing.assert_equal(unpack(pack(tree)), tree)


def test_objects_are_refused_rather_than_pickled():
    with pytest.raises(TypeError, match="Path"):
        pack({"file": Path()})
    with pytest.raises(ValueError, match="pickle"):
        pack(np.array([Path()]))
