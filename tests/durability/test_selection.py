"""Grading part of a table, and knowing which of its tests have ended."""

import numpy as np
import pandas as pd
import pytest

from ftd_ray.data import UserError
from ftd_ray.durability import grade, grade_readings
from tests.refusals import refused

COLUMNS = ["Job", "Mix", "Specimen", "Cycles", "RDM (%)"]


def log(seed=0, until=300):
    """A running log of two jobs, with two mixes of three beams each."""
    rates = iter(np.random.default_rng(seed).uniform(0.02, 0.12, 12))
    beams = [(f"J-{m // 2}", f"M{m}", beam, next(rates)) for m in range(4) for beam in "ABC"]
    rows = [(*who, n, 100 - rate * n) for *who, rate in beams for n in range(0, until + 1, 30)]
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.mark.parametrize("seed", range(5))
def test_a_selection_is_graded_as_if_the_other_rows_were_deleted(seed):
    table, asked = log(seed), {"standard": "c666", "require": "DF >= 80"}
    chosen = grade(table, only="Job=J-1", exclude="M2/B=dropped", **asked)
    alone = grade(table.query("Job == 'J-1' and not (Mix == 'M2' and Specimen == 'B')"), **asked)
    pd.testing.assert_frame_equal(chosen.drop(columns="notes"), alone.drop(columns="notes"))
    assert "dropped" in chosen["notes"][0] and "dropped" not in chosen["notes"][1]


@pytest.mark.parametrize(
    ("only", "mixes"), [("m1", ["M1"]), ("J-0", ["M0", "M1"]), (["M3", "M0"], ["M0", "M3"])]
)
def test_only_takes_mixes_or_a_job(only, mixes):
    graded = grade_readings(log(), only=only)
    assert graded.grades["mix"].tolist() == mixes and graded.readings.extent.mixes == len(mixes)


@pytest.mark.parametrize("options", [{"only": "J-1"}, {"exclude": "M0/A=cracked"}])
def test_an_odd_cell_that_is_left_out_raises_no_question(options):
    table = log()
    table.loc[4, "RDM (%)"] = 35
    with pytest.raises(UserError):
        grade(table, standard="c666")
    assert grade(table, standard="c666", **options)["durability_factor"].gt(60).all()


def test_a_requirement_on_a_raw_column_sees_only_the_selection():
    table = log().assign(**{"Frequency (Hz)": lambda rows: 200 * rows["RDM (%)"] ** 0.5})
    asked = {"standard": "c666", "require": "`Frequency (Hz)` >= 1500 at 300"}
    graded = grade_readings(table.drop(columns="RDM (%)"), only="M1", exclude="B=fell", **asked)
    assert graded.grades["result"].tolist() == ["pass"]
    assert graded.specimens["specimen"].tolist() == ["A", "C"]


def test_a_specimen_needs_no_mix_if_only_one_is_left():
    graded = grade_readings(log(), only="M1", exclude="b=cracked = unfit")
    assert graded.specimens["specimen"].tolist() == ["A", "C"]
    assert graded.excluded[0][:3] == ("M1", "B", "cracked = unfit")


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"only": "M9"}, "no-such-mix"),
        ({"only": "Job=M1"}, "no-such-mix"),
        ({"exclude": "B=dropped"}, "which-specimen"),
        ({"exclude": "M1/D=dropped"}, "which-specimen"),
        ({"exclude": "M1/B"}, "bad-option"),
        ({"exclude": "M1/B= "}, "bad-option"),
        ({"exclude": ["M1/A=a", "M1/B=b", "M1/C=c"]}, "bad-option"),
    ],
)
def test_a_doubtful_selection_is_refused(options, kind):
    with refused(kind):
        grade(log(), **options)


def test_a_mix_that_has_not_been_read_cannot_be_graded_alone():
    table = log()
    table.loc[table["Mix"] == "M1", "RDM (%)"] = np.nan
    with refused("no-readings"):
        grade(table, only="M1")


def beams(*curves):
    rows = [(beam, 25 * n, p) for beam, curve in enumerate(curves) for n, p in enumerate(curve)]
    return pd.DataFrame(rows, columns=COLUMNS[2:]).assign(**{"Mix": "M", "Mass loss (%)": 0.0})


SOUND, FAILED = [100, 98, 96, 94, 92], [100, 85, 70, 55]


@pytest.mark.parametrize(
    ("table", "options", "is_interim"),
    [
        (beams(SOUND, SOUND), {"standard": "c666"}, True),
        (beams(SOUND, SOUND), {"standard": "c666", "test_cycles": 100}, False),
        (beams(SOUND, FAILED), {"standard": "c666", "require": "DF >= 80"}, True),
        (beams(FAILED, FAILED), {"standard": "c666"}, False),
        (beams(SOUND, SOUND), {"standard": "gb-rapid"}, True),
        (beams(SOUND, SOUND), {"standard": "gb-rapid", "require": "F100"}, False),
        (beams(SOUND, SOUND), {"standard": "gb-rapid", "require": "F150"}, True),
        (beams(FAILED, FAILED), {"standard": "gb-rapid"}, False),
    ],
)
def test_a_test_is_interim_until_its_length_or_its_stopping_rule(table, options, is_interim):
    assert grade_readings(table, **options).unfinished == (["M"] if is_interim else [])


def test_a_named_c666_test_has_an_f_grade_only_if_one_is_required():
    table = beams(FAILED, FAILED).drop(columns="Mass loss (%)")
    plain = grade(table, standard="c666").iloc[0]
    assert plain["frost_grade"] == "" and "mass" not in plain["notes"]
    assert grade(table, standard="c666", require="F100")["frost_grade"].item() == "F50"
