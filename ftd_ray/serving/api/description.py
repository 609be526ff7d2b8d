"""What `/models` says about a run. The OpenAPI document is built from it too."""

from typing import Any

from ftd_ray.explain.background import Background
from ftd_ray.predictor import Predictor, verdict_lines
from ftd_ray.serving.api.bodies import MOST_BYTES, records
from ftd_ray.serving.api.endpoints import ENDPOINTS
from ftd_ray.serving.served import Served

_MOST_LEVELS = 100


def describe(served: Served) -> dict[str, Any]:
    predictor = served.predictor
    run, spec = predictor.run, predictor.spec
    scores = run.leaderboard[run.leaderboard["holdout"] == run.summary.holdout]
    columns = ["target", "rmse", "mae", "r2", "skill"]
    return {
        **served.identity._asdict(),
        "verdict": verdict_lines(predictor.verdicts),
        "simulated": run.table.simulated,
        "holdout": run.summary.holdout,
        "models": [
            {"name": name, "scores": records(scores.loc[scores["model"] == name, columns])}
            for name in predictor.names
        ],
        "winner": run.summary.weights,
        "cycles": spec.cycles,
        "inputs": [
            column.model_dump() | {"levels": column.levels[:_MOST_LEVELS]}
            for column in spec.stated_inputs
        ],
        "defined": {each.name: each.formula for each in spec.definitions},
        "targets": [target.model_dump() for target in spec.targets],
        "example": typical_row(predictor),
        "examples": _examples(predictor),
        "limits": {
            "bytes": MOST_BYTES,
            "rows": {path: endpoint.most_rows for path, endpoint in ENDPOINTS.items()},
        },
    }


def run_name(predictor: Predictor) -> str:
    return predictor.run.folder.name


def typical_row(predictor: Predictor) -> dict[str, Any]:
    """The most typical training mix; where the run has curves, late in its test."""
    background = Background.of(predictor)
    row = records(background.mixes[:1])[0]
    if background.cycles is not None:
        row[background.cycles.name] = float(background.cycles.max())
    return {name: row[name] for name in predictor.spec.stated_names}


def typical_requirement(predictor: Predictor) -> str:
    """A requirement on the first target that about half of the tested mixes meet."""
    table, target = predictor.run.table, predictor.spec.targets[0]
    values, axis = table.targets[target.name], predictor.spec.cycles
    if axis:
        values = values[table.inputs[axis] >= typical_row(predictor)[axis]]
    sign = ">=" if target.falls_with_damage or not target.quantity else "<="
    limit = float(f"{values.median():.2g}")
    return f"{target.name} {sign} {limit:g}{target.unit if target.quantity else ''}"


def _early_reading(predictor: Predictor, mix: dict[str, Any]) -> dict[str, Any]:
    """The mix a third of the way into its test, read just as predicted."""
    axis = predictor.spec.cycles
    early = mix | ({axis: round(mix[axis] / 3)} if axis else {})
    values = predictor.values(predictor.read([early]).inputs)[0].round(3)
    return early | dict(zip(predictor.spec.target_names, values.tolist(), strict=True))


def _examples(predictor: Predictor) -> dict[str, Any]:
    """A body that each route can answer."""
    spec, mix = predictor.spec, typical_row(predictor)
    other = records(Background.of(predictor).mixes[-1:])[0]
    wanted: dict[str, Any] = {"require": [typical_requirement(predictor)]}
    if spec.cycles:
        wanted["at"] = mix[spec.cycles]
    amounts = [c.name for c in spec.inputs if c.kind == "number" and c.name in spec.design_names]
    examples: dict[str, Any] = {path: {"rows": [mix]} for path in ENDPOINTS}
    return examples | {
        "/forecast": {"rows": [_early_reading(predictor, mix)], "to": mix.get(spec.cycles or "")},
        "/whatif": {"rows": [mix, mix | other]},
        "/design": wanted | {"minimise": next(iter(amounts), None)},
        "/suggest": wanted,
    }
