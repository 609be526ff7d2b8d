"""Tables of scores in the terminal."""

from collections.abc import Iterable, Sequence

import click
from rich import box
from rich.console import Console
from rich.table import Table

from ftd_ray.data.errors import Finding, as_flag

console = Console(markup=False, highlight=False, emoji=False)


def print_grid(title: str, columns: Sequence[tuple[str, Iterable[object]]]) -> None:
    """Each column is a heading and its cells. A cell that is not text is shown as missing."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, (heading, _) in enumerate(columns):
        grid.add_column(heading, justify="right" if number else "left", overflow="fold")
    for row in zip(*(cells for _, cells in columns), strict=True):
        cells = [cell if isinstance(cell, str) else "-" for cell in row]
        grid.add_row(*cells, style="bold" if cells[0] == "winner" else None)
    console.print(f"\n{title}", style="bold")
    console.print(grid)


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        click.echo(f"{finding.level.capitalize()}: {finding.worded(as_flag)}")
