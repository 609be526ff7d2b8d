"""`ftd sweep`."""

from typing import Any

import click

from ftd_ray.cli.flags import ModelCommand, given
from ftd_ray.cli.study import DRY_RUN, STARTED, print_workloads


@click.command(
    cls=ModelCommand,
    models=["study.settings:StudyOptions"],
    rare=["ReadOptions", "FormulaOptions", "RoleOptions", "InputOptions", "MeasurementOptions"],
)
@click.argument("file")
@DRY_RUN
def sweep(file: str, dry_run: bool, **options: Any) -> None:
    """Run a study for each combination in the [matrix] of FILE, on one cluster."""
    from ftd_ray.cli.compare import compare
    from ftd_ray.data import UserError
    from ftd_ray.study.sweep import cause, run_sweep

    if dry_run:
        print_workloads("Run", run_sweep(file, dry_run=True, **given(options)).parts)
        return
    result = run_sweep(file, started=STARTED, **given(options))
    if len(result.runs) > 1:
        click.get_current_context().invoke(compare, runs=(result.folder.uri,))
    click.echo(f"\nSaved in {result.folder}, with runs.csv and comparison.csv.")
    if result.failures:
        causes = "".join(f"\n{name}: {cause(error)}" for name, error in result.failures.items())
        total = len(result.runs) + len(result.failures)
        message = f"{len(result.failures)} of {total} studies failed, and the others are saved."
        raise UserError(message + causes, kind="sweep-failed")
