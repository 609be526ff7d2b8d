"""The shap library's plots, in the report's style.

`values` has a row per explained row and a column per input, the most important first.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import shap
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from ftd_ray.data import Target
from ftd_ray.report.canvas import WIDTH, name_panels, panel_letters, panels, rows_height, span
from ftd_ray.report.style import BACKING, BLUE, INK, LOW_TO_HIGH, RED
from ftd_ray.report.wording import in_units, number, wrap

MOST_INPUTS = 14
_FORCE_LABELS = 3
_FORCE_COLOURS = {"#ff0d57": RED, "#1e88e5": BLUE, "#f2f2f2": INK}


def summary(values: pd.DataFrame, X: pd.DataFrame, target: Target) -> Figure:
    """The beeswarm, and each input's mean absolute value beside it."""
    values = values.iloc[:, :MOST_INPUTS]
    names = [wrap(name, 28) for name in values]
    cells = X[values.columns].to_numpy(dtype=object, copy=True)
    cells[:, ~values.columns.isin(X.select_dtypes("number").columns)] = np.nan
    explanation = shap.Explanation(values.to_numpy(), data=cells.astype(float), feature_names=names)
    with _borrowed_globals():
        figure, axes = panels(
            2, 2, rows_height(names, 0.27), margin=0.6, widths=[2.4, 1], make=plt.figure
        )
        swarm, bars = axes
        shap.plots.beeswarm(
            explanation,
            max_display=None,
            order=np.arange(len(names)),
            color=LOW_TO_HIGH,
            s=7,
            ax=swarm,
            plot_size=None,
            show=False,
        )
    for dots in swarm.collections:
        dots.set_rasterized(True)
    for ax in figure.axes:
        ax.tick_params(labelsize=7)
    figure.axes[-1].set_ylabel("Input's value", size=7, labelpad=-16)
    swarm.tick_params(axis="y", length=0)
    swarm.set_xlabel(in_units("SHAP value", target), size=7.5)
    means = values.abs().mean()[::-1]
    drawn = bars.barh(range(len(means)), means, 0.6, color=BLUE)
    bars.bar_label(drawn, [number(mean) for mean in means], padding=2, size=6.5)
    bars.set(xlim=(0, 1.3 * means.max()), yticks=[], xlabel=in_units("Mean |SHAP value|", target))
    bars.locator_params(axis="x", nbins=3)
    for ax in axes:
        ax.set_ylim(-0.6, len(names) - 0.4)
    name_panels(axes, ["Effect in each row", "Importance"])
    return figure


def dependence(
    values: pd.DataFrame, X: pd.DataFrame, target: Target, labels: dict[str, str]
) -> Figure:
    with _borrowed_globals():
        figure, axes = panels(values.shape[1], 3, 1.8, margin=0.1, make=plt.figure)
        for ax, name in zip(axes, values, strict=True):
            one = shap.Explanation(
                values[name].to_numpy(), data=X[name].to_numpy(), feature_names=name
            )
            shap.plots.scatter(
                one, BLUE, hist=False, dot_size=8, x_jitter=0, alpha=0.6, ax=ax, show=False
            )
            ax.axhline(0, color=INK, linewidth=0.5, zorder=0)
            ax.set_xlabel(wrap(labels[name], panel_letters(ax)), size=7.5)
            ax.set_ylabel("")
            ax.tick_params(labelsize=7)
    name_panels(axes, [""] * len(axes))
    figure.supylabel(in_units("SHAP value", target))
    return figure


def force(values: pd.Series, cells: pd.Series, base: float) -> Figure:
    """One row. Only the strongest inputs are named, so that the names fit."""
    names = [
        wrap(f"{name} = {f'{cell:.4g}' if isinstance(cell, float) else cell}", 22, 4)
        if pd.notna(cell) and cell != ""
        else wrap(f"{name} blank", 22, 4)
        for name, cell in cells[values.index].items()
    ]
    strongest = values.abs().nlargest(_FORCE_LABELS).index
    with _borrowed_globals():
        # shap's lettering has a fixed size, so draw large and then shrink it all.
        figure: Figure = shap.plots.force(
            base,
            values.to_numpy(),
            feature_names=names,
            out_names="predicted",
            matplotlib=True,
            show=False,
            figsize=(13, 2),
            contribution_threshold=0.999 * values[strongest].abs().min() / values.abs().sum(),
        )
    lines = max(names[at].count("\n") for at in values.index.get_indexer(strongest))
    figure.set_size_inches(WIDTH, 1.2 + 0.12 * lines)
    figure.axes[0].set_ylim(-0.2 - 0.07 * lines, 0.42)
    _restyle_force(figure, base, base + values.sum())
    return figure


def _restyle_force(figure: Figure, base: float, predicted: float) -> None:
    ax = figure.axes[0]
    for image in list(ax.images):
        image.remove()
    ax.set_xlim(span(ax.get_xlim(), 0.02))
    ax.spines["top"].set(position=("data", 0.13), visible=True)
    ax.tick_params(pad=2)
    for tick in ax.get_xticklabels():
        tick.set_bbox(BACKING)
    artists: list[Text | Line2D] = [*ax.texts, *ax.lines]
    for artist in artists:
        artist.set_color(_FORCE_COLOURS.get(to_hex(artist.get_color()), artist.get_color()))
    for line in ax.lines:
        line.set(linewidth=0.7, zorder=0)
    for patch in ax.patches:
        if colour := _FORCE_COLOURS.get(to_hex(patch.get_facecolor())):
            patch.set_facecolor(colour)
        elif not patch.get_fill():
            patch.set(edgecolor="white", linewidth=1)
    for text in list(ax.texts):
        height = text.get_position()[1]
        text.set(size=7, alpha=1, bbox=None)
        if height < 0:
            text.set(va="top", y=-0.09)
        elif height >= 0.4:  # a key to the colours, which the caption gives
            text.remove()
        elif text.get_fontweight() == "bold":
            text.set(text=number(predicted), y=0.26)
    ax.text(base, 0.26, number(base), size=7, weight="bold", ha="center")


@contextmanager
def _borrowed_globals() -> Iterator[None]:
    """shap draws through pyplot and NumPy's global generator; leave both as they were."""
    state, before = np.random.get_state(), set(plt.get_fignums())  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        with plt.ioff():
            yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
        for opened in set(plt.get_fignums()) - before:
            plt.close(opened)
