"""What a signed report must show, and what it must never show."""

import io
import random
import re
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from importlib.metadata import version
from zipfile import ZipFile

import docx
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from openpyxl.comments import Comment
from PIL import Image

from ftd_ray.cli import main
from ftd_ray.data import Upload
from ftd_ray.durability import grade_readings
from ftd_ray.durability.rounding import Rounding
from ftd_ray.report.lab import lab_report, statements
from tests.durability.test_selection import log
from tests.refusals import refused
from tests.report.test_lab import saved, words


def workbook():
    """Facts in rows 1 to 3, headers in row 5, and two mixes of three beams with a spare column."""
    book = openpyxl.Workbook()
    rows = log().query("Job == 'J-0'").drop(columns="Job").assign(Cost="secret 4719")
    for row in (["Standard:", "ASTM C666"], ["Client:", "Roads"], ["Memo:", "secret debt"], []):
        book.active.append(row)
    for row in (rows.columns, *rows.itertuples(index=False)):
        book.active.append(list(row))
    return book


def both_reports(table, **options):
    graded = grade_readings(table, **options)
    return lab_report(graded).decode(), words(lab_report(graded, "docx"))


def test_hidden_cells_stay_out_and_notes_come_in():
    sheet = (book := workbook()).active
    assert all("secret" in text for text in both_reports(saved(book)))
    sheet.column_dimensions["E"].hidden = sheet.row_dimensions[3].hidden = True
    sheet["E7"].comment = Comment("secret note", "lab")
    sheet["D8"].comment = Comment("chamber <down> for 3 days", "lab")
    sheet["D16"] = "broken"
    page, document = both_reports(saved(book))
    assert "secret" not in page + document and "Cost" not in page + document
    assert "chamber &lt;down&gt; for" in page and "chamber <down> for" in document
    assert all("A at 300 cycles: broken" in text and "Roads" in text for text in (page, document))


def test_hidden_readings_are_printed_only_if_the_user_says_so():
    sheet = (book := workbook()).active
    sheet.row_dimensions[8].hidden = True
    with refused("hidden-reading"):
        both_reports(saved(book))
    assert "Mix: M0" in both_reports(saved(book), accept="hidden-row")[0]
    assert "M0" not in both_reports(saved(book), only="M1")[1]


def test_a_report_needs_its_method_stated():
    for table in (log(), pavers(0.4, 0.5, 0.6)):
        graded = grade_readings(table)
        with refused("which-standard"):
            lab_report(graded)


def test_a_report_of_one_job_says_nothing_of_another_and_keeps_an_exclusion_on_record():
    table = log()
    table.loc[table.eval("Mix == 'M2' and Specimen == 'B' and Cycles == 30"), "RDM (%)"] = 98.765
    for text in both_reports(table, standard="c666", only="J-1", exclude="M2/B=fell off"):
        assert not re.search(r"J-0|M[01]\b(?! \d|\d|\.\d)", text)
        assert "was excluded: fell off" in text.partition("Method and limits")[0]
        assert "98.765" in text


def footers(report):
    sections = docx.Document(io.BytesIO(report)).sections
    return ["".join(section.footer._element.xpath(".//w:t/text()")) for section in sections]


def test_each_word_section_names_the_report_its_mix_and_whether_it_is_interim():
    table = log().query("Mix == 'M0' or (Mix == 'M1' and Cycles <= 150)")
    report = lab_report(grade_readings(table, standard="c666"), "docx", fact="Report no.=R-7")
    summary, ended, running = footers(report)
    assert all("R-7" in each and version("ftd-ray") in each for each in (summary, ended, running))
    assert "M0, M1 · Interim" in summary and "M1 · Interim" in running
    assert "M0" in ended and "Interim" not in ended and "Interim" in words(report)


def test_chinese_is_set_in_a_chinese_font_in_every_style():
    report = lab_report(grade_readings(log(), standard="gb-rapid", only="M0"), "docx")
    with ZipFile(io.BytesIO(report)) as archive:
        xml = (archive.read("word/styles.xml") + archive.read("word/settings.xml")).decode()
    assert "eastAsiaTheme" not in xml
    assert set(re.findall('w:eastAsia="(.*?)"', xml)) == {"Microsoft YaHei", "zh-CN"}


def letterhead():
    """A Word file with a logo in its footer, a first page of its own, and no heading styles."""
    document, logo, buffer = docx.Document(), io.BytesIO(), io.BytesIO()
    Image.new("RGB", (30, 10)).save(logo, "PNG")
    page = document.sections[0]
    page.different_first_page_header_footer = True
    page.header.paragraphs[0].text = "Nordlab"
    page.footer.paragraphs[0].add_run("Box 1").add_picture(logo)
    document.add_paragraph("Accredited")
    for name in ("Title", "Heading 1", "Caption"):
        document.styles[name].delete()
    document.save(buffer)
    return Upload("letterhead.docx", buffer.getvalue())


