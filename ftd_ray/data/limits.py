"""The largest tables that are read. Anything larger is refused before work on it starts."""

from ftd_ray.data.errors import UserError

SMALLEST_AREA = 1000
"""The smallest test surface in mm². A smaller number is one in cm²."""
MOST_BYTES = 200_000_000
MOST_UNPACKED_BYTES = 600_000_000
MOST_ROWS = 200_000
MOST_COLUMNS = 1_000
MOST_CELLS = 10_000_000
MOST_CHARACTERS = 20_000
"""The longest text that one cell may hold."""
HEADER_ALLOWANCE = 50
"""Rows at the top of a file among which the header is looked for."""


def check_limit(count: int, most: int, what: str) -> None:
    if count > most:
        message = f"the table has more than {most:,} {what}, which is the limit"
        raise UserError(message, kind="too-large")


def check_shape(rows: int, columns: int, most_rows: int | None = None) -> None:
    check_limit(rows, most_rows or MOST_ROWS, "rows")
    check_limit(columns, MOST_COLUMNS, "columns")
    check_limit(rows * columns, MOST_CELLS, "cells")


def fits(rows: int, columns: int, most_rows: int | None = None) -> bool:
    return (
        rows <= (most_rows or MOST_ROWS)
        and columns <= MOST_COLUMNS
        and rows * columns <= MOST_CELLS
    )
