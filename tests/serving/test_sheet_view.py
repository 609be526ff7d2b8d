"""The workbench shows a sheet as Excel does, and reads the cells that are pointed at."""

from tests.data.test_bench_sheets import FINNISH
from tests.data.test_layouts import workbook
from tests.serving.test_workbench import beams, tab, upload  # noqa: F401

POINTED = {
    "point.readings": "B4:D5",
    "point.cycles": "B3:D3",
    "point.specimen": "A4:A5",
    "point.mix": "B1",
    "point.wide": "Cumulative scaling (kg/m²)",
    "point": "1",
}


def taken_for(page, role):
    return [cell["data-cell"] for cell in page.soup.select(f"td.as-{role}")]


def test_pointed_cells_are_read_and_coloured(upload):  # noqa: F811
    read = upload(workbook({"Taul1": FINNISH}).content, "pakkanen.xlsx")
    refused = read.send(POINTED | {"point.mix": "F1"}, form="#pointing")
    assert refused.response.status_code == 422
    assert refused.fields("#pointing")["point.mix"] == ["F1"]
    read = refused.send(POINTED, form="#pointing")
    assert taken_for(read, "reading") == ["B4", "C4", "D4", "B5", "C5", "D5"]
    assert taken_for(read, "cycles") == ["B3", "C3", "D3"]
    assert (taken_for(read, "specimen"), taken_for(read, "mix")) == (["A4", "A5"], ["B1"])
    assert tab(read, "grade").rows()[["mix", "scaling"]].to_numpy().tolist() == [["C30", 3.5]]


def test_what_a_grade_would_ask_comes_first(upload):  # noqa: F811
    read = upload(beams().assign(Verlust=lambda table: table["Cycles"] / 100, No=range(78)))
    assert "Verlust" in read.soup.select_one(".notice").get_text()


def test_a_role_goes_with_its_formula(upload):  # noqa: F811
    read = upload(beams()).send({"define": "half = `Frequency (Hz)` / 2"})
    read = read.send({"quantity.half": "frequency"})
    assert read.send({"define": "other = `Frequency (Hz)` / 2"}).response.status_code == 200