def test_a_template_gives_its_letterhead_to_every_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log().to_csv("log.csv", index=False)
    (tmp_path / "head.docx").write_bytes(letterhead().content)
    command = "grade log.csv --standard c666 --only J-0 --template head.docx --report out.docx"
    assert CliRunner().invoke(main, command).exit_code == 0
    document = docx.Document("out.docx")
    assert [each.style.name for each in document.paragraphs[:2]] == ["Normal", "Title"]
    assert document.paragraphs[0].text == "Accredited" and len(document.inline_shapes) == 2
    assert [s.different_first_page_header_footer for s in document.sections] == [1, 0, 0]
    assert "M0, M1" in document.sections[0].first_page_footer.paragraphs[-1].text
    for section in document.sections:
        assert section.header.paragraphs[0].text == "Nordlab"
        (logo,) = section.footer._element.xpath(".//a:blip/@r:embed")
        assert section.footer.part.related_parts[logo].content_type == "image/png"


def test_a_template_that_cannot_be_used_is_refused():
    graded = grade_readings(log(), standard="c666", only="M0")
    for content in (b"", b"plain text", saved(workbook()).content):
        with refused("bad-template"):
            lab_report(graded, "docx", template=Upload("head.docx", content))
    with refused("bad-option"):
        lab_report(graded, "html", template=letterhead())


@pytest.mark.parametrize(
    ("rule", "decimal"), [("half-up", ROUND_HALF_UP), ("half-even", ROUND_HALF_EVEN)]
)
def test_rounding_is_that_of_decimal_arithmetic(rule, decimal):
    draw = random.Random(0)
    for _ in range(3000):
        value = Decimal(draw.randrange(-20_000, 200_000) * 5).scaleb(-draw.randrange(1, 6))
        step = Decimal(draw.choice(["1", "0.1", "0.02", "0.001"]))
        expected = (value / step).quantize(1, decimal) * step
        assert Rounding(rule).text(float(value), float(step)) == f"{expected:zf}"


def pavers(*scaling):
    rows = {"Mix": "P", "Specimen": list("ABC"), "Cycles": 28, "Scaling (kg/m2)": scaling}
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("mean", "rule", "printed"),
    [(1.34546, "half-up", "1.345"), (1.3445, "half-up", "1.345"), (1.3445, "half-even", "1.344")],
)
def test_a_value_is_printed_one_way_everywhere(mean, rule, printed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pavers(mean - 0.1, mean, mean + 0.1).to_csv("p.csv", index=False)
    command = f"grade p.csv --standard en1338 --rounding {rule} --report r.html"
    terminal, page = CliRunner().invoke(main, command).output, (tmp_path / "r.html").read_bytes()
    for text in (terminal, page.decode()):
        assert set(re.findall(r"1\.34\d\b", text)) == {printed}
    assert (b"to the even digit" in page) == (rule == "half-even")


def test_a_fail_names_its_limit_and_specimen_on_the_first_page():
    graded = grade_readings(pavers(0.4, 1.5004, 0.6), standard="en1338")
    (cause,) = statements(graded)["P"]
    assert "≤ 1.5 kg/m²" in cause and cause.endswith("specimen B has 1.5004")
    assert cause in lab_report(graded).decode().partition("</section>")[0]
    assert "试件 B 为 1.5004" in lab_report(graded, language="zh").decode()


def test_the_method_states_each_formula():
    table = pavers(50.4, 50.5, 50.6).rename(columns={"Scaling (kg/m2)": "Gross (g)"})
    table["Tare (g)"] = [40.0, 40.2, 39.9]
    asked = {"define": "net = Gross - Tare", "scaling": "net", "area": 10_000}
    for text in both_reports(table, standard="en1338", **asked):
        assert "net = Gross - Tare" in text.partition("Method and limits")[2]


def test_a_missed_class_names_the_condition_that_rules_it_out():
    table = pd.concat([pavers(0.1, 0.1, 0.1), pavers(0.3, 0.4, 0.35).assign(Cycles=56)])
    later = pavers(0.6, 0.7, 0.65).assign(Cycles=112)
    asked = {"standard": "slab", "scaling_as": "cumulative", "require": "class >= good"}
    missed, cause = statements(grade_readings(pd.concat([table, later]), **asked))["P"]
    assert "found acceptable" in missed and "< 2 at 56 cycles: found 3.5" in cause
