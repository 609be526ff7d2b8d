"""The page that shows how a table was read, where each guess is a control."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from ftd_ray.concrete.quantities import FORMS
from ftd_ray.data import ColumnRole, Proposal, TableOptions, UserError, propose
from ftd_ray.data.scope import defined_names
from ftd_ray.serving.pages.cards import reading_charts
from ftd_ray.serving.pages.forms import READING_OPTIONS, Control, Form, typed_number
from ftd_ray.serving.pages.results import Tile
from ftd_ray.serving.pages.visit import Visit
from ftd_ray.serving.workbench.sheet_view import LEGEND, sheet_view
from ftd_ray.serving.workbench.tables import COLUMN_OPTIONS, OpenTable, with_option, without_column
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
_POINTED = {"readings": "Readings", "cycles": "Cycles", "specimen": "Specimens", "mix": "Mixes"}
"""The fields of a layout that the page has a control for."""
_USUAL_READINGS = (
    *("Frequency (Hz)", "RDME (%)", "Transit time (µs)", "Mass (g)", "Mass loss (%)"),
    *("Scaled mass per reading (g)", "Cumulative scaling (g)", "Cumulative scaling (kg/m²)"),
)


def page(workspace: Workspace, name: str, visit: Visit) -> Response:
    table = OpenTable(workspace, name)
    saved = {option: table.roles[option] for option in READING_OPTIONS if option in table.roles}
    shown = visit if visit.posted and not visit.get("point") else visit.filled(saved)
    form = Form(shown, TableOptions, READING_OPTIONS, sheet=table.choices("sheet"))
    if not table.choices("sheet"):
        del form["sheet"]
    context: dict[str, Any] = {"table": table, "form": form}
    try:
        if visit.posted:
            roles = _pointed(table, visit) if visit.get("point") else _edited(table, form, visit)
            if roles:
                propose(table.file, **roles)  # settings that do not fit the file are not kept
            table.keep(roles)
            return visit.redirect(f"tables/{name}/")
    except UserError as error:
        context["problem"] = error.finding
    proposal = None
    try:
        context |= _as_read(proposal := table.proposal, visit)
    except UserError as error:
        context.setdefault("problem", error.finding)
    with suppress(UserError):  # a file with no cells to show has its problem stated
        context |= _cells(table, proposal, visit)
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
    return {
        "findings": proposal.findings,
        "simulated": proposal.table and proposal.table.simulated,
        "questions": proposal.questions,
        "before_grading": proposal.before_grading,
        "tiles": tiles,
        "facts": sheet.facts.get("", {}),
        "charts": reading_charts(proposal.curves),
        "columns": [
            (column, [replace(c, values=visit.all(c.name) or c.values) for c in _controls(column)])
            for column in proposal.columns
        ],
        "sheet": sheet,
    }


def _cells(table: OpenTable, proposal: Proposal | None, visit: Visit) -> dict[str, Any]:
    """The worksheet, and the controls that point at its cells."""
    row, line = (int(text) if (text := visit.get(n)).isdecimal() else None for n in ("row", "line"))
    encoding = table.roles.get("encoding")
    view = sheet_view(table.file, proposal, encoding, visit.get("tab"), line or 0, row)
    said, found = (
        dict(text.partition("=")[::2] for text in texts)
        for texts in (table.roles.get("layout", ()), proposal.sheet.layout if proposal else ())
    )
    pointers = [
        Control(
            f"point.{field}",
            label,
            values=[visit.get(f"point.{field}", said.get(field, ""))],
            placeholder=found.get(field, ""),
        )
        for field, label in _POINTED.items()
    ]
    named = visit.get("point.wide", table.roles.get("wide", ""))
    choices = {text: text for text in _USUAL_READINGS}
    quantity = Control(
        "point.wide",
        "The readings are",
        values=[named],
        choices=choices,
        placeholder="as their header says",
    )
    return {"view": view, "legend": LEGEND, "pointers": pointers, "quantity": quantity}


def _pointed(table: OpenTable, visit: Visit) -> dict[str, Any]:
    """The table's settings with the cells that were pointed at. Its columns then have new names."""
    layout = [
        f"{field}={cells}" for field in _POINTED if (cells := visit.get(f"point.{field}").strip())
    ]
    roles = table.roles
    if visit.get("point.readings").strip():
        roles = {option: value for option, value in roles.items() if option in READING_OPTIONS}
    return roles | {"layout": layout, "wide": visit.get("point.wide").strip() or None}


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
    if visit.get("forget"):
        return {}
    layout = form.options()
    if layout.get("sheet") != table.roles.get("sheet"):
        return layout
    roles = {k: v for k, v in table.roles.items() if k not in READING_OPTIONS} | layout
    gone = {*defined_names(table.roles.get("define", ()))} - {
        *defined_names(layout.get("define", ()))
    }
    for name in gone:
        roles = _changed(without_column(roles, name, COLUMN_OPTIONS), name, {"unit": ""})
    if not any(name.startswith("role.") for name, _ in visit.pairs):
        return roles
    columns = [column for column in table.proposal.columns if column.name not in gone]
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
