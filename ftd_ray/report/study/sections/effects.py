"""The winner's SHAP values, in the shap library's plots, and its effect curves."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ftd_ray.data import Target
from ftd_ray.explain import explain
from ftd_ray.predictor import Predictor
from ftd_ray.report.figures.canvas import Plot
from ftd_ray.report.study import shap_plots
from ftd_ray.report.study.blocks import Block, Headline, Paragraph
from ftd_ray.report.study.effect_curves import EffectCurves
from ftd_ray.report.study.scores import explanation_title, no_skill_note, sample_rows
from ftd_ray.report.wording import file_name, labels
from ftd_ray.wording import count, listed, number

_MOST_ROWS = 200
_BUDGET = 32
"""Coalitions per background mix."""
_COALITIONS = 1600
"""Over all the mixes explained; where a run predicts whole curves, a mix's readings are free."""
_LEAST_MIXES = 3
_MINOR = 0.05


def blocks(predictor: Predictor) -> Iterator[Block | Plot]:
    spec, curves = predictor.spec, EffectCurves(predictor)
    mixes = _COALITIONS * (1 if predictor.knots else 4) // max(_BUDGET, 2 * len(spec.inputs))
    X = sample_rows(predictor, max(mixes, _LEAST_MIXES), _MOST_ROWS)
    found = explain(predictor, X, budget=_BUDGET)
    if not np.abs(found.values).max() > 1e-9 * np.abs(found.base).max():
        return
    for verdict in predictor.verdicts.values():
        if not verdict.has_skill:
            yield Paragraph(f"{verdict.headline} Do not choose a mix by the figures below.")
    accuracy = "The values are exact."
    if found.error:
        share = np.sqrt(np.mean(found.standard_errors**2) / np.mean(found.values**2))
        accuracy = (
            f"Coalitions of inputs were sampled, so the values have a standard error of about "
            f"{number(100 * share, 1)}% of their typical size; ftd explain is more precise."
        )
    yield Paragraph(
        "A SHAP value is how far an input moves one prediction from the base value, in the "
        "target's units. It describes the model, not cause and effect. The winner is explained "
        f"for {len(X):,} of {count(len(predictor.run.table), 'row')}, against "
        f"{count(len(found.background), 'background row')} typical of the table. {accuracy}"
    )
    for t, target in enumerate(spec.targets):
        values = pd.DataFrame(found.values[:, :, t], X.index, found.features)
        importance = values.abs().mean().sort_values(ascending=False)
        if importance.iloc[0] > 0:
            if predictor.verdicts[target.name].has_skill:
                yield _headline(importance, target)
            summary, *others = _plots(predictor, target, X, values[importance.index], found.base[t])
            yield from [summary, *curves.plots(target, importance.index[importance > 0]), *others]


def _headline(importance: pd.Series, target: Target) -> Headline:
    shares = (importance / importance.sum()).head(3)
    shares = shares[(shares >= _MINOR) | (shares == shares.max())]
    names = listed(f"{name} ({share:.0%})" for name, share in shares.items())
    subject = "input that matters most is" if len(shares) == 1 else "inputs that matter most are"
    return Headline(target.name, f"The {subject} {names}, by share of the SHAP values.")


def _plots(
    predictor: Predictor, target: Target, X: pd.DataFrame, values: pd.DataFrame, base: float
) -> Iterator[Plot]:
    spec, title = predictor.spec, explanation_title("SHAP values", predictor, target)
    numbers = pd.DataFrame({"value": X[values.columns].stack(), "shap": values.stack()})
    numbers = numbers.reset_index(names=["row", "input"])

    caption = (
        f"SHAP values for {target.name}. (a) A dot per row, coloured by the input's value; grey is "
        "a category, a text or a blank. (b) The mean absolute value."
    )
    if values.shape[1] > shap_plots.MOST_INPUTS:
        caption += f" The top {shap_plots.MOST_INPUTS} of {values.shape[1]} inputs are drawn."
    caption += no_skill_note(predictor, target)
    figure = shap_plots.summary(values, X, target)
    yield Plot(file_name("shap", spec, target), caption, figure, numbers, title)

    varied = X.select_dtypes("number").nunique()
    if names := [name for name in values if varied.get(name, 0) > 1][:6]:
        caption = (
            f"How the leading numeric inputs move the predicted {target.name}. Spread at one value "
            "comes from interactions with other inputs."
        )
        if X[names].isna().any(axis=None):
            caption += " Ticks on a y axis are rows where the input is blank."
        figure = shap_plots.dependence(values[names], X, target, labels(spec))
        drawn = numbers[numbers["input"].isin(names)]
        yield Plot(file_name("shap-dependence", spec, target), caption, figure, drawn, title)

    row = values.sum(axis=1).abs().idxmax()
    table = predictor.run.table
    predicted = base + values.loc[row].sum()
    caption = (
        f"Force plot for the explained row that lies furthest from the base value, of "
        f"{table.mix_titles[table.identity['mix'][row]]}. Red inputs raise the predicted "
        f"{target.name} and blue ones lower it, from {number(base)} to {number(predicted)}."
    )
    figure = shap_plots.force(values.loc[row], X.loc[row], base)
    drawn = numbers[numbers["row"] == row].assign(base=base, predicted=predicted)
    yield Plot(file_name("shap-force", spec, target), caption, figure, drawn, title)
