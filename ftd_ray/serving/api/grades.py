"""Grades for a table in which a mix may have been tested or not."""

from typing import Any

import pandas as pd

from ftd_ray.data import Finding, headers, propose
from ftd_ray.data.cells import is_empty
from ftd_ray.durability import grade_readings
from ftd_ray.durability.forecast.running import with_cycles
from ftd_ray.predictor import Predictor
from ftd_ray.serving.api.bodies import Cells
from ftd_ray.serving.api.endpoints import GradeRequest
from ftd_ray.serving.served import Served


def grade_mixes(
    served: Served, table: Cells, options: GradeRequest
) -> tuple[pd.DataFrame, list[Finding]]:
    """Measured grades for finished tests; otherwise the run's, which use the readings there are.

    A running test is forecast whenever the table has the run's inputs, whatever else it holds.
    """
    predictor = served.predictor
    predictor.members(options.model)
    has_readings, roles = _survey(predictor, table, options)
    if options.basis == "measured" or (has_readings and not options.basis):
        cells, settled = with_cycles(predictor, table, options)  # type: ignore[arg-type]
        given = settled.model_dump(exclude={"format", "basis", "model"}, exclude_defaults=True)
        measured = grade_readings(cells, **roles | given)
        frame, mixes = measured.readings.frame, measured.readings.mixes
        columns = measured.readings.sheet.columns
        inputs = [headers.match(name, columns) for name in predictor.spec.design_names]
        all_read = frame["mix"][frame["cycles"] > 0].nunique() == len(mixes)
        all_ended = all_read and not measured.unfinished
        if options.basis or all_ended or not (all(inputs) if all_read else any(inputs)):
            return measured.values, measured.findings
    predicted = served.forecaster.graded(table, **options.given())
    return predicted.mix_values, predicted.findings


def _survey(
    predictor: Predictor, table: Cells, options: GradeRequest
) -> tuple[bool, dict[str, Any]]:
    """Whether the table holds readings, and the roles that the run knows its columns to have."""
    spec, proposal = predictor.spec, propose(table, options)
    cells = proposal.sheet.columns
    readings = [
        column.name
        for column in proposal.columns
        if column.name not in spec.input_names
        and (column.name in (*spec.target_names, *options.target) or column.quantity)
    ]
    known: dict[str, Any] = {"cycles": spec.cycles, "mix": spec.mix, "source": spec.source}
    if options.threshold is not None and len(spec.targets) == 1:
        known["target"] = spec.target_names[0]
    filled = any(not is_empty(cell) for name in readings for cell in cells[name])
    return filled, {role: name for role, name in known.items() if name in cells}
