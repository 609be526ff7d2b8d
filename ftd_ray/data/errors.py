"""The errors that a user can put right."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Options = TypeVar("Options", bound=BaseModel)


class UserError(ValueError):
    """A mistake in a file, an option or a request. The message names the cause and the fix."""


class RowError(UserError):
    """One cell that cannot be used. `row` counts the data rows from 0."""

    def __init__(self, row: int, column: str, cause: str) -> None:
        super().__init__(row, column, cause)
        self.row, self.column, self.cause = row, column, cause

    def __str__(self) -> str:
        return f"data row {self.row + 1}, column {self.column!r}: {self.cause}"


def checked(kind: type[Options], given: Mapping[str, Any]) -> Options:
    """The user's options as a `kind`, or a `UserError` that names the first bad one."""
    try:
        return kind(**given)
    except ValidationError as error:
        first = error.errors()[0]
        option = "".join(f"--{name}: ".replace("_", "-") for name in first["loc"][:1])
        causes = {
            "missing": "this option is required",
            "extra_forbidden": "there is no such option",
            "value_error": first["msg"].removeprefix("Value error, "),
        }
        cause = causes.get(first["type"], f"{first['msg'].lower()}, not {first['input']!r}")
        raise UserError(option + cause) from None
