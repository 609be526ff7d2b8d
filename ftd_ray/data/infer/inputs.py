"""What kind of input a column is (numbers, categories or text), and its values as that kind."""

import math
import re
from collections import Counter
from typing import Any, Literal

import numpy as np

from ftd_ray.concrete.ingredients import ingredient_kind, proportion_kind
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import RowError
from ftd_ray.data.headers import is_condition
from ftd_ray.data.options import Roles
from ftd_ray.data.spec import Column

Kind = Literal["number", "category", "text"]

# A Chinese word has about two characters. Codes such as "C666" or "II" are not words.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{2}|\b[^\W\d_]{3,}\b")


def read_input(name: str, column: list[Any], roles: Roles) -> tuple[Kind, Any]:
    """The column's kind, and its values as `Table.inputs` holds them."""
    if name == roles.cycles:
        return "number", cells.cycle_counts(column, name)
    if name not in (*roles.text, *roles.category) and _is_numbers(column):
        try:
            return "number", cells.numbers(column, name)
        except RowError as error:
            other_ways = "; --category reads the column as codes, and --ignore leaves it out"
            raise RowError(error.row, name, error.cause.rstrip(".") + other_ways) from None
    texts = cells.categories(column)
    cells.check_length(texts, name)
    is_text = name in roles.text or (name not in roles.category and _is_phrases(name, texts))
    return ("text" if is_text else "category"), texts


def describe_input(name: str, kind: Kind, values: Any, unit: str, after_test: bool) -> Column:
    if kind == "number":
        return Column(
            name=name,
            kind=kind,
            unit=unit,
            low=np.nanmin(values),
            high=np.nanmax(values),
            has_blanks=bool(np.isnan(values).any()),
            after_test=after_test,
            ingredient=ingredient_kind(name, float(np.nanmedian(values))),
            proportion=proportion_kind(name, float(np.nanmedian(values))),
            condition=is_condition(name),
        )
    uses = Counter(values)
    levels = tuple(text for text, _ in uses.most_common() if text)
    return Column(
        name=name,
        kind=kind,
        levels=levels,
        has_blanks="" in uses,
        after_test=after_test,
        condition=is_condition(name),
    )


def _is_numbers(column: list[Any]) -> bool:
    """True also with a few stray words, which then are errors rather than categories."""
    values = [cell if type(cell) is float else cells.number(cell) for cell in column]
    words = [str(cell) for cell, value in zip(column, values, strict=True) if value is None]
    numbers = sum(value is not None and not math.isnan(value) for value in values)
    if all(isinstance(cell, bool) for cell in column):
        return False  # so that True here equals the "TRUE" of a CSV file
    return numbers > len(words) * (1 if len(set(words)) == 1 else 4)


def _is_phrases(name: str, texts: list[str]) -> bool:
    """Prose, or so many short phrases that their shared words say more than their identity."""
    levels = set(texts) - {""}
    words = sum(len(_WORD.findall(text)) for text in levels) / max(len(levels), 1)
    expected = len(levels) >= 8 or headers.meaning(name) in ("description", "after_test")
    return words >= (1.5 if expected else 4)
