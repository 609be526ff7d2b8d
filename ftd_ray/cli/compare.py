"""`ftd compare`."""

import click


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", help="The table: .csv, .xlsx, .parquet, .docx or .tex.")
@click.option("--plot", metavar="FILE", help="The figure: .png, .svg or .pdf.")
@click.option("--model", metavar="NAME", default="winner", help="Another model of each run.")
def compare(runs: tuple[str, ...], out: str | None, plot: str | None, model: str) -> None:
    """Test each RUN against the first on the same rows. A sweep stands for its runs."""
    from ftd_ray.cli.tables import print_grid
    from ftd_ray.data import UserError
    from ftd_ray.study.compare import compare_runs

    def show(title: str, cells: list[list[str]]) -> None:
        columns = zip(*cells, strict=True)
        print_grid(title, [(head, map(_plain, column)) for head, *column in columns])

    comparison = compare_runs(runs, model)
    if len(comparison.options) < 2:
        raise UserError("give at least two runs, or the folder of a sweep", kind="one-run")
    if comparison.option_cells:
        show("The options that differ", comparison.option_cells)
    for target in comparison.by_target:
        show(comparison.title(target), comparison.cells(target))
        for note in comparison.notes(target):
            click.echo(note)
    click.echo(f"\n{comparison.method}")
    for file in filter(None, (out, plot)):
        comparison.save(file)
        click.echo(f"Wrote {file}.")


def _plain(cell: str) -> str:
    """A cell without the true minus sign, which a terminal may not be able to print."""
    return cell.replace("−", "-")
