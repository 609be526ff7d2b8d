"""The cards that show grades and forecasts, with a run or without one."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ftd_ray.concrete.quantities import QUANTITIES
from ftd_ray.data import Finding
from ftd_ray.data.cells import is_empty
from ftd_ray.data.remarks import Remarks, concerns_of
from ftd_ray.durability import Forecast
from ftd_ray.durability.forecast.outlook import Call
from ftd_ray.predictor import WINNER
from ftd_ray.serving.pages import charts
from ftd_ray.serving.pages.results import Card, Cell, Grid, Tile, estimate, is_lower_bound
from ftd_ray.serving.pages.wording import heading, shown
from ftd_ray.wording import chance

INTERVAL_NOTE = "Under a prediction is its 90% interval."
_MOST_READ, _MOST_FORECAST = 60, 8
_FIRST = ("mix", "specimen", "result", "call", "chance_to_pass", "chance_to_reach")
_UNSHOWN = ("notes", "standard")
_INDICES = ("frost_grade", "durability_factor", "cycles_to_failure", "scaling", "class")
_BASES = {
    "predicted": "Predicted from the mix alone.",
    "forecast": "Forecast from your readings.",
    "measured": "From your readings.",
}


def grade_grid(grades: pd.DataFrame, digits: int = 3) -> Grid:
    """Grades with the verdict first, and each index over its bounds."""
    columns: dict[str, list[Any]] = {}
    rows = grades.to_dict("records")
    for name in sorted(grades.columns, key=lambda name: name not in _FIRST):
        if f"{name}_low" in grades:
            columns[name] = [_index(row, name, digits) for row in rows]
        elif name not in _UNSHOWN and not name.endswith(("_low", "_high")):
            columns[name] = grades[name].tolist()
    if "call" in grades and grades["call"].notna().all():  # it says all that the result does
        columns.pop("result", None)
    if "chance_to_pass" in columns:  # a test that has ended has no chance, only a result
        columns["chance_to_pass"] = [
            None if _has_ended(row) else row["chance_to_pass"] for row in rows
        ]
    remarks = list(map(str, concerns_of(grades)))
    return Grid.of(pd.DataFrame(columns).rename(columns=_quantity))._replace(remarks=remarks)


def grade_card(row: Mapping[str, Any], cycles: str, said: Remarks) -> Card:
    """The grade and chance in a row of `Forecast.mix_values`, and its notes but those `said`."""
    tiles = [
        Tile(heading(name), chance(row[name]), f"at {cycles} = {shown(row['chance_at'], 6)}")
        for name in ("chance_to_pass", "chance_to_reach")
        if not is_empty(row.get(name)) and not _has_ended(row)
    ]
    basis = row.get("basis")
    for name in _INDICES:
        if (cell := _index(row, name)).text:
            kind = "" if basis == "measured" or not cell.note else "90% range: "
            label = heading(name)
            if name == "scaling":
                label = f"{_quantity(name)} at {shown(row['scaling_at'], 6)} cycles"
            tiles.append(Tile(label, cell.text, kind + cell.note))
    lead = _BASES.get(str(basis), "")
    if basis != "predicted" and row.get("call"):
        lead += f" Verdict: {row['call']}."
    if (hardest := shown(row.get("hardest_requirement"))) and row.get("call") != Call.PASSED:
        lead += f" Deciding requirement: {hardest}."
    if (criterion := shown(row.get("criterion"))) not in ("", "not reached", "threshold"):
        lead += f" Deciding limit: {criterion}."
    notes = Remarks.of(note for note in row["notes"].concerns.each if note not in said.each)
    warnings = [Finding(level="warning", message=str(notes))] if notes else []
    return Card("Grade", lead, warnings, tiles)


def forecast_cards(found: Forecast) -> list[Card]:
    """Each mix's outlook, and the curves of the running tests."""
    mixes, drawn = found.mix_values, []
    running = mixes["mix"][mixes["basis"] == "forecast"] if "basis" in mixes else []
    curves = found.curves[found.curves["mix"].isin(running)] if len(running) else found.curves
    for target, points in curves.groupby("target", sort=False):
        lines = [_curve(str(mix), part) for mix, part in _first(points, _MOST_FORECAST)]
        is_alone = len(mixes) > 1 and points["mix"].nunique() == 1  # no legend names it
        title = f"{target}, {lines[0].name}" if is_alone else str(target)
        title += _of_all(points, _MOST_FORECAST)
        limit, marks = found.limits.get(str(target)), found.marks.get(str(target), [])
        drawn.append(charts.curves(lines, str(found.spec.cycles), title, limit, marks))
    lead = "Dots are readings, lines the forecast, and bands its 90% interval."
    note = "Under a forecast value is its 90% range."
    if "chance_at" in mixes and len(moments := mixes["chance_at"].dropna().unique()) == 1:
        note += f" The chances are at {found.spec.cycles} = {shown(moments[0], 6)}."
        mixes = mixes.drop(columns="chance_at")
    grid = grade_grid(mixes.drop(columns=["basis", "criterion"], errors="ignore"))
    return [
        Card("Can the test stop?", findings=found.findings, grid=grid, note=note),
        Card("Curves", lead, charts=drawn),
    ]


