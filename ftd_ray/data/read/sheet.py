"""A table's cells under their headers, and where in the file each came from."""

from dataclasses import dataclass, field
from typing import Any

from ftd_ray.data.errors import Finding

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Sheet:
    """Cells as they were written, but for decimal marks. Rows count from 0."""

    columns: Columns
    lines: list[int]
    """Per row, its row number in the spreadsheet."""
    hidden: list[int] = field(default_factory=list)
    """The rows that the spreadsheet hides."""
    facts: dict[str, dict[str, str]] = field(default_factory=dict)
    """The names and values above the table, by mix. Those under "" hold for every mix."""
    findings: list[Finding] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int, column: str) -> str:
        """Where a cell is in the user's file, such as "row 14, column 'RDME'"."""
        return f"row {self.lines[row]}, column {column!r}"
