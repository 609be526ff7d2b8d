"""What looks wrong in a table that can still be studied."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ftd_ray.data import cells, headers
from ftd_ray.data.infer.mixes import equal_rows
from ftd_ray.data.infer.quantities import QUANTITIES, is_terse
from ftd_ray.data.table import Table

_SHARE = re.compile(r"%|ratio|\bw ?/ ?(c|b|cm)\b|比|率", re.I)


def warnings_about(table: Table) -> Iterator[str]:
    yield from _duplicates(table)
    yield from _unclear_quantities(table)
    yield from _targets_on_two_scales(table)
    for column in table.spec.inputs:
        if column.kind != "number":
            yield from _numbers_read_as_words(column.name, column.levels)
        elif _SHARE.search(column.name + column.unit):
            yield from _input_on_two_scales(column.name, table.inputs[column.name].to_numpy())


def _duplicates(table: Table) -> Iterator[str]:
    """Equal readings at 0 cycles are expected, so they do not count."""
    codes = equal_rows(pd.concat([table.inputs, table.targets], axis=1))
    repeats = pd.Series(codes).duplicated()
    if table.spec.cycles:
        repeats &= table.inputs[table.spec.cycles] > 0
    if repeats.any():
        mixes = table.identity["mix"]
        apart = (mixes.groupby(codes).transform("nunique") > 1)[repeats].any()
        effect = "Some lie in different mixes, which flatters" if apart else "They flatter"
        yield (
            f"Rows that repeat an earlier row exactly: {repeats.sum():,}, the first in "
            f"{mixes[repeats].iloc[0]!r}. {effect} {'every score' if apart else 'the rows score'}; "
            "delete them unless they are separate specimens."
        )


def _unclear_quantities(table: Table) -> Iterator[str]:
    for target in table.spec.targets:
        meaning = headers.meaning(target.name)
        if meaning in QUANTITIES and not target.quantity and not is_terse(target.name):
            yield (
                f"{target.name!r} is predicted as a plain number, without physical constraints: "
                "its values do not clearly show a percentage or a fraction that starts undamaged. "
                "If it is one, end its header with (%) or (fraction), whichever the cells hold."
            )


def _targets_on_two_scales(table: Table) -> Iterator[str]:
    for target in table.spec.targets:
        top = table.targets[target.name].max()
        if target.quantity == "mass_loss" and target.whole == 100 and 0 < top <= 0.1:
            yield (
                f"{target.name!r} is in percent, but never exceeds {top:.2g}. If these are "
                "fractions, end the header with (fraction)."
            )
        elif target.whole == 100 and target.quantity != "modulus":
            tops = table.targets[target.name].groupby(table.identity["source"]).max()
            small = tops[(tops > 0) & (tops <= (0.1 if target.quantity == "mass_loss" else 1))]
            if len(small) and tops.median() > 10 * small.median():
                yield (
                    f"{target.name!r} is in percent, but stays under {small.max():.2g} in "
                    f"{headers.listed(small.index)}. Are those fractions?"
                )


def _input_on_two_scales(name: str, values: np.ndarray) -> Iterator[str]:
    """Two clusters about a hundredfold apart, with nothing between."""
    low, high = values[(values > 0) & (values <= 1)], values[values > 1]
    apart = len(low) and len(high) and high.min() > 10 * low.max()
    if apart and 30 < np.median(high) / np.median(low) < 300:
        yield (
            f"{name!r} seems to mix fractions such as {low[0]:g} "
            f"with percentages such as {high[0]:g}."
        )


def _numbers_read_as_words(name: str, levels: tuple[str, ...]) -> Iterator[str]:
    words = [text for text in levels if cells.number(text) is None]
    numeric = sum(bool(re.match(r"[(<>~≈≤≥±+\-−\s]*\d", text)) for text in levels)
    if words and 2 * numeric > len(levels):
        yield (
            f"{name!r} is read as categories, not numbers, because of cells such as "
            f"{cells.show(words[0])}."
        )
