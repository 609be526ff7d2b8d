"""What a study finds and stores, with its fits run in this process."""

import re
import shutil
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.neighbors import KNeighborsRegressor

import ftd_ray
from ftd_ray import UserError
from ftd_ray.cli import main
from ftd_ray.models import RidgeRegressor, SVMRegressor
from ftd_ray.predictor.trials import optuna_study
from ftd_ray.study import search

TABLE = ftd_ray.simulate("b", mixes=15, cycles=(0, 100, 200, 300))


def test_leaderboard_and_trials_have_their_documented_form(numeric_run):
    board, trials = (pd.read_csv(numeric_run / name) for name in ("leaderboard.csv", "trials.csv"))
    assert list(board.columns[:7]) == ["model", "target", "holdout", "rmse", "mae", "r2", "mape"]
    models = ["winner", "mean", "cycles-only", "ridge", "svm", "elm", "gp", "extra-trees"]
    expected = {(model, holdout) for model in models for holdout in ("mix", "rows")}
    assert sorted(zip(board["model"], board["holdout"], strict=True)) == sorted(expected)
    assert (board["rmse_low"] < board["rmse"]).all()
    assert len(trials) == 12
    assert datetime.fromisoformat(trials["finished_at"][0]).utcoffset() == timedelta(0)


def test_no_mix_is_on_both_sides_and_scores_are_pooled(numeric_run):
    run = ftd_ray.load(numeric_run).run
    rows = run.predictions.query("model == 'winner' and holdout == 'mix'")
    scored = run.scored.query("model == 'winner' and holdout == 'mix'")
    assert sorted(rows["row"]) == list(range(len(run.table)))
    assert rows.groupby(run.table.groups("mix")[rows["row"]])["fold"].nunique().max() == 1
    reported = run.leaderboard.query("model == 'winner' and holdout == 'mix'")["rmse"].item()
    errors = scored["measured"] - scored["predicted"]
    assert reported == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_noise_scores_no_skill_though_random_rows_say_it_does(study_in_process, tmp_path):
    rng, mix = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    table = pd.DataFrame(rng.normal(size=(40, 5))[mix], columns=list("pqrst"))
    table["cycles"] = np.tile([10, 20, 30, 40], 40)
    table["y"] = rng.normal(size=40)[mix] + 0.2 * rng.normal(size=160)
    models = ["svm,elm,rbfnn", {"memory": KNeighborsRegressor(2)}]
    run = study_in_process(table, tmp_path, target="y", models=models, trials=24)
    r2 = run.leaderboard.set_index(["model", "holdout"])["r2"]
    assert r2["winner", "mix"] < 0.03
    assert r2[:, "rows"].max() > 0.2
    assert not run.verdicts["y"].has_skill


def test_papers_sizes_are_the_first_trial(numeric_run):
    first = pd.read_csv(numeric_run / "trials.csv").query("trial == 0").set_index("model")["params"]
    assert '"C": 0.8' in first["svm"]
    assert '"hidden": 100' in first["elm"]


def test_text_is_compared_with_no_text_and_with_the_sources_id(text_run):
    run = ftd_ray.load(text_run)
    assert "source-id" in set(run.leaderboard["model"])
    assert "source-id" not in run.names
    assert not any(column.after_test for column in run.spec.inputs)
    assert {"dnn", "mdl-gru", "mdl-msa"} == set(run.run.histories.query("fold == -1")["model"])


def test_sources_are_held_out_when_there_are_no_cycles(study_in_process, tmp_path):
    table = ftd_ray.simulate("b", mixes=30, sources=6).query("NFTC == 300").drop(columns="NFTC")
    run = study_in_process(table, tmp_path, models="ridge", trials=1)
    assert set(run.leaderboard["holdout"]) == {"source", "rows"}


def test_a_failed_trial_is_recorded_and_the_study_goes_on(study_in_process, tmp_path, monkeypatch):
    monkeypatch.setattr(SVMRegressor, "_fit_target", lambda *_: 1 / 0)
    run = study_in_process(TABLE, tmp_path / "some", models="svm,ridge", trials=6).run
    assert set(run.trials.query("model == 'svm'")["state"]) == {"failed"}
    assert "ZeroDivisionError" in run.summary.skipped["svm"]
    assert "svm" not in run.summary.weights["D_N"]
    with pytest.raises(UserError, match=r"every model failed.*ZeroDivisionError"):
        study_in_process(TABLE, tmp_path / "all", models="svm", trials=2)


