"""However a laboratory lays its readings out, each lands with its mix, specimen and cycles."""

import io
from itertools import groupby, product

import openpyxl
import pandas as pd
import pytest

from ftd_ray.data import ReadOptions, RowError, TableOptions, Upload, cells
from ftd_ray.data.layout.sheets import read_sheet
from tests.refusals import refused

MIXES, CYCLES = ("AE", "Plain"), (0, 30, 60, 90)
QUANTITIES = ("Frequency (Hz)", "Mass (g)")
FACTS = [
    [],
    [["Freeze-thaw record"], ["Client:", "ACME", None, "Lab: North"], ["w/c", 0.45], []],
    [["Client", "ACME", "Lab", "North"], ["w/c", 0.45, "Air", 5.5]],
    [["w/c", 0.45], ["Client", "ACME"], ["Lab", "North"]],
]


def value(mix, beam, quantity, cycles):
    return 2000 + 500 * MIXES.index(mix) + 11 * beam + 7000 * QUANTITIES.index(quantity) - cycles


def expected(mixes=MIXES):
    return {key: value(*key) for key in product(mixes, (1, 2, 3), QUANTITIES, CYCLES)}


def found(file, mix=None, **layout):
    columns = read_sheet(file, ReadOptions(**layout)).columns
    beams = next(columns[name] for name in ("Specimen", "Beam") if name in columns)
    return {
        (mix or columns["Mix"][row], int(cells.strings(beams)[row][-1]), name, count): cell
        for name in QUANTITIES
        for row, (count, cell) in enumerate(zip(columns["Cycles"], columns[name], strict=True))
    }


def workbook(sheets, merge=range(0)):
    """Equal neighbours in the rows `merge` become one cell."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for line in merge:
            left = 1
            for _, same in groupby(zip(*rows[merge[0] : line + 1], strict=True)):
                right = left + len(list(same)) - 1
                sheet.merge_cells(None, line + 1, left, line + 1, right)
                left = right + 1
    buffer = io.BytesIO()
    book.save(buffer)
    return Upload("lab.xlsx", buffer.getvalue())


def side_by_side(order, label="Beam {}", mixes=MIXES, corner=0):
    """`order` gives the header's rows: m for the mix, b for the beam and q for the quantity."""
    levels = {"m": mixes, "b": (1, 2, 3), "q": QUANTITIES}
    keys = [dict(zip(order, key, strict=True)) for key in product(*(levels[k] for k in order))]
    shown = [key | {"b": label.format(key["b"]) if label else key["b"]} for key in keys]
    header = [[None, *(key[level] for key in shown)] for level in order]
    header[corner][0] = "Cycles"
    read = ([value(k.get("m", mixes[0]), k["b"], k["q"], n) for k in keys] for n in CYCLES)
    return header + [[n, *row] for n, row in zip(CYCLES, read, strict=True)]


@pytest.mark.parametrize("facts", FACTS)
@pytest.mark.parametrize("label", ["Beam {}", "P{}", ""])
@pytest.mark.parametrize("order", ["mbq", "mqb", "qmb"])
@pytest.mark.parametrize("corner", [0, -1])
def test_merged_mix_beam_and_quantity_headers(order, label, facts, corner):
    rows = facts + side_by_side(order, label, corner=corner)
    file = workbook({"Data": rows}, range(len(facts), len(facts) + 2))
    assert found(file) == found(file, wide="Frequency (Hz)") == expected()
    saved = pd.read_excel(
        io.BytesIO(file.content), header=None, engine="calamine", dtype=object
    ).to_csv(header=False, index=False)
    as_text = read_sheet(Upload("lab.csv", saved.encode())).columns
    assert [float(cell) for cell in as_text["Mass (g)"]] == read_sheet(file).columns["Mass (g)"]


@pytest.mark.parametrize("facts", FACTS)
@pytest.mark.parametrize("label", ["Beam {}", "P{}", ""])
@pytest.mark.parametrize("order", ["bq", "qb"])
def test_a_sheet_per_mix_is_named_by_its_sheet(order, label, facts):
    sheets = {mix: facts + side_by_side(order, label, (mix,)) for mix in MIXES}
    file = workbook(sheets, range(len(facts), len(facts) + 1))
    assert found(file) == expected()
    if facts:
        assert read_sheet(file).facts["Plain"].items() >= {"Client": "ACME", "w/c": "0.45"}.items()


@pytest.mark.parametrize("header", ["Beam {b} {q}", "{name} {b} {unit}", "{name}_B{b} {unit}"])
def test_the_beam_may_be_part_of_a_one_row_header(header):
    beams, quantities, *rows = side_by_side("bq", "", MIXES[:1])
    names = [
        header.format(b=b, q=q, name=q.split()[0], unit=q.split()[1])
        for b, q in zip(beams[1:], quantities[1:], strict=True)
    ]
    file = workbook({"Data": [["Mix:", "AE"], ["Cycles", *names], *rows]})
    assert found(file) == expected(MIXES[:1])


