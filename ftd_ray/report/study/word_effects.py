"""The figure of the words that move a text model's predictions most."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ftd_ray.explain import word_effects
from ftd_ray.predictor import Predictor
from ftd_ray.report.figures.canvas import Plot, panels, row_names, rows_height, span
from ftd_ray.report.figures.style import BLUE, INK, RED
from ftd_ray.report.study.scores import explanation_title, no_skill_note
from ftd_ray.report.wording import file_name, in_units, wrap
from ftd_ray.wording import count, number

_MOST_ROWS, _MOST_WORDS = 24, 12
_MOST_LETTERS = 12_000
"""Over the rows that are explained: the work grows with the square of a text's length."""


def word_effect_plots(predictor: Predictor, model: str) -> Iterator[Plot]:
    spec, X = predictor.spec, _rows(predictor)
    for name, effects in word_effects(predictor, X, model).groupby("target", sort=False):
        target = spec.targets[spec.target_names.index(str(name))]
        words = effects.groupby(["column", "word"])["effect"].agg(effect="mean", rows="size")
        evidence = words["effect"].abs() * np.sqrt(words["rows"])
        words = words.loc[evidence.sort_values(ascending=False).index].reset_index()
        top = words.head(_MOST_WORDS)
        names = [
            f"{wrap(word, 24, 1)} ({wrap(column, 24, 1)}, {count(rows, 'row')})"
            for column, word, _, rows in top.itertuples(index=False)
        ]
        figure, (ax,) = panels(1, 1, rows_height(names, 0.17), margin=0.45)
        figure.set_figwidth(5.5)
        colours = np.where(top["effect"] > 0, RED, BLUE)
        bars = ax.barh(range(len(top)), top["effect"], 0.7, color=colours)
        ax.bar_label(bars, [number(effect) for effect in top["effect"]], padding=2, size=6.5)
        ax.axvline(0, color=INK, linewidth=0.6)
        ax.set(xlim=span([0, *top["effect"]], 0.25), xlabel=in_units("Mean effect", target))
        ax.locator_params(axis="x", nbins=4)
        row_names(ax, names)
        caption = (
            f"The words that move {model}'s predicted {target.name} most: the prediction, less the "
            f"prediction without the word, over {count(len(X), 'row')} with distinct texts"
            f"{', each at its last reading' if spec.cycles else ''}. Beside a word are its column "
            "and how many of those rows hold it; a rare word needs a larger effect to rank as high."
        ) + no_skill_note(predictor, target)
        title = explanation_title("Word effects", predictor, target)
        yield Plot(file_name("word-effects", spec, target), caption, figure, words, title)


def _rows(predictor: Predictor) -> pd.DataFrame:
    """A sample of the distinct texts, each where its test has gone furthest."""
    spec, X = predictor.spec, predictor.run.table.inputs
    X = X.sort_values(spec.cycles, kind="stable") if spec.cycles else X
    X = X.drop_duplicates(spec.text_names, keep="last").sample(frac=1, random_state=0)
    letters = X[spec.text_names].head(_MOST_ROWS).map(len).sum(axis=1).cumsum()
    return X.head(max((letters <= _MOST_LETTERS).sum(), 1))
