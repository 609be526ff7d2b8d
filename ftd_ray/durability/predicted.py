"""Grades of untested mixes, from a run's predicted curves."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ftd_ray.data import Rows, Source, UserError, headers, load_rows, read_table
from ftd_ray.data.errors import checked
from ftd_ray.data.limits import MOST_ROWS
from ftd_ray.durability.criteria import Criterion, run_criteria
from ftd_ray.durability.grading import _caveats, _frame
from ftd_ray.durability.indices import Curve, assess
from ftd_ray.durability.options import PredictedGrading

if TYPE_CHECKING:
    from ftd_ray.predictor import Predictor

_GRID_STEPS = 60


def grade_predicted(
    predictor: "Predictor", table: Source, model: str = "winner", **options: Any
) -> pd.DataFrame:
    """One row per untested mix, with a range from the 90% interval of its curve.

    Curves end where the study's readings end. `options` are the fields of `PredictedGrading`.
    """
    settings, axis = checked(PredictedGrading, options), cycles_column(predictor)
    criteria = run_criteria(predictor.run.table, settings)
    if not criteria:
        raise UserError(
            f"the standards set no limit for {headers.listed(predictor.spec.target_names)}: "
            "give --threshold to get the cycles to a value of your own"
        )
    rows = _designs(predictor, table, settings)
    first = np.flatnonzero(~pd.Series(rows.mixes).duplicated())
    cycles = _grid(predictor, settings.test_cycles)
    if len(first) > (most := 2 * MOST_ROWS // len(cycles)):
        raise UserError(f"at most {most:,} mixes can be graded at once, not {len(first):,}")
    X = rows.inputs.take(first.repeat(len(cycles))).reset_index(drop=True)
    answer = predictor.columns(X.assign(**{axis: np.tile(cycles, len(first))}), model)

    def curves(mix: int, side: str) -> list[Curve]:
        part = slice(mix * len(cycles), (mix + 1) * len(cycles))
        return [Curve(c, cycles, answer[_column(c, side)][part]) for c in criteria]

    graded = []
    for mix, row in enumerate(first):
        found = assess(curves(mix, "predicted"), settings)
        for side in ("low", "high"):
            ranged = [key for key in found if key.endswith(f"_{side}")]
            bound = curves(mix, side)
            at_bound = assess(bound, settings) if np.isfinite(bound[0].values).all() else {}
            found |= {key: at_bound.get(key, np.nan) for key in ranged}
            found[f"frost_grade_{side}"] = at_bound.get("frost_grade", "")
        notes = ["predicted", answer["flags"][(mix + 1) * len(cycles) - 1]]
        notes += _caveats(curves(mix, "predicted"), "predicted")
        graded.append({"mix": rows.mixes[row], **found, "notes": "; ".join(filter(None, notes))})
    return _frame(graded)


def cycles_column(predictor: "Predictor") -> str:
    if predictor.spec.cycles is None:
        raise UserError("this run has no curves: its study needs a column named with --cycles")
    return predictor.spec.cycles


def _designs(predictor: "Predictor", table: Source, settings: PredictedGrading) -> Rows:
    """An untested mix needs no cycles."""
    cells = read_table(table, settings)
    cells[cycles_column(predictor)] = 0.0
    spec = predictor.spec
    if settings.mix:
        spec = spec.model_copy(update={"mix": headers.require(settings.mix, cells, "--mix")})
    return load_rows(cells, spec, targets=True)


def _grid(predictor: "Predictor", test_cycles: float) -> np.ndarray:
    seen = predictor.run.table.inputs[cycles_column(predictor)].to_numpy()
    start = 0 if predictor.knots else seen.min()
    usual = np.quantile(seen, np.linspace(0, 1, 20), method="nearest")
    even = np.linspace(start, seen.max(), _GRID_STEPS + 1)
    return np.unique([*even, *usual, *predictor.knots, np.clip(test_cycles, start, seen.max())])


def _column(criterion: Criterion, side: str) -> str:
    """The `low` side is the bound that reaches the limit first."""
    if side != "predicted":
        side = "upper" if (side == "low") == criterion.rises else "lower"
    return f"{criterion.target.name} {side}"
