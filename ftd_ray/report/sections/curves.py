"""Each mix's measured curve beside the one predicted without it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ftd_ray.data import Target
from ftd_ray.predictor import WINNER, Predictor
from ftd_ray.report.canvas import Plot, label_grid, name_panels, panels, same_limits, span
from ftd_ray.report.parity import plot_title
from ftd_ray.report.plots import curve_key, draw_curve
from ftd_ray.report.scores import predictions
from ftd_ray.report.wording import HOLDOUTS, file_name, label, labels

_MOST_MIXES = 16


def blocks(predictor: Predictor) -> Iterator[Plot]:
    spec, holdout = predictor.spec, predictor.run.summary.holdout
    if spec.cycles is None:
        return
    for target in spec.targets:
        rows = _readings(predictor, target)
        rows = rows[rows.groupby("mix")["cycles"].transform("nunique") > 1]
        if rows.empty:
            continue
        errors = ((rows["predicted"] - rows["measured"]) ** 2).groupby(rows["mix"]).mean()
        ranks = np.linspace(0, len(errors) - 1, min(len(errors), _MOST_MIXES)).round().astype(int)
        mixes = errors.sort_values().index[ranks]
        drawn = rows[rows["mix"].isin(mixes)]
        figure, axes = panels(len(mixes), 4, 1.45)
        for ax, mix in zip(axes, mixes, strict=True):
            draw_curve(ax, drawn[drawn["mix"] == mix])
        values = drawn[["measured", "predicted", "lower", "upper"]]
        same_limits(axes, span(drawn["cycles"]), span(values))
        name_panels(axes, mixes)
        label_grid(figure, labels(spec)[spec.cycles], label(target))
        caption = (
            f"Measured {target.name} and the winner's out-of-fold predictions on "
            f"{HOLDOUTS[holdout]}, from the best-predicted mix to the worst."
        )
        if len(mixes) < len(errors):
            caption += (
                f" {len(mixes)} of {len(errors):,} mixes are drawn, evenly spaced in that order; "
                "the CSV file has them all."
            )
        name, key = file_name("curves", spec, target), curve_key("Predicted", rows)
        yield Plot(name, caption, figure, rows, plot_title(target, holdout), key)


def _readings(predictor: Predictor, target: Target) -> pd.DataFrame:
    run, spec = predictor.run, predictor.spec
    rows = predictions(run, target, run.summary.holdout)
    rows = rows[rows["model"] == WINNER].drop(columns="model")
    inputs = run.table.inputs.iloc[rows["row"]]
    predicted = np.tile(rows[["predicted"]], len(spec.targets))
    lower, upper = predictor.interval(inputs, predicted)
    t = spec.targets.index(target)
    return rows.assign(
        lower=lower[:, t],
        upper=upper[:, t],
        mix=run.table.curves.to_numpy()[rows["row"]],
        cycles=inputs[spec.cycles].to_numpy(),
    ).sort_values(["mix", "cycles"])
