"""Expressions as trees, with their units already converted, and how they are evaluated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

Operator = Literal["+", "-", "*", "/", "**", "min", "max", "or"]
"""`or` gives its second operand where the first is blank."""

_FUNCTIONS: dict[Operator, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": lambda base, power: np.where(np.isnan(base + power), np.nan, np.power(base, power)),
    "min": np.minimum,
    "max": np.maximum,
    "or": lambda values, fallback: np.where(np.isnan(values), fallback, values),
}


@dataclass(frozen=True)
class Operation:
    """An operator applied to its operands from left to right. Runs store these."""

    operator: Operator
    operands: "tuple[float | str | Operation, ...]"


Expression = float | str | Operation
"""A number, a name or an operation."""


def names_in(expression: Expression) -> list[str]:
    """The names that an expression uses, each once, from left to right."""
    if isinstance(expression, Operation):
        names = (name for operand in expression.operands for name in names_in(operand))
        return list(dict.fromkeys(names))
    return [expression] if isinstance(expression, str) else []


def depth(expression: Expression) -> int:
    if isinstance(expression, Operation):
        return 1 + max(map(depth, expression.operands))
    return 0


def evaluate(expression: Expression, values: Mapping[str, Any]) -> np.ndarray:
    """The value for arrays of each name. It is NaN where an input is, or where it has no value."""
    if not isinstance(expression, Operation):
        return np.asarray(values[expression] if isinstance(expression, str) else expression, float)
    operands = (evaluate(operand, values) for operand in expression.operands)
    with np.errstate(all="ignore"):
        found = reduce(_FUNCTIONS[expression.operator], operands)
    return np.where(np.isfinite(found), found, np.nan)


class Bounds(NamedTuple):
    """The least and the most that a value can be. The two are equal where it is settled."""

    low: np.ndarray
    high: np.ndarray

    @property
    def settled(self) -> np.ndarray:
        """The value, or NaN where it is open."""
        return np.where(self.low == self.high, self.low, np.nan)


def evaluate_bounds(expression: Expression, bounds: Mapping[str, Bounds]) -> Bounds:
    """Bounds that hold for any values within the `bounds` of each name; NaN if none are known."""
    if isinstance(expression, str):
        return bounds[expression]
    if not isinstance(expression, Operation):
        return Bounds(np.asarray(expression), np.asarray(expression))
    operator = expression.operator

    def apply(left: Bounds, right: Bounds) -> Bounds:
        # Each operator is monotonic in each operand, away from 0 for a divisor or a base.
        corners = np.array([_FUNCTIONS[operator](*pair) for pair in product(left, right)])
        unknown: Any = False
        if operator == "/":
            unknown = (right.low <= 0) & (right.high >= 0)
        elif operator == "**":
            unknown = (left.low < 0) & ((left.low < left.high) | (right.low < right.high))
        corners = np.where(unknown, np.nan, corners)
        return Bounds(corners.min(axis=0), corners.max(axis=0))

    with np.errstate(all="ignore"):
        return reduce(apply, (evaluate_bounds(each, bounds) for each in expression.operands))


def as_line(expression: Expression) -> tuple[float, float] | None:
    """The slope and intercept of an expression in at most one name, if it is a straight line."""
    if not isinstance(expression, Operation):
        return (1.0, 0.0) if isinstance(expression, str) else (0.0, expression)
    lines = [as_line(operand) for operand in expression.operands]
    if len(names_in(expression)) > 1 or not all(lines):
        return None
    (slope, intercept), *others = filter(None, lines)
    for other_slope, other in others:
        if expression.operator == "+":
            slope, intercept = slope + other_slope, intercept + other
        elif expression.operator == "-":
            slope, intercept = slope - other_slope, intercept - other
        elif expression.operator == "*" and not (slope and other_slope):
            slope, intercept = slope * other + other_slope * intercept, intercept * other
        elif expression.operator == "/" and other and not other_slope:
            slope, intercept = slope / other, intercept / other
        else:
            return None
    return slope, intercept
