"""What every page of a run shares: its verdict, its report, and the controls for a mix."""

import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from starlette.exceptions import HTTPException
from starlette.responses import Response

from ftd_ray.data import Column
from ftd_ray.predictor import Predictor, verdict_lines
from ftd_ray.serving.api.description import run_name
from ftd_ray.serving.pages.forms import Control, as_typed
from ftd_ray.serving.pages.results import Result, answer_page
from ftd_ray.serving.pages.visit import Visit
from ftd_ray.serving.pages.wording import shown, titled
from ftd_ray.serving.served import Served

_REPORT = "report.html"
_NO_SCRIPTS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'"
}
_LONGEST_QUERY = 4_000
_MOST_LEVELS = 100
_STEPS = 40


def run_page(
    predictor: Predictor,
    visit: Visit,
    template: str,
    ask: Callable[[], Result] | None,
    **context: Any,
) -> Response:
    """A form and its answer, under the run's verdict."""
    return answer_page(visit, template, ask, run=_heading(predictor, visit), **context)


def verdict_part(served: Served, visit: Visit) -> Response:
    """A run's verdict, for the list of runs."""
    return visit.render("verdict.html", run=_heading(served.predictor, visit))


def report_file(served: Served, visit: Visit) -> Response:
    """The report, or a figure or table that it links to. The workbench writes a missing report."""
    folder, name = served.predictor.run.folder, _REPORT
    parent, last = visit.path.split("/")[-2:]
    if last != _REPORT:
        name = f"{parent}/{last}" if last in folder.names(parent) else ""
    elif visit.workbench and not folder.exists(name):
        from ftd_ray.report.study.build import write_report

        write_report(served.predictor)
    leaves_run = folder.is_local and not Path(folder.path, name).resolve().is_relative_to(
        folder.path
    )
    if leaves_run or not folder.exists(name):
        raise HTTPException(404, f"this run has no {last}")
    return Response(
        folder.read(name), headers=_NO_SCRIPTS, media_type=mimetypes.guess_type(name)[0]
    )


def input_control(column: Column, name: str, value: Any) -> Control:
    """A control for one of a run's inputs, which says what the models learned from."""
    control = Control(name, titled(column), values=[as_typed(value)])
    if column.kind == "text":
        control.kind = "prose"
    elif column.kind == "category":
        control.choices = {level: level for level in column.levels[:_MOST_LEVELS]}
        control.hint = ", ".join(column.levels[:6]) + (" …" if len(column.levels) > 6 else "")
    elif column.low is not None:
        control.kind = "number" if column.low >= 0 else "text"  # a number pad has no minus sign
        control.hint = f"{shown(column.low, 4)} to {shown(column.high, 4)}"
    return control


def fits_address(controls: list[Control]) -> bool:
    """Whether a form can go in the address, where Back, Reload and a bookmark all keep it."""
    return sum(len(f"&{c.name}={c.value}".encode()) for c in controls) < _LONGEST_QUERY


def curve_steps(predictor: Predictor, X: pd.DataFrame) -> np.ndarray:
    """The cycle counts at which the curves of some mixes are drawn."""
    if not (axis := predictor.spec.cycles):
        return np.empty(0)
    seen = np.r_[predictor.run.table.inputs[axis], X[axis]]
    even = np.linspace(0 if predictor.knots else seen.min(), seen.max(), _STEPS + 1)
    return np.union1d(even.round(6), X[axis])


def _heading(predictor: Predictor, visit: Visit) -> dict[str, Any]:
    verdicts = predictor.verdicts
    skilled = [verdict.has_skill for verdict in verdicts.values()]
    return {
        "name": run_name(predictor),
        "simulated": predictor.run.table.simulated,
        "skill": "all" if all(skilled) else "some" if any(skilled) else "none",
        "verdicts": verdicts.values(),
        "lines": verdict_lines(verdicts),
        "has_report": visit.workbench or predictor.run.folder.exists(_REPORT),
    }
