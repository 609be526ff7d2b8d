"""A study on a real, embedded Ray, as Tune's callbacks see it."""

import json
from collections import defaultdict

import pandas as pd
import pytest
from ray import tune

import ftd_ray
from ftd_ray.study import search
from ftd_ray.study.workers import has_cuda

TABLE = ftd_ray.simulate("b", mixes=12, cycles=(0, 100, 200, 300))
LOCAL_MODULE = """
from sklearn.linear_model import Ridge

class Mine(Ridge):
    space = {"alpha": (0.01, 100.0, True)}
"""


class Recorder(tune.Callback):
    def __init__(self):
        self.configs, self.reports, self.ended = {}, defaultdict(list), []

    def on_trial_result(self, iteration, trials, trial, result, **info):
        json.dumps(result)  # as any logger might
        key = trial.config["model"], trial.config["trial"]
        self.configs[key] = trial.config
        self.reports[key].append((result["folds"], result["score"]))

    def on_trial_complete(self, iteration, trials, trial, **info):
        self.ended.append(trial.trial_id)


def test_tune_runs_each_trial_and_the_result_is_that_of_one_process(
    study_in_process, tmp_path, monkeypatch
):
    monkeypatch.setattr(search, "COSTLY_SECONDS", 0)
    monkeypatch.setenv("FTD_TRUST_FILE", str(tmp_path / "trusted"))
    (tmp_path / "mine.py").write_text(LOCAL_MODULE)
    options = {"models": f"svm,{tmp_path}/mine.py:Mine", "trials": 6, "folds": 3}
    seen, out = Recorder(), tmp_path / "run"
    on_ray = {"callbacks": [seen], "track": "tensorboard", "cpus": 2, "report": False}
    run = ftd_ray.run_study(TABLE, out=out, **options, **on_ray).run

    expected = study_in_process(TABLE, tmp_path / "here", **options)
    pd.testing.assert_frame_equal(run.leaderboard, expected.leaderboard)
    assert len(seen.ended) == len(run.trials) == len(list(out.glob("tensorboard/*/events.*")))
    assert "pruned" in set(run.trials["state"])
    assert sum(map(len, seen.reports.values())) < 3 * len(run.trials)
    for trial in run.trials.itertuples():
        key = trial.model, trial.trial
        assert json.loads(trial.params).items() <= seen.configs[key].items()
        if trial.state == "complete":
            assert [folds for folds, _ in seen.reports[key]] == [1, 2, 3]
            assert seen.reports[key][-1][1] == pytest.approx(trial.score)
    assert not list(out.rglob("*.pkl"))


@pytest.mark.parametrize(("chip", "usable"), [("A10G", True), ("M60", True), ("M2-Pro", False)])
def test_an_apple_gpu_does_not_count(chip, usable):
    labels = {"ray.io/accelerator-type": chip}
    assert has_cuda({"Alive": True, "Resources": {"GPU": 1}, "Labels": labels}) == usable
