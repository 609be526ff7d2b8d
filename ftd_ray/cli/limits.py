"""The options that say what counts as failure, for `ftd grade` and `ftd forecast`."""

import click

from ftd_ray.cli.options import Command

_LIMITS = {
    "--modulus-limit": ("PERCENT", "The relative modulus at which a mix fails.  [default: 60]"),
    "--mass-loss-limit": ("PERCENT", "The mass loss at which a mix fails.  [default: 5]"),
    "--test-cycles": ("N", "The length of a full test.  [default: 300]"),
    "--threshold": ("VALUE", "Judge one target by this value, in its own units, instead."),
}


def limit_options(command: Command) -> Command:
    for flag, (metavar, text) in reversed(_LIMITS.items()):
        command = click.option(flag, type=float, metavar=metavar, help=text)(command)
    return command
