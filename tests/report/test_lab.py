"""From a filled-in template or a laboratory's own workbook to a test report."""

import ast
import io
import re
import subprocess
import sys
from pathlib import Path

import docx
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from ftd_ray.cli import main
from ftd_ray.concrete.quantities import INDICES, QUANTITIES
from ftd_ray.data import Upload
from ftd_ray.data.remarks import GRADE_WORDING
from ftd_ray.durability import grade_readings
from ftd_ray.durability.standards.standard import STANDARDS
from ftd_ray.durability.standards.template import template
from ftd_ray.report import lab
from ftd_ray.report.lab import lab_report
from ftd_ray.report.lab.phrases import CHINESE
from tests.refusals import refused

READINGS = {
    "Frequency (Hz)": lambda beam, n: (2000 + 10 * beam) * (1 - n / 2000) ** 0.5,
    "Mass (g)": lambda beam, n: (9600 + beam) * (1 - n / 30000),
    "Scaled mass per reading (g)": lambda beam, n: 1.5 + 0.1 * beam if n else None,
    "Transit time (µs)": lambda beam, n: 30 + beam / 10 + n / 28,
    "Frozen strength (MPa)": lambda beam, n: 40 + beam - n / 20,
    "Control strength (MPa)": lambda beam, n: 40 + beam,
    "Mass before (g)": lambda beam, n: 2400 + beam,
    "Mass after (g)": lambda beam, n: 2400 + beam - n / 10,
    "Remarks": lambda beam, n: "corner chipped" if beam == 2 and n in (28, 300) else None,
}
FACTS = {"Client": "Nordic <Bridges> & Co", "Laboratory": "=Lab 7", "Test area": 20000}


def filled_in(name, until=1000):
    book = openpyxl.load_workbook(io.BytesIO(template(name)))
    headers = None
    for row in book.active.iter_rows():
        if headers and row[2].value <= until:
            for header, cell in zip(headers, row, strict=True):
                if header in READINGS:
                    cell.value = READINGS[header](row[1].value, row[2].value)
        elif row[0].value == "Mix":
            headers = [cell.value for cell in row]
        for label, value in FACTS.items():
            if str(row[0].value).startswith(label):
                row[1].value = value
                row[1].data_type = "s" if isinstance(value, str) else "n"
    return saved(book)


