"""The pages that design a mix, and that choose what to test next."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from pydantic import BaseModel
from starlette.responses import Response

from ftd_ray import design
from ftd_ray.data import Table, TableSpec, Upload
from ftd_ray.design.options import EXAMPLE_FACTORS, DesignOptions, SuggestOptions
from ftd_ray.serving.api.description import typical_requirement
from ftd_ray.serving.pages import charts
from ftd_ray.serving.pages.cards import INTERVAL_NOTE, flag_warnings, unlabelled, with_intervals
from ftd_ray.serving.pages.forms import Control, Form, own_options, typed_cell, typed_number
from ftd_ray.serving.pages.results import Card, Download, Grid, Result
from ftd_ray.serving.pages.run import input_control, run_page
from ftd_ray.serving.pages.visit import Visit
from ftd_ray.serving.pages.wording import titled
from ftd_ray.serving.served import Served

_TOTALS = {"co2": "CO₂", "cost": "Cost"}
_PARTS = {"fix": "fixed at", "low": "from", "high": "to"}


class SearchForm:
    """What to look for, and each input's fixed value or range."""

    def __init__(self, visit: Visit, options: type[BaseModel], spec: TableSpec) -> None:
        self._spec = spec
        inputs = [column for column in spec.inputs if column.name in spec.design_names]
        amounts = [column.name for column in inputs if column.kind == "number"]
        numbers = {name: name for name in (*spec.target_names, *amounts)}
        formulas = {"define"} if options is DesignOptions else set()  # a table has its own
        unshown = {"fix", "range"} if spec.cycles else {"fix", "range", "at"}
        self.form = form = Form(
            visit,
            options,
            (own_options(options) | formulas) - unshown,
            minimise={"": "Nothing"} | _TOTALS | numbers,
            maximise={"": "Nothing"} | numbers,
        )
        form["minimise"].hint, form["maximise"].hint = "CO₂ and cost need factors.", ""
        if ingredients := [column.name for column in inputs if column.ingredient]:
            sheet = pd.DataFrame({"ingredient": ingredients, "co2": "", "cost": "", "density": ""})
            form["factors"].blank = Download.of("a sheet to fill in", "factors", "xlsx", sheet)
        form["factors"].hint = "Each ingredient's CO₂ (kg) and cost per kg, and density in kg/m³."
        if "chance" in form:
            form["chance"].hint = "Of meeting every requirement, as 0.9 or 90%."
        hint = "Only for trying this out. Your suppliers' figures will differ."
        form["example"] = Control(
            "example", "Use the example factors", "switch", hint, visit.all("example")
        )
        self.limits: dict[str, list[Control]] = {}
        for column in inputs:
            parts = list(_PARTS) if column.kind == "number" else ["fix"]
            names = [f"{part}.{column.name}" for part in parts]
            row = [input_control(column, name, visit.get(name)) for name in names]
            self.limits[titled(column)] = row
            for control, part in zip(row, parts, strict=True):
                control.label += f", {_PARTS[part]}"

    def options(self) -> dict[str, Any]:
        given, fixed, ranges = self.form.options(), {}, {}
        if given.get("chance", 0) > 1:
            given["chance"] /= 100
        if given.pop("example", None):
            given.setdefault("factors", Upload(EXAMPLE_FACTORS.name, EXAMPLE_FACTORS.read_bytes()))
        for name, (fix, *ends) in zip(self._spec.design_names, self.limits.values(), strict=True):
            if fix.value:
                fixed[name] = typed_cell(fix.value, fix.name)
            if any(end.value for end in ends):
                ranges[name] = [typed_number(e.value, e.name) if e.value else None for e in ends]
        return given | {"fix": fixed, "range": ranges}

    def context(self) -> dict[str, Any]:
        labelled = {control.name: control for row in self.limits.values() for control in row}
        return {"form": self.form, "limits": self.limits, "labelled": labelled}


def design_page(served: Served, visit: Visit) -> Response:
    predictor = served.predictor
    search = SearchForm(visit, DesignOptions, predictor.spec)
    search.form["require"].placeholder = f"such as {typical_requirement(predictor)}"

    def ask() -> Result:
        advice = design.design(predictor, **search.options())
        result = _result("designs", "Mixes", advice, predictor.spec)
        if advice.tradeoff is not None and advice.chance:
            chart = charts.tradeoff(advice.tradeoff, advice.chance)
            result.cards.append(Card("The trade-off", charts=[chart]))
        return result

    return run_page(
        predictor, visit, "design.html", ask if visit.posted else None, **search.context()
    )


def suggest_page(served: Served, visit: Visit) -> Response:
    predictor = served.predictor
    search = SearchForm(visit, SuggestOptions, predictor.spec)
    ask = suggesting(visit, search, predictor.run.table)
    return run_page(predictor, visit, "suggest.html", ask, **search.context())


def suggesting(visit: Visit, search: SearchForm, table: Table) -> Callable[[], Result] | None:
    """What answers the form for the next tests, once it has been sent."""

    def ask() -> Result:
        advice = design.next_tests(table, **search.options())
        return _result("next-tests", "Test these next", advice, table.spec)

    return ask if visit.posted else None


def _result(name: str, title: str, advice: design.Advice, spec: TableSpec) -> Result:
    """The mixes as columns, with what is predicted of them above their ingredients."""
    rows = with_intervals(advice.rows, spec.target_names)
    names = [f"Mix {number + 1}" for number in range(len(rows))]
    findings = [*unlabelled(advice.findings), *flag_warnings(names, advice.values)]
    order = ["chance", *_TOTALS, *(f"{target} predicted" for target in spec.target_names)]
    first = [column for column in order if column in rows]
    shown = rows[[*first, *rows.columns.drop([*first, "notes", "flags"], errors="ignore")]]
    grid = Grid.across(shown, names)
    is_ranked = all(finding.kind != "no-design" for finding in findings)
    lead = "The best comes first." if is_ranked else ""
    card = Card(title, lead, findings, grid=grid, note=INTERVAL_NOTE)
    return Result(name, advice.rows, [card], simulated=advice.simulated)
