"""The columns of `ftd grade`, for measured and predicted curves alike."""

from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.durability.assessment import Assessment
from ftd_ray.durability.curves import Bounds
from ftd_ray.durability.measured import Mix
from ftd_ray.durability.options import GradeOptions
from ftd_ray.durability.verdicts import classes, verdict

_INDICES = ["durability_factor", "frost_grade", "cycles_to_failure", "criterion", "years"]
_SCALING = ["scaling", "scaling_sd", "modulus", "class"]
_WORDS = ["frost_grade", "criterion", "class", "result"]


def grade_columns(tests: Assessment, options: GradeOptions) -> dict[str, np.ndarray]:
    """Each test's indices. What its curves do not settle is NaN, between a low and a high."""
    standard, failure = tests.standard, tests.failure
    columns = {
        **_with_bounds("durability_factor", tests.durability_factor),
        "frost_grade": tests.frost_grade,
        "cycles_to_failure": _finite(failure.at),
        "cycles_to_failure_low": failure.low,
        "cycles_to_failure_high": _finite(failure.high),
        "criterion": tests.criterion,
        "result": verdict(tests).words if standard.require else np.full(tests.shape, ""),
    }
    if "scaling" in standard.measures:
        for name in standard.measures:
            columns |= _with_bounds(name, tests.value(name, standard.cycles))
        columns["scaling_sd"] = tests.spread("scaling", standard.cycles)
    if standard.classes:
        columns["class"] = classes(tests)
    if rate := options.years_per_cycle:
        for end in ("", "_low", "_high"):
            columns[f"years{end}"] = rate * columns[f"cycles_to_failure{end}"]
    return columns


def grade_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns in their order: the indices, the result, their bounds, and then any others."""
    indices = [*_INDICES, *_SCALING]
    bounds = [f"{name}_{side}" for name in indices for side in ("low", "high")]
    known = [name for name in ["mix", *indices, "result", *bounds] if name in frame]
    frame = frame[[*known, *frame.columns.difference(known, sort=False)]]
    return frame.fillna(dict.fromkeys(_WORDS, "")).round(4)


def specimen_columns(mixes: list[Mix], tests: Assessment) -> dict[str, Any]:
    """Each specimen's indices, mix after mix."""
    numbers = sorted({number for curve in tests.curves.values() for number in curve.specimens})

    def of_all(name: str, values: np.ndarray, absent: float = nan) -> np.ndarray:
        table = np.full((len(mixes), len(numbers)), absent)
        table[:, np.searchsorted(numbers, tests.curves[name].specimens)] = values
        return table.ravel()

    columns: dict[str, Any] = {
        "mix": [mix.name for mix in mixes for _ in numbers],
        "specimen": [mix.specimens[number] for mix in mixes for number in numbers],
    }
    if "scaling" in tests.curves:
        end = tests.value("scaling", tests.standard.cycles, "each")
        columns["scaling"] = of_all("scaling", end.settled)
    if "modulus" in tests.specimen_failures:
        factors = Bounds(*(of_all("modulus", side) for side in tests.specimen_factors))
        columns |= _with_bounds("durability_factor", factors)
    if failures := tests.specimen_failures:
        cycles = np.stack([of_all(name, at, inf) for name, at in failures.items()])
        first = np.array([name.replace("_", " ") for name in failures])[cycles.argmin(axis=0)]
        columns["cycles_to_failure"] = _finite(cycles.min(axis=0))
        columns["criterion"] = np.where(cycles.min(axis=0) < inf, first, "not reached")
    return columns


def _with_bounds(name: str, bounds: Bounds) -> dict[str, np.ndarray]:
    return {name: bounds.settled, f"{name}_low": bounds.low, f"{name}_high": _finite(bounds.high)}


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(values < inf, values, nan)
