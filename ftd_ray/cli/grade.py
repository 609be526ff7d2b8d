"""`ftd grade`: durability factor, frost grade and cycles to failure."""

from typing import Any

import click

from ftd_ray.cli.limits import limit_options
from ftd_ray.cli.options import given, role_options

_SHOWN = r"^(mix|durability_factor|frost_grade.*|cycles_to_failure|criterion|years)$"
_MOST_SHOWN = 20


@click.command()
@click.argument("table")
@click.option("--out", metavar="FILE", help="Where to write every mix, with bounds and notes.")
@click.option("--run", metavar="RUN", help="Grade this run's predicted curves, not readings.")
@click.option("--model", metavar="NAME", help="With --run: which model.  [default: winner]")
@limit_options
@click.option("--cycles-per-year", type=float, metavar="N", help="Cycles a year in the field.")
@click.option("--lab-to-field", type=float, metavar="K", help="Field cycles per laboratory cycle.")
@click.option("--modulus", metavar="COL", multiple=True, help="Relative modulus, % or fraction.")
@click.option("--damage", metavar="COL", multiple=True, help="Damage factor.")
@click.option("--frequency", metavar="COL", multiple=True, help="Raw resonant frequency.")
@click.option("--mass-loss", metavar="COL", multiple=True, help="Mass loss; a gain is negative.")
@click.option("--mass-change", metavar="COL", multiple=True, help="A loss is negative.")
@click.option("--mass", metavar="COL", multiple=True, help="Raw mass.")
@click.option("--specimen", metavar="COL", help="The name of each specimen of a mix.")
@role_options
def grade(table: str, out: str | None, run: str | None, **options: Any) -> None:
    """Grade each mix in TABLE by ASTM C666 and GB/T 50082.

    Columns with the usual headers need no option. Repeat one to name a column per specimen.
    """
    from ftd_ray import durability
    from ftd_ray.data import write_table

    if run is None:
        if options["model"]:
            raise click.UsageError("--model needs --run")
        grades = durability.grade(table, **given(options))
    else:
        from ftd_ray.predictor import Predictor

        grades = durability.grade_predicted(Predictor(run), table, **given(options))
        click.echo("Predicted, not measured:")
    shown = grades.filter(regex=_SHOWN).head(_MOST_SHOWN if out else len(grades))
    click.echo(shown.to_string(index=False, na_rep="-", float_format="{:.1f}".format))
    if out:
        write_table(grades, out)
        click.echo(f"Wrote the grades of {len(grades):,} mixes to {out}")
