"""Folds from another run, or from a column."""

import numpy as np
import pandas as pd
import pytest

import ftd_ray
from tests.refusals import refused

TABLE = ftd_ray.simulate("b", mixes=12, cycles=(0, 100, 200, 300))
FOLDS = np.repeat(np.tile([10, 2, 3], 4), 4)
OPTIONS = {"models": "ridge", "trials": 1}


def folds_of(run):
    rows = run.run.predictions.query("model == 'ridge' and inputs == 'all'")
    rows = rows[rows["holdout"] == run.run.summary.holdout]
    return rows.sort_values("row")["fold"].tolist()


def test_a_run_lends_its_folds_to_another_seed_and_other_inputs(study_in_process, tmp_path):
    first = study_in_process(TABLE, tmp_path / "first", folds=3, **OPTIONS)
    options = OPTIONS | {"seed": 5, "ignore": "CT", "folds_from": tmp_path / "first"}
    assert folds_of(study_in_process(TABLE, tmp_path / "second", **options)) == folds_of(first)
    with refused("bad-folds"):
        study_in_process(TABLE[::-1], tmp_path / "third", **options)


def test_a_column_gives_the_folds_and_is_no_input(study_in_process, tmp_path):
    table = TABLE.assign(Part=FOLDS)
    table.loc[1, "D_N"] = np.nan
    run = study_in_process(table, tmp_path, folds_from="part", **OPTIONS)
    assert folds_of(run) == np.delete(pd.factorize(FOLDS, sort=True)[0], 1).tolist()
    assert "Part" not in run.spec.input_names
    with refused("another-study"):
        study_in_process(table.assign(Part=FOLDS[::-1]), tmp_path, folds_from="part", **OPTIONS)


@pytest.mark.parametrize(
    ("column", "options", "kind"),
    [
        (np.arange(48) % 3, {}, "divided-group"),
        (np.zeros(48), {}, "bad-folds"),
        ([None, *FOLDS[1:]], {}, "bad-folds"),
        (FOLDS, {"repeats": 2}, "bad-folds"),
        (FOLDS, {"folds_from": "runs/none"}, "no-column"),
    ],
)
def test_folds_that_would_mislead_are_refused(study_in_process, tmp_path, column, options, kind):
    with refused(kind):
        study_in_process(TABLE.assign(Part=column), tmp_path, **{"folds_from": "Part"} | options)
