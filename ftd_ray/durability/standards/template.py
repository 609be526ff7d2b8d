"""A workbook to fill in during a test, which `ftd grade` reads back with no options."""

import io
from typing import Any

import numpy as np
import xlsxwriter

from ftd_ray.data import UserError
from ftd_ray.data.files import locate
from ftd_ray.data.storage import Location
from ftd_ray.durability.standards.standard import Standard, load_standard

_FACTS = {
    "Client": "委托单位",
    "Laboratory": "检测单位",
    "Report number": "报告编号",
    "Date cast": "成型日期",
    "Test started": "试验开始日期",
    "Test ended": "试验结束日期",
    "Specimen size": "试件尺寸",
    "Curing": "养护条件",
    "Liquid": "冻融介质",
}
_HEADERS = {
    "modulus": ["Frequency (Hz)"],
    "mass_loss": ["Mass (g)"],
    "expansion": ["Length change (%)"],
    "scaling": ["Scaled mass per reading (g)"],
    "strength_loss": ["Frozen strength (MPa)", "Control strength (MPa)"],
}
_MOST_ROWS = 5_000
_COUPLING_TIME = 6.7
"""The µs that sound takes through the 10 mm of water beside a specimen of the CIF test."""


def template(standard: Any) -> bytes:
    """An `.xlsx` file with a row for each reading of one mix. `standard` is a name or a file."""
    method = load_standard(standard)
    headers = ["Mix", "Specimen", "Cycles", *_reading_headers(method), "Remarks"]
    facts: dict[str, Any] = {"Standard": method.name}
    facts |= {f"{en} {zh}" if method.chinese_method else en: None for en, zh in _FACTS.items()}
    if "scaling" in method.measures:
        facts["Test area (mm²)"] = method.area
    if {"scaling", "modulus"} <= {*method.measures}:
        facts["Coupling time (µs)"] = _COUPLING_TIME
    rows = [
        ("A", specimen, cycles)
        for cycles in _schedule(method)
        for specimen in range(1, method.specimens + 1)
    ]

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "strings_to_formulas": False}) as book:
        sheet = book.add_worksheet("Readings")
        box = {"border": 1, "border_color": "#BBBBBB", "valign": "vcenter"}
        given = book.add_format(box | {"align": "center"})
        blank = book.add_format(box | {"bg_color": "#FFFBE6", "align": "left"})
        reading = book.add_format(box | {"bg_color": "#FFFBE6"})
        heading = book.add_format(
            box | {"bold": True, "bg_color": "#E4EAF1", "text_wrap": True, "align": "center"}
        )
        title = f"{method.title}. {method.method} {method.chinese_method}".strip(". ")
        sheet.write_string(0, 0, title, book.add_format({"bold": True, "font_size": 13}))
        for row, (label, value) in enumerate(facts.items(), 2):
            sheet.write_string(row, 0, label, book.add_format({"bold": True}))
            sheet.write(row, 1, value, blank)
        top, last = len(facts) + 3, len(headers) - 1
        sheet.set_row(top, 32)
        sheet.write_row(top, 0, headers, heading)
        for row, cells in enumerate(rows, top + 1):
            sheet.write_row(row, 0, cells, given)
            sheet.write_row(row, 3, [None] * (last - 2), reading)
        sheet.data_validation(top + 1, 3, top + len(rows), last - 1, _numbers_only(method))
        sheet.set_column(0, 1, 26)
        sheet.set_column(2, last - 1, 16)
        sheet.set_column(last, last, 32)
        sheet.repeat_rows(top)
        sheet.fit_to_pages(1, 0)
    return buffer.getvalue()


def write_template(standard: Any, location: Location) -> None:
    """Save `template`, but never over a file, which may hold months of readings."""
    folder, name = locate(location)
    if not name.lower().endswith(".xlsx"):
        raise UserError(f"cannot write {name!r}: end the name with .xlsx", option="out")
    if folder.exists(name):
        raise UserError(f"{name!r} exists and may hold readings: name a new file", option="out")
    folder.write(name, template(standard))


def _reading_headers(standard: Standard) -> list[str]:
    names = dict.fromkeys([*standard.measures, *standard.grading.limits])
    own = dict(_HEADERS)
    if "scaling" in names:
        own["modulus"] = ["Transit time (µs)"]
    if standard.destructive:
        own["mass_loss"] = ["Mass before (g)", "Mass after (g)"]
    return [header for name in names for header in own.get(name, [])]


def _schedule(standard: Standard) -> list[float]:
    """The cycle counts to read at. It starts at 0 if a reading is compared with the first one."""
    step = standard.interval or 50
    if standard.cycles / step * standard.specimens > _MOST_ROWS:
        raise UserError(f"a template has at most {_MOST_ROWS:,} rows", kind="too-large")
    planned = standard.read_at or np.arange(step, standard.cycles, step).tolist()
    start = [] if standard.measures == ("scaling",) or standard.destructive else [0]
    return [*start, *(cycles for cycles in planned if cycles < standard.cycles), standard.cycles]


def _numbers_only(standard: Standard) -> dict[str, Any]:
    """Excel's check of the readings' cells, with the advice that it shows beside them."""
    advice = "Leave a cell empty if it was not read. For another mix, copy the rows and rename it."
    if "scaling" in standard.measures:
        advice = f"Weigh only what came off since the last reading. {advice}"
    return {
        "validate": "decimal",
        "criteria": ">=",
        "value": -100,
        "input_message": advice,
        "error_message": "Type a number here, and any words under Remarks.",
    }
