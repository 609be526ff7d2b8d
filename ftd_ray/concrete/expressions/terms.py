"""Arithmetic on parts of an expression, in which units are converted or refused."""

from dataclasses import dataclass, replace
from math import isclose, isfinite, log10, nan
from typing import Literal, NamedTuple

import numpy as np

from ftd_ray.concrete.expressions.tree import Expression, Operation, Operator, depth, evaluate
from ftd_ray.concrete.units import RATIO, CompoundUnit, convert, dimension

MOST_DEPTH = 30
_ROUNDED = 0.005
"""How far a conversion factor is rounded, as 145 psi to the MPa is."""
_USUAL_PERCENTAGES = (10, 100)
"""A ratio that is compared with a bare number of this size was meant in percent."""


class ExpressionError(ValueError):
    """A text that is no expression, or that means nothing for the table at hand."""

    def __init__(self, cause: str, kind: Literal["syntax", "name", "unit"] = "syntax") -> None:
        super().__init__(cause)
        self.kind = kind


class UsualRange(NamedTuple):
    """The sizes that a limit on some name has, if it is meant in this unit."""

    unit: CompoundUnit
    low: float
    high: float


@dataclass(frozen=True)
class Term:
    """A part of an expression, with its unit."""

    expression: Expression
    unit: CompoundUnit | None = RATIO
    """None if a column does not state it."""
    is_bare: bool = False
    """Whether it is a number with no unit, which takes the unit of whatever it meets."""
    by_hand: float = 1.0
    """The bare numbers that it was multiplied by, which may be the user's own change of unit."""
    usual: tuple[UsualRange, ...] = ()
    """The units in which a bare limit on it may be meant, if it is a name."""

    @classmethod
    def bare(cls, value: float) -> "Term":
        return cls(value, is_bare=True, by_hand=abs(value) or nan)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.expression, float)

    def to(self, unit: CompoundUnit) -> "Term":
        """The same amount in `unit`.

        A conversion that the user wrote out is not made again. Any other bare factor could be a
        part of one, such as an area or 25.4, so a term with one is refused and never converted.
        """
        if self.is_bare or self.unit is None:
            return replace(self, unit=unit, is_bare=False, by_hand=1.0)
        if self.unit.powers != unit.powers:
            raise ExpressionError(f"{self.unit} cannot be converted to {unit}", "unit")
        factor = self.unit.size / unit.size
        is_same = isclose(factor, 1) and bool(unit.powers or not _is_power_of_ten(self.by_hand))
        is_converted = isclose(self.by_hand, factor, rel_tol=_ROUNDED if self.by_hand != 1 else 0)
        if is_same or is_converted:
            return Term(self.expression, unit)
        if self.by_hand != 1:
            cause = (
                f"a bare number here may or may not convert this to {unit}. Leave conversions out, "
                "and give any other number its unit, as in 225 cm2 or 40%"
            )
            raise ExpressionError(cause, "unit")
        if dimension(unit.symbol) == "temperature":
            raise ExpressionError(f"write every temperature here in {self.unit}", "unit")
        return Term(_operation("*", self.expression, factor), unit)

    def in_named_unit(self) -> "Term":
        """A product of units as its dimension's first unit, so that g over mm² is in kg/m².

        What the user scaled by a bare number has no known unit, unless it is a ratio times 100.
        """
        if self.is_bare or self.unit is None:
            return self
        if not self.unit.powers and isclose(self.unit.size / self.by_hand, 0.01):
            return Term(self.expression, CompoundUnit.spelt("%"))
        named = self.unit.named
        if named and (self.by_hand == 1 or not self.unit.equals(named)):
            return self.to(named)
        return self if self.by_hand == 1 else Term(self.expression, None)


