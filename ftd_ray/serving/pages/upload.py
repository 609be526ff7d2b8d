"""The page that answers for a whole table."""

from pathlib import PurePath
from typing import Any

import pandas as pd
from starlette.responses import Response

from ftd_ray.data import TableOptions, TableSpec, Upload, UserError
from ftd_ray.data.errors import checked
from ftd_ray.data.remarks import concerns_of
from ftd_ray.serving.api.answers import ANSWERS
from ftd_ray.serving.api.description import typical_row
from ftd_ray.serving.api.endpoints import ENDPOINTS, ForecastRequest
from ftd_ray.serving.pages.cards import (
    INTERVAL_NOTE,
    grade_grid,
    model_warning,
    unlabelled,
    with_intervals,
)
from ftd_ray.serving.pages.forms import Control, Form
from ftd_ray.serving.pages.results import Card, Download, Grid, Result
from ftd_ray.serving.pages.run import run_page
from ftd_ray.serving.pages.visit import Visit
from ftd_ray.serving.served import Served

_QUESTIONS = {"predict": "Predictions", "forecast": "Forecasts", "grade": "Grades"}
_LIMITS = ("standard", "require", "threshold", "test_cycles", "to", "step")


def page(served: Served, visit: Visit) -> Response:
    predictor = served.predictor
    usual = ("model", "sheet", "decimal", *(_LIMITS if predictor.spec.cycles else ()))
    names = {*usual, *TableOptions.model_fields} - {"spec"}
    form = Form(visit, ForecastRequest, names, model=predictor.names)
    for name, control in form.items():
        control.is_rare = name not in usual
    questions = _QUESTIONS if predictor.spec.cycles else {"predict": "Predictions"}
    hint = "Excel, CSV or Parquet, with this run's columns. Readings may be left empty."
    sheet = pd.DataFrame([typical_row(predictor) | dict.fromkeys(predictor.spec.target_names)])
    blank = Download.of("a sheet to fill in", "mixes", "xlsx", sheet)
    form["file"] = Control("file", "File", "file", hint, blank=blank)
    form["question"] = Control("question", "Answer", "select", "", visit.all("question"), questions)

    def ask() -> Result:
        options = form.options()
        if "file" not in options:
            raise UserError("choose a file", option="file")
        return _result(served, options.pop("file"), options.pop("question", "predict"), options)

    return run_page(predictor, visit, "upload.html", ask if visit.posted else None, form=form)


def _result(served: Served, file: Upload, question: str, given: dict[str, Any]) -> Result:
    predictor, endpoint = served.predictor, ENDPOINTS[f"/{question}"]
    given = {name: value for name, value in given.items() if name in endpoint.options.model_fields}
    if question == "forecast":
        end = predictor.run.table.inputs[predictor.spec.cycles].max()
        given.setdefault("to", given.get("test_cycles", end))
    table = file._replace(most_rows=endpoint.most_rows)
    answer = ANSWERS[f"/{question}"](served, table, checked(endpoint.options, given))
    title, rows = f"{_QUESTIONS[question]} for {file.name}", answer.rows
    card = Card(title, findings=unlabelled(answer.findings) + model_warning(given.get("model")))
    if question == "predict":
        card.grid = _predictions(rows, predictor.spec)
        card.note = f"{INTERVAL_NOTE} The downloads also hold each row's inputs."
    else:
        card.grid = grade_grid((answer.extra or {}).get("mixes", rows))
    if question == "forecast":
        card.note = f"The downloads hold every row, up to {given['to']:g}."
    return Result(f"{PurePath(file.name).stem}-{question}", rows, [card])


def _predictions(rows: pd.DataFrame, spec: TableSpec) -> Grid:
    """Each row's predictions and flags, beside its number, its mix and its cycles."""
    named = rows.filter([spec.mix, spec.cycles, *spec.target_names])
    predicted = with_intervals(rows, spec.target_names).filter(regex=" predicted$")
    shown = pd.concat([named, predicted], axis=1)
    shown.insert(0, "Data row", range(1, len(rows) + 1))
    return Grid.of(shown)._replace(remarks=list(map(str, concerns_of(rows))))
