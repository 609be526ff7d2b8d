"""Findings and errors, as data that each interface words in its own way."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

Options = TypeVar("Options", bound=BaseModel)
Spelling = Callable[[str, Any], str]
"""Writes an option and its value, which may be None, as one interface takes them."""


def as_argument(option: str, value: Any) -> str:
    """An option as Python takes it, such as `cycles='Age'`."""
    return f"`{option}`" if value is None else f"`{option}={value!r}`"


def as_flag(option: str, value: Any) -> str:
    """An option as the command line takes it, such as `--cycles "Age"`."""
    flag = "--" + option.replace("_", "-")
    if value is None or value is True:
        return flag
    return f"{flag} {json.dumps(value, ensure_ascii=False)}"


class Remedy(NamedTuple):
    """An option that settles a finding."""

    purpose: str
    """Completes "To ...", as in "read another sheet"."""
    option: str
    """A field of the command's options model."""
    value: Any = None
    """The value to give, if there is a likely one."""
    choices: tuple[Any, ...] = ()
    """The values to choose among, if there are few."""


class Finding(BaseModel, frozen=True):
    """Something that the user should know about a table or a request."""

    level: Literal["note", "warning", "question", "error"]
    """A question stops a command until one of its `remedies`, or a corrected file, answers it."""
    message: str
    """Plain sentences that name no option."""
    kind: str = ""
    """A stable name for programs, such as "slipped-decimal"."""
    column: str | None = None
    rows: tuple[int, ...] = ()
    """Data rows, counted from 0."""
    option: str | None = None
    """The option whose value is at fault."""
    remedies: tuple[Remedy, ...] = ()
    cause: str = ""
    """The message without the place of its cell, for a page that names the place itself."""
    needs_tests: bool = False
    """Whether it is more tests that would help, which `suggest` can choose."""

    @property
    def statement(self) -> str:
        """The message as it is printed or kept in a file."""
        if not self.needs_tests:
            return self.message
        return f"{self.message} `ftd suggest` chooses the tests that would help most."

    def worded(self, spell: Spelling = as_argument) -> str:
        """The message, followed by a sentence for each remedy."""
        text = f"{spell(self.option, None)}: {self.statement}" if self.option else self.statement
        if not self.remedies:
            return text
        advice = (f"To {r.purpose}, give {spell(r.option, r.value)}." for r in self.remedies)
        return " ".join([text if text.endswith((".", "?")) else f"{text}.", *advice])


class UserError(ValueError):
    """A mistake in a file, an option or a request. Keywords are the fields of its `finding`."""

    def __init__(self, message: str, *remedies: Remedy, **details: Any) -> None:
        super().__init__(message)
        kind = "bad-option" if details.get("option") else ""
        fields = {
            "level": "error",
            "kind": kind,
            "message": message,
            "remedies": remedies,
        } | details
        self.finding = Finding.model_validate(fields)

    @staticmethod
    def of(finding: Finding) -> "UserError":
        """The error that stops a command at an open question."""
        error = UserError(finding.message)
        error.finding = finding
        return error

    def __str__(self) -> str:
        return self.finding.worded()


class RowError(UserError):
    """One cell that cannot be used. `row` counts the data rows from 0."""

    def __init__(
        self, row: int, column: str, cause: str, *remedies: Remedy, **details: Any
    ) -> None:
        message = f"data row {row + 1}, column {column!r}: {cause}"
        super().__init__(message, *remedies, column=column, rows=(row,), cause=cause, **details)
        self.row, self.column, self.cause = row, column, cause

    def __reduce__(self) -> tuple[Any, ...]:
        return RowError, (self.row, self.column, self.cause), vars(self)


def checked(kind: type[Options], given: Mapping[str, Any]) -> Options:
    """The user's options as a `kind`, or a `UserError` that names the first bad one."""
    try:
        return kind(**given)
    except ValidationError as error:
        first = error.errors()[0]
        causes = {
            "missing": "this option is required",
            "extra_forbidden": "there is no such option",
            "value_error": first["msg"].removeprefix("Value error, "),
        }
        cause = causes.get(first["type"], f"{first['msg'].lower()}, not {first['input']!r}")
        option = str(first["loc"][0]) if first["loc"] else None
        raise UserError(cause, kind="bad-option", option=option) from None
