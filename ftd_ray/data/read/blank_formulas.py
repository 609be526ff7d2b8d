"""The formulas that were filled down past the last reading, and so show a number for nothing."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from ftd_ray.data import cells
from ftd_ray.data.read.addresses import Position, position

_CELL = r"(\$?)([A-Z]{1,3})(\$?)(\d{1,7})"
_REFERENCE = re.compile(rf"(?<![\w!.$:]){_CELL}(?::{_CELL})?(?![\w(!])")
_ELSEWHERE = re.compile(rf"(?<![\w\]])(?:'((?:[^']|'')+)'|(\w+))!{_CELL}(?::{_CELL})?(?![\w(])")
_WIDEST = 100
_SKIPS_BLANKS = re.compile(r"\b(IF\(|(SUM|AVERAGE|MEDIAN|MIN|MAX)\([^()]*,)|^[^-*/^]*$")


class Formula(NamedTuple):
    """A cell's formula, as it was written for the cell `home` and filled from there."""

    text: str
    home: Position


def without_inputs(
    formulas: Mapping[Position, Formula],
    grid: list[list[object]],
    is_blank_on: Callable[[str, Position], bool],
) -> frozenset[Position]:
    """The cells whose formulas lack a number in their own row or column, or on another sheet.

    A sum or a mean needs one of its inputs, and other arithmetic needs them all. The step before,
    in a running total, is no input.
    """
    shapes = {cell: _shape(formula) for cell, formula in formulas.items()}
    found: set[Position] = set()

    def is_blank(cell: Position) -> bool:
        row, column = cell
        inside = 0 <= row < len(grid) and 0 <= column < len(grid[row])
        return cell in found or not (inside and cells.looks_numeric(grid[row][column]))

    for cell, formula in formulas.items():
        inputs = [each for each in _inputs(cell, formula) if shapes.get(each[0]) != shapes[cell]]
        lacking = [all(map(is_blank, each)) for each in inputs]
        for sheet, each in _inputs_elsewhere(cell, formula):
            lacking.append(all(is_blank_on(sheet, place) for place in each))
        if lacking and (all if _SKIPS_BLANKS.search(formula.text) else any)(lacking):
            found.add(cell)
    return frozenset(found)


def _inputs(cell: Position, formula: Formula) -> Iterator[list[Position]]:
    """The cells of each reference that is in line with `cell`, and moves as it is filled."""
    for match in _REFERENCE.finditer(formula.text):
        ends = [end for end in (match.groups()[:4], match.groups()[4:]) if end[1]]
        places = [_moved(end, formula.home, cell) for end in ends]
        (top, left), (bottom, right) = places[0], places[-1]
        is_anchored = [
            bool(fixed_row if row != cell[0] else fixed_column and column != cell[1] and ends[1:])
            for (fixed_column, _, fixed_row, _), (row, column) in zip(ends, places, strict=True)
        ]
        if is_anchored[-1]:
            continue
        if is_anchored[0] or not (top == bottom == cell[0] or left == right == cell[1]):
            top, left = bottom, right  # a range that grows has one new cell
        if (
            (bottom == cell[0] or right == cell[1])
            and top <= bottom
            and left <= right
            and bottom - top + right - left < _WIDEST
        ):
            yield list(product(range(top, bottom + 1), range(left, right + 1)))


def _inputs_elsewhere(cell: Position, formula: Formula) -> Iterator[tuple[str, list[Position]]]:
    """The sheet and the cells of each reference to another sheet that moves as it is filled."""
    for match in _ELSEWHERE.finditer(formula.text):
        ends = [end for end in (match.groups()[2:6], match.groups()[6:]) if end[1]]
        anchors = [(fixed_column, fixed_row) for fixed_column, _, fixed_row, _ in ends]
        if all(anchors[-1]):
            continue
        places = [_moved(end, formula.home, cell) for end in ends]
        (top, left), (bottom, right) = places[0], places[-1]
        if anchors[0] != anchors[-1]:
            top, left = bottom, right  # a range that grows has one new cell
        if top <= bottom and left <= right and bottom - top + right - left < _WIDEST:
            inputs = product(range(top, bottom + 1), range(left, right + 1))
            yield match[2] or match[1].replace("''", "'"), list(inputs)


def _moved(end: tuple[str, ...], home: Position, cell: Position) -> Position:
    fixed_column, letters, fixed_row, number = end
    row, column = position(letters + number)
    return (
        row if fixed_row else row + cell[0] - home[0],
        column if fixed_column else column + cell[1] - home[1],
    )


def _shape(formula: Formula) -> str:
    """A text that is the same for all the cells that one formula was filled into."""

    def relative(match: re.Match[str]) -> str:
        return str(_moved(match.groups(), formula.home, (0, 0)))

    return re.sub(_CELL, relative, formula.text)
