"""`ftd forecast`: the rest of a running test, and whether it can stop."""

from typing import TYPE_CHECKING, Any

import click

from ftd_ray.cli.flags import ModelCommand, given

if TYPE_CHECKING:
    from ftd_ray.durability import Forecast

_MOST_SHOWN = 20


@click.command(
    cls=ModelCommand, models=["durability.options:ForecastOptions"], rare=["InputOptions", "source"]
)
@click.argument("run", nargs=-1, metavar="[RUN]")
@click.argument("table")
@click.option("--out", metavar="FILE", help="Where to write the rows with their forecasts.")
@click.option("--grades", metavar="FILE", help="Where to write each mix's call, grade and chance.")
@click.option("--plot", metavar="FILE", help="Also draw the curves, as .png, .svg or .pdf.")
def forecast(
    run: tuple[str, ...],
    table: str,
    out: str | None,
    grades: str | None,
    plot: str | None,
    **options: Any,
) -> None:
    """Forecast the tests in TABLE from their readings, and from RUN if one is given."""
    from ftd_ray.cli.tables import print_findings
    from ftd_ray.data import write_table
    from ftd_ray.durability import Forecaster

    if len(run) > 1:
        raise click.UsageError("give a TABLE, or a RUN and a TABLE")
    forecaster = Forecaster()
    if run:
        from ftd_ray.predictor import Predictor

        forecaster = Forecaster(Predictor(run[0]))
    found = forecaster.in_full(table, **given(options))
    _print_lines(found)
    print_findings(each for each in found.findings if each.kind != "contradiction")
    for frame, file in ((found.rows, out), (found.mixes, grades)):
        if file:
            write_table(frame, file)
            click.echo(f"Wrote {len(frame):,} rows to {file}")
    if plot:
        from ftd_ray.report.figures.curves import forecast_plot

        forecast_plot(found.curves, found.spec, plot, found.limits, found.simulated, found.marks)
        click.echo(f"Drew the curves in {plot}")


def _print_lines(found: "Forecast") -> None:
    for line in found.lines[:_MOST_SHOWN]:
        click.echo(line)
    if (more := len(found.lines) - _MOST_SHOWN) > 0:
        click.echo(f"... and {more:,} more. To see them all, give --grades FILE.")
