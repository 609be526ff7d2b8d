"""Every model's score, and what the winner is made of."""

from collections.abc import Iterator

import pandas as pd

from ftd_ray.data import Target
from ftd_ray.models import REGISTRY
from ftd_ray.predictor import SOURCE_CONTROL, Predictor, Run
from ftd_ray.report.blocks import Block, Listing, Paragraph
from ftd_ray.report.canvas import Plot
from ftd_ray.report.charts import metric_bars, stacked
from ftd_ray.report.scores import METRICS, ranked, titled
from ftd_ray.report.wording import HOLDOUTS, count, file_name, label, listed, number
from ftd_ray.report.wording import metric_label as heading


def blocks(predictor: Predictor) -> Iterator[Block | Plot]:
    run = predictor.run
    yield Paragraph(
        "Each score comes from rows that the model was not trained on. “winner” is what this run "
        "predicts with; “mean” always answers with the training average, so a useful model must "
        "beat it."
    )
    for target in run.table.spec.targets:
        holdouts = dict.fromkeys([run.summary.holdout, "source", "mix", "rows"])
        boards = {holdout: ranked(run, target, holdout) for holdout in holdouts}
        boards = {holdout: board for holdout, board in boards.items() if len(board)}
        yield _bars(run, target, boards)
        yield _leaderboard(run, target, boards)
        yield from _text_gain(run, target, boards)


def _bars(run: Run, target: Target, boards: dict[str, pd.DataFrame]) -> Plot:
    columns = [*METRICS, "r2_low", "r2_high", "rmse_low", "rmse_high"]
    series = {HOLDOUTS[holdout].capitalize(): board[columns] for holdout, board in boards.items()}
    figure, key = metric_bars(series, target)
    caption = (
        f"Out-of-fold scores for {target.name} on {listed(HOLDOUTS[h] for h in boards)}. Whiskers "
        "are 90% bootstrap ranges."
    )
    name = file_name("scores", run.table.spec, target)
    return Plot(
        name, caption, figure, stacked(series, "holdout"), f"Scores for {label(target)}", key
    )


def _leaderboard(run: Run, target: Target, boards: dict[str, pd.DataFrame]) -> Listing:
    (holdout, board), *others = boards.items()
    rows = titled(board[list(METRICS)], target)
    ranges = board["rmse_low"].map(number) + " to " + board["rmse_high"].map(number)
    rows.insert(2, "90% range", ranges)
    for other, scores in others:
        rows = rows.join(titled(scores[["r2", "rmse"]], target, f", {HOLDOUTS[other]}"))
    weights = sorted(run.summary.weights[target.name].items(), key=lambda item: -item[1])
    caption = (
        f"Scores for {target.name} on {HOLDOUTS[holdout]} ({count(board['rows'].max(), 'row')}). "
        f"The winner is {listed(f'{weight:.0%} {name}' for name, weight in weights)}."
    )
    if skipped := board["mape_skipped"].max():
        caption += f" MAPE leaves out {count(skipped, 'row')} that measured 0."
    name = file_name("leaderboard", run.table.spec, target)
    return Listing(name, caption, rows.reset_index(names="Model"))


def _text_gain(run: Run, target: Target, boards: dict[str, pd.DataFrame]) -> Iterator[Listing]:
    scored = boards[run.summary.holdout].index
    readers = [name for name, entry in REGISTRY.items() if entry.needs_text and name in scored]
    if not readers or "dnn" not in scored:
        return
    control = [SOURCE_CONTROL] if SOURCE_CONTROL in scored else []
    rows = pd.DataFrame(index=["dnn", *readers, *control])
    for holdout, board in boards.items():
        error = board["rmse"].reindex(rows.index)
        rows[f"{heading('rmse', target)}, {HOLDOUTS[holdout]}"] = error
        rows[f"Change (%), {HOLDOUTS[holdout]}"] = 100 * (error / error["dnn"] - 1)
    caption = (
        f"What text adds for {target.name}: each text model against dnn, the network without "
        "text. A negative change is a gain."
    )
    if control:
        caption += (
            f" {SOURCE_CONTROL} is dnn told each row's source instead: a gain that it matches "
            "comes from recognising the source, not from reading."
        )
    name = file_name("text-gain", run.table.spec, target)
    yield Listing(name, caption, rows.reset_index(names="Model"))
