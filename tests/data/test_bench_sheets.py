"""What the user points at, the arithmetic of the bench, and what a grade asks or refuses."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from benchmarks.workbooks import digit_trial, trial
from ftd_ray import grade
from ftd_ray.data import TableOptions, Upload, load_readings, load_rows, load_table, propose
from ftd_ray.data.layout.layout import Layout
from ftd_ray.durability import grade_readings
from tests.data.test_layouts import workbook
from tests.data.test_readings import CYCLES, LOSS, MODULUS, lab, question, values
from tests.data.test_workbooks import lab_book
from tests.refusals import refused

HERTZ = 200 * MODULUS**0.5
POINTED = ("readings=B4:D5", "cycles=B3:D3", "specimen=A4:A5", "mix=B1")
FINNISH = [
    ["Betoni:", "C30"],
    ["Koekappale", "Rapautuma"],
    [None, 6, 14, 28],
    ["K 1", 1, 2, 3],
    ["K 2", 2, 3, 4],
    ["Keskiarvo", 9, 9, 9],
]
PER_READING = {"wide": "Scaled mass per reading (g)", "area": 1000}


def curves(source, **options):
    frame = load_readings(source, TableOptions(**options)).frame
    return frame.groupby(["mix", "specimen"])["value"].agg(list).to_dict()


@pytest.mark.parametrize("seed", range(16))
def test_a_generated_workbook_is_graded_rightly(seed):
    outcome = trial(seed)
    assert outcome.verdict == "right", outcome


def test_a_wrong_end_digit_is_asked_about_and_a_clean_test_is_not():
    questioned, flips, unasked = np.sum([digit_trial(seed) for seed in range(12)], axis=0)
    assert (questioned, unasked) == (0, 0) and flips > 6


def test_cells_that_are_pointed_at_are_read_in_any_language():
    found = curves(workbook({"Taul1": FINNISH}), layout=POINTED, **PER_READING)
    assert found == {("C30", "K 1"): [1, 3, 6], ("C30", "K 2"): [2, 5, 9]}


def test_a_saved_layout_reads_the_next_file_though_it_has_moved_and_grown():
    first = propose(workbook({"Taul1": FINNISH}), layout=POINTED, **PER_READING)
    spec = Upload("lab.toml", first.spec_toml().encode())
    rows = [["Koekappale", "Rapautuma"], [None, 6, 14, 28, 56]]
    rows += [[f"K {n}", n, n, n, n] for n in (1, 2, 3)]
    sheets = {name: [["Tilaaja:", "X"], ["Betoni:", name], *rows] for name in ("C35", "C40")}
    assert curves(workbook(sheets), spec=spec) == {
        (mix, f"K {n}"): [n, 2 * n, 3 * n, 4 * n] for mix in sheets for n in (1, 2, 3)
    }


@pytest.mark.parametrize(
    "layout", ["cells=A1", "readings=12", "readings=K40:L41", "readings=B1:C1", "mix=F1"]
)
def test_a_layout_that_does_not_fit_is_refused(layout):
    with refused("bad-layout", option="layout"):
        curves(workbook({"Taul1": FINNISH}), layout=(*POINTED, layout))


def test_a_layout_reads_back_as_it_was_written():
    texts = ("readings=B4:D5,AA4:AB5", "mix=sheet", "cycles=A4", "header=A2 Koe = 1")
    assert Layout.parse(texts).texts == texts


def blocks(caption):
    rows = [["Mix", "M1"], []]
    for beam, area in ((1, 1000), (2, 2000)):
        rows += [[caption, f"26-{beam}"], ["Test area (mm2)", area]]
        rows += [["Cycles", "Cumulative scaling (g)"], [14, 2], [28, 4], []]
    return workbook({"Data": rows})


def test_a_block_per_specimen_has_its_own_facts():
    expected = {("M1", "26-1"): [2, 4], ("M1", "26-2"): [1, 2]}
    assert curves(blocks("Specimen ID:")) == expected
    answer = question(blocks("Koekappale:")).remedies[0]
    assert curves(blocks("Koekappale:"), **{answer.option: answer.value}) == expected


def test_one_chosen_sheet_names_its_mix():
    rows = [["Cycles", "Beam 1 (Hz)", "Beam 2 (Hz)"], [0, 2000, 2010], [50, 1900, 1800]]
    file = workbook({"Deck": rows, "Pier": rows})
    assert load_readings(file, TableOptions(sheet="Pier")).mixes == ["Pier"]


def test_a_hidden_sheet_of_readings_is_asked_about(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "lab.xlsx", engine="openpyxl") as book:
        for name in ("M1", "M2", "M3"):
            lab(RDME=MODULUS).drop(columns="Mix").to_excel(book, sheet_name=name, index=False)
        book.sheets["M2"].sheet_state = "hidden"
    assert question(file).kind == "hidden-sheet"
    assert load_readings(file, TableOptions(hidden_sheets="read")).mixes == ["M1", "M2", "M3"]
    assert load_readings(file, TableOptions(hidden_sheets="skip")).mixes == ["M1", "M3"]


def test_a_row_of_units_takes_no_readings_into_the_header():
    text = "Mix,Cycles,Frequency,Mass\n,-,Hz,g\nA,0,2000,9000\nA,50,1900,8910"
    assert curves(Upload("a.csv", text.encode())) == {("A", ""): [100, 90.25, 0, 1]}


BAR, TARE = np.array([0.1, 0.11, 0.09, 0.1, 0.12]), np.array([2.5, 2.4, 2.6, 2.5, 2.3])
DEBRIS = np.diff(LOSS, prepend=0)


@pytest.mark.parametrize(
    ("quantity", "columns", "options"),
    [
        ("expansion", {"Length change (in)": LOSS / 1000, "Gage length (mm)": 254}, {}),
        ("expansion", {"Comparator (mm)": 5 + LOSS / 40}, {"gauge_length": 250}),
        (
            "expansion",
            {"Length reading (mm)": 5 + LOSS / 40 + BAR, "Reference bar (mm)": BAR},
            {"gauge_length": 250},
        ),
        ("scaling", {"Tare (g)": TARE, "Gross (g)": TARE + DEBRIS}, {"area": 1000}),
        ("modulus", {"Transit time (µs)": 6.7 + 400 / MODULUS**0.5}, {"coupling_time": 6.7}),
        ("modulus", {"Frequency (Hz)": HERTZ, "RDME": 100 - (100 - MODULUS) / 2}, {}),
    ],
)
def test_the_arithmetic_of_the_bench_is_built_in(quantity, columns, options):
    expected = {"modulus": MODULUS, "expansion": LOSS / 100}.get(quantity, LOSS)
    np.testing.assert_allclose(values(lab(**columns), quantity, **options), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"Date": [date(2026, 3, 2) + timedelta(n // 5) for n in CYCLES]}, {"cycles_per_day": 5}),
        ({"Chamber counter": np.add(CYCLES, 1200)}, {}),
        ({"Zähler": np.add(CYCLES, 1200)}, {"define": "Cycles = Zähler since start"}),
    ],
)
def test_cycles_come_from_dates_or_a_counter(columns, options):
    table = pd.DataFrame(columns | {"Beam 1 (Hz)": HERTZ, "Beam 2 (Hz)": HERTZ})
    frame = load_readings(table, TableOptions(**options)).frame
    assert frame["cycles"].tolist() == CYCLES * 2


@pytest.mark.parametrize(
    ("columns", "options", "kind"),
    [
        ({"Length change (in)": LOSS / 1000}, {}, "gauge-length"),
        (
            {"Cumulative scaling (g)": LOSS + 2.5, "Schale (g)": 2.5},
            {"area": 1000},
            "unknown-readings",
        ),
        ({"Scaled material (kg/m2)": LOSS}, {}, "scaling"),
        ({"Long (Hz)": 2.5 * HERTZ - [0, 0, 0, 0, 30], "Across (Hz)": HERTZ}, {}, "disagreement"),
    ],
)
def test_what_a_result_rests_on_is_asked(columns, options, kind):
    assert question(lab(**columns), **options).kind == kind


def test_a_worked_column_gives_no_reading_beside_a_blank_raw_one():
    table = lab(**{"Frequency (Hz)": [*HERTZ[:3], None, None], "RDME": [*MODULUS[:3], 0, 0]})
    np.testing.assert_allclose(values(table, "modulus"), MODULUS[:3])


def test_a_retest_is_asked_about_and_can_be_graded_apart():
    table = pd.concat(lab(Slab=1, **{"Scaling (kg/m2)": k * LOSS}) for k in (1, 2))
    assert question(table).kind == "read-twice"
    ends = {mix: curve[-1] for (mix, _), curve in curves(table, read_twice="separate").items()}
    assert ends == {"A, test 1": 6, "A, test 2": 12}


def beams(labels=(1, 2, 3), header="Beam", **columns):
    tables = [lab(**{header: label, "Frequency (Hz)": HERTZ + n}) for n, label in enumerate(labels)]
    return pd.concat(tables).drop(columns="Mix").assign(**columns)


@pytest.mark.parametrize(
    "column",
    [
        {"Width (mm)": np.repeat([76.1, 76.4, 75.9], 5)},
        {"Gegossen": np.repeat(["2026-03-01", "2026-03-02", "2026-03-02"], 5)},
        {"Initial mass (g)": np.repeat([7000, 9000, 8000], 5)},
    ],
)
def test_a_size_or_a_date_makes_no_mix(column):
    assert len(grade(beams(**column))) == len(grade(beams(Mix="A", **column))) == 1


@pytest.mark.parametrize("table", [beams(header="Palkki"), beams(range(1, 7))])
def test_mixes_that_are_not_stated_must_fit_the_standard(table):
    with refused("which-mix") as asked:
        grade(table)
    answer = asked.value.finding.remedies[0]
    assert len(grade(table, **{answer.option: answer.value})) == 1


def test_unknown_names_within_a_mix_are_asked_about():
    table = beams(["P14", "P15", "P16"], "Palkki", Mix="A")
    with refused("which-mix", column="Palkki"):
        grade(table)
    assert len(grade(table, specimen="Palkki")) == 1


def slabs(*above):
    rows = [["Slab", "Cycles", "Cumulative scaling (kg/m2)"]]
    return lab_book([*above, *rows, *([n, at, at / 50] for n in range(1, 6) for at in (14, 28))])


def test_a_method_is_stated_and_never_guessed():
    assert grade_readings(slabs(["Prüfprotokoll, CDF-Verfahren"])).standard.name == "cdf"
    unnamed = grade(slabs()).iloc[0]
    assert unnamed[["standard", "scaling", "result"]].tolist() == ["", 0.56, ""]
    with refused("which-standard"):
        grade(slabs(), require="scaling <= 1")
    assert grade(slabs(), require="scaling <= 1 at 28")["result"].item() == "pass"


@pytest.mark.parametrize(
    "above", [["Standard", "ASTM C672"], ["Essai BNQ 2621-900"], ["Method:", "XY 123"]]
)
def test_a_method_that_is_lacking_is_refused(above):
    with refused("unsupported-method"):
        grade(slabs(above))


def test_one_odd_first_reading_does_not_change_the_scale_of_a_run():
    def mixes(first):
        return pd.concat(
            lab(Mix=name, w=w, RDME=[start, *MODULUS[1:] / 100]).assign(Cycles=[10, *CYCLES[1:]])
            for name, w, start in (("A", 0.4, 0.99), ("B", 0.5, first))
        )

    with refused("out-of-bounds", rows=(5,)):
        load_rows(mixes(9.9), load_table(mixes(0.99)).spec, targets=True)


def test_a_row_may_name_its_specimen_and_its_quantity():
    rows = [["Cycles", 0, 50, 100]]
    for beam in (1, 2):
        rows += [
            [f"Beam {beam} frequency (Hz)", 2000, 1900, 1800],
            [f"Beam {beam} mass (g)", 1000, 990, 980],
        ]
    found = curves(workbook({"Data": rows}))
    assert found == {("mix 1", f"Beam {beam}"): [100, 90.25, 81, 0, 1, 2] for beam in (1, 2)}


def test_dates_count_from_the_start_of_a_test_that_was_first_read_later():
    rows = [["Date", "Cumulative scaling (kg/m2)"], ["2026-03-09", 0.1], ["2026-03-16", 0.2]]
    assert question(lab_book(rows), cycles_per_day=1).kind == "which-cycles"
    file = lab_book([["Test started", "2026-03-02"], ["Cycles per day", 1], [], *rows])
    assert load_readings(file).frame["cycles"].tolist() == [7, 14]


def test_a_question_names_every_cell_that_its_answer_would_accept():
    table = pd.concat(lab(Mix=m, RDME=[100, 96, low, 92, 90]) for m, low in (("A", 45), ("B", 41)))
    assert "41" in question(table).message


@pytest.mark.parametrize("on_sheets", [True, False])
def test_numbered_tables_may_be_mixes_or_specimens(on_sheets):
    rows = [["Cycles", "Frequency (Hz)"], *zip(CYCLES, HERTZ, strict=True)]
    tables = {f"Palkki {n}": rows for n in (1, 2, 3)}
    below = {"Data": [row for title in tables for row in ([title], *rows)]}
    file = workbook(tables if on_sheets else below)
    with refused("which-mix") as asked:
        grade(file)
    assert [len(grade(file, layout=each.value)) for each in asked.value.finding.remedies] == [1, 3]


def test_a_mix_keeps_a_colon_in_its_name():
    rows = [["Mix", "Deck: east"], [], ["Cycles", "RDME"], [0, 100], [50, 90]]
    assert load_readings(workbook({"Data": rows})).mixes == ["Deck: east"]


def test_a_missing_weighing_does_not_lower_the_total_unasked():
    table = pd.concat(lab(Slab=n, Area=1000, **{PER_READING["wide"]: DEBRIS}) for n in (1, 2))
    table.iloc[7, -1] = np.nan
    assert (question(table).kind, question(table).rows) == ("missing-weighing", (7,))


def test_mixes_side_by_side_are_never_pooled():
    header = [["Control", None, None, "Fly ash"], ["Cycles", "Beam 1", "Beam 2"] * 2]
    rows = [[n, *[100 - n / 30] * 2, n, *[100 - n / 10] * 2] for n in range(0, 301, 30)]
    book = lab_book(header + rows)
    with refused("wide"):
        grade(book, modulus="Beam 1")
    grades = grade(book, wide="RDME (%)").set_index("mix")["durability_factor"]
    assert grades.to_dict() == {"Control": 90, "Fly ash": 70}


def test_grams_headed_scaling_are_asked_about_however_they_rise():
    table = pd.DataFrame({"Mix": "A", "Cycles": [4, 6, 14, 28], "Scaling (g)": [2, 3, 9, 24]})
    with refused("scaling"):
        grade(table, area=16_000)


def test_a_remark_or_a_colour_never_cuts_a_set_of_pavers_unasked():
    pavers = {"Specimen": [1, 2, 3], "Colour": ["grey", "grey", "red"], "Cycles": 28}
    table = pd.DataFrame(pavers | {"Scaling (kg/m2)": [0.95, 0.95, 1.45]})
    for each in (table, table.assign(Mix="P")):
        with refused("which-mix"):
            grade(each, standard="en1338")
    assert grade(each, standard="en1338", ignore="Colour")["result"].tolist() == ["fail"]


def test_an_unknown_column_beside_crushed_cubes_is_asked_about():
    cubes = pd.DataFrame({"Mix": "C", "Cycles": np.repeat([50, 100], 3), "Specimen": range(11, 17)})
    cubes["Control strength (MPa)"], cubes["Frozen strength (MPa)"] = 40, 40 - cubes["Cycles"] / 20
    with refused("unknown-readings"):
        grade(cubes.assign(**{"Poids (g)": 2400 - cubes["Cycles"]}), standard="gb-slow")
