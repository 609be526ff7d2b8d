"""The pages that need no study: grades with their test report, and forecasts."""

from functools import partial
from typing import Any

from starlette.responses import Response

from ftd_ray.durability import Forecaster, GradedTests, grade_readings
from ftd_ray.durability.options import ForecastOptions, GradeOptions
from ftd_ray.durability.standards.template import template
from ftd_ray.report.lab import LabReportOptions, lab_report
from ftd_ray.serving.api.bodies import EXCEL
from ftd_ray.serving.pages.cards import forecast_cards, grade_grid, reading_charts
from ftd_ray.serving.pages.forms import Form, own_options
from ftd_ray.serving.pages.results import Card, Download, Result
from ftd_ray.serving.pages.visit import Visit, attachment
from ftd_ray.serving.workbench.tables import OpenTable
from ftd_ray.serving.workbench.workspace import Workspace

_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_REPORTS = {"html": ("Test report", "text/html"), "docx": ("Test report in Word", _WORD)}
_LANGUAGES = {"": "Automatic", "en": "English", "zh": "Chinese", "both": "Both"}


def grade_page(workspace: Workspace, name: str, visit: Visit) -> Response:
    table = OpenTable(workspace, name)
    form = Form(visit, GradeOptions, own_options(GradeOptions))
    form |= Form(visit, LabReportOptions, LabReportOptions.model_fields, language=_LANGUAGES)
    form["fact"].label, form["fact"].placeholder = "For the test report", "such as Client=Roads Ltd"

    def ask() -> Result:
        options = form.options()
        of_report = {
            key: options.pop(key) for key in LabReportOptions.model_fields if key in options
        }
        graded = grade_readings(table.file, **table.roles, **options)
        documents = _documents(table.stem, graded, of_report)
        cards, simulated = _grade_cards(graded), graded.readings.simulated
        return Result(f"{table.stem}-grades", graded.grades, cards, documents, simulated)

    return table.page(visit, "grade.html", ask, form=form)


def forecast_page(workspace: Workspace, name: str, visit: Visit) -> Response:
    table = OpenTable(workspace, name)
    form = Form(visit, ForecastOptions, own_options(ForecastOptions) - {"model"})

    def ask() -> Result:
        found = Forecaster().in_full(table.file, **table.roles, **form.options())
        return Result(
            f"{table.stem}-forecast", found.rows, forecast_cards(found), simulated=found.simulated
        )

    return table.page(visit, "forecast.html", ask, form=form)


def template_file(standard: str) -> Response:
    return attachment(f"{standard}-readings.xlsx", template(standard), EXCEL)


def _documents(stem: str, graded: GradedTests, options: dict[str, Any]) -> dict[str, Download]:
    """The test report in each format, and every specimen's results."""
    found = {}
    for kind, (label, media_type) in _REPORTS.items():
        write = partial(lab_report, graded, kind, **options)
        found[kind] = Download(label, f"{stem}-test-report.{kind}", media_type, write)
    found["specimens"] = Download.of("Specimens", f"{stem}-specimens", "xlsx", graded.specimens)
    return found


def _grade_cards(graded: GradedTests) -> list[Card]:
    standard = graded.standard
    lead = f"By {standard.title}: {standard.method}." if standard.method else standard.title
    grades = grade_grid(graded.values, digits=4)
    charts = reading_charts(graded.readings.frame, standard.grading.limits)
    cards = [Card("Grades", lead, graded.findings, grid=grades), Card("Readings", charts=charts)]
    if len(graded.specimens) > len(graded.grades):
        cards.append(Card("Specimens", grid=grade_grid(graded.specimens, digits=4)))
    return cards
