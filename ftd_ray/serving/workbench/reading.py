"""The page that shows how a table was read, where each guess is a control."""

from dataclasses import replace
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from ftd_ray.concrete.quantities import FORMS
from ftd_ray.data import ColumnRole, Proposal, TableOptions, UserError, propose
from ftd_ray.serving.pages.cards import reading_charts
from ftd_ray.serving.pages.forms import READING_OPTIONS, Control, Form, as_typed, typed_number
from ftd_ray.serving.pages.results import Cell, Tile
from ftd_ray.serving.pages.visit import Visit
from ftd_ray.serving.workbench.tables import OpenTable, with_option, without_column
from ftd_ray.serving.workbench.workspace import Workspace

_ROLES = {
    "input": ("Input", ["keep"]),
    "category": ("Input: category", ["keep", "category"]),
    "text": ("Input: text", ["keep", "text"]),
    "condition": ("Input: test condition", ["keep", "condition"]),
    "target": ("Target to predict", ["target"]),
    "reading": ("Reading to grade", []),
    "cycles": ("Cycles or age", ["cycles"]),
    "mix": ("Name of the mix", ["mix"]),
    "specimen": ("Name of the specimen", ["specimen"]),
    "source": ("Source or laboratory", ["source"]),
    "label": ("Class", ["label"]),
    "ignored": ("Not used", ["ignore"]),
}
"""Each with its label, and the options that give it to a column."""
_ROLE_OPTIONS = {option for _, options in _ROLES.values() for option in options}
_QUANTITIES = {
    form: str(TableOptions.model_fields[form].title)
    for form in FORMS
    if form in TableOptions.model_fields
}
_PAGE_ROWS, _MOST_CELLS = 100, 20_000


def page(workspace: Workspace, name: str, visit: Visit) -> Response:
    table = OpenTable(workspace, name)
    saved = {option: table.roles[option] for option in READING_OPTIONS if option in table.roles}
    shown = visit if visit.posted else visit.filled(saved)
    form = Form(shown, TableOptions, READING_OPTIONS, sheet=table.choices("sheet"))
    if not table.choices("sheet"):
        del form["sheet"]
    context: dict[str, Any] = {"table": table, "form": form}
    try:
        if visit.posted:
            roles = {} if visit.get("forget") else _edited(table, form, visit)
            if roles:
                propose(table.file, **roles)  # settings that do not fit the file are not kept
            table.keep(roles)
            return visit.redirect(f"tables/{name}/")
    except UserError as error:
        context["problem"] = error.finding
    try:
        context |= _as_read(table.proposal, visit)
    except UserError as error:
        context.setdefault("problem", error.finding)
    return visit.render("reading.html", 422 if "problem" in context else 200, **context)


def settle(workspace: Workspace, name: str, visit: Visit) -> Response:
    """Apply one remedy, and go back to the page that offered it."""
    table, option = OpenTable(workspace, name), visit.get("option")
    value: Any = visit.get("value")
    if not visit.posted or not table.keeps(option):
        raise HTTPException(404)
    if (control := Form(visit, TableOptions, [option]).get(option)) and control.kind == "number":
        value = typed_number(value, option)
    roles = table.roles
    if option in _ROLE_OPTIONS - {"category", "text", "condition"}:
        roles = without_column(roles, value, _ROLE_OPTIONS)
    table.keep(with_option(roles, option, value))
    return RedirectResponse(f"./{visit.get('next').lstrip('/')}", 303)


def _as_read(proposal: Proposal, visit: Visit) -> dict[str, Any]:
    sheet, counts = proposal.sheet, proposal.as_json()
    tiles = [Tile("Rows", f"{counts['rows']:,}"), Tile("Columns", f"{len(sheet.columns):,}")]
    if proposal.table:
        mixes = proposal.table.identity["mix"].nunique()
        joined = f"alike ones joined, which leaves {counts['groups']:,}"
        tiles.append(Tile("Mixes", f"{mixes:,}", joined if counts["groups"] < mixes else ""))
    size = max(min(_PAGE_ROWS, _MOST_CELLS // len(sheet.columns)), 1)
    wanted = int(visit.get("row")) if visit.get("row").isdecimal() else 0
    start = min(wanted, len(sheet) - 1) // size * size
    rows = range(start, min(start + size, len(sheet)))
    marked = {(row, f.column) for f in proposal.findings for row in f.rows if row in rows}
    return {
        "findings": proposal.findings,
        "simulated": proposal.table and proposal.table.simulated,
        "questions": proposal.questions,
        "tiles": tiles,
        "facts": sheet.facts.get("", {}),
        "charts": reading_charts(proposal.curves),
        "columns": [
            (column, [replace(c, values=visit.all(c.name) or c.values) for c in _controls(column)])
            for column in proposal.columns
        ],
        "sheet": sheet,
        "size": size,
        "cells": {
            row: [
                Cell(as_typed(column[row]), "marked" if marked & {(row, name), (row, None)} else "")
                for name, column in sheet.columns.items()
            ]
            for row in rows
        },
    }


def _controls(column: ColumnRole) -> list[Control]:
    """A column's role, quantity and unit, holding the present guess."""
    role: str = column.role
    if role == "input":
        role = column.kind if column.kind in _ROLES else "condition" if column.condition else role
    quantity = column.quantity or ""
    own = {quantity: quantity.replace("_", " ").capitalize()}
    parts = {
        "role": ("select", role, {name: label for name, (label, _) in _ROLES.items()}),
        "quantity": ("select", quantity, own | {"": "–"} | _QUANTITIES),
        "unit": ("text", column.unit, {}),
    }
    return [
        Control(f"{part}.{column.name}", f"{column.name}, {part}", kind, "", [value], choices)
        for part, (kind, value, choices) in parts.items()
    ]


def _edited(table: OpenTable, form: Form, visit: Visit) -> dict[str, Any]:
    """The table's settings with the form's changes. A guess that was left alone stays a guess."""
    layout = form.options()
    if layout.get("sheet") != table.roles.get("sheet"):
        return layout
    roles = {k: v for k, v in table.roles.items() if k not in READING_OPTIONS} | layout
    if not any(name.startswith("role.") for name, _ in visit.pairs):
        return roles
    columns = table.proposal.columns
    changes = {
        column.name: {
            control.name.partition(".")[0]: value
            for control in _controls(column)
            if (value := visit.get(control.name, control.value)) != control.value
        }
        for column in columns
    }
    if any(change.get("role") == "target" for change in changes.values()):
        roles["target"] = [column.name for column in columns if column.role == "target"]
    for name, change in changes.items():
        if change.get("role") == "reading" and not visit.get(f"quantity.{name}"):
            raise UserError(f"to grade {name!r}, choose its quantity too")
        roles = _changed(roles, name, change)
    return roles


def _changed(roles: dict[str, Any], column: str, change: dict[str, str]) -> dict[str, Any]:
    if (role := change.get("role")) in _ROLES:
        measured = role in ("target", "reading")
        roles = without_column(roles, column, {*_ROLE_OPTIONS, *(() if measured else _QUANTITIES)})
        for option in _ROLES[str(role)][1]:
            roles = with_option(roles, option, column)
    if "quantity" in change:
        roles = without_column(roles, column, _QUANTITIES)
        if change["quantity"] in _QUANTITIES:
            roles = with_option(roles, change["quantity"], column)
    if "unit" in change:
        others = [unit for unit in roles.get("unit", ()) if unit.rpartition("=")[0] != column]
        roles = roles | {
            "unit": [*others, f"{column}={change['unit']}"] if change["unit"] else others
        }
    return roles
