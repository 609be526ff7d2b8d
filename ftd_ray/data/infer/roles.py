"""Which column plays which role: as the user said, or else as its header and cells suggest."""

from typing import Any

import numpy as np

from ftd_ray.data import cells, headers
from ftd_ray.data.errors import UserError
from ftd_ray.data.infer.quantities import QUANTITIES, describe_target, is_terse
from ftd_ray.data.options import Roles
from ftd_ray.data.read.sheet import Columns

IDENTITY = ("mix", "source", "label")
_LISTS = ("target", "text", "category", "after_test", "ignore", "input", "keep")


def resolve_roles(columns: Columns, roles: Roles) -> Roles:
    """`roles` with every name spelt as its header is, and with the gaps filled."""
    said: dict[str, Any] = {
        role: headers.select(getattr(roles, role), columns, "--" + role.replace("_", "-"))
        for role in _LISTS
    }
    for role in ("cycles", *IDENTITY):
        name = getattr(roles, role)
        said[role] = headers.require(name, columns, f"--{role}") if name else None
    named = [*said["target"], said["cycles"], *{said[role] for role in IDENTITY}]
    if twice := [name for name in named if name and named.count(name) > 1]:
        raise UserError(f"the column {twice[0]!r} is given two roles; it can have only one")

    taken = {*named, *said["ignore"], *said["text"], *said["category"], *said["after_test"]}
    free = {name: column for name, column in columns.items() if name not in taken}
    said["cycles"] = said["cycles"] or _find_cycles(free)
    free = {
        name: column
        for name, column in free.items()
        if name not in (*said["keep"], *said["input"]) and not all(map(cells.is_empty, column))
    }
    for role in IDENTITY:
        unitless = (name for name in headers.find(free, role) if not _is_measurement(name, free))
        said[role] = said[role] or next(unitless, None)
    said["target"] = said["target"] or _find_targets(free, columns.get(said["cycles"]))
    if not said["target"]:
        raise UserError(
            "cannot tell which column to predict. Name it with --target. "
            f"The columns are {headers.listed(columns, 30)}"
        )
    return roles.model_copy(update=said)


def _find_cycles(columns: Columns) -> str | None:
    """A count of cycles; failing that, an age or a time."""
    for key in ("cycles", "age"):
        found = [name for name in headers.find(columns, key) if _is_mostly_numbers(columns[name])]
        found = [name for name in found if not is_terse(name)] or found
        if len(found) > 1:
            raise UserError(
                f"any of {headers.listed(found)} could be the exposure. Name it with --cycles"
            )
        if found:
            return found[0]
    # Cells such as "F50" are then refused. As categories, they would make each row its own mix.
    named = (name for name in headers.find(columns, "cycles") if not is_terse(name))
    return next((name for name in named if _ends_in_digits(columns[name])), None)


def _find_targets(columns: Columns, cycles: list[Any] | None) -> tuple[str, ...]:
    """The damage quantities; failing those, a lone strength that differs from row to row."""
    exposure = None if cycles is None else _lenient_numbers(cycles)
    damage = tuple(
        name
        for name, column in columns.items()
        if headers.meaning(name) in QUANTITIES
        and (
            not is_terse(name) or describe_target(name, _lenient_numbers(column), exposure).quantity
        )
    )
    strengths = tuple(
        name
        for name in headers.find(columns, "strength")
        if _changes_often(_lenient_numbers(columns[name]))
    )
    return damage or (strengths if len(strengths) == 1 else ())


def _lenient_numbers(column: list[Any]) -> np.ndarray:
    return np.array([cells.number(cell) for cell in column], float)


def _is_mostly_numbers(column: list[Any]) -> bool:
    return bool(np.isfinite(_lenient_numbers(column)).mean() > 0.5)


def _ends_in_digits(column: list[Any]) -> bool:
    return 2 * sum(text[-1:].isdigit() for text in cells.strings(column)) > len(column)


def _changes_often(values: np.ndarray) -> bool:
    return bool(2 * np.count_nonzero(values[1:] != values[:-1]) > len(values))


def _is_measurement(name: str, columns: Columns) -> bool:
    """As "Reference (MPa)" is, although its header would make it the source."""
    return bool(headers.split_unit(name)[1]) and _is_mostly_numbers(columns[name])
