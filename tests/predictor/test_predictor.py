import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ftd_ray
from ftd_ray import UserError
from tests.refusals import refused


@pytest.fixture(scope="module")
def run(numeric_run):
    return ftd_ray.load(numeric_run)


@pytest.fixture(scope="module")
def new():
    return ftd_ray.simulate("b", seed=5, mixes=60)


def test_answer_keeps_the_rows_and_matches_columns_by_name(run, new):
    answer = run.predict(new)
    added = ["D_N predicted", "D_N lower", "D_N upper", "flags"]
    assert list(answer.columns) == [*new.columns, *added]
    shuffled = run.predict(new.iloc[::-1, ::-1].drop(columns="D_N"))
    np.testing.assert_allclose(shuffled["D_N predicted"][::-1], answer["D_N predicted"], atol=1e-9)


def test_winner_is_its_weighted_members(run, new):
    weights = run.run.summary.weights["D_N"]
    blend = sum(
        weight * run.predict(new, name)["D_N predicted"] for name, weight in weights.items()
    )
    np.testing.assert_allclose(run.predict(new)["D_N predicted"], blend)
    assert sum(weights.values()) == pytest.approx(1)


def test_winner_is_physical_far_past_the_data(run, new):
    curve = run.predict(pd.concat([new[:1]] * 6).assign(NFTC=[0, 10, 120, 300, 900, 1e6]))
    assert curve[["D_N lower", "D_N predicted", "D_N upper"]].iloc[0].tolist() == [0, 0, 0]
    assert curve["D_N predicted"].is_monotonic_increasing
    assert curve["D_N upper"].max() <= 1 + 1e-12


def test_score_on_new_mixes_shows_skill_and_intervals_that_hold(run, new):
    scores = run.score(new).set_index("model")
    assert scores.loc["winner", "rmse"] < 0.7 * scores.loc["mean", "rmse"]
    assert 0.8 < scores.loc["winner", "coverage"] <= 1
    with pytest.raises(UserError, match="D_N"):
        run.score(new.drop(columns="D_N"))


def test_flags_name_the_column(run):
    seen = run.run.table.inputs.iloc[[4, 4, 4]].reset_index(drop=True)
    seen.loc[1, "W"], seen.loc[2, "C"] = 900, np.nan
    known, outside, blank = run.predict(seen)["flags"]
    assert known == "learned from simulated data"
    assert "outside the range of W" in outside
    assert "far from every training mix, most in W" in outside
    assert "blank C" in blank


def test_unseen_category_is_flagged_and_few_mixes_get_no_interval(study_in_process, tmp_path):
    table = ftd_ray.simulate("b", mixes=6).assign(Fibre=np.repeat(["None", "steel"], 27))
    answer = study_in_process(table, tmp_path, models="ridge", trials=1).predict(
        table[:2].assign(Fibre=["none ", "hemp"])
    )
    assert answer["D_N lower"].isna().all()
    assert answer["flags"].str.contains("no interval").all()
    assert answer["flags"].str.contains("unseen category in Fibre").tolist() == [False, True]


def test_mistakes_are_named(run, new, numeric_run, tmp_path):
    with pytest.raises(UserError, match=r"no model 'oracle'.*ridge"):
        run.predict(new, "oracle")
    with refused("no-run"):
        ftd_ray.load(tmp_path)
    newer = shutil.copytree(numeric_run, tmp_path / "newer")
    manifest = json.loads((newer / "run.json").read_text())
    (newer / "run.json").write_text(json.dumps(manifest | {"format": 99}))
    with refused("newer-format"):
        ftd_ray.load(newer)


def test_predicting_loads_no_ray_and_for_dnn_no_torch():
    run = Path(__file__).parent / "format-1/run"
    code = (
        "import sys, ftd_ray;"
        "run = ftd_ray.load(sys.argv[1]); rows = run.run.table.inputs;"
        "run.predict(rows, 'dnn'); run.predict(rows, 'lstm');"
        "assert 'torch' not in sys.modules;"
        "run.predict(rows);"
        "assert 'ray' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, run], check=True)


def test_the_caller_s_index_and_own_columns_survive(run, new):
    rows = new.sample(9, random_state=0).assign(flags="mine").rename(index="row {}".format)
    answer = run.predict(rows)
    assert answer.index.equals(rows.index) and answer["flags"].eq("mine").all()
    assert answer["flags (ftd)"].str.contains("simulated").all()
