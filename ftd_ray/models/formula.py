"""A formula as nested lists, which can be saved, computed, and spelt for Excel, LaTeX or a page.

A formula is a number, or a list that starts with one of these:

- `["input", column, fill]`: a numeric column, with `fill` in place of a blank;
- `["is", column, level]`: 1 where a category is `level`, or else 0;
- `["blank", column]`: 1 where a numeric column is blank, or else 0;
- `["named", symbol, formula]`: a part that is printed on a line of its own;
- an operator of `_OPERATORS`, followed by its operands.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

Formula = Any
Language = Literal["excel", "latex", "text"]
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


class _Operator(NamedTuple):
    compute: Callable[..., np.ndarray]
    binding: int
    operand_binding: int
    """An operand that binds more loosely than this gets brackets."""
    excel: str
    latex: str
    text: str


def _exp(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(np.clip(values, -700, 700)))


_OPERATORS = {
    "+": _Operator(np.add, _SUM, _SUM, "{}+{}", "{} + {}", "{} + {}"),
    "*": _Operator(np.multiply, _PRODUCT, _PRODUCT, "{}*{}", r"{}\,{}", "{} × {}"),
    "/": _Operator(np.divide, _PRODUCT, _POWER, "{}/{}", r"\frac{{{}}}{{{}}}", "{} / {}"),
    "^": _Operator(np.power, _POWER, _ATOM, "{}^{}", "{{{}}}^{{{}}}", "{}^{}"),
    "-": _Operator(np.negative, _PRODUCT, _PRODUCT, "-({})", "-{}", "-{}"),
    "exp": _Operator(_exp, _ATOM, _SUM, "EXP({})", r"\exp\left({}\right)", "exp({})"),
    "min": _Operator(np.minimum, _ATOM, _SUM, "MIN({},{})", r"\min({}, {})", "min({}, {})"),
    "max": _Operator(np.maximum, _ATOM, _SUM, "MAX({},{})", r"\max({}, {})", "max({}, {})"),
}


def compute(formula: Formula, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """The formula's value in each row; one number if it uses no column."""
    match formula:
        case ["input", name, fill]:
            return np.where(np.isnan(columns[name]), fill, columns[name])
        case ["is", name, level]:
            return np.asarray(columns[name] == level, dtype=float)
        case ["blank", name]:
            return np.isnan(columns[name]).astype(float)
        case ["named", _, part]:
            return compute(part, columns)
        case [operator, *operands]:
            function, values = _OPERATORS[operator].compute, [compute(o, columns) for o in operands]
            return function(values[0]) if operator in ("exp", "-") else reduce(function, values)
    return np.asarray(formula, dtype=float)


def spell(formula: Formula, language: Language, names: Mapping[str, str]) -> str:
    """The formula as text. `names` gives each column's cell, symbol or name.

    Excel's is whole. The others name their parts, which `parts` lists.
    """
    return _spell(formula, language, names, _SUM)


def parts(formula: Formula, kinds: tuple[str, ...]) -> Iterator[Formula]:
    """The formula's lists that start with one of `kinds`, outermost first, perhaps repeated."""
    if isinstance(formula, list):
        if formula[0] in kinds:
            yield formula
        for operand in formula[1:]:
            yield from parts(operand, kinds)


def _spell(formula: Formula, language: Language, names: Mapping[str, str], least: int) -> str:
    binding = _ATOM
    match formula:
        case ["input", name, fill]:
            text = names[name]
            if language == "excel":
                text = f'IF({text}="",{_number(fill, language)},{text})'
        case ["is", name, level] if language == "excel":
            quoted = level.replace('"', '""')
            text = f'IF(TRIM({names[name]})="{quoted}",1,0)'
        case ["is", name, level]:
            text = names[f"{name} is {level}"]
        case ["blank", name]:
            text = f'IF({names[name]}="",1,0)' if language == "excel" else names[f"{name} is blank"]
        case ["named", _, part] if language == "excel":
            return _spell(part, language, names, least)
        case ["named", symbol, _]:
            text = rf"\mathit{{{symbol}}}" if language == "latex" and len(symbol) > 1 else symbol
        case [name, *operands]:
            operator = _OPERATORS[name]
            inner = _SUM if (name, language) == ("/", "latex") else operator.operand_binding
            bindings = [inner, _SUM if (name, language) == ("^", "latex") else inner]
            spelt = [_spell(o, language, names, bindings[at > 0]) for at, o in enumerate(operands)]
            template, binding = getattr(operator, language), operator.binding
            if name in ("exp", "-"):
                text = template.format(*spelt)
            else:
                text = reduce(_add(template) if name == "+" else template.format, spelt)
        case _:
            text, binding = _number(formula, language), _PRODUCT if formula < 0 else _ATOM
    if binding >= least:
        return text
    return rf"\left({text}\right)" if language == "latex" else f"({text})"


def _add(template: str) -> Callable[[str, str], str]:
    """Joins two terms, with a minus in place of a plus and a minus."""
    minus = template.replace("+", "-")
    return lambda a, b: minus.format(a, b[1:]) if b[0] == "-" else template.format(a, b)


def _number(value: float, language: Language) -> str:
    digits, _, exponent = f"{value:.15g}".partition("e")
    if not exponent:
        return digits
    if language == "latex":
        return rf"{digits} \times 10^{{{int(exponent)}}}"
    return f"{digits}E{int(exponent)}"
