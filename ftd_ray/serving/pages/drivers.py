"""The part of the mix's page that says what drives its prediction."""

import pandas as pd
from starlette.responses import Response

from ftd_ray import explain
from ftd_ray.data import UserError
from ftd_ray.predictor import WINNER, Predictor
from ftd_ray.serving.pages import charts
from ftd_ray.serving.pages.cards import unlabelled
from ftd_ray.serving.pages.mix_form import MixForm
from ftd_ray.serving.pages.results import Card
from ftd_ray.serving.pages.visit import Visit
from ftd_ray.serving.pages.wording import shown, titled
from ftd_ray.serving.served import Served

_MOST_BARS = 8


def part(served: Served, visit: Visit) -> Response:
    predictor = served.predictor
    X = predictor.read(MixForm(predictor, visit).rows()[:1]).inputs
    model = visit.get("model") or WINNER
    cards = [_inputs_card(predictor, X, model), *_words_card(predictor, X, model)]
    return visit.render("drivers.html", cards=cards)


def _inputs_card(predictor: Predictor, X: pd.DataFrame, model: str) -> Card:
    found = explain.explain(predictor, X, model, threads=1)
    values, drawn = found.frame(), []
    for target in predictor.spec.targets:
        shap = values[values["target"] == target.name].set_index("feature")["shap"]
        base, effects = shap.iloc[0], _largest(shap.iloc[1:])
        if len(shap) - 1 > len(effects):
            effects["all others"] = shap.sum() - base - effects.sum()
        title = f"{titled(target)}: from a typical {shown(base)} to {shown(shap.sum())}"
        drawn.append(charts.bars(effects, title))
    return Card(
        "What drives it",
        "What each input adds to the prediction from the mix alone, before any readings (SHAP).",
        unlabelled(predictor.cautions()),
        charts=drawn,
        note=f"Sampled, with a standard error up to {found.error:.2g}." if found.error else "",
    )


def _words_card(predictor: Predictor, X: pd.DataFrame, model: str) -> list[Card]:
    try:
        words = explain.word_effects(predictor, X, model)
    except UserError:  # no model reads the texts
        return []
    drawn = [
        charts.bars(
            _largest(own.set_index(own["word"] + " · " + own["column"])["effect"]), str(name)
        )
        for name, own in words.groupby("target", sort=False)
    ]
    lead = "How the prediction of {} changes with each word, against the same text without it."
    return [
        Card("Words that matter", lead.format(name), charts=drawn) for name in words["model"][:1]
    ]


def _largest(effects: pd.Series) -> pd.Series:
    return effects.sort_values(key=abs, ascending=False).head(_MOST_BARS)
