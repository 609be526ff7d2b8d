"""`ftd report`."""

import click

from ftd_ray.cli.flags import ModelCommand, given


@click.command(cls=ModelCommand, models=["report.study.options:ReportOptions"])
@click.argument("run")
def report(run: str, **options: bool) -> None:
    """Rebuild the report, figures and tables of RUN."""
    from ftd_ray.predictor import Predictor
    from ftd_ray.report.study.build import in_processes, write_report

    click.echo(write_report(Predictor(run), in_processes, **given(options)))
