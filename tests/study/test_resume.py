import errno
import os
import random
from unittest import mock

import pandas as pd
import pytest

import ftd_ray
from ftd_ray import UserError
from ftd_ray.data import Folder
from ftd_ray.study import search, stages
from ftd_ray.study.ownership import _file_lock
from ftd_ray.study.schedule import Schedule

TABLE = ftd_ray.simulate("b", mixes=12, cycles=(0, 100, 200, 300))
OPTIONS = {"models": "ridge,svm", "trials": 10, "folds": 3}


@pytest.fixture(scope="module", autouse=True)
def _svm_is_costly():
    with mock.patch.object(search, "COSTLY_SECONDS", 0.01):
        yield


@pytest.fixture(scope="module")
def unbroken(study_in_process, tmp_path_factory):
    return study_in_process(TABLE, tmp_path_factory.mktemp("unbroken"), **OPTIONS).run


def assert_same(run, other):
    pd.testing.assert_frame_equal(run.leaderboard, other.leaderboard)
    columns = ["model", "trial", "state", "score", "params"]
    pd.testing.assert_frame_equal(run.trials[columns], other.trials[columns])


def stored(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("ledger/*.npz")}


@pytest.mark.parametrize("left_undone", [25, 2], ids=["searching", "refitting"])
def test_interrupted_study_repeats_nothing(study_in_process, unbroken, tmp_path, left_undone):
    total, real, calls = len(unbroken.folder.names("ledger")), stages.work, []

    def work(*arguments):
        calls.append(arguments)
        if len(calls) == total - left_undone:
            raise KeyboardInterrupt
        return real(*arguments)

    with mock.patch.object(stages, "work", work):
        with pytest.raises(KeyboardInterrupt):
            study_in_process(TABLE, tmp_path, **OPTIONS)
        with pytest.raises(UserError, match="has not finished"):
            ftd_ray.load(tmp_path)
        assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)
    assert len(calls) == total + 1


def test_order_of_finishing_changes_nothing(study_in_process, unbroken, tmp_path):
    rng = random.Random(0)
    with mock.patch.object(Schedule, "seconds", lambda *_: rng.random()):
        assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)
    assert "pruned" in set(unbroken.trials["state"])


def test_more_trials_extend_a_finished_run(study_in_process, unbroken, tmp_path):
    study_in_process(TABLE, tmp_path, **OPTIONS | {"trials": 6})
    before = stored(tmp_path)
    assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)
    assert before.items() < stored(tmp_path).items()


def test_full_disk_loses_nothing(study_in_process, unbroken, tmp_path):
    answer = study_in_process(TABLE, tmp_path, **OPTIONS | {"trials": 2}).predict(TABLE)
    full = [None] * 5 + [OSError(errno.ENOSPC, "No space left on device")] * 9
    with mock.patch.object(os, "fsync", side_effect=full), pytest.raises(OSError, match="No space"):
        study_in_process(TABLE, tmp_path, **OPTIONS)
    pd.testing.assert_frame_equal(ftd_ray.load(tmp_path).predict(TABLE), answer)
    assert not list(tmp_path.rglob("*.part"))
    assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)


@pytest.mark.parametrize(
    ("table", "changed", "message"),
    [
        (TABLE, {"seed": 1}, "--seed was 0 and is now 1"),
        (TABLE, {"models": "ridge"}, "--models was ridge,svm and is now ridge"),
        (TABLE, {"ignore": "CT"}, "--ignore was not given and is now CT"),
        (TABLE, {"trials": 3}, "--trials can only be raised"),
        (TABLE[4:], {}, "48 rows then, 44 now"),
        (TABLE.assign(W=TABLE["W"] + 1), {}, "the data differs .in 'W'"),
    ],
)
def test_another_study_is_refused_by_name(study_in_process, unbroken, table, changed, message):
    before = unbroken.folder.read("run.json")
    with pytest.raises(UserError, match=message):
        study_in_process(table, unbroken.folder.uri, **OPTIONS | changed)
    assert unbroken.folder.read("run.json") == before


def test_second_writer_and_foreign_files_are_refused(study_in_process, tmp_path):
    with _file_lock(Folder(tmp_path)), pytest.raises(UserError, match="another study is writing"):
        study_in_process(TABLE, tmp_path, **OPTIONS)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(UserError, match=r"already has a report\.html"):
        study_in_process(TABLE, tmp_path, **OPTIONS)
    assert (tmp_path / "report.html").read_text() == "mine"
