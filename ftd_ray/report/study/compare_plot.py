"""The figure of a comparison of runs: each paired difference with its interval."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ftd_ray.evaluation.comparison import LEVEL
from ftd_ray.report.figures.canvas import WIDTH, Plot, name_panels, row_names, span, swatch
from ftd_ray.report.figures.style import BLUE, GREY, INK, RED, Look
from ftd_ray.report.study.pairing import Pairing
from ftd_ray.report.wording import HOLDOUTS, in_units, wrap

_LOOKS: dict[str, Look] = {
    "better": {"color": BLUE, "marker": "<"},
    "worse": {"color": RED, "marker": ">"},
    "unclear": {"color": INK, "marker": "o"},
    "not comparable": {"color": GREY, "marker": "s"},
}
_LINE_INCHES, _FRAME_INCHES = 0.13, 0.75


def difference_plot(by_target: Mapping[str, list[Pairing]]) -> Plot:
    """A panel for each target and reference, with a row for each run that was set against it."""
    panels: dict[tuple[str, str], list[Pairing]] = {}
    for target, pairings in by_target.items():
        for each in pairings:
            if each.reference and not np.isnan(each.difference):
                panels.setdefault((target, each.reference.name), []).append(each)
    labels = [[_label(each) for each in pairings] for pairings in panels.values()]
    heights = [
        (len(own) + 0.2) * _LINE_INCHES * (2 + max(label.count("\n") for label in own))
        for own in labels
    ]
    figure = Figure((WIDTH, sum(heights) + _FRAME_INCHES * len(panels)), layout="constrained")
    axes = list(figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0])
    for ax, pairings, own in zip(axes, panels.values(), labels, strict=True):
        _draw(ax, pairings)
        row_names(ax, own)
    names = (
        f"{target}, on {HOLDOUTS[pairings[0].entrant.holdout]}, against {reference}"
        for (target, reference), pairings in panels.items()
    )
    name_panels(axes, names)
    drawn = [each for pairings in panels.values() for each in pairings]
    key: dict[str, Artist] = {
        standing.capitalize(): swatch(**look)
        for standing, look in _LOOKS.items()
        if any(each.standing == standing for each in drawn)
    }
    title = f"Paired differences between runs, with {1 - LEVEL:.0%} intervals"
    return Plot("comparison", title, figure, pd.DataFrame(), title, key)


def _label(pairing: Pairing) -> str:
    name = wrap(pairing.entrant.name, 36)
    return f"{name}\n(shared rows only)" if "shared-rows" in pairing.caveats else name


def _draw(ax: Axes, pairings: list[Pairing]) -> None:
    ax.axvline(0, color=GREY, linewidth=0.8)
    for at, each in enumerate(pairings):
        look = _LOOKS[each.standing]
        ax.hlines(at, each.low, each.high, color=look["color"], linewidth=1.2)
        ax.plot(each.difference, at, markersize=5, **look)
    reach = max(max(abs(each.low), abs(each.high)) for each in pairings)
    label = in_units("Difference in RMSE", pairings[0].entrant.target)
    ax.set(xlim=span([-reach, reach]), xlabel=f"{label}; left of 0 favours the run")
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 2.5, 5, 10], symmetric=True))
    ax.spines["left"].set_visible(False)
