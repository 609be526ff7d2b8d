"""The page for one mix: its prediction, or its forecast from early readings, and its grade."""

from typing import Any

import numpy as np
import pandas as pd
from starlette.responses import Response

from ftd_ray.data import Finding, UserError
from ftd_ray.data.remarks import Remarks, concerns_of
from ftd_ray.durability import Forecast
from ftd_ray.predictor import WINNER
from ftd_ray.serving.api.bodies import Records
from ftd_ray.serving.pages import charts
from ftd_ray.serving.pages.cards import grade_card, model_warning
from ftd_ray.serving.pages.mix_form import MixForm
from ftd_ray.serving.pages.results import Card, Result, Tile
from ftd_ray.serving.pages.run import curve_steps, fits_address, run_page
from ftd_ray.serving.pages.visit import Visit
from ftd_ray.serving.pages.wording import shown, titled
from ftd_ray.serving.served import Served
from ftd_ray.wording import span


def page(served: Served, visit: Visit) -> Response:
    predictor = served.predictor
    mix = MixForm(predictor, visit)

    def ask() -> Result:
        try:
            result = _result(served, mix.rows(), mix.options.options())
        except UserError as error:
            raise UserError.of(mix.by_control(error.finding)) from None
        for card in result.cards:
            card.findings = [mix.by_control(finding) for finding in card.findings]
        return result

    inputs, readings = list(mix.inputs.values()), mix.reading_controls()
    labels = {c.name: c for c in inputs} | {c.label: c for row in readings for c in row}
    return run_page(
        predictor,
        visit,
        "predict.html",
        ask,
        mix=mix,
        readings=readings,
        form=mix.options,
        labelled=labels,
        post=not fits_address(inputs),
    )


def _result(served: Served, rows: Records, options: dict[str, Any]) -> Result:
    """`rows` are the mix and its readings. The download also has the steps of its curve."""
    predictor, has_readings = served.predictor, len(rows) > 1
    spec = predictor.spec
    asked = predictor.read(rows, targets=True, accept=options.get("accept", ()))
    steps = curve_steps(predictor, asked.inputs)
    everything = [*rows, *(rows[0] | {spec.cycles: step} for step in steps)]
    if has_readings:
        answer = served.forecaster.in_full(everything, **options).row_values
    else:
        answer = predictor.answer(predictor.read(everything), options.get("model", WINNER))
    here = answer.iloc[0]
    tiles = [_tile(titled(target), here, target.name) for target in spec.targets]
    flags = concerns_of(answer[:1])[0]
    warnings = [Finding(level="warning", message=f"Take care: {flags}")] if flags else []
    warnings += model_warning(options.get("model"))
    card = Card("Forecast" if has_readings else "Prediction", findings=warnings, tiles=tiles)
    cards = [card]
    if spec.cycles:
        grade, found = _grade(served, rows, options, flags)
        cards.append(grade)
        limits, marks = (found.limits, found.marks) if found else ({}, {})
        if found:
            answer = answer.assign(**found.row_values.filter(regex="^forecast_").iloc[0].to_dict())
        cycles = asked.inputs[spec.cycles]
        card.lead = f"At {spec.cycles} = {shown(cycles[0], 6)}."
        card.note = "The band is the 90% interval."
        if has_readings:
            card.note += " Dots are your readings."
        card.charts = [
            charts.curves(
                [_curve(answer[len(rows) :], steps, t.name, (cycles, asked.targets[t.name]))],
                spec.cycles,
                titled(t),
                limits.get(t.name),
                marks.get(t.name, []),
            )
            for t in spec.targets
        ]
    return Result(card.title.lower(), answer, cards)


def _tile(label: str, row: pd.Series, name: str) -> Tile:
    interval = span(shown(row[f"{name} lower"]), shown(row[f"{name} upper"]))
    note = f"90% interval: {interval}" if interval else "no interval"
    return Tile(label, shown(row[f"{name} predicted"]), note)


def _curve(answer: pd.DataFrame, steps: np.ndarray, name: str, readings: Any) -> charts.Trace:
    band = answer[[f"{name} {part}" for part in ("predicted", "lower", "upper")]]
    return charts.Trace.banded(name, steps, band, readings)


def _grade(
    served: Served, rows: Records, options: dict[str, Any], said: Remarks
) -> tuple[Card, Forecast | None]:
    """The grade's card, and the forecast behind it. A run that cannot grade says why."""
    try:
        found = served.forecaster.graded(rows, **options)
    except UserError as error:
        if options.keys() - {"model"}:
            raise
        return Card("Grade", findings=[error.finding.model_copy(update={"level": "warning"})]), None
    card = grade_card(dict(found.mix_values.iloc[0]), str(found.spec.cycles), said)
    about_it = [f for f in found.findings if f.rows or f.kind in ("no-skill", "forecast")]
    card.findings = [*card.findings, *about_it]
    return card, found
