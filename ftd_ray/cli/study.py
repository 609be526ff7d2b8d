"""`ftd study` and `ftd demo`."""

import time
from typing import TYPE_CHECKING, Any

import click

from ftd_ray.cli.check import print_table
from ftd_ray.cli.options import Command, given, role_options

if TYPE_CHECKING:
    from ftd_ray.predictor import Run

_STARTED = time.time()
_PRESETS = ["quick", "standard", "thorough", "paper-mdl", "paper-ssa"]
_OPTIONS = (
    click.option("--out", metavar="RUN", help="The run folder, a path or URI. Reuse it to resume."),
    click.option(
        "--preset", type=click.Choice(_PRESETS), help="How hard to try, or a paper's way."
    ),
    click.option("--models", metavar="A,B", help="Compare only these."),
    click.option("--holdout", type=click.Choice(["mix", "source", "rows"]), help="What is unseen."),
    click.option("--folds", type=int, metavar="N", help="Cross-validation folds (5; quick 3)."),
    click.option("--trials", type=int, metavar="N", help="Trials per model."),
    click.option("--time-limit", type=float, metavar="SECONDS", help="For the whole command."),
    click.option("--seed", type=int, metavar="N", help="Fixes the folds and the search (0)."),
    click.option("--in-flight", type=int, metavar="N", help="Trials per model in a round of TPE."),
    click.option(
        "--encoder-update",
        type=click.Choice(["epoch", "step"]),
        help="How often text encoders learn. The paper's every step takes hours.",
    ),
    click.option(
        "--fewer-inputs", metavar="COL", multiple=True, help="An input of the rerun. Repeatable."
    ),
    click.option("--address", metavar="RAY", help="A Ray cluster to run on."),
    click.option("--cpus", type=int, metavar="N", help="How many jobs run at once."),
    click.option("--sparrow-actors", type=int, metavar="N", help="Actors for Sparrow Search."),
    click.option("--train-workers", type=int, metavar="N", help="Workers per Ray Train fit (1)."),
    click.option("--gpu-share", type=float, metavar="X", help="Of a GPU, per text model fit."),
    click.option("--metrics-port", type=int, metavar="P", help="Serve Prometheus metrics here."),
    click.option("--metrics-host", metavar="HOST", help="The address for metrics (127.0.0.1)."),
    click.option("--report/--no-report", default=None, help="Write report.html (yes)."),
)


def _study_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("table")
@_study_options
@role_options
def study(table: str, **options: Any) -> None:
    """Compare models on TABLE (or a STUDY.toml), and save the best."""
    from ftd_ray.study.api import run_study

    print_results(run_study(table, on_table=print_table, started=_STARTED, **given(options)).run)


@click.command()
@_study_options
def demo(**options: Any) -> None:
    """Run a short study on simulated data, into runs/demo."""
    from ftd_ray.study.api import run_demo

    print_results(run_demo(on_table=print_table, started=_STARTED, **given(options)).run)


def print_results(run: "Run") -> None:
    from ftd_ray.cli.tables import console, print_grid
    from ftd_ray.report.verdict import UNSEEN, conclusions, figure

    for target, board in run.leaderboard.groupby("target", sort=False):
        holdouts = sorted(set(board["holdout"]), key=lambda name: name != run.summary.holdout)
        scores = [board[board["holdout"] == name].set_index("model") for name in holdouts]
        models = scores[0].index
        columns = [("Model", models)]
        for holdout, each in zip(holdouts, (s.reindex(models) for s in scores), strict=True):
            columns += [
                (f"{UNSEEN[holdout].capitalize()}\nRMSE", each["rmse"].map(figure, "ignore")),
                ("MAE", each["mae"].map(figure, "ignore")),
                ("R²", each["r2"].map("{:.2f}".format, "ignore")),
            ]
        print_grid(str(target), columns)
    skipped = [f"Skipped {model}: {why}." for model, why in run.summary.skipped.items()]
    console.print("", *conclusions(run), *skipped, *run.summary.notes, sep="\n", soft_wrap=True)
    if run.folder.exists("report.html"):
        console.print(f"\nReport: {run.folder}/report.html", soft_wrap=True)
    else:
        console.print(f"\nSaved. For the report, run: ftd report {run.folder}", soft_wrap=True)
