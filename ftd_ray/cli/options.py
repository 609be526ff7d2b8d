"""Options that several commands share. Each arrives under its name in `Layout` or `Roles`."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _column(flag: str, help: str, *, multiple: bool = False) -> Callable[[Command], Command]:
    suffix = " Repeatable." if multiple else ""
    return click.option(flag, metavar="COL", multiple=multiple, help=help + suffix)


_LAYOUT = (
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, by name or number."),
    click.option(
        "--header-row", type=click.IntRange(1), metavar="N", help="The row where the header starts."
    ),
    click.option(
        "--header-rows", type=click.IntRange(1), metavar="N", help="How many rows the header has."
    ),
    click.option("--encoding", metavar="NAME", help="A text file's encoding, such as gbk."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--blank",
        metavar="WORD",
        multiple=True,
        help="A word that stands for an empty cell. Repeatable.",
    ),
    click.option(
        "--wide", metavar="NAME", help="What the readings are, when each cycle count has a column."
    ),
    click.option(
        "--unit", metavar="COL=UNIT", multiple=True, help="A unit that a header lacks. Repeatable."
    ),
    click.option(
        "--accept",
        metavar="KIND",
        multiple=True,
        help="A kind of implausible value to take as it is, such as dip. Repeatable.",
    ),
    click.option("--spec", metavar="FILE", help="The roles and units that `check --save` wrote."),
)
_ROLES = (
    _column("--target", "What to predict.", multiple=True),
    _column("--cycles", "The exposure: cycles, age or time."),
    _column("--mix", "The name of each mix."),
    _column("--source", "The publication or laboratory."),
    _column("--label", "A class to stratify by and break errors down by."),
    _column("--text", "An input of phrases or prose.", multiple=True),
    _column("--category", "An input of names or codes.", multiple=True),
    _column("--after-test", "An input that exists only once a test has run.", multiple=True),
    _column("--ignore", "A column to leave out; * matches any text.", multiple=True),
    _column("--input", "Use only these inputs; * matches any text.", multiple=True),
    _column("--keep", "An input that would be left out by default.", multiple=True),
    _column("--condition", "An input that describes the curing or the test.", multiple=True),
    click.option(
        "--use-after-test", is_flag=True, default=None, help="Train on after-test inputs too."
    ),
)
_READINGS = (
    _column("--specimen", "The name of each specimen of a mix."),
    _column("--modulus", "Relative dynamic modulus, % or fraction.", multiple=True),
    _column("--damage", "Damage factor.", multiple=True),
    _column("--frequency", "Raw resonant frequency.", multiple=True),
    _column("--transit-time", "Raw ultrasonic transit time.", multiple=True),
    _column("--mass-loss", "Mass loss; a gain is negative.", multiple=True),
    _column("--mass-change", "Mass change; a loss is negative.", multiple=True),
    _column("--mass", "Raw mass.", multiple=True),
    _column("--scaling", "Scaled material, in g, g/m² or kg/m².", multiple=True),
    _column("--expansion", "Length change.", multiple=True),
    _column("--strength", "Strength of frozen cubes.", multiple=True),
    _column("--control-strength", "Strength of control cubes.", multiple=True),
    click.option("--area", type=float, metavar="MM2", help="A specimen's test surface."),
    click.option("--initial-mass", type=float, metavar="G", help="For a mass loss in grams."),
    click.option(
        "--scaling-as",
        type=click.Choice(["cumulative", "per-reading"]),
        help="Whether each scaling reading includes those before it.",
    ),
)


def layout_options(command: Command) -> Command:
    for option in reversed(_LAYOUT):
        command = option(command)
    return command


def role_options(command: Command) -> Command:
    """The roles, the readings and the layout."""
    command = layout_options(command)
    for option in reversed(_ROLES + _READINGS):
        command = option(command)
    return command


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed."""
    return {name: value for name, value in options.items() if value is not None and value != ()}
