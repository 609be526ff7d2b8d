"""A run's results, sliced as the sections need them."""

import pandas as pd

from ftd_ray.data import Target
from ftd_ray.predictor import WINNER, Run
from ftd_ray.report.wording import metric_label

METRICS = ("r2", "rmse", "mae", "mape")


def ranked(run: Run, target: Target, holdout: str, inputs: str = "all") -> pd.DataFrame:
    """Scores by model: the winner, then the rest from the lowest error."""
    scores = _select(run.scores, target, holdout, inputs).sort_values(run.summary.objective)
    return scores.sort_values("model", key=lambda name: name != WINNER, kind="stable").set_index(
        "model"
    )


def predictions(run: Run, target: Target, holdout: str) -> pd.DataFrame:
    """Columns: model, row, measured, predicted."""
    found = _select(run.predictions, target, holdout, "all")
    return found[["model", "row", "measured", "predicted"]]


def titled(scores: pd.DataFrame, target: Target, suffix: str = "") -> pd.DataFrame:
    """The metrics among `scores`, under headings with units."""
    metrics = [name for name in scores.columns if name in METRICS]
    return scores[metrics].rename(columns=lambda name: metric_label(name, target) + suffix)


def _select(frame: pd.DataFrame, target: Target, holdout: str, inputs: str) -> pd.DataFrame:
    wanted = (frame["holdout"] == holdout) & (frame["inputs"] == inputs)
    return frame[wanted & (frame["target"] == target.name)]
