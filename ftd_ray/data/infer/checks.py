"""What looks wrong in a table that can still be studied."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import LOSSES
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import Finding, Remedy
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.infer.implausible import odd_numbers
from ftd_ray.data.infer.scales import is_share
from ftd_ray.data.mixes import equal_rows
from ftd_ray.data.table import Table
from ftd_ray.wording import row_ranges

_SHARE = re.compile(r"%|ratio|\bw ?/ ?(c|b|cm)\b|比|率", re.I)


def warnings_about(draft: Draft, table: Table) -> Iterator[Finding]:
    yield from (f for f in odd_numbers(draft) if f.kind not in draft.options.accept)
    yield from _hidden_rows(draft)
    yield from _duplicates(draft, table)
    yield from _copied_inputs(draft)
    yield from _unclear_quantities(draft, table)
    yield from _targets_on_two_scales(table)
    for column in table.spec.inputs:
        if column.kind != "number":
            yield from _numbers_read_as_words(column.name, column.levels)
        elif _SHARE.search(column.name + column.unit):
            yield from _input_on_two_scales(column.name, table.inputs[column.name].to_numpy())


def _warn(
    kind: str, column: str | None, message: str, *remedies: Remedy, rows: object = ()
) -> Finding:
    where = {"column": column, "rows": np.asarray(rows, int).tolist()}
    return Finding(level="warning", kind=kind, message=message, remedies=remedies, **where)


def _hidden_rows(draft: Draft) -> Iterator[Finding]:
    if (rows := draft.sheet.hidden) and "hidden-row" not in draft.options.accept:
        lines = row_ranges(draft.sheet.lines[row] for row in rows)
        message = f"Hidden in the spreadsheet, but read: {lines}. Delete what should not count."
        yield _warn("hidden-row", None, message, rows=rows)


def _duplicates(draft: Draft, table: Table) -> Iterator[Finding]:
    """A warning about repeated rows. Equal readings at 0 cycles are expected, and do not count."""
    codes = equal_rows(pd.concat([table.inputs, table.targets], axis=1))
    repeats = pd.Series(codes).duplicated()
    if table.spec.cycles:
        repeats &= table.inputs[table.spec.cycles] > 0
    names = pd.DataFrame(
        {"specimen": draft.names("specimen"), "at": draft.cycles, "mix": draft.rows["mix"]}
    )
    are_specimens = draft.one("specimen") and not names.duplicated().any()
    if repeats.any() and not are_specimens:
        message = (
            f"Rows that repeat an earlier row exactly: {repeats.sum():,}, the first in row "
            f"{table.identity['line'][repeats].iloc[0]}. They flatter the score on random rows; "
            "delete them unless they are separate specimens."
        )
        yield _warn("duplicates", None, message)


def _copied_inputs(draft: Draft) -> Iterator[Finding]:
    """Rows whose target equals an input far more often than their values would by chance."""
    inputs = [name for name in draft.named("input") if draft.columns[name].kind == "number"]
    for target in draft.named("target"):
        values = np.where(draft.cycles == 0, np.nan, draft.numbers(target))
        values[np.isin(values, (0, 1, 100))] = np.nan
        shares = pd.Series(values).value_counts() / len(values)
        for name in inputs:
            rows = np.flatnonzero(values == draft.numbers(name))
            if len(rows) < 3:
                continue
            if len(rows) > 2 + 5 * pd.Series(draft.numbers(name)).map(shares).sum():
                lines = row_ranges(draft.sheet.lines[row] for row in rows)
                message = f"{target!r} equals {name!r} in {lines}. Was it copied there?"
                yield _warn("copied-input", target, message, rows=rows)


def _unclear_quantities(draft: Draft, table: Table) -> Iterator[Finding]:
    for target in table.spec.targets:
        column = draft.columns.get(name := target.name)
        if (
            column
            and column.quantity in LOSSES
            and is_share(column.unit, str(column.quantity))
            and not target.quantity
            and not headers.is_terse(name)
        ):
            message = (
                f"{name!r} is predicted as a plain number, without physical constraints: "
                "its values do not clearly show a percentage or a fraction that starts undamaged."
            )
            remedy = Remedy(
                "say that it is one", "unit", f"{name}=%", choices=(f"{name}=%", f"{name}=fraction")
            )
            yield _warn("plain-target", name, message, remedy)


def _targets_on_two_scales(table: Table) -> Iterator[Finding]:
    for target in table.spec.targets:
        name, top = target.name, table.targets[target.name].max()
        if target.quantity == "mass_loss" and target.whole == 100 and 0 < top <= 0.1:
            remedy = Remedy("read them as fractions", "unit", f"{name}=fraction")
            message = f"{name!r} is in percent, but its values never exceed {top:.2g}."
            yield _warn("two-scales", name, message, remedy)
        elif target.whole == 100 and target.quantity != "modulus":
            tops = table.targets[name].groupby(table.identity["source"]).max()
            small = tops[(tops > 0) & (tops <= (0.1 if target.quantity == "mass_loss" else 1))]
            if len(small) and tops.median() > 10 * small.median():
                message = (
                    f"{name!r} is in percent, but stays under {small.max():.2g} in "
                    f"{headers.listed(small.index)}. Are those fractions?"
                )
                yield _warn("two-scales", name, message)


def _input_on_two_scales(name: str, values: np.ndarray) -> Iterator[Finding]:
    """Two clusters about a hundredfold apart, with nothing between."""
    low, high = values[(values > 0) & (values <= 1)], values[values > 1]
    apart = len(low) and len(high) and high.min() > 10 * low.max()
    if apart and 30 < np.median(high) / np.median(low) < 300:
        examples = f"fractions such as {low[0]:g} with percentages such as {high[0]:g}"
        yield _warn("two-scales", name, f"{name!r} seems to mix {examples}.")


def _numbers_read_as_words(name: str, levels: tuple[str, ...]) -> Iterator[Finding]:
    words = [text for text in levels if cells.number(text) is None]
    numeric = sum(bool(re.match(r"[(<>~≈≤≥±+\-−\s]*\d", text)) for text in levels)
    if words and 2 * numeric > len(levels):
        cause = f"because of cells such as {cells.show(words[0])}"
        yield _warn("not-a-number", name, f"{name!r} is read as categories, not numbers, {cause}.")