def test_costly_models_are_pruned_on_their_first_fold(study_in_process, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "COSTLY_SECONDS", 0)
    trials = study_in_process(TABLE, tmp_path, models="svm", trials=8).run.trials
    pruned = trials.query("model == 'svm' and state == 'pruned'")["trial"]
    assert 0 < len(pruned) < 8
    assert len(list(tmp_path.glob(f"ledger/svm.{pruned.iloc[0]}.*"))) == 1


def test_the_summary_says_what_search_ran_and_optuna_can_read_it(study_in_process, tmp_path):
    run = study_in_process(TABLE, tmp_path, models="ridge", trials=10, folds=3).run
    assert list(run.trials.query("model == 'ridge'")["sampler"]) == (
        ["preset"] + ["random"] * 3 + ["tpe"] * 6
    )
    assert (run.summary.search["ridge"]["tpe"], run.summary.search["mean"]["tpe"]) == (6, 0)
    study = optuna_study(run, "ridge")
    assert len(study.trials) == 10
    assert study.best_params == {"alpha": run.summary.params["ridge"]["alpha"]}
    with pytest.raises(UserError, match="no search of 'mean'; it has ridge"):
        optuna_study(run, "mean")


def test_each_repeat_is_the_study_of_the_next_seed(study_in_process, tmp_path):
    options = {"models": "ridge,svm", "trials": 2, "folds": 3}
    both = study_in_process(TABLE, tmp_path / "both", repeats=2, **options).run
    singles = [study_in_process(TABLE, tmp_path / f"{n}", seed=n, **options).run for n in (0, 1)]
    headline = "holdout == 'mix' and inputs == 'all'"
    for repeat, single in enumerate(singles):
        repeated = both.predictions.query(f"repeat == {repeat} and {headline}")
        alone = single.predictions.query(headline)
        np.testing.assert_array_equal(repeated["predicted"], alone["predicted"])
    winner = "model == 'winner' and holdout == 'mix'"
    errors = [single.leaderboard.query(winner)["rmse"].item() for single in singles]
    assert both.leaderboard.query(winner)["rmse"].item() == pytest.approx(np.mean(errors))
    assert (both.summary.repeats, both.summary.weights) == (2, singles[0].summary.weights)


def test_all_folds_leave_out_one_source_at_a_time(study_in_process, tmp_path):
    table = ftd_ray.simulate("b", mixes=24, sources=12, cycles=(0, 100, 200))
    run = study_in_process(table, tmp_path, models="ridge", trials=2, folds="all").run
    rows = run.predictions.query("model == 'winner' and holdout == 'source'")
    pairs = set(zip(rows["fold"], run.table.identity["source"][rows["row"]], strict=True))
    assert len(pairs) == 12
    assert run.summary.folds == {"source": 12, "rows": 5}
    assert len(rows) == len(table)


def test_no_time_at_all_still_leaves_a_usable_run(tmp_path):
    run = ftd_ray.run_study(TABLE, out=tmp_path, models="ridge,gp", time_limit=0.01, progress=False)
    assert run.run.summary.skipped == {"gp": "it did not fit in the time limit"}
    assert run.predict(TABLE)["D_N predicted"].notna().all()
    assert not (tmp_path / "report.html").exists()


def test_paper_ssa_follows_the_papers_split_and_settings(study_in_process, tmp_path):
    run = study_in_process(TABLE, tmp_path, preset="paper-ssa", models="svm,elm,rbfnn").run
    rows = run.scores.query("model == 'elm'").set_index(["inputs", "holdout"])["rows"]
    assert (rows["all", "train"], rows["all", "test"], rows["fewer", "test"]) == (54, 6, 6)
    assert rows["all", "mix"] == 60
    params = run.summary.params
    assert (params["elm"]["ridge"], params["svm"]["C"], params["rbfnn"]["spread"]) == (0, 0.8, 100)
    assert len(run.summary.fewer_inputs) == 6
    assert "NFTC" in run.summary.fewer_inputs