def test_a_row_per_beam_and_quantity():
    rows = [
        [*((mix, beam) if q == QUANTITIES[0] else (None, None)), q]
        + [value(mix, beam, q, n) for n in CYCLES]
        for mix, beam, q in product(MIXES, (1, 2, 3), QUANTITIES)
    ]
    assert found(workbook({"Data": [["Mix", "Beam", "Reading of", *CYCLES], *rows]})) == expected()


def test_a_short_sheet_is_not_passed_over_and_notes_are():
    header = ["Cycles", "RDME (%)"]
    sheets = {
        "Notes": [["Chamber", 2], ["Ask Li"]],
        "Good": [header, *([n, 100 - n / 100] for n in range(0, 301, 5))],
        "Failed": [["No. of cycles", "Relative dynamic modulus (%)"], [0, 100], [25, 40]],
    }
    columns = read_sheet(workbook(sheets)).columns
    assert [column[-1] for column in columns.values()] == ["Failed", 25, 40]


def test_sheets_that_may_not_be_mixes_are_asked_about():
    rows = [["Cycles", "Beam 1", "Beam 2"], [0, 2000, 2010], [50, 1900, 1800]]
    with refused("sheet"):
        read_sheet(workbook({"Frequency": rows, "Mass": rows}), ReadOptions(wide="Frequency (Hz)"))


def test_each_mix_may_have_its_own_cycles():
    text = "A,,B,\nCycles,RDME (%),Cycles,RDME (%)\n0,100,0,100\n30,95,25,50\n60,90,,"
    rows = zip(*read_sheet(Upload("a.csv", text.encode())).columns.values(), strict=True)
    assert sorted(map(",".join, rows)) == ["A,0,100", "A,30,95", "A,60,90", "B,0,100", "B,25,50"]


def test_lettered_columns_are_specimens_only_if_they_are_averaged():
    text = "Cycles,RDME (%),,{}\n,A,B,\n0,100,100,100\n30,90,50,70"
    assert "Specimen" in read_sheet(Upload("a.csv", text.format("Average RDME").encode())).columns
    assert "Mix" in read_sheet(Upload("a.csv", text.format("T (C)").encode())).columns


def test_two_counts_under_one_quantity():
    text = "Slab,Area (mm2),Scaling (g),\n,,14 cycles,28 cycles\n1,16500,9,19\n2,16500,11,23"
    columns = read_sheet(Upload("a.csv", text.encode())).columns
    assert (columns["Cycles"], columns["Scaling (g)"]) == ([14, 28] * 2, ["9", "19", "11", "23"])


def test_a_mean_is_no_specimen():
    text = "Cycles,RDME (%),,\n,Beam 1,Beam 2,Mean\n0,100,100,100\n30,90,50,70"
    assert set(read_sheet(Upload("a.csv", text.encode())).columns["Specimen"]) == {
        "Beam 1",
        "Beam 2",
    }


@pytest.mark.parametrize(
    "text",
    [
        "Cycles,Cement,,Sand,,RDME\n,Mass (kg),Size (mm),Mass (kg),Size (mm),\n"
        "0,400,1,700,2,100\n50,400,1,700,2,90\n100,400,1,700,2,80",
        "Cycles,Fibre 1 (%),Fibre 2 (%),RDME\n0,1,2,100\n50,1,2,90\n0,0,1,100\n50,0,1,70",
        "Cycles,Initial mass (g),Final mass (g)\n0,900,900\n50,900,880\n100,900,860",
    ],
)
def test_ingredients_are_not_specimens(text):
    assert not read_sheet(Upload("a.csv", text.encode())).origins


def test_columns_that_the_user_names_stay_as_they_are():
    file = Upload("a.csv", b"Cycles,RDME 1,RDME 2\n0,100,100\n50,90,80")
    assert list(read_sheet(file).columns) == ["Cycles", "Specimen", "RDME"]
    assert "RDME 2" in read_sheet(file, TableOptions(target="RDME 2")).columns


def test_a_bad_cell_is_named_by_its_place_in_the_workbook():
    sheets = {mix: side_by_side("bq", mixes=(mix,)) for mix in MIXES}
    sheets["Plain"][3][4] = "broken"
    sheet = read_sheet(workbook(sheets))
    place = r"sheet 'Plain', row 4, column 'Beam 2 / Mass \(g\)'"
    with pytest.raises(RowError, match=place), sheet.placing_errors():
        cells.numbers(sheet.columns["Mass (g)"], "Mass (g)")
