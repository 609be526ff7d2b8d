"""What would make the scores a lie is left out, refused or warned of."""

import numpy as np
import pandas as pd
import pytest

from ftd_ray.data import load_table, simulate
from tests.refusals import refused


@pytest.fixture
def frame():
    """Twelve mixes of nine readings, with no column that names them."""
    return simulate("b", mixes=12).drop(columns="Mix")


def per_mix(low, high):
    return np.repeat(np.linspace(low, high, 12).round(1), 9)


def noise(size):
    return np.random.default_rng(0).normal(size=size)


def said(table, level):
    return " ".join(finding.message for finding in table.findings if finding.level == level)


def left_out(table):
    return {finding.column for finding in table.findings if finding.kind == "left-out"}


def test_mixes_are_the_rows_equal_in_every_input_but_the_cycles(frame):
    table = load_table(frame)
    assert table.groups("mix").tolist() == np.repeat(range(12), 9).tolist()
    assert table.identity["mix"][0] == "Simulated study 1: mix 1"
    assert not table.findings


def test_a_name_used_by_two_sources_is_two_mixes(frame):
    table = load_table(frame.assign(Mix=np.repeat(list("ABC") * 4, 9)))
    assert table.identity["mix"].nunique() == 12


def test_a_blank_source_is_not_guessed_where_every_other_row_has_one(frame):
    frame.loc[[4, 27], "Source"] = None
    sources = load_table(frame).identity["source"]
    assert sources[[4, 27]].tolist() == ["Simulated study 1", ""]


def test_ingredients_written_once_under_a_repeated_name_are_filled_down():
    clean = simulate("b", mixes=12)
    design = clean.columns.difference(["Source", "Mix", "NFTC", "D_N"])
    typed = clean.copy()
    typed.loc[typed["NFTC"] > 0, design] = np.nan
    assert load_table(typed).fingerprint == load_table(clean).fingerprint


DRIFTING = {
    "a weighed mass": lambda f: {"Mass": 9500 + 30 * noise(len(f))},
    "a note": lambda f: {"Note": np.where(f["NFTC"] > 200, "cracked", "")},
    "both": lambda f: DRIFTING["a weighed mass"](f) | DRIFTING["a note"](f),
}


@pytest.mark.parametrize("case", DRIFTING)
def test_an_input_that_changes_with_the_cycles_cuts_no_mix_apart(frame, case):
    added = DRIFTING[case](frame)
    table = load_table(frame.assign(**added))
    assert table.fingerprint == load_table(frame).fingerprint
    assert left_out(table) == set(added)
    assert load_table(frame.assign(**added), keep=list(added)).groups("mix").max() == 11


@pytest.mark.parametrize("case", DRIFTING)
def test_an_input_that_changes_along_named_mixes_is_left_out(frame, case):
    added = DRIFTING[case](frame)
    named = frame.assign(Mix=np.repeat(range(12), 9), **added)
    table = load_table(named)
    assert table.spec.input_names == load_table(frame).spec.input_names
    assert said(table, "note").count("changes during a test") == len(added)
    kept = load_table(named, keep=list(added))
    assert "changes within a mix" in said(kept, "warning")
    assert set(added) < set(kept.spec.input_names)
    assert kept.curves.nunique() == 12


def test_a_mix_tested_in_two_media_is_held_out_whole_and_has_two_curves(frame):
    named = frame.assign(Mix=np.repeat([f"M{number}" for number in range(12)], 9))
    table = load_table(pd.concat([named.assign(Bath=bath) for bath in ("water", "brine")]))
    assert not table.findings
    assert (table.identity["mix"].nunique(), table.curves.nunique()) == (12, 24)
    assert table.curves.iloc[[0, -1]].tolist() == ["M0, Bath = water", "M11, Bath = brine"]


def test_drift_is_found_in_shuffled_rows_of_three_specimens(frame):
    frame = pd.concat([frame] * 3).sample(frac=1, random_state=0)
    table = load_table(frame.assign(Wiegung=9500 + 30 * noise(len(frame))))
    assert (left_out(table), table.groups("mix").max()) == ({"Wiegung"}, 11)


