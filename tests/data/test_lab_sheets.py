"""Record sheets as laboratories keep them give each specimen's true curve, or a question."""

import numpy as np
import pytest

from ftd_ray.data import TableOptions, UserError, load_readings
from tests.data.test_layouts import workbook
from tests.data.test_readings import LOSS, MODULUS, lab, question, values

CYCLES = (0, 50, 100, 150)
HERTZ = {
    "A": [2000, 1980, 1960, 1900],
    "B": [2000, 1900, 1800, 1700],
    "C": [2000, 1400, None, None],
}
LAST = {"A": 90.25, "B": 72.25, "C": 49}


def record(header="Beam {} (Hz)", first=0):
    counts = (first, *CYCLES[1:])
    return [["Cycles", *map(header.format, HERTZ)], *zip(counts, *HERTZ.values(), strict=True)]


def last_moduli(sheets, **options):
    """Per mix, each specimen's last relative modulus, under the last letter of its name."""
    frame = load_readings(workbook(sheets), TableOptions(**options)).frame.query(
        "quantity == 'modulus'"
    )
    return {
        mix: {name[-1]: part["value"].iloc[-1] for name, part in rows.groupby("specimen")}
        for mix, rows in frame.groupby("mix")
    }


def test_a_removed_beam_never_takes_the_readings_of_the_beam_above():
    rows = [
        ["M1", beam, n, f, f and 9000, f and (f / 200) ** 2, f and 400 + n / 1e4, None]
        for step, n in enumerate(CYCLES)
        for beam, f in ((beam, read[step]) for beam, read in HERTZ.items())
    ]
    header = ["Mix", "Beam", "Cycles", "Frequency (Hz)", "Mass (g)", "RDME", "Length", "Remarks"]
    rows[5][-1] = "cracked"
    frame = load_readings(workbook({"Data": [header, *rows]})).frame
    assert frame["cycles"][frame["specimen"] == "C"].max() == 50


@pytest.mark.parametrize(
    "footer",
    [
        [["Durability factor", 90, 72, 12]],
        [["Mittelwert", 1, 2, 3], ["CV", 1, 2, 3]],
        [["By:", "JB"]],
    ],
)
def test_results_and_signatures_below_the_table_are_no_readings(footer):
    assert last_moduli({"Sheet1": record() + footer}) == {"mix 1": LAST}


def test_the_first_reading_may_be_called_initial():
    assert last_moduli({"Sheet1": record(first="Initial")}) == {"mix 1": LAST}


def test_mixes_below_each_other_are_named_by_their_titles():
    rows = [["Plain"], *record(), [], ["AE"], *record()]
    assert last_moduli({"Data": rows}) == {"Plain": LAST, "AE": LAST}


def test_sheets_may_hold_their_readings_in_different_forms():
    relative = [["Cycles", "Beam", "RDME (%)"], [0, "A", 100], [50, "A", 90]]
    found = last_moduli({"M1": record(), "M2": relative, "M3": relative})
    assert found == {"M1": LAST, "M2": {"A": 90}, "M3": {"A": 90}}


def test_a_sheet_per_beam_is_one_mix():
    sheets = {
        f"Beam {beam}": [["Cycles", "Frequency (Hz)"], *zip(CYCLES, read, strict=True)]
        for beam, read in HERTZ.items()
    }
    assert last_moduli(sheets) == {"mix 1": LAST}


def test_a_sheet_of_curves_is_never_passed_over_in_silence():
    other = [["Zyklen", "P1", "P2", "P3"], *record()[1:]]
    findings = load_readings(workbook({"M1": record(), "M2": other})).findings
    assert [f.kind for f in findings if f.level == "warning" and "'M2'" in f.message]


def test_columns_named_after_mix_and_beam():
    rows = [["Cycles", "M1-1", "M1-2", "M2-1", "M2-2"], [0, *[100] * 4], [50, 90, 80, 70, 50]]
    found = last_moduli({"Data": rows}, wide="RDME (%)")
    assert found == {"M1": {"1": 90, "2": 80}, "M2": {"1": 70, "2": 50}}


def test_lettered_specimens_with_a_mean_below_are_one_mix():
    rows = [["Specimen", 0, 50, 100], ["A", 100, 95, 90], ["B", 100, 70, 50], ["Mean", 100, 83, 70]]
    assert last_moduli({"Data": rows}, wide="RDME (%)") == {"mix 1": {"A": 90, "B": 50}}


def test_a_row_per_beam_with_its_initial_and_final_frequency():
    header = ["Beam", "Initial frequency (Hz)", "Final frequency (Hz)", "Cycles"]
    rows = [header, ["A", 2000, 1900, 300], ["B", 2000, 1700, 200], ["C", 2000, 1400, 100]]
    assert last_moduli({"Data": rows}) == {"mix 1": LAST}


def test_a_fact_keeps_the_unit_in_the_next_cell():
    header = [["Slab", "Cumulative scaling (g) after cycles", None, None], [None, 7, 14, 28]]
    file = workbook({"Data": [["Test area", 225, "cm²"], [], *header, [1, 2.25, 4.5, 9]]})
    assert values(file, "scaling").tolist() == [0.1, 0.2, 0.4]


def test_an_area_that_can_only_be_in_square_centimetres_is_asked_about():
    assert question(lab(Area=225, **{"Cumulative scaling (g)": LOSS})).kind == "area"


