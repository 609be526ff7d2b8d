"""A laboratory's readings come out in one form, or a question says what is in doubt."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftd_ray.data import (
    TableOptions,
    Upload,
    UserError,
    excel_bytes,
    load_readings,
    load_table,
    propose,
)
from tests.refusals import refused

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=25)
CYCLES = [0, 50, 100, 150, 200]
MODULUS = np.array([100, 96, 90, 81, 70.0])
LOSS = np.array([0, 0.5, 1.2, 3, 6])


def lab(**columns):
    return pd.DataFrame({"Mix": "A", "Cycles": CYCLES} | columns)


def values(table, quantity, **options):
    frame = load_readings(table, TableOptions(**options)).frame
    return frame["value"][frame["quantity"] == quantity].to_numpy()


def question(table, **options):
    with pytest.raises(UserError) as raised:
        load_readings(table, TableOptions(**options))
    return raised.value.finding


@pytest.mark.parametrize(
    ("quantity", "columns", "options"),
    [
        ("modulus", {"P": MODULUS / 100}, {}),
        ("modulus", {"Damage (%)": 100 - MODULUS}, {}),
        ("modulus", {"Frequency (kHz)": 0.2 * MODULUS**0.5}, {}),
        ("modulus", {"Transit time (µs)": 400 / MODULUS**0.5}, {}),
        ("modulus", {"Eigenfrekvens (Hz)": 200 * MODULUS**0.5, "Mixer (Hz)": 50}, {}),
        ("modulus", {"UPV (m/s)": 450 * MODULUS**0.5}, {}),
        ("modulus", {"Laufzeit": 400 / MODULUS**0.5}, {"transit_time": "Laufzeit"}),
        ("modulus", {"RDME": [100, 96, None, None, None], "fn": 200 * MODULUS**0.5}, {}),
        ("modulus", {"Rest": MODULUS, "fn": 200 * MODULUS**0.5}, {}),
        ("mass_loss", {"Mass (kg)": 9.5 - 0.095 * LOSS}, {}),
        ("mass_loss", {"Mass change (%)": -LOSS}, {}),
        ("mass_loss", {"MLR": LOSS / 100}, {"unit": "MLR=fraction"}),
        ("mass_loss", {"Mass loss (g)": 95 * LOSS}, {"initial_mass": 9500}),
        ("mass_loss", {"Mass loss (g)": 95 * LOSS, "Initial mass (kg)": 9.5}, {}),
        ("scaling", {"Scaling (g/m²)": 1000 * LOSS}, {}),
        ("scaling", {"Mass loss (kg/m2)": LOSS}, {}),
        ("scaling", {"Cumulative debris (g)": 22.5 * LOSS}, {"area": 22_500}),
        ("scaling", {"Cumulative scaling (g)": 22.5 * LOSS, "Test area (cm2)": 225}, {}),
        ("scaling", {"Scaled mass per reading (g)": np.diff(LOSS, prepend=0)}, {"area": 1000}),
        ("expansion", {"Length change (µm/m)": 100 * LOSS}, {}),
        ("expansion", {"Length (mm)": 400 + 0.04 * LOSS}, {}),
    ],
)
def test_every_form_gives_the_same_curve(quantity, columns, options):
    expected = {"modulus": MODULUS, "expansion": LOSS / 100}.get(quantity, LOSS)
    np.testing.assert_allclose(values(lab(**columns), quantity, **options), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("columns", "kind", "option"),
    [
        ({"Mass loss (g)": 95 * LOSS}, "initial-mass", "initial_mass"),
        ({"Mass loss": LOSS / 100}, "unit", "unit"),
        ({"Mass loss (斤)": LOSS}, "unit", "unit"),
        ({"Damage (%)": LOSS / 10}, "unit", "unit"),
        ({"Mass change (%)": LOSS}, "mass-sign", "mass_loss"),
        ({"Scaling (g)": LOSS}, "area", "area"),
        ({"Area": 22_500, "Scaled mass (g)": LOSS}, "scaling", "scaling_as"),
        ({"Area": 22_500, "Scaling (g)": [0, 1, 1.1, 1.2, 1.3]}, "scaling", "scaling_as"),
        ({"Debris (g/m2)": LOSS}, "scaling", "scaling_as"),
        ({"Scaling (g/m2)": [0, 10, 200, 30, 40]}, "scaling", "scaling_as"),
        ({"RDME": MODULUS, "Perte de masse": LOSS}, "unknown-readings", "mass_loss"),
        ({"RDME": MODULUS, "Gewicht": 9500 - 95 * LOSS}, "unknown-readings", "frequency"),
        ({"RDME": MODULUS, "x": [None] * 4 + [6.5]}, "unknown-readings", "mass_loss"),
        ({"RDME": MODULUS, "Loss to date": LOSS}, "unknown-readings", "mass_loss"),
        ({"RDME": MODULUS, "x": [0, 6, 1, 8, 5.5]}, "unknown-readings", "mass_loss"),
        ({"RDME": MODULUS, "x": [0, 1, 2, 3, 4]}, "unknown-readings", "mass_loss"),
    ],
)
def test_what_the_file_cannot_settle_is_asked(columns, kind, option):
    found = question(lab(**columns))
    assert (found.kind, found.column, found.remedies[0].option) == (kind, [*columns][-1], option)
    assert kind in [f.kind for f in propose(lab(**columns)).findings]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    "column",
    [
        {"Date": pd.date_range("2024-01-01", periods=10, freq="9D")},
        {"Age (d)": [28, 36, 44, 53, 61] * 2},
        {"Bath": [4.1, 5.2, 3.9, 5.0, 4.2, 4.8, 4.0, 5.1, 3.8, 4.6]},
        {"Lab no": [f"L-{n}" for n in range(10)]},
        {"Laboratory": ["Oslo", "Oslo", "Bergen", "Bergen", "Bergen"] * 2},
        {"Ticket no": [4410 + 7 * n for n in range(10)]},
        {"Ref": [7000 + n * n for n in range(10)]},
        {"Remarks": [""] * 9 + ["cracked"]},
    ],
)
def test_harmless_columns_ask_nothing_and_split_nothing(column, named):
    table = pd.concat([lab(RDME=MODULUS, w=0.4), lab(RDME=MODULUS**2 / 100, Mix="B", w=0.5)])
    found = load_readings(table.assign(**column).iloc[:, 0 if named else 1 :])
    assert found.frame.groupby(["mix", "specimen"]).size().tolist() == [5, 5]


@pytest.mark.parametrize("header", ["Frost-Tau-Wechsel", "Ciclos de hielo", "F-T count"])
def test_cycles_are_preferred_to_an_age(header):
    table = lab(RDME=MODULUS, Age=[28, 36, 44, 53, 61]).rename(columns={"Cycles": header})
    assert load_readings(table).frame["cycles"].tolist() == CYCLES


def test_an_age_is_never_graded_as_cycles_unasked():
    table = lab(RDME=MODULUS, Age=[28, 36, 44, 53, 61]).rename(columns={"Cycles": "kierrokset"})
    assert question(table).remedies[0][1:3] == ("cycles", "kierrokset")
    assert question(table.drop(columns="kierrokset")).kind == "which-cycles"
    assert len(values(table, "modulus", cycles="kierrokset")) == 5


FALLING = st.lists(st.floats(0.2, 6), min_size=5, max_size=5).map(
    lambda steps: (100 - np.cumsum([0, *steps])).round(1)
)


@seeded
@given(FALLING, st.integers(0, 5), st.sampled_from([0.01, 0.1, 10]), st.sampled_from("PDf"))
def test_one_slipped_cell_is_named_or_changes_no_verdict(curve, row, factor, form):
    header, sound, failing = {
        "P": ("RDME (%)", curve, [100, 90, 75, 55, 40, 30]),
        "D": ("Damage", 1 - curve / 100, [0, 0.1, 0.25, 0.45, 0.6, 0.7]),
        "f": ("Frequency (Hz)", 200 * curve**0.5, [2000, 1900, 1730, 1480, 1260, 1100]),
    }[form]
    typed = np.where(np.arange(6) == row, sound * factor, sound)
    table = pd.DataFrame(
        {
            "Mix": list("AAAAAABBBBBB"),
            "Cycles": [*range(0, 301, 60)] * 2,
            header: [*failing, *typed],
        }
    )
    try:
        lowest = load_readings(table).frame.groupby("mix")["value"].min()
    except UserError as error:
        assert (error.finding.column, error.finding.rows[0]) == (header, 6 + row)
    else:
        assert lowest["A"] < 60
        assert lowest["B"] > 60 or (form == "D" and row == 5)  # which a collapse would also give


@seeded
@given(st.lists(st.floats(0.02, 0.99), min_size=2, max_size=8))
def test_a_curve_that_only_falls_is_read_as_it_stands(shares):
    curve = (100 * np.cumprod([1, *shares])).round(1)
    table = pd.DataFrame({"Cycles": 25 * np.arange(len(curve)), "RDME (%)": curve})
    assert values(table, "modulus", accept="slipped-decimal").tolist() == curve.tolist()


def test_a_dip_is_asked_about_only_if_it_decides():
    assert question(lab(RDME=[100, 96, 45, 92, 90])).rows == (2,)
    assert values(lab(RDME=[100, 96, 45, 92, 90]), "modulus", accept="dip")[2] == 45
    shallow = lab(RDME=[100, 96, 70, 92, 90])
    assert [(f.level, f.rows) for f in load_readings(shallow).findings] == [("warning", (2,))]
    with refused("dip"):
        load_readings(shallow, limits={"modulus": 75})


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ({"RDME": [100, 9.8, 9.6, 93, 90]}, (1,)),
        ({"RDME": [100, 80, 66, 62, 85]}, (4,)),
        ({"RDME": [1, 98, 96, 93, 90]}, (0,)),
        ({"RDME": [100, 0.98, 0.96, 0.93, 0.9]}, (0,)),
        ({"MLR (%)": [0, 2, 4, 4.8, 0.56]}, (4,)),
        ({"MLR (%)": [0, 0.5, 1, 1.3, 15]}, (4,)),
        ({"RDME": [100, 90, 80, 70, 50], "Cycles": [0, 50, 100, 150, 2000]}, (4,)),
        ({"RDME": [100, 95, 90, 85, 40], "Cycles": [0, 50, 100, 150, 150], "Beam": 1}, (3, 4)),
    ],
)
def test_the_question_names_the_odd_cell(columns, rows):
    assert question(lab(**columns)).rows == rows


def test_water_uptake_is_no_healing():
    assert not load_readings(lab(**{"MLR (%)": [0, -2.8, -3, 1, 4]})).findings


def test_a_sentinel_may_stand_for_a_broken_beam():
    table = lab(RDME=[100, 96, 90, 85, -1])
    assert question(table).kind == "sentinel"
    assert len(values(table, "modulus", blank="-1")) == 4


@pytest.mark.parametrize(("row", "asked"), [(3, False), (6, True)])
def test_a_hidden_row_is_asked_about_if_it_decides(row, asked):
    book = openpyxl.load_workbook(io.BytesIO(excel_bytes(lab(RDME=[100, 96, 90, 85, 50]))))
    book.active.row_dimensions[row].hidden = True
    book.save(saved := io.BytesIO())
    file = Upload("lab.xlsx", saved.getvalue())
    found = question(file) if asked else load_readings(file).findings[0]
    assert (found.kind, found.rows) == ("hidden-row", (row - 2,))
    assert "hidden-row" in [finding.kind for finding in load_table(file).findings]


def beams(labels=(1, 2, 3)):
    curves = [100 - share * (100 - MODULUS) for share in (0.5, 0.8, 1.7)]
    return pd.concat([lab(RDME=c, Beam=b) for b, c in zip(labels, curves, strict=True)])


@pytest.mark.parametrize("header", ["Beam", "Prov"])
@pytest.mark.parametrize(
    "words", [("Average", "St. dev."), ("平均值", "标准差"), ("Keskiarvo", "Hajonta")]
)
def test_rows_that_summarise_specimens_are_left_out(header, words):
    by_cycles = beams().groupby("Cycles")["RDME"]
    rows = [
        lab(RDME=by_cycles.agg(f).round(1).to_numpy(), Beam=w)
        for f, w in zip(("mean", "std"), words, strict=True)
    ]
    table = pd.concat([beams(), *rows]).rename(columns={"Beam": header})
    assert values(table, "modulus").tolist() == values(beams(), "modulus").tolist()


def test_a_column_of_means_is_asked_about_only_if_it_is_of_something_else():
    means = beams().groupby("Cycles")["RDME"].transform("mean").round(1)
    assert len(values(beams().assign(Average=means / 100), "modulus")) == 15
    assert question(beams().assign(Average=[*LOSS] * 3)).column == "Average"


def test_specimens_with_names_of_their_own_are_no_summaries():
    assert len(values(beams(("top", "middle", "bottom")), "modulus")) == 15


@pytest.mark.parametrize("order", [["Beam", "Cycles"], ["Cycles", "Beam"], ["RDME"]])
@pytest.mark.parametrize("removed", [False, True])
def test_unnamed_replicates_keep_their_own_curves(order, removed):
    table = beams().sort_values(order)
    table = table[table["RDME"] > 50] if removed else table
    frame = load_readings(table.drop(columns="Beam")).frame
    curves = sorted(map(list, frame.groupby("specimen")["value"].agg(list)))
    assert curves == sorted(table.sort_values("Cycles").groupby("Beam")["RDME"].agg(list))


@pytest.mark.parametrize(
    ("labels", "header", "mixes"),
    [
        (["1", "2", "3"], "RDME", ["mix 1"]),
        (["A", "B", "C"], "Frequency", ["mix 1"]),
        (["KD-1", "KD-2", "KD-3"], "Frequency", ["KD"]),
        (["A-1", "A-2", "B-1", "B-2"], "RDME", ["A", "B"]),
        (["M1", "M2", "M3"], "Frequency", ["M1", "M2", "M3"]),
        (["Plain", "FA20"], "Frequency", ["Plain", "FA20"]),
        (["A", "B"], "RDME", ["A", "B"]),
    ],
)
def test_specimens_names_tell_their_mixes_where_nothing_else_does(labels, header, mixes):
    table = pd.concat(lab(Specimen=label, **{header: MODULUS}) for label in labels)
    assert load_readings(table.drop(columns="Mix")).mixes == mixes


@pytest.mark.parametrize("early", [None, 0])
def test_a_spec_from_early_in_a_test_hides_no_later_readings(early):
    spec = Upload("lab.toml", propose(lab(RDME=MODULUS, Verlust=early)).spec_toml().encode())
    assert question(lab(RDME=MODULUS, Verlust=LOSS), spec=spec).column == "Verlust"


def test_debris_that_falls_is_added_up_once_the_user_says_so():
    table = pd.concat(lab(Slab=n, **{"Scaling (g)": [0, 3, 2, 4, 1]}) for n in (1, 2))
    assert question(table, area=10_000).remedies[0][1:3] == ("scaling_as", "per-reading")
    summed = values(table, "scaling", area=10_000, scaling_as="per-reading")
    assert summed.tolist() == [0, 0.3, 0.5, 0.9, 1] * 2


def test_cubes_come_in_two_columns_or_in_two_groups():
    frozen, control = [36, 37, 38, 24, 31, 32], [40, 41, 42, 42, 43, 44]
    base = pd.DataFrame({"Mix": "A", "Cycles": [50] * 3 + [100] * 3})
    columns = base.assign(**{"Frozen strength (MPa)": frozen, "Control strength (MPa)": control})
    groups = pd.concat(
        [base.assign(Set="frozen", 强度=frozen), base.assign(Set="control", 强度=control)]
    )
    for table in (columns, groups):
        assert sorted(values(table, "strength")) == sorted(frozen)
        assert sorted(values(table, "control_strength")) == control
        assert load_readings(table).mixes == ["A"]


def test_a_spec_settles_the_next_file_but_hides_no_question():
    first = lab(Ping=200 * MODULUS**0.5, Verlust=LOSS)
    spec = Upload("lab.toml", propose(first, frequency="Ping").spec_toml().encode())
    assert question(first, spec=spec).column == "Verlust"
    settled = propose(first, spec=spec, mass_loss="Verlust", unit="Verlust=%")
    spec = Upload("lab.toml", settled.spec_toml().encode())
    later = lab(Ping=210 * MODULUS**0.5, Verlust=LOSS / 100)
    np.testing.assert_allclose(values(later, "modulus", spec=spec), MODULUS)
    np.testing.assert_allclose(values(later, "mass_loss", spec=spec), LOSS / 100)
    assert "- Ping" in question(later.drop(columns="Ping"), spec=spec).message


@pytest.mark.parametrize(
    "options", [{"modulus": ("RDME A", "RDME B"), "cycles": "n_x"}, {"cycles": "n_x"}]
)
def test_a_spec_keeps_the_layout_that_it_was_saved_with(options):
    table = pd.DataFrame({"n_x": CYCLES, "RDME A": MODULUS, "RDME B": MODULUS**2 / 100})
    spec = Upload("lab.toml", propose(table, **options).spec_toml().encode())
    told, saved = (
        load_readings(table, TableOptions(**given)) for given in (options, {"spec": spec})
    )
    pd.testing.assert_frame_equal(told.frame.drop(columns="unit"), saved.frame.drop(columns="unit"))


@pytest.mark.parametrize(
    "text", ["", "format = 9\n[columns]", 'format = 1\n[columns.x]\nrole = "boss"', "\udcff ["]
)
def test_a_broken_spec_is_named(text):
    with pytest.raises(UserError, match=r"cannot read the spec lab\.toml"):
        propose(lab(RDME=MODULUS), spec=Upload("lab.toml", text.encode(errors="surrogateescape")))
