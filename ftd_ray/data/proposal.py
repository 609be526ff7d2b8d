"""How a table was understood, and what is still open."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ftd_ray.data.errors import Finding, UserError, checked
from ftd_ray.data.infer import measuring, questions, steps
from ftd_ray.data.infer.checks import warnings_about
from ftd_ray.data.infer.draft import EMPTY, Draft
from ftd_ray.data.loading import build_table
from ftd_ray.data.options import TableOptions
from ftd_ray.data.read.reader import Source
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.data.readings import USUAL_LIMITS
from ftd_ray.data.spec import ColumnRole
from ftd_ray.data.spec_file import spec_toml
from ftd_ray.data.table import Table


@dataclass(frozen=True)
class Proposal:
    """The one reading of a table, in the open."""

    sheet: Sheet
    options: TableOptions
    columns: tuple[ColumnRole, ...]
    findings: tuple[Finding, ...]
    """What would stop only a grade or a forecast is a warning here."""
    table: Table | None
    """What a study would learn from; None while a question is open."""
    curves: pd.DataFrame
    """The readings to draw, in the form of `Readings.frame`."""
    error: UserError | None
    """What keeps `table` from being settled."""
    before_grading: tuple[Finding, ...] = ()
    """Those of the warnings that a grade or a forecast would ask as questions."""

    @property
    def questions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level in ("question", "error")]

    def settled(self) -> Table:
        """The table, or a `UserError` for the first open question."""
        if self.table is None:
            raise self.error or UserError.of(self.questions[0])
        return self.table

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": len(self.table or self.sheet),
            "groups": int(self.table.groups("mix").max() + 1) if self.table else 0,
            "columns": [column.model_dump() for column in self.columns],
            "findings": [finding.model_dump() for finding in self.findings],
        }

    def spec_toml(self) -> str:
        """The text of a spec file. Empty columns, and those a grade would ask about, stay open."""
        self.settled()
        unknown = {
            f.column for f in self.findings if f.kind in ("unknown-readings", "disagreement")
        }
        known = (c for c in self.columns if c.name not in unknown and c.evidence != EMPTY)
        return spec_toml(known, self.options.model_copy(update={"layout": self.sheet.layout}))


def propose(source: Source, /, roles: TableOptions | None = None, **given: Any) -> Proposal:
    """Read a table and work out what it means. Keywords add to `roles`.

    Only a file that cannot be read, or an option that does not fit it, is a `UserError`.
    """
    said = (
        roles.model_dump(include=set(TableOptions.model_fields), exclude_defaults=True)
        if roles
        else {}
    )
    draft = steps.start_from(source, checked(TableOptions, said | given))
    table, open_error, curves, asked = None, None, measuring.in_order([]), list[Finding]()
    try:
        with draft.sheet.placing_errors():
            table = build_table(steps.finish(draft, for_study=True))
    except UserError as error:
        draft.findings.append(error.finding)
        open_error = error
    if table is not None:
        draft.findings += warnings_about(draft, table)
        curves = _check_readings(draft, asked)
        table = replace(table, findings=tuple(dict.fromkeys(draft.findings)))
    findings = tuple(dict.fromkeys(draft.findings))
    return Proposal(
        draft.sheet,
        draft.options,
        draft.settled_columns(),
        findings,
        table,
        curves,
        open_error,
        tuple(asked),
    )


def load_table(source: Source, /, roles: TableOptions | None = None, **given: Any) -> Table:
    """The checked table that `propose` gives, or a `UserError` for its first open question."""
    return propose(source, roles, **given).settled()


def _check_readings(draft: Draft, asked: list[Finding]) -> pd.DataFrame:
    """The table's curves. What a grade of them would ask joins the findings, and `asked`."""
    readings = measuring.in_order([])
    if not draft.one("cycles"):
        return readings
    names = [n for n in measuring.reading_names(draft) if draft.columns[n].quantity != "strength"]
    if draft.columns[str(draft.one("cycles"))].quantity == "age" and draft.cycles.all():
        names = [n for n in names if draft.columns[n].quantity != "mass"]  # of crushed cubes
    try:
        with draft.sheet.placing_errors():
            readings = measuring.measure(draft, names)
        found = list(questions.reading_findings(draft, readings, USUAL_LIMITS))
    except UserError as error:
        found = [error.finding]
    if any(draft.columns[name].quantity != "strength_loss" for name in names):
        found += (
            questions.unknown_readings(draft, n) for n in questions.unexplained(draft, readings)
        )
    said = ("sentinel", "hidden-row")
    for finding in (each for each in found if each.kind not in said):
        draft.findings.append(finding.model_copy(update={"level": "warning"}))
        if finding.level != "warning":
            asked.append(draft.findings[-1])
    plain = [name for name in draft.named("target") if name not in set(readings["column"].unique())]
    return measuring.in_order([readings, *(measuring.as_written(draft, name) for name in plain)])
