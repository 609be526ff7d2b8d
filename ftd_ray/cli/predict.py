"""`ftd predict` and `ftd score`."""

from typing import Any

import click

from ftd_ray.cli.flags import ModelCommand, given


@click.command(cls=ModelCommand, models=["data.options:ReadOptions"], rare=["accept", "wide"])
@click.argument("run")
@click.argument("table")
@click.option("--out", metavar="FILE", required=True, help="A .csv, .xlsx or .parquet file.")
@click.option("--model", metavar="NAME", default="winner", help="Another model of the run.")
@click.option("--address", metavar="RAY", help="A Ray cluster to predict on, with Ray Data.")
def predict(run: str, table: str, out: str, model: str, address: str | None, **layout: Any) -> None:
    """Predict TABLE's rows from RUN, with 90% intervals and flags.

    A CSV or Parquet table may be of any length, if the file to write is CSV or Parquet too.
    """
    from ftd_ray.api import load
    from ftd_ray.cli.tables import print_findings
    from ftd_ray.predictor.streaming import predict_file

    predictor = load(run)
    if address:
        from ftd_ray.study.batch import on_ray_data
        from ftd_ray.study.cluster import connect

        predictor.preload()  # the workers get the models from here, not from the run folder
        with connect(address):
            written = predict_file(predictor, table, out, model, given(layout), on_ray_data)
    else:
        written = predict_file(predictor, table, out, model, given(layout))
    print_findings([*written.findings, *predictor.cautions()])
    click.echo(f"Wrote {out}: {written.rows:,} rows, {written.flagged:,} of them flagged.")


@click.command(
    cls=ModelCommand,
    models=["data.options:TableOptions"],
    rare=["InputOptions", "target", "cycles", "condition", "source"],
)
@click.argument("run")
@click.argument("table")
@click.option("--out", metavar="FILE", help="Also write the scores to this file.")
def score(run: str, table: str, out: str | None, **layout: Any) -> None:
    """Test RUN's saved models against the measurements in TABLE."""
    from ftd_ray.api import load
    from ftd_ray.cli.tables import print_findings, print_grid
    from ftd_ray.data import write_table
    from ftd_ray.predictor.scoring import score_rows
    from ftd_ray.wording import figure

    predictor = load(run)
    rows = predictor.read(table, targets=True, **given(layout))
    scores = score_rows(predictor, rows)
    print_findings(rows.findings)
    for target, each in scores.groupby("target", sort=False):
        each = each.sort_values("rmse")
        columns = [
            ("Model", each["model"]),
            ("RMSE", each["rmse"].map(figure)),
            ("MAE", each["mae"].map(figure)),
            ("R²", each["r2"].map("{:.2f}".format, "ignore")),
            ("MAPE", each["mape"].map("{:.1f}%".format, "ignore")),
            ("Within interval", each["coverage"].map("{:.0%}".format, "ignore")),
        ]
        print_grid(f"{target}, {each['rows'].iloc[0]:,} rows", columns)
        if notes := each["notes"].iloc[0]:
            click.echo(notes)
    if out:
        write_table(scores, out)