@pytest.mark.parametrize(
    "columns",
    [
        {"Frequency (Hz)": 2000 - LOSS, "RDME": MODULUS},
        {"Longitudinal (Hz)": 5000 - LOSS, "Transverse (Hz)": 200 * MODULUS**0.5},
        {"Mass (g)": 9500 - 9 * LOSS, "Mass loss (%)": LOSS},
    ],
)
def test_a_second_column_that_shows_more_damage_is_asked_about(columns):
    found = question(lab(**columns))
    assert (found.kind, found.column) == ("disagreement", [*columns][-1])
    assert set(
        load_readings(lab(**columns), TableOptions(ignore=found.remedies[0].value)).frame["column"]
    ) == {found.column}


def test_one_reading_in_two_columns_is_one_specimen():
    table = lab(
        **{"Scaled mass per reading (g)": np.diff(LOSS, prepend=0), "Scaling (kg/m2)": LOSS}
    )
    assert values(table, "scaling").tolist() == LOSS.tolist()


@pytest.mark.parametrize(
    "columns",
    [{"Frequency (Hz)": [1700, 1980, 1900, 1700, 1500]}, {"m (g)": [9000, 9850, 9700, 9500, 9200]}],
)
def test_a_mistyped_first_reading_is_named(columns):
    found = question(lab(**columns))
    assert (found.kind, found.rows) == ("dip", (0,))


def test_grams_per_square_metre_that_look_like_kilograms_are_asked_about():
    table = lab(**{"Scaling (g/m²)": [0, 400, 900, 1.3, 1.9]})
    assert question(table).kind == "unit"


def test_an_unfilled_sheet_says_so():
    with pytest.raises(UserError, match="nothing is filled in under 'Frequency"):
        load_readings(lab(**{"Frequency (Hz)": None}))


@pytest.mark.parametrize("header", ["RDME ({})", "RDME_{}"])
def test_a_bracket_or_a_suffix_may_name_the_specimen(header):
    names = "AB" if "(" in header else "ab"
    rows = [["Cycles", *map(header.format, names)], [0, 100, 100], [50, 90, 50]]
    assert last_moduli({"Sheet1": [["Mix:", "M1"], *rows]}) == {"M1": {names[0]: 90, names[1]: 50}}


def test_two_columns_of_one_form_that_differ_may_be_specimens():
    table = lab(**{"left (Hz)": 200 * MODULUS**0.5, "right (Hz)": 2000 - LOSS})
    assert question(table).remedies[-1].option == "frequency"
    assert len(values(table, "modulus", frequency=("left (Hz)", "right (Hz)"))) == 2 * len(table)


def test_an_unfrozen_control_beam_lifts_no_mean():
    rows = [
        [beam, n, f]
        for beam, last in ((1, 1400), ("Control", 2100))
        for n, f in ((0, 2000), (50, last))
    ]
    assert last_moduli({"Sheet1": [["Beam", "Cycles", "Frequency"], *rows]}) == {"mix 1": {"1": 49}}


def test_a_falling_w_is_no_water_content():
    assert question(lab(RDME=MODULUS, W=9500 - 95 * LOSS)).column == "W"


def test_a_time_in_microseconds_is_a_transit_time():
    table = lab(**{"Time (µs)": 400 / MODULUS**0.5})
    np.testing.assert_allclose(values(table, "modulus"), MODULUS)


def test_a_word_that_only_holds_the_letters_of_no_names_a_mix():
    rows = [["Cycles", "Normal", "Nano silica"], [0, 100, 100], [50, 50, 90]]
    columns = load_readings(workbook({"Data": rows}), TableOptions(wide="RDME (%)")).sheet.columns
    assert set(columns["Mix"]) == {"Normal", "Nano silica"}


@pytest.mark.parametrize(
    ("quantity", "one", "other", "last"),
    [
        ("scaling", "Cumulative scaling (g)", "Scaling per reading (g)", 3),
        ("scaling", "Scaling (kg/m2)", "Scaling (g/cm2)", 20),
        ("mass_loss", "Mass loss (%)", "Mass change (%)", 2),
    ],
)
def test_each_sheet_is_read_by_its_own_header(quantity, one, other, last):
    sign = -1 if "change" in other else 1
    sheets = {
        "M1": [["Cycles", one], [14, 1], [28, 2]],
        "M2": [["Cycles", other], [14, sign], [28, 2 * sign]],
    }
    found = values(workbook(sheets), quantity, area=1000 if quantity == "scaling" else None)
    assert found[[1, 3]].tolist() == [2, last]


@pytest.mark.parametrize("name", ["Sample {}", "No. {}"])
def test_sheets_whose_names_may_be_those_of_mixes_stay_apart(name):
    rows = [["Cycles", "RDME"], [0, 100], [50, 90]]
    assert load_readings(workbook({name.format(n): rows for n in (1, 2)})).mixes == [
        name.format(n) for n in (1, 2)
    ]


def test_a_mix_that_is_named_like_a_summary_keeps_its_last_row():
    rows = [[mix, n, 100 - n / 5] for n in CYCLES for mix in ("Plain", "Average quality")]
    assert len(values(workbook({"Data": [["Mix", "Cycles", "RDME"], *rows]}), "modulus")) == len(
        rows
    )