def test_paper_mdl_searches_within_its_training_rows(study_in_process, tmp_path, monkeypatch):
    monkeypatch.setattr("ftd_ray.models.dnn.PAPER_EPOCHS", 3)
    monkeypatch.setattr("ftd_ray.models.DNNRegressor._epochs", lambda *_: 3)
    table = ftd_ray.simulate("a", mixes=20, words=8, cycles=(0, 100, 200))
    run = study_in_process(table, tmp_path, preset="paper-mdl", models="dnn,mdl-gru", trials=1).run
    rows = run.predictions.query("model == 'mdl-gru'").groupby("holdout")["row"].agg(set)
    assert (len(rows["test"]), len(rows["mix"]), rows["rows"]) == (12, 60, rows["train"])
    assert run.summary.objective == "mae"
    assert run.summary.params["mdl-gru"]["recipe"] == "paper"
    assert len(run.table.spec.text_names) == 4


def test_large_tables_are_sampled_and_it_is_said(study_in_process, tmp_path, monkeypatch):
    monkeypatch.setattr(RidgeRegressor, "most_rows", 20)
    run = study_in_process(TABLE, tmp_path, models="ridge", trials=1).run
    assert run.summary.notes == ["ridge learned from a sample of 20 rows."]


def test_study_file_fills_the_same_settings(study_in_process, tmp_path):
    TABLE.to_csv(tmp_path / "mixes.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'table = "mixes.csv"\nmodels = ["ridge"]\ntrials = 5\nseed = 3'
    )
    run = study_in_process(tmp_path / "study.toml", tmp_path / "run", trials=2).run
    assert (run.manifest.settings["seed"], len(run.trials)) == (3, 4)
    shutil.move(tmp_path / "run", tmp_path / "moved")
    assert len(ftd_ray.load(tmp_path / "moved").predict(TABLE)) == len(TABLE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "svn"}, "no model 'svn'"),
        ({"models": "mdl-gru"}, "needs a text column"),
        ({"folds": 16}, "at least 16 of them, but the table has 15"),
        ({"folds": "some"}, "from 2 to 20, or all"),
        ({"ray_train": "ridge"}, "among the networks"),
        ({"in_process": True, "track": "tensorboard"}, "need Ray Tune"),
        ({"trials": 0}, "`trials`: .*greater than 0"),
        ({"trails": 3}, "`trails`: there is no such option"),
        ({"holdout": "source", "ignore": "Source"}, "`source`"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        ftd_ray.run_study(TABLE, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_the_printed_summary_leads_with_the_verdict_and_gives_the_spread(tmp_path):
    TABLE.to_csv(tmp_path / "mixes.csv", index=False)
    flags = "--models ridge --trials 1 --repeats 2 --in-process --no-report"
    arguments = ["study", f"{tmp_path}/mixes.csv", f"--out={tmp_path}/run", *flags.split()]
    said = CliRunner().invoke(main, arguments, catch_exceptions=False).stdout
    headline = ftd_ray.load(tmp_path / "run").verdicts["D_N"].headline
    assert said.index("NFTC") < said.index(headline) < said.index("Skill") < said.index(" ± ")


def test_a_small_network_can_be_pruned_after_its_presets(study_in_process, tmp_path, monkeypatch):
    monkeypatch.setattr("ftd_ray.models.DNNRegressor._epochs", lambda *_: 2)
    trials = study_in_process(TABLE, tmp_path, models="dnn", trials=6, folds=3).run.trials
    assert set(trials.query("state == 'pruned'")["sampler"]) <= {"random", "tpe"}
    assert "pruned" in set(trials["state"])


def test_the_summary_counts_failed_trials_and_gives_the_first_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(SVMRegressor, "_fit_target", lambda *_: 1 / 0)
    TABLE.to_csv(tmp_path / "mixes.csv", index=False)
    flags = "--models ridge,svm --trials 2 --folds 3 --in-process --no-report"
    arguments = ["study", f"{tmp_path}/mixes.csv", f"--out={tmp_path}/run", *flags.split()]
    said = CliRunner().invoke(main, arguments, catch_exceptions=False).stdout
    assert re.search(r"2 of 6 trials failed.*svm.*ZeroDivisionError", said)


def test_a_study_goes_on_while_a_spreadsheet_holds_its_trials(
    study_in_process, tmp_path, monkeypatch
):
    def held(*_):
        raise PermissionError

    monkeypatch.setattr("ftd_ray.study.stages.write_trials", held)
    assert "ridge" in study_in_process(TABLE, tmp_path, models="ridge", trials=2, folds=3).names
