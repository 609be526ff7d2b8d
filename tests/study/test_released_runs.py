"""A study that a release began goes on in every later one."""

import shutil
from pathlib import Path

import pandas as pd


def stored(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("ledger/*.npz")}


def test_a_half_finished_run_of_format_2_keeps_its_trials_and_resumes(study_in_process, tmp_path):
    """A release made it, and took its scaling for a plain number. Never regenerate it."""
    saved = shutil.copytree(Path(__file__).with_name("format-2"), tmp_path / "saved")
    before = stored(saved / "run")
    options = {"target": "Scaling (g/m2)", "models": "ridge,svm", "trials": 12, "folds": 3}
    run = study_in_process(saved / "slabs.csv", saved / "run", **options)
    assert len(before) == 18 and before.items() <= stored(saved / "run").items()
    searched = {
        tuple(path.name.split(".")[:3]) for path in saved.glob("run/ledger/*.mix.*.all.npz")
    }
    assert len(searched) == len(run.trials) == 26
    before = stored(saved / "run")
    study_in_process(saved / "slabs.csv", saved / "run", **options)
    assert before == stored(saved / "run"), "it keeps its order of trials once it has format 3"
    assert run.spec.targets[0].quantity is None
    mixes = pd.read_csv(saved / "slabs.csv").query("Cycles == 56")
    compared = run.whatif(mixes, require="scaling <= 800 g/m2")
    assert (compared["chance"] > 0.5).equals(compared["Scaling (g/m2) predicted"] < 800)
