"""What Calamine, which reads a workbook's values, does not tell about its cells."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from ftd_ray.data import limits
from ftd_ray.data.files import Upload
from ftd_ray.data.read.addresses import Position, address, position
from ftd_ray.data.read.blank_formulas import Formula

_LITERALS = re.compile(r'"[^"]*"|\\.')
_BUILT_IN_PERCENT = ("9", "10")
_STATED_SIZE = re.compile(rb'<(?:\w+:)?dimension ref="\w+:(\w+)"')
_CELL = re.compile(rb'<c r="(\w+)"')
_WORTH_PARSING = re.compile(rb'hidden="(1|true)"|<(\w+:)?f[ >]')


@dataclass
class Marks:
    """What one worksheet has besides its values. Rows and columns count from 0."""

    percentages: list[Position] = field(default_factory=list)
    """Cells that hold a fraction and show a percentage."""
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    notes: dict[Position, str] = field(default_factory=dict)
    formulas: dict[Position, Formula] = field(default_factory=dict)
    uncalculated: str = ""
    """The first formula that has no stored value."""


class XlsFormatting:
    """The formatting of a binary workbook, whose 65,536 rows are never too many."""

    def __init__(self, file: Upload) -> None:
        self._content = file.content

    def check_size(self, name: str) -> None:
        pass

    def marks(self, name: str) -> Marks:
        import xlrd

        book = xlrd.open_workbook(
            file_contents=self._content, formatting_info=True, logfile=io.StringIO()
        )
        codes = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
        percent, sheet = [_shows_percent(code) for code in codes], book.sheet_by_name(name)
        cells = (
            (r, c, cell) for r, row in enumerate(sheet.get_rows()) for c, cell in enumerate(row)
        )
        return Marks(
            percentages=[(r, c) for r, c, cell in cells if percent[cell.xf_index]],
            hidden_rows=[row for row, about in sheet.rowinfo_map.items() if about.hidden],
            hidden_columns=[at for at, about in sheet.colinfo_map.items() if about.hidden],
            notes={cell: note.text for cell, note in sheet.cell_note_map.items()},
        )


class XlsxFormatting:
    """Read from the XML itself, as openpyxl refuses strict files and some that others write."""

    def __init__(self, file: Upload) -> None:
        self._zip, self._most_rows = zipfile.ZipFile(io.BytesIO(file.content)), file.most_rows
        unpacked = sum(part.file_size for part in self._zip.infolist())
        limits.check_limit(unpacked, limits.MOST_UNPACKED_BYTES, "bytes once unpacked")
        links = {link.get("Id"): link.attrib for link in self._xml("xl/_rels/workbook.xml.rels")}
        book, self._parts = self._xml("xl/workbook.xml"), {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next(links[value] for key, value in sheet.items() if key.endswith("}id"))
            self._parts[sheet.get("name")] = posixpath.join("xl", link["Target"]).lstrip("/")
        self._never_calculated = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        self._percent_styles = self._find_percent_styles()

    def check_size(self, name: str) -> None:
        """Refuse a sheet that is too large, before its cells are loaded.

        Formatting alone can stretch the stated size, so one past the limits is checked.
        """
        with self._zip.open(self._parts[name]) as part:
            stated = _STATED_SIZE.search(part.read(4096))
        if stated and limits.fits(*position(stated[1].decode()), self._most_rows):
            return
        width = 0
        for row, column in self._last_values(name):
            width = max(width, column)
            limits.check_shape(row - limits.HEADER_ALLOWANCE, width, self._most_rows)

    def marks(self, name: str) -> Marks:
        xml, marks = self._zip.read(self._parts[name]), Marks(notes=self._notes(name))
        if not self._percent_styles and not _WORTH_PARSING.search(xml):
            return marks
        stored, shared, row = {}, dict[str | None, Formula](), -1
        for _, element in ElementTree.iterparse(io.BytesIO(xml)):
            is_hidden = element.get("hidden") in ("1", "true")
            if element.tag.endswith("}col") and is_hidden:
                last = min(int(element.attrib["max"]), limits.MOST_COLUMNS)
                marks.hidden_columns += range(int(element.attrib["min"]) - 1, last)
            if not element.tag.endswith("}row"):
                continue
            row, column = int(element.get("r", row + 2)) - 1, -1
            if is_hidden:
                marks.hidden_rows.append(row)
            for cell in element:
                column = position(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
                if cell.get("s", "0") in self._percent_styles:
                    marks.percentages.append((row, column))
                if len(cell) and cell[0].tag.endswith("}f") and cell.get("t") != "str":
                    if cell[0].text:  # the cells that it was filled into only give its number
                        shared[cell[0].get("si")] = Formula(cell[0].text, (row, column))
                    if formula := shared.get(cell[0].get("si")):
                        marks.formulas[row, column] = formula
                    stored[address(row, column)] = cell.findtext("{*}v", "")
            element.clear()
        # Some programs store 0 for every formula, and leave the rest to Excel.
        missing = ("", "0") if self._never_calculated and {*stored.values()} == {"0"} else ("",)
        marks.uncalculated = next((at for at, value in stored.items() if value in missing), "")
        return marks

    def _notes(self, name: str) -> dict[Position, str]:
        folder, file = posixpath.split(self._parts[name])
        if (links := f"{folder}/_rels/{file}.rels") not in self._zip.namelist():
            return {}
        targets = (
            e.attrib["Target"] for e in self._xml(links) if e.get("Type", "").endswith("/comments")
        )
        return {
            position(note.attrib["ref"]): "".join(t.text or "" for t in note.iterfind(".//{*}t"))
            for target in targets
            for note in self._xml(
                posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
            ).iterfind("{*}commentList/{*}comment")
        }

    def _last_values(self, name: str) -> Iterator[tuple[int, int]]:
        """The position of each row's last value, without parsing the rest of the row."""
        rest, count = b"", 0
        with self._zip.open(self._parts[name]) as part:
            while chunk := part.read(1 << 20):
                *rows, rest = (rest + chunk).split(b"</row>")
                for row in rows:
                    count += 1
                    if (end := max(row.rfind(b"</v>"), row.rfind(b"</is>"))) >= 0:
                        cell = _CELL.match(row, max(row.rfind(b"<c ", 0, end), 0))
                        yield position(cell[1].decode()) if cell else (count, row.count(b"</c>"))

    def _find_percent_styles(self) -> set[str]:
        if "xl/styles.xml" not in self._zip.namelist():
            return set()
        styles = self._xml("xl/styles.xml")
        own = {
            each.get("numFmtId")
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
            if _shows_percent(each.get("formatCode", ""))
        }
        formats = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(n) for n, used in enumerate(formats) if used in (*own, *_BUILT_IN_PERCENT)}

    def _xml(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._zip.read(part))


def _shows_percent(number_format: str) -> bool:
    return "%" in _LITERALS.sub("", number_format)
