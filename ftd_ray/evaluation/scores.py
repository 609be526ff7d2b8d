"""A study's scores, from its out-of-fold predictions."""

import numpy as np
import pandas as pd

from ftd_ray.data import Table, TableSpec
from ftd_ray.evaluation.metrics import bootstrap_ranges, metrics, skill

BASELINES = ("mean", "cycles-only")
"""The models that know nothing about a mix."""
_BLOCK = ["target", "holdout"]


def known_zeros(spec: TableSpec, inputs: pd.DataFrame) -> np.ndarray:
    """Where (rows, targets) the answer needs no model: a damage quantity at 0 cycles."""
    untested = inputs[spec.cycles].to_numpy() <= 0 if spec.cycles else np.zeros(len(inputs), bool)
    return np.outer(untested, [target.quantity is not None for target in spec.targets])


def without_known_zeros(table: Table, predictions: pd.DataFrame) -> pd.DataFrame:
    """The rows of `Run.predictions` that count in a score."""
    target = pd.Index(table.spec.target_names).get_indexer(predictions["target"])
    return predictions[~known_zeros(table.spec, table.inputs)[predictions["row"], target]]


def score_predictions(table: Table, predictions: pd.DataFrame, physical: bool) -> pd.DataFrame:
    """The frame of `Run.scores`, best first within each target and holdout.

    A study that is not `physical` follows a paper, and so scores the known zeros too.
    """
    counted = without_known_zeros(table, predictions) if physical else predictions
    rows = []
    for (target, holdout), block in counted.groupby(_BLOCK, sort=False):
        # Random rows are still resampled by mix: its readings do not err independently.
        groups = table.groups("source" if holdout == "source" else "mix")
        baseline = best_baseline(block)
        for (model, inputs), part in block.groupby(["model", "inputs"], sort=False):
            pair = part["measured"].to_numpy(), part["predicted"].to_numpy()
            found = _averaged(part) | bootstrap_ranges(*pair, groups[part["row"]])
            errors = _squared_errors(part)
            found |= skill(errors, baseline.reindex(errors.index), groups[errors.index])
            # The last digits of a sum depend on where its array lies in memory.
            found = {name: float(f"{value:.10g}") for name, value in found.items()}
            named = {"model": model, "target": target, "holdout": holdout, "inputs": inputs}
            rows.append(named | found)
    scores = pd.DataFrame(rows).astype({"mape_skipped": int, "rows": int})
    order = np.lexsort([scores["rmse"], scores.groupby(_BLOCK, sort=False).ngroup()])
    return scores.iloc[order].reset_index(drop=True)


def best_baseline(block: pd.DataFrame) -> pd.Series:
    """Each row's squared error under the better baseline, which names the series.

    `block` holds the predictions for one target and holdout.
    """
    baselines = block[block["model"].isin(BASELINES) & block["inputs"].eq("all")]
    errors = (_squared_errors(part).rename(model) for model, part in baselines.groupby("model"))
    return min(errors, key=pd.Series.mean, default=pd.Series(dtype=float))


def _averaged(predictions: pd.DataFrame) -> dict[str, float]:
    """The metrics' means over the repeats."""
    measured, predicted = predictions[["measured", "predicted"]].to_numpy().T
    repeats = predictions.groupby("repeat").indices.values()
    each = [metrics(measured[rows], predicted[rows]) for rows in repeats]
    means = {name: float(np.mean([found[name] for found in each])) for name in each[0]}
    return means | {"rmse_sd": pd.Series([found["rmse"] for found in each]).std()}


def _squared_errors(predictions: pd.DataFrame) -> pd.Series:
    """Each row's squared error, averaged over the repeats."""
    squares = (predictions["predicted"] - predictions["measured"]) ** 2
    return squares.groupby(predictions["row"]).mean()
