"""The `ftd` command: arguments and printing. Commands import the library only when they run."""

from typing import Any

import click

from ftd_ray.cli import check, explain, forecast, grade, predict, report, serve, study


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError) as error:
            from ftd_ray.data import UserError

            if not isinstance(error, UserError | OSError) or isinstance(error, BrokenPipeError):
                raise
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)


main = _Commands(
    "ftd",
    help="Compare, explain and serve models of concrete freeze-thaw damage.",
    commands=[
        study.demo,
        check.check,
        study.study,
        predict.predict,
        predict.score,
        explain.explain,
        forecast.forecast,
        grade.grade,
        report.report,
        serve.serve,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(package_name="ftd-ray")(main)
