"""`ftd design`, `ftd whatif` and `ftd suggest`."""

import math
from typing import TYPE_CHECKING, Any

import click

from ftd_ray.cli.options import Command, given, layout_options, role_options

if TYPE_CHECKING:
    from ftd_ray.design import Advice

_MOST_SHOWN, _MOST_LETTERS = 5, 16
_OUT = click.option("--out", metavar="FILE", required=True, help="A .csv, .xlsx or .parquet file.")
_REQUIRING = (
    click.option(
        "--require",
        metavar="TEXT",
        multiple=True,
        help='Such as "Strength >= 40", "RDME >= 0.8 at 200", "DF >= 80" or F300. Repeatable.',
    ),
    click.option("--at", type=float, metavar="CYCLES", help="The cycles or age to judge at."),
    click.option("--factors", metavar="FILE", help="Each ingredient's co2, cost and density."),
)
_SEARCHING = (
    click.option("--minimise", metavar="co2|cost|COL", help="What to have least of."),
    click.option("--maximise", metavar="COL", help="What to have most of."),
    click.option("--fix", metavar="COL=V", multiple=True, help="Hold an input. Repeatable."),
    click.option(
        "--range", metavar="COL=LOW:HIGH", multiple=True, help="Limit an input. Repeatable."
    ),
    click.option("--count", type=int, metavar="N", help="How many mixes to give.  [default: 5]"),
    click.option("--seed", type=int, metavar="N", help="Another seed tries other mixes."),
)


def _requiring(command: Command) -> Command:
    for option in reversed(_REQUIRING):
        command = option(command)
    return command


def _searching(command: Command) -> Command:
    for option in reversed(_SEARCHING):
        command = option(command)
    return _requiring(command)


@click.command()
@click.argument("run")
@_OUT
@_searching
@click.option("--chance", type=float, metavar="P", help="Of meeting them all.  [default: 0.9]")
@click.option("--plot", metavar="FILE", help="Also draw the trade-off, as .png, .svg or .pdf.")
def design(run: str, out: str, plot: str | None, **options: Any) -> None:
    """Find the cheapest or lowest-CO2 mixes that RUN expects to pass."""
    from ftd_ray.design import design
    from ftd_ray.predictor import Predictor

    advice = design(Predictor(run), **given(options))
    _deliver(advice, out)
    if plot and advice.tradeoff is None:
        click.echo("No plot: it takes a run with skill, and something to minimise or maximise.")
    elif plot:
        from ftd_ray.report.tradeoff import tradeoff_plot

        tradeoff_plot(advice, plot)
        click.echo(f"Drew the trade-off in {plot}")


@click.command()
@click.argument("run")
@click.argument("table")
@_OUT
@_requiring
@layout_options
def whatif(run: str, table: str, out: str, **options: Any) -> None:
    """Compare each mix of TABLE with the first, as RUN predicts them."""
    from ftd_ray.design import whatif
    from ftd_ray.predictor import Predictor

    _deliver(whatif(Predictor(run), table, **given(options)), out)


@click.command()
@click.argument("table")
@_OUT
@click.option("--candidates", metavar="FILE", help="Mixes to choose among.")
@_searching
@role_options
def suggest(table: str, out: str, **options: Any) -> None:
    """Choose the next mixes to test, from the results in TABLE. No study is needed."""
    from ftd_ray.design import next_tests

    _deliver(next_tests(table, **given(options)), out, flagged=False)


def _deliver(advice: "Advice", out: str, flagged: bool = True) -> None:
    """Write the rows, and print the findings and the first mixes, a column each."""
    from ftd_ray.cli.tables import print_findings, print_grid
    from ftd_ray.data import write_table

    write_table(advice.rows, out)
    print_findings(advice.findings)
    rows = advice.rows.head(_MOST_SHOWN)
    shown = {
        str(name): [_cell(str(name), value) for value in column]
        for name, column in rows.items()
        if not str(name).startswith(("notes", "flags", "nearest_tested"))
    }
    mixes = enumerate(zip(*shown.values(), strict=True), 1)
    title = (
        f"The first {len(rows)} of {len(advice.rows):,} rows"
        if len(advice.rows) > len(rows)
        else "Mixes"
    )
    print_grid(title, [("", shown), *((str(number), cells) for number, cells in mixes)])
    own_flags = rows.filter(regex="^flags").iloc[:, -1:]  # any before it are the user's
    for number, flags in enumerate(own_flags.to_numpy().ravel() if flagged else (), 1):
        if flags:
            click.echo(f"Mix {number}: {flags}.")
    for number, nearest in enumerate(rows.get("nearest_tested", ()), 1):
        click.echo(f"The tested mix nearest to {number} is {nearest}.")
    click.echo(f"Wrote {out}")


def _cell(name: str, value: Any) -> str | None:
    if not isinstance(value, float):
        text = "" if value is None else str(value)
        return text if len(text) <= _MOST_LETTERS else f"{text[: _MOST_LETTERS - 3]}..."
    if math.isnan(value):
        return None
    if name.endswith(("chance", "chance better", "chance higher")) and 0 <= value <= 1:
        return f"{value:.1%}"
    return f"{value:.4g}" if abs(value) < 1e4 else f"{value:,.0f}"