def prediction(row: Mapping[Any, Any], target: str) -> Cell:
    return estimate(row, f"{target} predicted", f"{target} lower", f"{target} upper")


def with_intervals(rows: pd.DataFrame, targets: list[str]) -> pd.DataFrame:
    """`rows` with each target's three columns as one."""
    rows = rows.copy()
    for name in (name for name in targets if f"{name} predicted" in rows):
        cells = [prediction(row, name) for row in rows.to_dict("records")]
        rows[f"{name} predicted"] = pd.Series(cells, rows.index, object)
        rows = rows.drop(columns=[f"{name} lower", f"{name} upper"], errors="ignore")
    return rows


def flag_warnings(names: list[str], rows: pd.DataFrame) -> list[Finding]:
    flags = zip(names, concerns_of(rows), strict=True)
    return [Finding(level="warning", message=f"{name}: {own}") for name, own in flags if own]


def model_warning(model: str | None) -> list[Finding]:
    """The verdict that heads the page is about the winner alone."""
    message = f"This answer is from {model}. The verdict above holds only for the winner."
    return [] if model in (None, WINNER) else [Finding(level="warning", message=message)]


def reading_charts(
    readings: pd.DataFrame, limits: Mapping[str, float] | None = None
) -> list[charts.Chart]:
    """A chart per quantity of `Readings.frame`, with a line per specimen."""
    drawn = []
    for name, points in readings.groupby("quantity", sort=False):
        parts = [(str(mix), part.sort_values("cycles")) for mix, part in _first(points, _MOST_READ)]
        lines = [
            charts.Trace(mix, p["cycles"], p["value"], readings=(p["cycles"], p["value"]))
            for mix, p in parts
        ]
        title = _quantity(str(name)) + _of_all(points, _MOST_READ)
        drawn.append(charts.curves(lines, "Cycles", title, (limits or {}).get(str(name))))
    return drawn


def unlabelled(findings: Sequence[Finding]) -> list[Finding]:
    """The findings without the label for simulated data, which heads every page of a run."""
    return [finding for finding in findings if finding.kind != "simulated"]


def _quantity(name: str) -> str:
    return QUANTITIES[name].header if name in QUANTITIES else name


def _of_all(points: pd.DataFrame, most: int) -> str:
    count = points["mix"].nunique()
    return f", {most} of {count:,} mixes" if count > most else ""


def _first(points: pd.DataFrame, most: int) -> list[tuple[Any, pd.DataFrame]]:
    """Each curve of the first mixes, under its mix's name."""
    first = points[points["mix"].isin(points["mix"].unique()[:most])]
    keys = [name for name in ("mix", "specimen") if name in points]
    return [(key[0], part) for key, part in first.groupby(keys, sort=False, dropna=False)]


def _curve(name: str, points: pd.DataFrame) -> charts.Trace:
    points = points.sort_values("cycles")
    readings = points["cycles"], points["measured"]
    return charts.Trace.banded(name, readings[0], points[["predicted", "lower", "upper"]], readings)


def _has_ended(row: Mapping[Any, Any]) -> bool:
    return row.get("call") in (Call.PASSED, Call.FAILED)


def _index(row: Mapping[Any, Any], name: str, digits: int = 3) -> Cell:
    cell = estimate(row, name, f"{name}_low", f"{name}_high", digits)
    is_unsure = cell.note and is_lower_bound(row.get(name))  # its range reaches lower
    return cell._replace(text=f"probably {cell.text}") if is_unsure else cell
