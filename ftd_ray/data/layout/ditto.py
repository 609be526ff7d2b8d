"""Ditto marks, which stand for the cell above them."""

import re
from dataclasses import replace

from ftd_ray.data import headers
from ftd_ray.data.read.sheet import Sheet

_DITTO = re.compile(
    r"""-?\s?(["″〃”“„»«〞]{1,2}|''|’’|,,|//|\|\|)\s?-?|[\^↑]|-?do[.-]|dit+o\.?|dto\.?|idem|id\."""
    r"|same( as above)?|as above|同上|то же",
    re.I,
)


def fill_ditto_marks(sheet: Sheet) -> Sheet:
    """`sheet` with each ditto mark replaced by the cell above it."""
    filled = {}
    for name, column in sheet.columns.items():
        texts = {cell for cell in column if type(cell) is str and not cell[-1:].isdecimal()}
        marks = {text for text in texts if _DITTO.fullmatch(text.strip())}
        if marks and not (type(column[0]) is str and column[0] in marks):
            filled[name] = copy = list(column)
            for row, cell in enumerate(column):
                if type(cell) is str and cell in marks:
                    copy[row] = copy[row - 1]
    if not filled:
        return sheet
    message = f"Read the ditto marks in {headers.listed(filled)} as the cell above."
    return replace(sheet, columns=sheet.columns | filled).noting("ditto", message)
