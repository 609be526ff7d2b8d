import numpy as np
import pytest

import ftd_ray
from ftd_ray.evaluation.metrics import metrics
from ftd_ray.predictor import verdict_lines


@pytest.fixture(scope="module")
def run(numeric_run):
    return ftd_ray.load(numeric_run)


def test_scores_leave_out_known_zeros_and_skill_is_against_the_better_baseline(run):
    board = run.leaderboard.query("holdout == 'mix'").set_index("model")
    rows = run.held_out().query("cycles > 0")
    expected = metrics(rows["measured"].to_numpy(), rows["predicted"].to_numpy())
    assert board.loc["winner", ["rmse", "rows"]].tolist() == pytest.approx([expected["rmse"], 192])
    skill = 1 - (board["rmse"] / board["rmse"]["cycles-only"]) ** 2
    np.testing.assert_allclose(board["skill"], skill, atol=1e-8)
    assert board["skill_low"]["winner"] < skill["winner"] < board["skill_high"]["winner"]


def test_ingredients_that_matter_are_said_to(run):
    verdict = run.verdicts["D_N"]
    assert verdict.has_skill and verdict.typical_error < verdict.bad_case_error
    simulated, headline, errors, *_ = verdict_lines(run.verdicts)
    assert "simulated" in simulated and "help to predict D_N" in headline and "one in ten" in errors


def test_ingredients_that_say_nothing_have_no_skill_however_high_r2(study_in_process, tmp_path):
    table = ftd_ray.simulate(mixes=30)
    severity = np.random.default_rng(0).uniform(0.15, 0.25, 30)
    severity[4] = 0.8
    table["D_N"] = severity.repeat(9) * table["NFTC"] / 300
    run = study_in_process(table, tmp_path, models="ridge", trials=1)
    verdict = run.verdicts["D_N"]
    assert not verdict.has_skill and "no-skill" in [each.kind for each in run.cautions()]
    assert all("no skill" in flags for flags in run.predict(table)["flags"])
    assert verdict.mix_errors.index[0] == "M5"
    assert "unsafe side" in verdict.lean and "0.800" in verdict.lean


def test_score_says_which_rows_were_trained_on(run):
    trained, new = ftd_ray.simulate(mixes=24), ftd_ray.simulate(mixes=3, seed=9)
    assert run.score(new).loc[0, ["rows", "trained_rows"]].tolist() == [24, 0]
    assert "192 were trained on" in run.score(trained)["notes"][0]
    later = trained[:9].assign(NFTC=trained["NFTC"][:9] * 0.99)
    assert "8 are further readings of mixes that were trained on" in run.score(later)["notes"][0]
