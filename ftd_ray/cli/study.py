"""`ftd study`, `ftd demo` and `ftd trust`."""

import math
import time
from typing import TYPE_CHECKING, Any

import click

from ftd_ray.cli.check import print_table
from ftd_ray.cli.options import Command, given, role_options

if TYPE_CHECKING:
    from ftd_ray.predictor import Run

_STARTED = time.time()
_HEADINGS = {"mix": "Unseen mixes", "source": "Unseen sources", "rows": "Random rows"}
_PRESETS = ["quick", "standard", "thorough", "paper-mdl", "paper-ssa"]
_OPTIONS = (
    click.option("--out", metavar="RUN", help="The run folder, a path or URI. Reuse it to resume."),
    click.option(
        "--preset", type=click.Choice(_PRESETS), help="How hard to try, or a paper's way."
    ),
    click.option("--models", metavar="A,B", help="Only these; your own as file.py:Class."),
    click.option("--holdout", type=click.Choice(["mix", "source", "rows"]), help="What is unseen."),
    click.option("--folds", metavar="N|all", help="Folds (5; quick 3), or one per source or mix."),
    click.option("--repeats", type=int, metavar="N", help="Whole searches, each on new folds (1)."),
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
    click.option("--in-process", is_flag=True, default=None, help="On one core, without Ray."),
    click.option("--address", metavar="RAY", help="A Ray cluster to run on."),
    click.option("--cpus", type=int, metavar="N", help="How many fits run at once."),
    click.option("--sparrow-actors", type=int, metavar="N", help="Actors for Sparrow Search."),
    click.option("--ray-train", metavar="A,B", help="Networks to refit under Ray Train anyway."),
    click.option("--train-workers", type=int, metavar="N", help="Workers per Ray Train fit (1)."),
    click.option("--gpu-share", type=float, metavar="X", help="Of a GPU, per text model fit."),
    click.option("--track", type=click.Choice(["tensorboard", "mlflow"]), help="Log the trials."),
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


@click.command()
@click.argument("run")
def trust(run: str) -> None:
    """Allow the code that RUN's own models need. Do so only if you trust whoever made it."""
    from ftd_ray.predictor import Run
    from ftd_ray.predictor.trust import trust_run

    lines = [f"Trusted {model}: {', '.join(code)}" for model, code in trust_run(Run(run)).items()]
    click.echo("\n".join(lines) or "This run needs no code of its own.")


def print_results(run: "Run") -> None:
    """Print the verdict, then the leaderboard and what else there is to know."""
    from ftd_ray.cli.tables import console, print_grid
    from ftd_ray.predictor import verdict_lines
    from ftd_ray.predictor.verdict import figure, judge
    from ftd_ray.report.conclusions import conclusions

    summary = run.summary
    console.print("", *verdict_lines(judge(run)), sep="\n", soft_wrap=True)
    for target, board in run.leaderboard.groupby("target", sort=False):
        main = board[board["holdout"] == summary.holdout].set_index("model")
        rmse = main["rmse"].map(figure)
        if summary.repeats > 1:
            rmse = rmse.combine(main["rmse_sd"].astype(object), _with_spread)
        columns = [
            ("Model", main.index),
            (f"{_HEADINGS[summary.holdout]}\nRMSE", rmse),
            ("MAE", main["mae"].map(figure)),
            ("R²", main["r2"].map("{:z.2f}".format, "ignore")),
            ("Skill", main["skill"].map("{:z.2f}".format, "ignore")),
        ]
        for holdout, other in board[board["holdout"] != summary.holdout].groupby("holdout"):
            other = other.set_index("model").reindex(main.index)
            columns += [
                (f"{_HEADINGS[holdout]}\nRMSE", other["rmse"].map(figure, "ignore")),
                ("R²", other["r2"].map("{:z.2f}".format, "ignore")),
            ]
        print_grid(str(target), columns)
    skipped = [f"Skipped {model}: {why}." for model, why in summary.skipped.items()]
    console.print("", *conclusions(run), *skipped, *summary.notes, sep="\n", soft_wrap=True)
    if run.folder.exists("report.html"):
        console.print(f"\nReport: {run.folder}/report.html", soft_wrap=True)
    else:
        console.print(f"\nSaved. For the report, run: ftd report {run.folder}", soft_wrap=True)


def _with_spread(mean: str, deviation: float) -> str:
    """The mean ± its deviation, to the same decimals; the mean alone if it had one repeat."""
    decimals = len(mean.partition(".")[2])
    return mean if math.isnan(deviation) else f"{mean} ± {deviation:.{decimals}f}"
