"""Watching and cancelling a study from outside, and the lease of a run in an object store."""

import threading

import pytest

import ftd_ray
from ftd_ray import UserError
from ftd_ray.data import Folder
from ftd_ray.study import ownership
from ftd_ray.study.ownership import cancel, own, status
from ftd_ray.study.progress import PROGRESS_FILE, Progress

TABLE = ftd_ray.simulate("b", mixes=12, cycles=(0, 100, 200, 300))
OPTIONS = {"models": "ridge", "trials": 6, "folds": 3}


class Bucket(Folder):
    is_local = False


def test_others_see_the_progress_and_can_cancel(study_in_process, tmp_path, monkeypatch):
    monkeypatch.setattr(ownership, "_CHECK_SECONDS", 0)
    seen = []

    def cancel_the_search(progress):
        if progress.stage == "search" and not seen:
            seen.append((progress, status(tmp_path)))
            cancel(tmp_path)

    assert status(tmp_path) is None
    with pytest.raises(KeyboardInterrupt):
        study_in_process(TABLE, tmp_path, on_progress=cancel_the_search, **OPTIONS)
    ((told, read),) = seen
    assert told == read
    assert (read.state, read.stage) == ("running", "search")
    assert read.seconds_left > 0
    assert status(tmp_path).state == "stopped"

    steps = []
    study_in_process(TABLE, tmp_path, on_progress=steps.append, **OPTIONS)
    shares = [step.share for step in steps]
    assert shares == sorted(shares)
    assert (status(tmp_path).state, shares[-1]) == ("finished", 1)


def test_a_killed_study_counts_as_stopped_and_a_failed_one_gives_its_cause(
    study_in_process, tmp_path, monkeypatch
):
    Folder(tmp_path / "killed").write(PROGRESS_FILE, Progress(share=0.4).model_dump_json())
    assert (status(tmp_path / "killed").state, status(tmp_path / "killed").share) == (
        "stopped",
        0.4,
    )
    monkeypatch.setattr("ftd_ray.models.RidgeRegressor._fit_target", lambda *_: 1 / 0)
    with pytest.raises(UserError):
        study_in_process(TABLE, tmp_path / "failed", **OPTIONS)
    assert status(tmp_path / "failed").state == "failed"
    assert "ZeroDivisionError" in status(tmp_path / "failed").text


def test_a_study_stops_once_its_lease_is_taken_and_leaves_that_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(ownership, "HEARTBEAT_SECONDS", 0.01)
    bucket = Bucket(tmp_path)
    with pytest.raises(UserError, match="took over"), own(bucket) as check:
        for _ in range(3000):
            check()
            bucket.write(".lock", "another study")
            threading.Event().wait(0.01)
    assert bucket.exists(".lock")
