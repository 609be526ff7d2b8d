"""Results as CSV, Excel or Parquet, in which users' text never becomes a formula."""

import io
import re
from numbers import Real
from typing import Any

import pandas as pd

from ftd_ray.data.cells import is_empty, number, strings
from ftd_ray.data.errors import UserError
from ftd_ray.data.files import locate
from ftd_ray.data.storage import Location

_FORMULA = re.compile(r"\s*[=+\-@].")


def write_table(frame: pd.DataFrame, location: Location) -> None:
    """Write the whole file or none of it, in the format that its suffix names."""
    folder, name = locate(location)
    writers = {"csv": csv_bytes, "xlsx": excel_bytes, "parquet": parquet_bytes}
    suffix = name.rpartition(".")[2].lower()
    if suffix not in writers:
        raise UserError(f"cannot write {name!r}: end the name with .csv, .xlsx or .parquet")
    folder.write(name, writers[suffix](frame))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8. An apostrophe goes before any text that a spreadsheet would run as a formula."""
    safe = frame.rename(columns=_defused)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_defused(cell) for cell in frame.iloc[:, position].tolist()]
            safe.isetitem(position, pd.array(cells, dtype=object))
    text = safe.to_csv(index=False, lineterminator="\n")
    # Excel reads a file in the local code page unless it starts with a byte order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace")


def _defused(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = cell.replace("\r\n", "\n").replace("\r", "\n")  # a bare return would go unquoted
    return f"'{text}" if _FORMULA.match(text) and number(text) is None else text


def excel_bytes(frame: pd.DataFrame) -> bytes:
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for position, (name, column) in enumerate(frame.items()):
            for row, cell in enumerate([name, *column.tolist()]):
                if is_empty(cell):
                    continue
                if isinstance(cell, Real):
                    sheet.write(row, position, cell)
                else:
                    sheet.write_string(row, position, str(cell))
    return buffer.getvalue()


def parquet_bytes(frame: pd.DataFrame) -> bytes:
    """A Parquet column has one type, so a column of numbers and words is written as text."""
    typed = frame.infer_objects()
    mixed = {name: strings(column) for name, column in typed.items() if column.dtype == object}
    return bytes(typed.assign(**mixed).to_parquet(index=False))
