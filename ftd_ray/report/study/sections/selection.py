"""Which inputs LASSO keeps, and how the models do with only the top ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, NullLocator

from ftd_ray.data import Target
from ftd_ray.explain.lasso import lasso_path
from ftd_ray.predictor import Predictor, Run
from ftd_ray.report.figures.canvas import Plot, name_panels, panels, row_names, rows_height
from ftd_ray.report.figures.style import INK, PALETTE
from ftd_ray.report.study.blocks import Block, Listing, Paragraph
from ftd_ray.report.study.scores import METRICS, no_skill_note, predictions, ranked, titled
from ftd_ray.report.wording import HOLDOUTS, file_name, label, wrap
from ftd_ray.wording import listed, number

_MOST_BARS = 15
_REST = "#BBBBBB"


def blocks(predictor: Predictor) -> Iterator[Block | Plot]:
    run = predictor.run
    for target in run.table.spec.targets:
        if len(run.table.spec.inputs) > 1:
            yield from _lasso(run, target, no_skill_note(predictor, target))
        if len(ranked(run, target, run.summary.holdout, "fewer")):
            yield _rerun(run, target)


def _lasso(run: Run, target: Target, note: str) -> Iterator[Block | Plot]:
    table, holdout = run.table, run.summary.holdout
    rows = np.unique(predictions(run, target, holdout)["row"])
    path = lasso_path(
        table.inputs.iloc[rows], table.targets[target.name].iloc[rows], table.groups(holdout)[rows]
    )
    top, kept = path.importances.head(_MOST_BARS), int(path.importances.gt(0).sum())
    leading = f", led by {listed(top.index[: min(kept, 3)])}" if kept else ""
    yield Paragraph(
        f"For {target.name}, LASSO keeps {kept or 'none'} of the {len(path.importances)} inputs"
        f"{leading}. It is a linear model, so an input that it drops may still matter."
    )
    colours = dict(zip(top.index, PALETTE, strict=False))
    names = [wrap(name, 28) for name in top.index]
    figure, axes = panels(2, 2, max(rows_height(names), 2.1), margin=0.6)
    left, right = axes
    for name in path.importances.index[::-1]:
        weight = 1.3 if name in colours else 0.6
        left.plot(path.coefficients[name], color=colours.get(name, _REST), linewidth=weight)
    left.axvline(path.alpha, color=INK, linewidth=0.7, linestyle="--")
    left.set(xscale="log", xlabel="Penalty α", ylabel="Standardised coefficient")
    left.xaxis.set_major_formatter(FuncFormatter(lambda alpha, _: f"{alpha:g}"))
    left.xaxis.set_minor_locator(NullLocator())
    bars = right.barh(range(len(top)), top, 0.7, color=[colours.get(n, _REST) for n in top.index])
    right.bar_label(bars, [f"{value:.2f}" for value in top], padding=2, size=6.5)
    right.set(xlabel="Absolute coefficient", xlim=(0, 1.18 * top.max() or 1))
    row_names(right, names)
    name_panels(axes, ["LASSO path", "Importance"])
    caption = (
        f"LASSO for {target.name}. (a) Each input's coefficient shrinks to 0 as the penalty grows; "
        f"the dashed line is the penalty with the least error on {HOLDOUTS[holdout]} "
        f"(α = {number(path.alpha)}). (b) The largest coefficients there, in the same colours. A "
        "category or text is drawn as the spread of its levels' effects." + note
    )
    numbers = path.coefficients.melt(var_name="input", value_name="coefficient", ignore_index=False)
    numbers = numbers.assign(chosen=numbers.index == path.alpha).reset_index()
    yield Plot(
        file_name("lasso", table.spec, target),
        caption,
        figure,
        numbers,
        f"LASSO for {label(target)}",
    )


def _rerun(run: Run, target: Target) -> Listing:
    holdout = run.summary.holdout
    fewer = ranked(run, target, holdout, "fewer")
    full = ranked(run, target, holdout).reindex(fewer.index)
    rows = pd.concat(
        [
            titled(fewer[list(METRICS)], target),
            titled(full[["r2", "rmse"]], target, ", all inputs"),
        ],
        axis=1,
    )
    rows["Change in RMSE (%)"] = 100 * (fewer["rmse"] / full["rmse"] - 1)
    caption = (
        f"{target.name} on {HOLDOUTS[holdout]} with fewer inputs, against all "
        f"{len(run.table.spec.inputs)}. A negative change is a gain."
    )
    if run.summary.fewer_inputs:
        caption += f" On the whole table, the inputs kept are {listed(run.summary.fewer_inputs)}."
    name = file_name("fewer-inputs", run.table.spec, target)
    return Listing(name, caption, rows.reset_index(names="Model"))
