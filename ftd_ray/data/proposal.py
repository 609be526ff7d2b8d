"""How a table was understood, and what is still open."""

from dataclasses import dataclass
from typing import Any

from ftd_ray.data.errors import Finding, UserError, checked
from ftd_ray.data.infer.layout import read_sheet
from ftd_ray.data.loading import load_table
from ftd_ray.data.options import Roles
from ftd_ray.data.read.reader import Source
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.data.spec import ColumnRole
from ftd_ray.data.table import Table


@dataclass(frozen=True)
class Proposal:
    sheet: Sheet
    columns: tuple[ColumnRole, ...]
    findings: tuple[Finding, ...]
    table: Table | None

    @property
    def questions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level in ("question", "error")]

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": len(self.table or self.sheet),
            "groups": int(self.table.groups("mix").max() + 1) if self.table else 0,
            "columns": [column.model_dump() for column in self.columns],
            "findings": [finding.model_dump() for finding in self.findings],
        }


def propose(source: Source, /, roles: Roles | None = None, **given: Any) -> Proposal:
    roles = checked(
        Roles, (roles.model_dump(include=set(Roles.model_fields)) if roles else {}) | given
    )
    sheet = read_sheet(source, roles)
    try:
        table = load_table(source, roles)
    except UserError as error:
        columns = tuple(ColumnRole(name=name, role="input") for name in sheet.columns)
        return Proposal(sheet, columns, (error.finding,), None)
    spec = table.spec
    found: dict[Any, Any] = dict.fromkeys(spec.input_names, "input") | dict.fromkeys(
        spec.target_names, "target"
    )
    found |= {getattr(spec, role): role for role in ("cycles", "mix", "source", "label")}
    columns = tuple(ColumnRole(name=n, role=found.get(n, "ignored")) for n in sheet.columns)
    return Proposal(sheet, columns, table.findings, table)
