"""Which words of a text a text model attends to."""

import pandas as pd

from ftd_ray.data import UserError
from ftd_ray.models import REGISTRY
from ftd_ray.predictor import WINNER, Predictor


def text_models(predictor: Predictor, model: str = WINNER) -> list[str]:
    """The text models behind `model`, the weightiest first."""
    members = predictor.members(model)
    names = [name for name in members if REGISTRY[name].needs_text]
    return sorted(names, key=lambda name: -members[name].sum())


def token_weights(predictor: Predictor, X: pd.DataFrame, model: str | None = None) -> pd.DataFrame:
    """Columns: model, row, column, position, token, weight.

    By default they come from the winner's weightiest text model, or else the run's best.
    """
    names = text_models(predictor, model or WINNER)
    if not names and model in (None, WINNER):
        board = predictor.run.leaderboard
        r2 = board[board["holdout"] == predictor.run.summary.holdout].groupby("model")["r2"].mean()
        saved = [name for name in predictor.run.summary.files if REGISTRY[name].needs_text]
        names = sorted(saved, key=lambda name: -r2[name])
    if not names:
        subject = (
            "this run has no text model" if model in (None, WINNER) else f"{model} reads no words"
        )
        raise UserError(f"token weights come from the mdl models, and {subject}")
    weights: pd.DataFrame = predictor.estimator(names[0]).token_weights(X)
    weights.insert(0, "model", names[0])
    return weights
