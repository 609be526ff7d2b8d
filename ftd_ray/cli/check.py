"""`ftd check`: how a table was understood, and what looks wrong."""

from typing import TYPE_CHECKING, Any

import click

from ftd_ray.cli.options import given, role_options

if TYPE_CHECKING:
    from ftd_ray.data import Column, Table, Target


@click.command()
@click.argument("table")
@role_options
def check(table: str, **roles: Any) -> None:
    """Show how TABLE is understood, and what looks wrong in it."""
    from ftd_ray.data import load_table

    print_table(load_table(table, **given(roles)))


def print_table(table: "Table") -> None:
    """Print each column's role and contents, then the findings."""
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    from ftd_ray.data.errors import as_flag

    spec, counts = table.spec, table.identity.nunique()
    rows = [(t.name, "target", _target_values(t, table)) for t in spec.targets]
    for column in spec.inputs:
        kind = "cycles" if column.name == spec.cycles else column.kind
        rows.append((column.name, kind + ", after test" * column.after_test, _input_values(column)))
    for role in ("mix", "source", "label"):
        if name := getattr(spec, role):
            rows.append((name, role, f"{counts[role]:,} different"))
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("Column", "Role", "Values"):
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*map(Text, row))

    console = Console(markup=False, highlight=False, emoji=False)
    noun = "simulated rows" if table.simulated else "rows"
    console.print(f"{len(table):,} {noun} of {counts['mix']:,} mixes", style="bold")
    console.print(grid)
    for finding in table.findings:
        style = "yellow" if finding.level == "warning" else None
        text = finding.worded(as_flag)
        console.print(f"{finding.level.title()}: {text}", style=style, soft_wrap=True)


def _target_values(target: "Target", table: "Table") -> str:
    values = table.targets[target.name]
    parts = [f"{values.min():g} to {values.max():g}"]
    if target.quantity:
        scale = "in %" if target.whole == 100 else "as a fraction"
        parts.append(f"{target.quantity.replace('_', ' ')} {scale}")
    if blanks := values.isna().sum():
        parts.append(f"{blanks:,} blank")
    return ", ".join(parts)


def _input_values(column: "Column") -> str:
    if column.kind == "number":
        values = f"{column.low:g} to {column.high:g}"
    elif column.kind == "category" and len(column.levels) <= 5:
        values = ", ".join(sorted(column.levels))
    else:
        values = f"{len(column.levels):,} different"
    return values + ", some blank" * column.has_blanks
