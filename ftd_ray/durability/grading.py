"""Grades per mix, from measured readings or from a run's predicted curves."""

from typing import Any

import pandas as pd

from ftd_ray.data import Source
from ftd_ray.data.errors import checked
from ftd_ray.durability.indices import Curve, assess
from ftd_ray.durability.options import MeasuredGrading
from ftd_ray.durability.readings import measured_curves


def grade(table: Source, **options: Any) -> pd.DataFrame:
    """One row per mix, from its readings. `options` are the fields of `MeasuredGrading`."""
    settings = checked(MeasuredGrading, options)
    return _frame(
        [
            {"mix": mix.name}
            | (assess(mix.curves, settings) if mix.curves else {})
            | {"notes": "; ".join(mix.notes + _caveats(mix.curves))}
            for mix in measured_curves(table, settings)
        ]
    )


def _caveats(curves: list[Curve], how: str = "measured") -> list[str]:
    ends = {curve.criterion.kind: curve.cycles[-1] for curve in curves}
    if not ends or "threshold" in ends:
        return []
    return [
        f"{kind} {how} only to {ends[kind]:g} cycles" if kind in ends else f"{kind} not {how}"
        for kind in ("modulus", "mass loss")
        if ends.get(kind, -1) < max(ends.values())
    ]


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    order = ["mix", "durability_factor", "frost_grade", "cycles_to_failure", "criterion", "years"]
    ranges = [f"{name}_{side}" for name in order for side in ("low", "high")]
    frame = frame[[name for name in [*order, *ranges, "notes"] if name in frame]]
    return frame.fillna(dict.fromkeys(["frost_grade", "criterion"], "")).round(4)
