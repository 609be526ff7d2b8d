"""`ftd report`."""

import click


@click.command()
@click.argument("run")
def report(run: str) -> None:
    """Rebuild the report and figures of RUN."""
    from ftd_ray.predictor import Predictor
    from ftd_ray.report.build import in_processes, write_report

    click.echo(write_report(Predictor(run), in_processes))
