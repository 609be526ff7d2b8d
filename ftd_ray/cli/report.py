"""`ftd report`."""

import click


@click.command()
@click.argument("run")
@click.option("--interactions", is_flag=True, help="Find the pairs of inputs that act together.")
@click.option(
    "--learning-curve", is_flag=True, help="Refit on fewer mixes, to see whether more would help."
)
def report(run: str, **options: bool) -> None:
    """Rebuild the report, figures and tables of RUN."""
    from ftd_ray.predictor import Predictor
    from ftd_ray.report.build import in_processes, write_report

    click.echo(write_report(Predictor(run), in_processes, **options))