def apply(operator: Operator, left: Term, right: Term) -> Term:
    """`left operator right`, with the operands converted where they must share a unit."""
    is_bare = left.is_bare and right.is_bare
    if operator == "/" and right.expression == 0:
        raise ExpressionError("this has no finite value")
    if operator in ("*", "/"):
        power = 1 if operator == "*" else -1
        unit = left.unit * right.unit**power if left.unit and right.unit else None
        by_hand = left.by_hand * _power(right.by_hand, power)
    elif operator == "**":
        unit, by_hand = None, 1.0
        if left.unit and isinstance(right.expression, float):
            unit, by_hand = left.unit**right.expression, _power(left.by_hand, right.expression)
        if right.unit and not right.unit.equals(RATIO) and right.is_constant:
            raise ExpressionError(f"an exponent has no unit, and this is in {right.unit}", "unit")
    else:
        left, right = _in_one_unit(left, right)
        stated = [term for term in (left, right) if term.unit and not term.is_bare]
        unit = stated[0].unit if stated else None
        scales = {term.by_hand for term in (left, right) if not term.is_bare} or {1.0}
        by_hand = scales.pop() if len(scales) == 1 else nan
    expression = _operation(operator, left.expression, right.expression)
    if is_bare and isinstance(expression, float):
        return Term.bare(expression)
    if unit and not 0 < unit.size < np.inf:
        raise ExpressionError("this has no finite value")
    return Term(expression, unit, by_hand=by_hand or nan)


def comparable(left: Term, right: Term) -> tuple[Expression, Expression]:
    """The two sides of a comparison, in one unit."""
    if left.is_constant:
        right, left = _as_limit(right, left)
    elif right.is_constant:
        left, right = _as_limit(left, right)
    left, right = _in_one_unit(left, right)
    return left.expression, right.expression


def _as_limit(subject: Term, limit: Term) -> tuple[Term, Term]:
    """What is compared and the number that it is compared with, each with a settled unit."""
    assert isinstance(limit.expression, float)
    value = limit.expression
    if limit.is_bare and subject.usual and value:
        return subject, Term(value, _meant_unit(value, subject.usual))
    if limit.is_bare:
        subject = subject.in_named_unit()
        low, high = _USUAL_PERCENTAGES
        if subject.unit == RATIO and low <= value <= high and not subject.is_constant:
            raise ExpressionError(f"this is a fraction: write {value:g}% if you mean that", "unit")
        return subject, limit
    if subject.unit is None:
        cause = f"the table does not state the unit of this, so it cannot be put in {limit.unit}"
        raise ExpressionError(cause, "unit")
    symbols = [term.unit.symbol for term in (limit, subject) if term.unit]
    if isinstance(subject.expression, str) and set(map(dimension, symbols)) == {"temperature"}:
        return subject, Term(convert(value, *symbols), subject.unit)
    return subject, limit


def _meant_unit(value: float, usual: tuple[UsualRange, ...]) -> CompoundUnit:
    """The one unit in which a bare `value` has a usual size."""
    fitting = [
        each.unit for each in usual if any(each.low <= v <= each.high for v in (value, -value))
    ]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        cause = f"{value:g} could be in {fitting[0]} or in {fitting[1]}: write its unit"
    else:
        unit, low, high = usual[0]
        cause = (
            f"a bare number is read as {unit} here, and {value:g} is outside the usual "
            f"{max(low, 0):g} to {high:g}. Write its unit"
        )
    raise ExpressionError(cause, "unit")


def _in_one_unit(left: Term, right: Term) -> tuple[Term, Term]:
    """Both terms in one unit. A bare number, or a column with no unit, takes the other's."""
    if left.is_bare or right.is_bare or left.unit is None or right.unit is None:
        return left, right
    if left.by_hand == right.by_hand and left.unit.equals(right.unit):
        return left, right
    if right.by_hand == 1 and (left.by_hand != 1 or left.is_constant):
        return left.to(right.unit), right
    return left, right.to(left.unit)


def _operation(operator: Operator, left: Expression, right: Expression) -> Expression:
    """The operation, or its value if it has no name in it."""
    if isinstance(left, Operation) and left.operator == operator == "+":
        operation = Operation(operator, (*left.operands, right))
    else:
        operation = Operation(operator, (left, right))
    if depth(operation) > MOST_DEPTH:
        raise ExpressionError(f"an expression nests at most {MOST_DEPTH} deep")
    if not (isinstance(left, float) and isinstance(right, float)):
        return operation
    if not isfinite(value := float(evaluate(operation, {}))):
        raise ExpressionError("this has no finite value")
    return value


def _power(base: float, exponent: float) -> float:
    """NaN where Python's own power would raise an error."""
    return float(evaluate(Operation("**", (base, exponent)), {}))


def _is_power_of_ten(value: float) -> bool:
    return 0 < value < np.inf and isclose(log10(value), round(log10(value)), abs_tol=1e-9)
