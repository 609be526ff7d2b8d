import errno
import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import ftd_ray
from ftd_ray import UserError
from ftd_ray.data import Folder
from ftd_ray.models import SVMRegressor
from ftd_ray.predictor import Predictor
from ftd_ray.report.study import build
from ftd_ray.study import search, workers
from ftd_ray.study.ledger import Ledger
from ftd_ray.study.ownership import own
from tests.refusals import refused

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
    total, real, calls = len(unbroken.folder.names("ledger")), workers.work, []

    def work(*arguments):
        calls.append(arguments)
        if len(calls) == total - left_undone:
            raise KeyboardInterrupt
        return real(*arguments)

    with mock.patch.object(workers, "work", work):
        with pytest.raises(KeyboardInterrupt):
            study_in_process(TABLE, tmp_path, **OPTIONS)
        with refused("unfinished-run"):
            ftd_ray.load(tmp_path)
        assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)
    assert len(calls) == total + 1


@pytest.mark.parametrize("seed", range(4))
def test_order_of_finishing_changes_nothing(study_in_process, unbroken, tmp_path, seed):
    rng = np.random.default_rng(seed)

    class ManyWorkers(workers.Workers):
        cpus = at_once = 3 + 6 * seed

        def outcomes(self, timeout):
            rng.shuffle(self._orders)
            return super().outcomes(timeout)

    with mock.patch.object(workers, "Workers", ManyWorkers):
        assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)
    assert "pruned" in set(unbroken.trials["state"])


def test_an_added_model_reuses_the_trials_of_the_others(study_in_process, unbroken, tmp_path):
    study_in_process(TABLE, tmp_path, **OPTIONS | {"models": "ridge"})
    before = stored(tmp_path)
    assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)
    assert before.items() < stored(tmp_path).items()


def test_a_failure_is_tried_again_and_a_failed_refit_gives_its_cause(
    study_in_process, unbroken, tmp_path
):
    with mock.patch.object(SVMRegressor, "_fit_target", side_effect=ImportError("no libsvm")):
        assert (
            "no libsvm" in study_in_process(TABLE, tmp_path, **OPTIONS).run.summary.skipped["svm"]
        )
    with mock.patch.object(Ledger, "get", lambda *_: None):
        unsaved = mock.patch("ftd_ray.study.work.pack", side_effect=MemoryError("no room"))
        with unsaved, pytest.raises(UserError, match=r"every model failed.*no room"):
            study_in_process(TABLE, tmp_path, **OPTIONS)
    assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)


def test_damaged_and_foreign_files_are_named_and_made_again(
    study_in_process, unbroken, tmp_path, capsys
):
    out = shutil.copytree(unbroken.folder.path, tmp_path / "run")
    files = {model: out / file for model, file in unbroken.summary.files.items()}
    files["ridge"].write_bytes(files["ridge"].read_bytes()[:200])
    files["svm"].write_bytes(files["mean"].read_bytes())
    files["mean"].unlink()
    entries = sorted(out.glob("ledger/ridge.[12].*.mix.*"))[:2]
    entries[0].write_bytes(b"")
    entries[1].write_bytes(next(out.glob("ledger/svm.*")).read_bytes())
    (out / "ledger/Thumbs.db").write_text("not ours")
    for name in ("table.parquet", "scores.parquet", "summary.json", "progress.json"):
        (out / name).write_text("{")

    again = study_in_process(TABLE, out, **OPTIONS, progress=True)
    said = capsys.readouterr().err
    assert all(path.name in said for path in [*entries, Path("Thumbs.db")])
    assert all(files[model].name in said for model in ("ridge", "svm", "mean"))
    assert_same(again.run, unbroken)
    pd.testing.assert_frame_equal(
        again.predict(TABLE), ftd_ray.load(unbroken.folder).predict(TABLE)
    )

    (out / "run.json").write_text("[]")
    with pytest.raises(UserError, match=r"run\.json.* is damaged"):
        study_in_process(TABLE, out, **OPTIONS)


def test_a_format_1_run_is_refused_and_left_as_it_is(study_in_process, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "predictor/format-1/run", tmp_path / "run")
    before = {path: path.read_bytes() for path in out.rglob("[!.]*.*")}
    with refused("another-study"):
        study_in_process(TABLE, out, **OPTIONS)
    assert before == {path: path.read_bytes() for path in out.rglob("[!.]*.*")}


def test_more_trials_extend_a_finished_run(study_in_process, unbroken, tmp_path):
    study_in_process(TABLE, tmp_path, **OPTIONS | {"trials": 6})
    before = stored(tmp_path)
    assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)
    assert before.items() < stored(tmp_path).items()


def test_full_disk_loses_nothing(study_in_process, unbroken, tmp_path):
    answer = study_in_process(TABLE, tmp_path, **OPTIONS | {"trials": 2}).predict(TABLE)
    full = [None] * 8 + [OSError(errno.ENOSPC, "No space left on device")] * 9
    with mock.patch.object(os, "fsync", side_effect=full), pytest.raises(OSError, match="No space"):
        study_in_process(TABLE, tmp_path, **OPTIONS)
    pd.testing.assert_frame_equal(ftd_ray.load(tmp_path).predict(TABLE), answer)
    assert not list(tmp_path.rglob("*.part"))
    assert_same(study_in_process(TABLE, tmp_path, **OPTIONS).run, unbroken)


@pytest.mark.parametrize(
    ("table", "changed", "message"),
    [
        (TABLE, {"seed": 1}, "`seed`.* was 0 there, and is now 1"),
        (TABLE, {"models": "ridge"}, "also compares svm"),
        (TABLE, {"ignore": "CT"}, "`ignore`.* was not given there, and is now CT"),
        (TABLE, {"fewer_inputs": "W"}, "`fewer_inputs`.* is now W"),
        (TABLE, {"trials": 3}, "10 trials of ridge, and they can only be raised"),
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
    with own(Folder(tmp_path)), pytest.raises(UserError, match="another study is writing"):
        study_in_process(TABLE, tmp_path, **OPTIONS)
    (tmp_path / "report.html").write_text("mine")
    with refused("another-study"):
        study_in_process(TABLE, tmp_path, **OPTIONS)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_new_results_remove_the_old_report_but_no_file_of_the_user(study_in_process, tmp_path):
    options = {"trials": 1, "folds": 3}
    study_in_process(TABLE, tmp_path, models="equation", **options)
    quick = [section for section in build.SECTIONS if section.module in ("equation", "methods")]
    with mock.patch.object(build, "SECTIONS", quick):
        build.write_report(Predictor(tmp_path))
    (tmp_path / "tables/mine.docx").write_text("edited")
    old = [tmp_path / name for name in ("report.html", "equation.xlsx", "tables/models.docx")]
    study_in_process(TABLE, tmp_path, models="equation", **options)
    assert all(path.exists() for path in old)
    study_in_process(TABLE, tmp_path, models="equation,ridge", **options)
    assert not any(path.exists() for path in old)
    assert Folder(tmp_path).names("tables") == ["mine.docx"]
