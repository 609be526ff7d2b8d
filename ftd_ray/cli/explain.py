"""`ftd explain`: SHAP values, and the effects of words."""

from typing import Any

import click

from ftd_ray.cli.flags import ModelCommand, given

_MANY_MIXES = 200


@click.command(cls=ModelCommand, models=["data.options:ReadOptions"], rare=["accept", "wide"])
@click.argument("run")
@click.argument("table")
@click.option("--out", required=True, metavar="FILE", help="Where to write the SHAP values.")
@click.option("--model", default="winner", show_default=True, metavar="NAME", help="Which model.")
@click.option("--budget", type=click.IntRange(1), metavar="N", help="Sample N coalitions: faster.")
@click.option("--tokens", metavar="FILE", help="Also write what each word of the texts does.")
def explain(
    run: str,
    table: str,
    out: str,
    model: str,
    budget: int | None,
    tokens: str | None,
    **layout: Any,
) -> None:
    """Say how much each input adds to each prediction."""
    from ftd_ray import explain as explanations
    from ftd_ray.cli.tables import print_findings
    from ftd_ray.data import write_table
    from ftd_ray.predictor import Predictor

    predictor = Predictor(run)
    rows = predictor.read(table, **given(layout))
    print_findings([*predictor.cautions(), *rows.findings])
    if tokens:
        write_table(explanations.tokens(predictor, rows.inputs, model), tokens)
        click.echo(f"Wrote each word's effect and weight to {tokens}")
    mixes = len(rows.inputs[predictor.spec.design_names].drop_duplicates())
    if budget is None and mixes > _MANY_MIXES:
        hint = "--budget 32 is many times faster, with a small, stated error"
        click.echo(f"Explaining {mixes:,} mixes, at a few a second; {hint}", err=True)
    found = explanations.explain(predictor, rows.inputs, model, budget)
    write_table(found.frame(), out)
    accuracy = f"sampled, standard error at most {found.error:.2g}" if found.error else "exact"
    click.echo(f"Wrote SHAP values of {len(rows.inputs):,} rows to {out} ({accuracy})")
