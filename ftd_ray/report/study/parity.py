"""Figures of how well predictions agree with measurements, for any holdout."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ftd_ray.data import Target
from ftd_ray.predictor import WINNER, Run
from ftd_ray.report.figures.canvas import (
    Plot,
    label_grid,
    name_panels,
    panels,
    same_limits,
    span,
    swatch,
)
from ftd_ray.report.figures.style import BLUE, DENSE, GREY, INK, Look, model_style
from ftd_ray.report.study.scores import predictions, ranked
from ftd_ray.report.wording import GROUPS, HOLDOUTS, file_name, label, wrap
from ftd_ray.wording import number

_BEHIND = "#C4C4C4"
_MOST_POINTS = 2500
_MOST_SAMPLES = 120
_LEAD_WIDTH = 3.0


def winner_parity(run: Run, target: Target) -> Plot:
    """The picture beside the verdict, narrow enough for a phone."""
    holdout = run.summary.holdout
    points = predictions(run, target, holdout)
    points = points[points["model"] == WINNER].drop(columns="model")
    figure, (ax,) = panels(1, 1, 2.45)
    figure.set_figwidth(_LEAD_WIDTH)
    limits = span(points[["measured", "predicted"]])
    _dots(ax, points, BLUE)
    ax.plot(limits, limits, color=GREY, linewidth=0.7, linestyle="--")
    ax.set(xlim=limits, ylim=limits, aspect=1)
    ax.set_xlabel(wrap(f"Measured {label(target)}", 40))
    ax.set_ylabel(wrap(f"Predicted {label(target)}", 36))
    caption = (
        f"Each dot is a reading, predicted without its {GROUPS[holdout][0]} in the training "
        "data. A perfect model puts every dot on the dashed line."
    )
    if len(points) > _MOST_POINTS:
        caption += f" A sample of {_MOST_POINTS:,} is drawn."
    name = file_name("parity-winner", run.table.spec, target)
    return Plot(name, caption, figure, points, leads=target.name)


def parity(run: Run, target: Target, holdout: str, behind: str | None = None) -> Plot:
    """A panel per model. The holdout `behind` is drawn in grey underneath."""
    scores, points = ranked(run, target, holdout), predictions(run, target, holdout)
    if len(scores) > 1:
        scores = scores.drop(index="mean", errors="ignore")
    others = predictions(run, target, behind) if behind else points[:0]
    values = pd.concat([points, others])[["measured", "predicted"]]
    limits = span(values.clip(*span(values["measured"], 0.15)), 0.03)
    columns = 4 if len(scores) in (4, 7, 8) or len(scores) > 9 else 3
    figure, axes = panels(len(scores), columns, 6.2 / columns + 0.25)
    name_panels(axes, scores.index, pad=22)
    for ax, (model, score) in zip(axes, scores.iterrows(), strict=True):
        own = points[points["model"] == model]
        _dots(ax, others[others["model"] == model], _BEHIND)
        _dots(ax, own, model_style(model)["color"])
        ax.plot(limits, limits, color=GREY, linewidth=0.7, linestyle="--")
        notes = [f"R² {number(score['r2'], 2)}", f"RMSE {number(score['rmse'])}"]
        if own["measured"].nunique() > 1:
            slope, intercept = np.polyfit(own["measured"], own["predicted"], 1)
            fitted = intercept + slope * np.array(limits)
            ax.plot(limits, fitted, color="white", linewidth=1.6)  # keeps it clear of dark dots
            ax.plot(limits, fitted, color=INK, linewidth=0.8)
            notes.append(f"slope {number(slope, 2)}")
        if outside := (~own["predicted"].between(*limits)).sum():
            notes.append(f"{outside:,} off scale")
        text = f"{', '.join(notes[:2])}\n{', '.join(notes[2:])}"
        ax.text(0, 1.02, text, transform=ax.transAxes, va="bottom", size=6.5, in_layout=False)
        ax.set_aspect(1)
    same_limits(axes, limits, limits)
    label_grid(figure, f"Measured {label(target)}", f"Predicted {label(target)}")
    key: dict[str, Artist] = {
        "Perfect agreement": swatch(color=GREY, linewidth=0.7, linestyle="--"),
        "Least-squares line": swatch(color=INK, linewidth=0.8, linestyle="-"),
    }
    numbers = points.assign(holdout=holdout)
    if behind:
        key[HOLDOUTS[behind].capitalize()] = swatch(color=_BEHIND, marker="o")
        numbers = pd.concat([numbers, others.assign(holdout=behind)])
    caption = (
        f"Predicted against measured {target.name} on {HOLDOUTS[holdout]}. A slope below 1 means "
        "that the model pulls extreme values towards the average."
    )
    if numbers.groupby(["model", "holdout"]).size().max() > _MOST_POINTS:
        caption += f" A sample of {_MOST_POINTS:,} rows is drawn; scores and lines use all."
    wide = numbers.pivot_table("predicted", ["holdout", "row", "measured"], "model").reset_index()
    name = file_name(f"parity-{holdout}", run.table.spec, target)
    return Plot(name, caption, figure, wide, plot_title(target, holdout), key)


def by_sample(run: Run, target: Target, holdout: str, models: list[str]) -> Plot:
    """Measured and predicted values side by side, a panel per model."""
    points = predictions(run, target, holdout)
    points = points[points["model"].isin(models)]
    every = points.pivot_table("predicted", ["measured", "row"], "model").reset_index()
    taken = np.linspace(0, len(every) - 1, min(len(every), _MOST_SAMPLES)).round()
    rows = every.iloc[taken.astype(int)]
    samples = np.arange(1, len(rows) + 1)
    figure, axes = panels(len(models), min(len(models), 2), 2.2 if len(models) == 1 else 1.4)
    for ax, model in zip(axes, models, strict=True):
        ax.vlines(samples, rows["measured"], rows[model], color=_BEHIND, linewidth=0.6)
        ax.plot(samples, rows["measured"], color=GREY, linewidth=1.4)
        ax.plot(samples, rows[model], "o", color=model_style(model)["color"], markersize=2.6)
    drawn = rows[["measured", *models]].clip(*span(rows["measured"], 0.4))
    same_limits(axes, (0, len(rows) + 1), span(drawn))
    if len(models) > 1:
        name_panels(axes, models)
    label_grid(figure, "Sample, in order of measured value", label(target))
    key: dict[str, Artist] = {
        "Measured": swatch(color=GREY, linestyle="-"),
        "Predicted" if len(models) > 1 else f"Predicted by {models[0]}": swatch(
            color=INK, marker="o", markersize=3
        ),
    }
    caption = f"Measured and predicted {target.name}, sample by sample, on {HOLDOUTS[holdout]}."
    if len(rows) < len(every):
        caption += f" {len(rows)} of the {len(every):,} rows are drawn, evenly spaced."
    name = file_name(f"samples-{holdout}", run.table.spec, target)
    return Plot(
        name, caption, figure, rows.assign(sample=samples), plot_title(target, holdout), key
    )


def plot_title(target: Target, holdout: str) -> str:
    return f"{label(target)}, {HOLDOUTS[holdout]}"


def _dots(ax: Axes, points: pd.DataFrame, colour: str) -> None:
    if len(points) > _MOST_POINTS:
        points = points.sample(_MOST_POINTS, random_state=0)
    dense = len(points) > DENSE
    look: Look = {"ms": 2.2, "alpha": 0.45} if dense else {"ms": 3, "alpha": 0.7}
    ax.plot(points["measured"], points["predicted"], "o", color=colour, rasterized=dense, **look)
