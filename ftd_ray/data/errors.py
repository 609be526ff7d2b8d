"""The errors that a user can put right."""


class UserError(ValueError):
    """A mistake in a file, an option or a request. The message names the cause and the fix."""


class RowError(UserError):
    """One cell that cannot be used. `row` counts the data rows from 0."""

    def __init__(self, row: int, column: str, cause: str) -> None:
        super().__init__(row, column, cause)
        self.row, self.column, self.cause = row, column, cause

    def __str__(self) -> str:
        return f"data row {self.row + 1}, column {self.column!r}: {self.cause}"