def saved(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return Upload("readings.xlsx", buffer.getvalue())


def words(report):
    document = docx.Document(io.BytesIO(report))
    return " ".join(text.text for text in document.element.body.iter("{*}t") if text.text)


@pytest.mark.parametrize(
    ("name", "expected", "printed"),
    [
        ("c666", {"durability_factor": 85, "result": ""}, "Durability factor"),
        ("gb-rapid", {"frost_grade": "at least F300"}, "不低于 F300"),
        ("gb-slow", {"frost_grade": "D200"}, "强度损失率"),
        ("slab", {"scaling": 0.4375, "class": "good"}, "0.44"),
        ("cdf", {"scaling": 0.18, "result": "pass"}, "Scaling ≤ 1.5 kg/m² at 28 cycles"),
        ("cif", {"scaling": 0.18, "result": "pass"}, "Relative dynamic modulus ≥ 75"),
        ("en1338", {"scaling": 0.085, "result": "pass"}, "Scaling of each specimen"),
    ],
)
def test_a_template_reads_back_with_no_options_and_gives_a_report(name, expected, printed):
    graded = grade_readings(filled_in(name))
    (row,) = graded.grades.to_dict("records")
    assert {key: row[key] for key in expected} == expected
    assert (row["standard"], row["notes"], graded.named) == (name, "", True)

    page, document = lab_report(graded).decode(), words(lab_report(graded, "docx"))
    for text in (printed, STANDARDS[name].title, "=Lab 7", "Approved by", "corner chipped (2)"):
        assert text in page and text in document
    assert "Nordic &lt;Bridges&gt; &amp; Co" in page and FACTS["Client"] in document
    assert not re.search(r"<script|src=|href=|url\(|\bnan\b|\binf\b", page)
    assert "<svg" in page and "#B00020" in page
    assert ("检测报告" in page) == name.startswith("gb")
    assert "Approved by" not in lab_report(graded, language="zh").decode()


def test_a_half_filled_template_is_undecided():
    graded = grade_readings(filled_in("c666", until=110), require="DF >= 80")
    assert graded.grades["result"].item() == "undecided"
    assert "The readings end at 108 of 300 cycles" in lab_report(graded).decode()


def test_an_empty_template_is_no_result():
    with refused("no-readings"):
        grade_readings(Upload("empty.xlsx", template("gb-rapid")))


def labs_workbook():
    """A sheet per mix, facts on top, beams side by side, and one beam taken out."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for mix, rates in {"Deck": (0.02, 0.025, 0.03), "Kerb": (0.03, 0.04, 0.3)}.items():
        sheet = book.create_sheet(mix)
        sheet.append(["Client:", "Harbour Authority", None, "Standard:", "ASTM C 666, Proc. A"])
        sheet.append(["Air (%):", 6.0 if mix == "Deck" else 2.5])
        sheet.append([])
        sheet.append(["Cycles", "Beam A", None, "Beam B", None, "Beam C", None])
        sheet.append([None, *["Frequency (Hz)", "Mass (g)"] * 3])
        for cells in ("A4:A5", "B4:C4", "D4:E4", "F4:G4"):
            sheet.merge_cells(cells)
        for cycles in range(0, 301, 30):
            row = [cycles]
            for rate in rates:
                frequency = 2000 * (1 - rate * cycles / 100) ** 0.5
                row += [frequency, 7000 - cycles / 5] if rate * (cycles - 30) < 40 else [None] * 2
            sheet.append(row)
    return saved(book)


def test_a_laboratorys_workbook_is_graded_and_reported_in_one_command(tmp_path):
    (tmp_path / "lab.xlsx").write_bytes(labs_workbook().content)
    script = (
        "import sys; from ftd_ray.cli import main;"
        "main(['grade', 'lab.xlsx', '--require', 'DF >= 80', '--out', 'grades.csv',"
        "'--specimens', 'beams.csv', '--report', 'report.html', '--fact', 'Order=17'],"
        "standalone_mode=False);"
        "assert not {'sklearn', 'scipy', 'torch', 'ray', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    grades, beams = (pd.read_csv(tmp_path / name) for name in ("grades.csv", "beams.csv"))
    assert grades[["mix", "result"]].values.tolist() == [["Deck", "pass"], ["Kerb", "fail"]]
    assert beams["durability_factor"].round(1).tolist() == [94, 92.5, 91, 91, 88, 26.7]
    page = (tmp_path / "report.html").read_text("utf-8")
    for text in ("Harbour Authority", "<dd>2.5</dd>", "<dd>17</dd>", "failed, in: Kerb", "(2000)"):
        assert text in page


def test_rounding_never_seems_to_contradict_a_verdict():
    table = pd.DataFrame({"Cycles": [0, 300], "RDME (%)": [100, 79.97]})
    assert (
        "<td>79.97</td><td>Fail</td>"
        in lab_report(grade_readings(table, standard="c666", require="DF>=80")).decode()
    )


def test_a_template_never_replaces_a_file(tmp_path):
    command = ["template", "slab", "--out", str(tmp_path / "slab.xlsx")]
    assert [CliRunner().invoke(main, command).exit_code for _ in range(2)] == [0, 2]


def test_every_phrase_has_its_chinese_with_the_same_gaps():
    phrases = {*GRADE_WORDING.values(), *(each.words for each in (QUANTITIES | INDICES).values())}
    for file in Path(lab.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            said = isinstance(node, ast.Call) and ast.unparse(node.func) in (
                "say",
                "say.inline",
                "Phrase",
            )
            if said and isinstance(node.args[0], ast.Constant):
                phrases.add(node.args[0].value)
    assert phrases <= CHINESE.keys()
    for english, chinese in CHINESE.items():
        assert set(re.findall("{.*?}", english)) == set(re.findall("{.*?}", chinese))


def test_a_threshold_is_reported_with_no_standard():
    table = pd.DataFrame({"Mix": "{a}\x0b", "Cycles": [0, 50, 100], "Depth (mm)": [0, 3, 5]})
    graded = grade_readings(table, target="Depth", threshold=4)
    assert "The limit of Depth (mm) is 4" in words(lab_report(graded, "docx"))
    assert "<td>75</td>" in lab_report(graded, language="both").decode()


def test_raw_readings_beside_the_modulus_are_printed_and_the_sheets_mean_is_not():
    table = pd.DataFrame(
        {"Mix": "A", "Cycles": [0, 36], "RDME": [100, 81], "Frequency (Hz)": [2170, 1953]}
    )
    table["Average RDME"] = [100, 81]
    page = lab_report(grade_readings(table, standard="c666")).decode()
    assert "1953" in page
    assert "Average RDME" not in page


def test_japanese_headers_are_graded_by_the_durability_factor():
    table = pd.DataFrame({"配合": "A", "サイクル数": [0, 300], "相対動弾性係数(%)": [100, 80]})
    assert grade_readings(table).grades["standard"].item() == "c666"