def test_two_drifting_inputs_are_found_in_shuffled_rows(frame):
    mass, speed = noise((2, len(frame)))
    table = load_table(frame.assign(Load=mass, Speed=speed).sample(frac=1, random_state=0))
    assert (left_out(table), table.groups("mix").max()) == ({"Load", "Speed"}, 11)


def test_mixes_read_once_are_ordinary():
    frame = simulate("b", mixes=200).drop(columns="Mix").groupby("CA").sample(1, random_state=0)
    assert load_table(frame).identity["mix"].nunique() == len(frame)


def test_a_series_that_varies_one_ingredient_is_ordinary():
    design = pd.MultiIndex.from_product(
        [[0.4, 0.5, 0.6], [2, 4, 6], [0, 50, 100, 150]], names=["W/C", "Air", "Cycles"]
    ).to_frame(index=False)
    assert load_table(design.assign(y=noise(36)), target="y").identity["mix"].nunique() == 9


def test_names_of_readings_do_not_pass_for_names_of_mixes(frame):
    table = load_table(frame.assign(Mix=[f"M{row}" for row in range(len(frame))]))
    assert "names single readings" in said(table, "note")
    assert table.fingerprint == load_table(frame).fingerprint


def test_grades_worked_out_from_the_test_are_no_inputs(frame):
    table = load_table(frame.assign(**{"Durability factor": per_mix(40, 95), "抗冻等级": "F200"}))
    assert table.spec.input_names == load_table(frame).spec.input_names
    assert "known only after a test" in said(table, "note")


def test_cycles_written_as_codes_do_not_become_categories(frame):
    with refused("not-a-number"):
        load_table(frame.assign(NFTC=frame["NFTC"].map("F{:g}".format)))


GIVEAWAYS = {
    "copy": lambda f: {"x": 100 * (1 - f["D_N"])},
    "logarithm": lambda f: {"x": np.log(f["D_N"] + 0.05)},
    "residual strength": lambda f: {
        "CS": per_mix(30, 60),
        "x": (per_mix(30, 60) * (1 - f["D_N"])).round(2),
    },
    "frequency": lambda f: {"x": (per_mix(1900, 2400) * np.sqrt(1 - f["D_N"])).round()},
}


@pytest.mark.parametrize("case", GIVEAWAYS)
def test_an_input_that_gives_the_target_away_is_left_out(frame, case):
    added = GIVEAWAYS[case](frame)
    table = load_table(frame.assign(**added))
    assert [name for name in added if name not in table.inputs] == ["x"]
    assert "Left out 'x'" in said(table, "note")
    assert table.identity["mix"].nunique() == 12
    kept = load_table(frame.assign(**added), keep="x")
    assert "x" in kept.inputs
    assert "'x' gives a target away" in said(kept, "warning")


def test_bookkeeping_columns_are_left_out(frame):
    rows = np.arange(len(frame))
    extra = {"No.": rows * 3, "k": rows + 1, "Tag": [f"T{n}" for n in rows], "fold": rows // 27}
    table = load_table(frame.assign(**extra))
    assert table.fingerprint == load_table(frame).fingerprint
    assert all(repr(name) in said(table, "note") for name in extra)
    assert "fold" in load_table(frame.assign(fold=rows // 27), keep="fold").inputs


def test_duplicates_are_counted_but_not_at_zero_cycles(frame):
    table = load_table(pd.concat([frame, frame[:3]]))
    assert "exactly: 2," in said(table, "warning")


def test_a_modulus_on_two_scales_is_refused(frame):
    frame["RDME"] = 100 * (1 - frame.pop("D_N"))
    frame.loc[9:17, "RDME"] /= 100
    with refused("two-scales", rows=(9,)):
        load_table(frame)


def test_losses_and_ratios_on_two_scales_are_warned_of(frame):
    scale = np.where(frame["Source"] == "Simulated study 2", 1, 100)
    frame["Strength loss (%)"] = frame.pop("D_N") * scale
    frame["W/B"] = per_mix(0.3, 0.6) * scale
    warnings = said(load_table(frame), "warning")
    assert "in 'Simulated study 2'. Are those fractions?" in warnings
    assert "'W/B' seems to mix fractions" in warnings
