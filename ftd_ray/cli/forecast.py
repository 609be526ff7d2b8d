"""`ftd forecast`: the rest of each mix's curve, from its early readings."""

from typing import Any

import click

from ftd_ray.cli.limits import limit_options
from ftd_ray.cli.options import given, layout_options

_MOST_SHOWN = 20


@click.command()
@click.argument("run")
@click.argument("table")
@click.option("--out", required=True, metavar="FILE", help="Where to write the forecast.")
@click.option("--to", type=float, metavar="N", help="Add rows to each mix, up to N cycles.")
@click.option("--step", type=float, metavar="N", help="Cycles between the added rows.")
@click.option("--plot", metavar="FILE", help="Also draw the curves, as .png, .svg or .pdf.")
@limit_options
@click.option("--target", metavar="COL", multiple=True, help="The targets that decide a pass.")
@layout_options
def forecast(run: str, table: str, out: str, plot: str | None, **options: Any) -> None:
    """Fill the blank targets of TABLE from the same mix's readings."""
    from ftd_ray.data import write_table
    from ftd_ray.durability import Forecaster
    from ftd_ray.predictor import Predictor

    predictor = Predictor(run)
    found = Forecaster(predictor).in_full(table, **given(options))
    write_table(found.rows, out)
    if not found.chances.empty:
        shown = found.chances.head(_MOST_SHOWN).reset_index()
        click.echo(shown.to_string(index=False, na_rep="-", float_format="{:.0%}".format))
    click.echo(f"Wrote {len(found.rows):,} rows to {out}")
    if plot:
        from ftd_ray.report.plots import forecast_plot

        simulated = predictor.run.table.simulated
        forecast_plot(found.curves, predictor.spec, plot, limits=found.limits, simulated=simulated)
        click.echo(f"Drew the curves in {plot}")
