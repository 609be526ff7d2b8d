"""The test report as a Word document."""

import io
from functools import cache
from itertools import zip_longest
from typing import Any

from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph
from PIL import Image, ImageDraw, ImageFont

from ftd_ray.report.documents import add_table, new_document, plain, word_bytes
from ftd_ray.report.lab import chart
from ftd_ray.report.lab.blocks import (
    Block,
    Facts,
    Figures,
    Heading,
    LabReport,
    Lines,
    Signatures,
    TextTable,
)

_CHART_WIDTH = Mm(82)
_PIXELS = 4
"""Per unit of a chart: about 400 to the inch, at which lines need no smoothing."""


def word_report(report: LabReport) -> bytes:
    document = new_document(report.title)
    _set_styles(document)
    _paragraph(document, report.title, "Title")
    _paragraph(document, report.subtitle).runs[0].font.size = Pt(11)
    for block in report.blocks:
        _add(document, block)
    return word_bytes(document)


def _set_styles(document: Document) -> None:
    """Black headings, close lines, and page numbers."""
    for name, size in {"Title": 19, "Heading 1": 13, "Heading 2": 10.5, "Caption": 9}.items():
        style = document.styles[name]
        style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(6), Pt(3)
        style.paragraph_format.keep_with_next = True
    spacing = document.styles["Normal"].paragraph_format
    spacing.line_spacing, spacing.space_after = 1, Pt(2)
    footer = document.sections[0].footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    for field in ("PAGE", "NUMPAGES"):
        footer._p.append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="{field}"/>'))
        if field == "PAGE":
            footer.add_run(" / ")


def _add(document: Document, block: Block) -> None:
    match block:
        case Heading(text, level, new_page):
            heading = _paragraph(document, text, f"Heading{level}")
            heading.paragraph_format.page_break_before = new_page
        case Lines(texts, small):
            for text in texts:
                line = _paragraph(document, text, None if small else "ListBullet")
                line.runs[0].font.size = Pt(8 if small else 9.5)
        case Facts(pairs):
            lines = zip_longest(pairs[::2], pairs[1::2], fillvalue=("", ""))
            for names_and_values in _layout(document, [[*a, *b] for a, b in lines]):
                for name in names_and_values[::2]:
                    name.runs[0].bold = True
        case TextTable(rows, caption, numeric):
            if caption:
                _paragraph(document, caption, "Caption")
            add_table(document, rows, [numeric] * len(rows[0]))
        case Figures(charts, key):
            for start in range(0, len(charts), 2):
                pair = charts[start : start + 2]
                (cells,) = _layout(document, [[f"{caption}\n" for caption, _ in pair]])
                for cell, (_, drawing) in zip(cells, pair, strict=True):
                    cell.runs[0].bold = cell.paragraph_format.keep_together = True
                    cell.add_run().add_picture(_png(drawing), _CHART_WIDTH)
            _add(document, Lines([key], small=True))
        case Signatures(roles, date):
            rule = "_" * 28
            _layout(document, [[f"\n{role}\n\n{rule}\n{date}\n{rule}\n" for role in roles]])


def _paragraph(document: Document, text: str, style: str | None = None) -> Paragraph:
    paragraph = document.add_paragraph()
    paragraph.add_run(plain(text))
    paragraph._p.style = style  # by its id: python-docx takes a millisecond to look up a name
    return paragraph


def _layout(document: Document, rows: list[list[str]]) -> list[list[Paragraph]]:
    """Texts in equal columns without rules, and the paragraphs that hold them."""
    table, paragraphs = document.add_table(0, len(rows[0])), []
    for texts in rows:
        row = table.add_row()
        row._tr.get_or_add_trPr().append(parse_xml(f"<w:cantSplit {nsdecls('w')}/>"))
        paragraphs.append([cell.paragraphs[0] for cell in row.cells])
        for paragraph, text in zip(paragraphs[-1], texts, strict=True):
            paragraph.add_run(plain(text)).font.size = Pt(9)
    document.add_paragraph()  # Word would join two tables that touch
    return paragraphs


def _png(drawing: chart.Chart) -> io.BytesIO:
    image = Image.new("P", (_PIXELS * chart.WIDTH, _PIXELS * chart.HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    for points, colour, width, dots in drawing.strokes:
        pixels = [(_PIXELS * x, _PIXELS * y) for x, y in points]
        pen.line(pixels, colour, round(_PIXELS * width), joint="curve")
        if dots:
            for centre in pixels:
                pen.circle(centre, 1.7 * _PIXELS, colour)
    for x, y, text, anchor, colour in drawing.labels:
        side = {"start": "lm", "middle": "mm", "end": "rm"}[anchor]
        pen.text((_PIXELS * x, _PIXELS * y), text, colour, _font(), side)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer


@cache
def _font() -> Any:
    return ImageFont.load_default(_PIXELS * chart.FONT)
