"""The cards that show grades and forecasts, with a run or without one."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ftd_ray.concrete.quantities import MEASURANDS
from ftd_ray.data import Finding
from ftd_ray.data.cells import is_empty
from ftd_ray.durability import Forecast
from ftd_ray.predictor.flags import SIMULATED
from ftd_ray.serving.pages import charts
from ftd_ray.serving.pages.results import Card, Grid, Tile
from ftd_ray.serving.pages.wording import chance, figure, heading, sentence

_MOST_READ, _MOST_FORECAST = 60, 8
_SIDES = ("_low", "_high")
_INDICES = ("frost_grade", "durability_factor", "cycles_to_failure", "scaling", "class")
_BASES = {
    "predicted": "Predicted from the mix alone.",
    "forecast": "Forecast from your readings.",
    "measured": "From your readings.",
}
_SAID = ("predicted", "forecast", SIMULATED)
"""Notes that the page gives elsewhere."""


def span(low: Any, high: Any) -> str:
    """Two bounds in words, of which either may be missing."""
    low, high = figure(low), figure(high)
    if low and high:
        return low if low == high else f"{low} to {high}"
    return f"{low} or more" if low else high and f"up to {high}"


def grade_grid(grades: pd.DataFrame) -> Grid:
    """Grades with each index and its bounds in one column."""
    shown = {}
    for name in grades.columns:
        if f"{name}_low" in grades:
            shown[name] = [_in_one(*_index(row, name)) for row in grades.to_dict("records")]
        elif not name.endswith(_SIDES):
            shown[name] = grades[name].tolist()
    return Grid.of(pd.DataFrame(shown))


def grade_card(row: Mapping[str, Any]) -> Card:
    """The grade and the chance of one row of `Forecast.mixes`."""
    tiles = [
        Tile(heading(name), chance(row[name]), f"at {figure(row['chance_at'], 6)}")
        for name in ("chance_to_pass", "chance_to_reach")
        if not is_empty(row.get(name))
    ]
    for name in _INDICES:
        value, bounds = _index(row, name)
        if value or bounds:
            tiles.append(
                Tile(heading(name), value or bounds, f"likely {bounds}" * bool(value and bounds))
            )
    lead = [_BASES.get(str(row.get("basis")), ""), sentence(figure(row.get("call")))]
    if (criterion := figure(row.get("criterion"))) not in ("", "not reached"):
        limit = (
            "the level that you set" if criterion == "threshold" else f"the limit on {criterion}"
        )
        lead.append(f"Its most likely curve first reaches {limit}.")
    notes = [note for note in figure(row.get("notes")).split("; ") if note not in _SAID]
    return Card("Grade", " ".join([*lead, sentence("; ".join(notes))]).strip(), tiles=tiles)


def forecast_cards(found: Forecast) -> list[Card]:
    """Each mix's outlook, and its curves."""
    drawn = []
    for target, points in found.curves.groupby("target", sort=False):
        lines = [_curve(str(mix), part) for mix, part in _first(points, _MOST_FORECAST)]
        title = _quantity(str(target)) + _of_all(points, _MOST_FORECAST)
        drawn.append(
            charts.curves(lines, str(found.spec.cycles), title, found.limits.get(str(target)))
        )
    lead = "Dots are readings, lines the forecast, and bands its 90% interval."
    return [
        Card("Can the test stop?", findings=found.findings, grid=grade_grid(found.mixes)),
        Card("Curves", lead, charts=drawn),
    ]


def reading_charts(
    readings: pd.DataFrame | None, limits: Mapping[str, float] | None = None
) -> list[charts.Chart]:
    """A chart per quantity of `Readings.frame`, with a line per specimen."""
    drawn = []
    for name, points in () if readings is None else readings.groupby("quantity", sort=False):
        parts = [(str(mix), part.sort_values("cycles")) for mix, part in _first(points, _MOST_READ)]
        lines = [
            charts.Curve(mix, p["cycles"], p["value"], readings=(p["cycles"], p["value"]))
            for mix, p in parts
        ]
        title = _quantity(str(name)) + _of_all(points, _MOST_READ)
        drawn.append(charts.curves(lines, "Cycles", title, (limits or {}).get(str(name))))
    return drawn


def without_cautions(findings: Sequence[Finding]) -> list[Finding]:
    """Without the label for simulated data, which heads every page of a run."""
    return [finding for finding in findings if finding.kind != "simulated"]


def _quantity(name: str) -> str:
    return MEASURANDS[name].header if name in MEASURANDS else name


def _of_all(points: pd.DataFrame, most: int) -> str:
    count = points["mix"].nunique()
    return f", the first {most} of {count:,} mixes" * (count > most)


def _first(points: pd.DataFrame, most: int) -> list[tuple[Any, pd.DataFrame]]:
    """Each curve of the first mixes, under its mix's name."""
    first = points[points["mix"].isin(points["mix"].unique()[:most])]
    keys = [name for name in ("mix", "specimen") if name in points]
    return [(key[0], part) for key, part in first.groupby(keys, sort=False, dropna=False)]


def _curve(name: str, points: pd.DataFrame) -> charts.Curve:
    points = points.sort_values("cycles")
    line = (points[c].to_numpy(float) for c in ("cycles", "predicted", "lower", "upper"))
    return charts.Curve(name, *line, readings=(points["cycles"], points["measured"]))


def _index(row: Mapping[Any, Any], name: str) -> tuple[str, str]:
    """An index, and its bounds unless they add nothing."""
    value, bounds = figure(row.get(name)), span(*(row.get(name + side) for side in _SIDES))
    return value, "" if bounds == value else bounds


def _in_one(value: str, bounds: str) -> str:
    return f"{value} ({bounds})" if value and bounds else value or bounds
