"""`ftd grade` and `ftd template`: from a sheet of readings to grades and a test report."""

from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from ftd_ray.cli.flags import ModelCommand, given

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN = 20
_REPORT_OPTIONS = ("language", "fact", "template")
_LAB_OPTIONS = ("only", "exclude", "rounding")


@click.command(
    cls=ModelCommand,
    models=["report.lab.options:LabReportOptions", "durability.options:LabOptions"],
    rare=["InputOptions", "source"],
)
@click.argument("table")
@click.option("--out", metavar="FILE", help="Where to write every mix, with bounds and notes.")
@click.option("--specimens", metavar="FILE", help="Where to write every specimen's results.")
@click.option("--report", metavar="FILE", help="Where to write the test report: .html or .docx.")
@click.option("--run", metavar="RUN", help="Also grade running and untested mixes, by this run.")
@click.option("--model", metavar="NAME", help="With --run: which model.  [default: winner]")
def grade(
    table: str,
    out: str | None,
    specimens: str | None,
    report: str | None,
    run: str | None,
    **options: Any,
) -> None:
    """Grade each mix in TABLE by a freeze-thaw standard.

    Columns with the usual headers need no option. Repeat one to name a column per specimen.
    """
    from ftd_ray import durability
    from ftd_ray.cli.tables import print_findings
    from ftd_ray.data import write_table
    from ftd_ray.data.remarks import in_words
    from ftd_ray.report import lab

    options = given(options)
    of_report = {name: options.pop(name) for name in _REPORT_OPTIONS if name in options}
    if of_report and not report:
        raise click.UsageError(f"--{next(iter(of_report))} needs --report")
    if run is None:
        if "model" in options:
            raise click.UsageError("--model needs --run")
        graded = durability.grade_readings(table, **options)
        click.echo(graded.readings.extent)
        print_findings(graded.findings)
        grades, lines = graded.grades, lab.statements(graded, _MOST_SHOWN if out else None)
        shown = in_words(graded.standard.rounding.table(graded.exact))
    else:
        of_readings = {"specimens": specimens, "report": report} | options
        for name in ("specimens", "report", *_LAB_OPTIONS):
            if of_readings.get(name):
                raise click.UsageError(f"--{name} is for readings alone: leave out --run")
        from ftd_ray.predictor import Predictor

        found = durability.Forecaster(Predictor(run)).graded(table, **options)
        print_findings(found.findings)
        grades, shown, lines = found.mixes, found.mixes, {}
    _print_grades(shown.head(_MOST_SHOWN if out else len(shown)), lines)
    if out:
        write_table(grades, out)
        click.echo(f"Wrote the grades of {len(grades):,} mixes to {out}")
    if specimens:
        write_table(graded.specimens, specimens)
        click.echo(f"Wrote {len(graded.specimens):,} specimens to {specimens}")
    if report:
        lab.write_lab_report(graded, report, **of_report)
        click.echo(f"Wrote the test report to {report}")


@click.command()
@click.argument("standard")
@click.option("--out", metavar="FILE.xlsx", required=True, help="A file that does not exist yet.")
def template(standard: str, out: str) -> None:
    """Write a workbook to fill in during a test, which `ftd grade` reads as it is.

    STANDARD is any that `ftd grade --help` lists, or your own FILE.toml.
    """
    from ftd_ray.durability.standards.template import write_template

    write_template(standard, out)
    click.echo(f"Wrote {out}. Once it is filled in: ftd grade {out} --report report.html")


def _print_grades(grades: "pd.DataFrame", statements: dict[str, list[str]]) -> None:
    """The columns that say something, with the `statements` and each mix's notes below them."""
    from ftd_ray.durability.rounding import usual_places

    unsettled = grades.filter(["durability_factor", "scaling"]).isna().any()
    ranged = ("frost_grade", *unsettled.index[unsettled])
    bounds = [name for name in grades.filter(regex="_(low|high)$") if not name.startswith(ranged)]
    shown = grades.drop(columns=[*bounds, "notes", "standard"], errors="ignore")
    shown = shown.loc[:, (shown.notna() & shown.ne("")).any()]
    places = {
        name: 3 if name.startswith("chance_to") else usual_places(name, otherwise=1)
        for name in shown.select_dtypes(float)
    }
    formats = {name: f"{{:.{count}f}}".format for name, count in places.items()}
    click.echo(shown.to_string(index=False, na_rep="-", formatters=formats))
    for line in chain(*statements.values()):
        click.echo(line)
    for notes, mixes in grades[grades["notes"] != ""].groupby("notes", sort=False)["mix"]:
        click.echo(f"{'All above' if len(mixes) == len(grades) > 1 else ', '.join(mixes)}: {notes}")
