"""What `/models` says about a run; the page and the OpenAPI document are built from it."""

from typing import Any

from ftd_ray.explain.background import Background
from ftd_ray.predictor import Predictor
from ftd_ray.serving.bodies import MOST_BYTES, records
from ftd_ray.serving.options import ENDPOINTS

_MOST_LEVELS = 100


def describe(predictor: Predictor) -> dict[str, Any]:
    run, spec = predictor.run, predictor.spec
    scores = run.leaderboard[run.leaderboard["holdout"] == run.summary.holdout]
    columns = ["target", "rmse", "mae", "r2"]
    return {
        "run": run.folder.path.rpartition("/")[2],
        "simulated": run.table.simulated,
        "holdout": run.summary.holdout,
        "models": [
            {"name": name, "scores": records(scores.loc[scores["model"] == name, columns])}
            for name in predictor.names
        ],
        "winner": run.summary.weights,
        "cycles": spec.cycles,
        "inputs": [
            column.model_dump() | {"levels": column.levels[:_MOST_LEVELS]} for column in spec.inputs
        ],
        "targets": [target.model_dump() for target in spec.targets],
        "example": typical_row(predictor),
        "limits": {
            "bytes": MOST_BYTES,
            "rows": {path: endpoint.most_rows for path, endpoint in ENDPOINTS.items()},
        },
    }


def typical_row(predictor: Predictor) -> dict[str, Any]:
    """The most typical training mix; where the run has curves, late in its test."""
    background = Background.of(predictor)
    row = records(background.mixes[:1])[0]
    if background.cycles is not None:
        row[background.cycles.name] = float(background.cycles.max())
    return {name: row[name] for name in predictor.spec.input_names}
