"""Cells by the names that a spreadsheet gives them. Rows and columns count from 0."""

from string import ascii_uppercase

Position = tuple[int, int]
"""A cell's row and column."""


def position(address: str) -> Position:
    """A cell's row and column, such as (1, 2) for "C2"."""
    letters, column = address.rstrip("0123456789"), 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(address[len(letters) :] or 1) - 1, column - 1


def column_letters(column: int) -> str:
    """A column's name, such as "C" for 2."""
    before, last = divmod(column, 26)
    return (column_letters(before - 1) if before else "") + ascii_uppercase[last]


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row + 1}"
