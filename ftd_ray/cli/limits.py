"""The options that say what counts as failure, for `ftd grade` and `ftd forecast`."""

import click

from ftd_ray.cli.options import Command

STANDARD_NAMES = "c666, gb-rapid, gb-slow, slab, cdf, cif, en1338, or your own FILE.toml"
_NUMBERS = {
    "--modulus-limit": ("PERCENT", "The relative modulus at which a mix fails; usually 60."),
    "--mass-loss-limit": ("PERCENT", "The mass loss at which a mix fails; usually 5."),
    "--test-cycles": ("N", "The length of a full test, if not the standard's."),
    "--threshold": ("VALUE", "Judge one target by this value, in its own units, instead."),
}
_LIMITS = (
    click.option(
        "--standard", metavar="NAME", help=f"{STANDARD_NAMES}.  [default: as the readings suit]"
    ),
    click.option(
        "--require",
        metavar="TEXT",
        multiple=True,
        help='What a mix must meet: "DF >= 80", "F300", "scaling <= 1.0 at 56". Repeatable.',
    ),
    *(
        click.option(flag, type=float, metavar=metavar, help=text)
        for flag, (metavar, text) in _NUMBERS.items()
    ),
)


def limit_options(command: Command) -> Command:
    for option in reversed(_LIMITS):
        command = option(command)
    return command
