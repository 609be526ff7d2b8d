"""Which words of a text matter to a text model."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ftd_ray.data import UserError
from ftd_ray.models import entry
from ftd_ray.models.tokens import tokenise
from ftd_ray.predictor import WINNER, Predictor


def text_models(predictor: Predictor, model: str = WINNER) -> list[str]:
    """The text models behind `model`, the weightiest first."""
    members = predictor.members(model)
    names = [name for name in members if entry(name).needs_text]
    return sorted(names, key=lambda name: -members[name].sum())


def word_effects(predictor: Predictor, X: pd.DataFrame, model: str | None = None) -> pd.DataFrame:
    """Columns: model, row, column, word, target, effect.

    An effect is the prediction, less the prediction with that word taken out of the text.
    """
    name, spec = _text_model(predictor, model), predictor.spec
    effects = occlusion(lambda rows: predictor.values(rows, name), X, spec.text_names)
    effects["target"] = np.take(spec.target_names, effects["target"])
    effects.insert(0, "model", name)
    return effects


def token_weights(predictor: Predictor, X: pd.DataFrame, model: str | None = None) -> pd.DataFrame:
    """Paper A's weights. Columns: model, row, column, position, token, weight."""
    name = _text_model(predictor, model)
    weights: pd.DataFrame = predictor.estimator(name).token_weights(X)
    weights.insert(0, "model", name)
    return weights


def tokens(predictor: Predictor, X: pd.DataFrame, model: str | None = None) -> pd.DataFrame:
    """Each word's weight, and its effect in a column `<target> effect`."""
    effects = word_effects(predictor, X, model)
    wide = effects.pivot(index=["row", "column", "word"], columns="target", values="effect")
    wide = wide.reindex(columns=predictor.spec.target_names).add_suffix(" effect")
    return token_weights(predictor, X, model).join(wide, on=["row", "column", "token"])


def occlusion(
    predict: Callable[[pd.DataFrame], np.ndarray], X: pd.DataFrame, columns: Sequence[str]
) -> pd.DataFrame:
    """Each word's effect on `predict`. Columns: row, column, word, target (from 0), effect."""
    found = []
    for row in range(len(X)):
        cases, texts = [], {name: [X[name].iloc[row]] for name in columns}
        for name in columns:
            words = tokenise(texts[name][0])
            for word in dict.fromkeys(words):
                cases.append((name, word))
                rest = " ".join(other for other in words if other != word)
                for each, versions in texts.items():
                    versions.append(rest if each == name else versions[0])
        versions_of_row = X.iloc[[row] * (1 + len(cases))].assign(**texts)
        whole, *without = predict(versions_of_row).reshape(len(versions_of_row), -1)
        for case, predicted in zip(cases, without, strict=True):
            found += [(row, *case, *each) for each in enumerate(whole - predicted)]
    effects = pd.DataFrame(found, columns=["row", "column", "word", "target", "effect"])
    return effects.astype({"target": int, "effect": float})


def _text_model(predictor: Predictor, model: str | None) -> str:
    """The one that is named, or else the winner's weightiest, or else the run's best."""
    names = text_models(predictor, model or WINNER)
    if not names and model in (None, WINNER):
        board = predictor.run.leaderboard
        r2 = board[board["holdout"] == predictor.run.summary.holdout].groupby("model")["r2"].mean()
        saved = [name for name in predictor.run.summary.files if entry(name).needs_text]
        names = sorted(saved, key=lambda name: -r2[name])
    if not names:
        subject = "this run has no text model" if model in (None, WINNER) else f"{model} does not"
        raise UserError(f"only the mdl models read words, and {subject}", kind="no-text-model")
    return names[0]
