"""The rows of a table that are no readings: summaries, controls and rows not yet filled in."""

import re

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import FORMS
from ftd_ray.data import cells, headers
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.read.sheet import Sheet

_MOST_SUMMARIES = 6


def without_spare_rows(draft: Draft) -> tuple[Sheet, np.ndarray] | None:
    """The sheet without summaries, controls and unfilled rows, and the rows kept; or else None."""
    sheet, cycles = draft.sheet, draft.one("cycles")
    results = list(dict.fromkeys(draft.named("target") + draft.holding(*FORMS)))
    spare = np.zeros(len(sheet), bool)
    for name, column in draft.columns.items():
        labels_rows = column.role in ("specimen", "mix", "cycles") or column.kind == "category"
        if results and labels_rows and (rows := _summary_rows(draft, name, results)).any():
            labels = dict.fromkeys(
                cells.strings(draft.cells[name][row] for row in rows.nonzero()[0])
            )
            message = f"Left out the summaries that {name!r} calls {headers.listed(labels)}."
            sheet = sheet.noting("summary-rows", message)
            spare |= rows
    if (controls := _control_specimens(draft)).any():
        sheet = sheet.noting("controls", "Left out the control specimens, which were not frozen.")
        spare |= controls
    if cycles and results:
        for row in np.flatnonzero(np.isnan(draft.numbers(cycles))):
            spare[row] |= all(cells.is_empty(draft.cells[n][row]) for n in (cycles, *results))
    if not spare.any() or spare.all():
        return None
    kept = np.flatnonzero(~spare)
    return sheet.take(kept.tolist()), kept


def _control_specimens(draft: Draft) -> np.ndarray:
    """The rows of a specimen called "Control" among numbered ones, unless cubes are compared."""
    name = draft.one("specimen")
    labels = draft.categories(name) if name and not draft.holding("strength") else np.array([])
    controls = set(filter(headers.CONTROL.fullmatch, set(labels)))
    if not controls or not all(map(headers.NUMBERED.fullmatch, set(labels) - controls - {""})):
        return np.zeros(len(draft.sheet), bool)
    rows = pd.Series(draft.names("specimen")).isin(controls)
    return np.asarray(rows & (~rows).groupby(draft.named_mixes()).transform("any"))


def _summary_rows(draft: Draft, name: str, results: list[str]) -> np.ndarray:
    """The rows that a column labels as a mean or a spread: in so many words, or by a word among
    numbered specimens whose readings are the mean or the spread of theirs.
    """
    labels = pd.Series(cells.strings(draft.cells[name]))
    levels, role = set(labels) - {""}, draft.columns[name].role
    numbered = {text for text in levels if re.search(r"\d", text.partition("(")[0])}
    lettered = {text for text in levels if re.fullmatch(r".|[IV]+", text)}
    words = levels - (numbered or lettered)
    means = {text for text in levels if len(text) < 30 and headers.hints(text, "mean")}
    if role != "specimen" and (words == levels or (role == "mix" and not means)):
        return np.zeros(len(labels), bool)
    spreads = {text for text in words if len(text) < 30 and headers.is_summary(text)}
    found = means | (spreads if means or role == "specimen" else set())
    if not found and not words:
        return np.zeros(len(labels), bool)
    mixes = np.zeros(len(labels), int) if role == "mix" else draft.named_mixes()
    if (cycles := draft.one("cycles")) and role != "mix" and len(words) <= _MOST_SUMMARIES:
        values = pd.Series(draft.numbers(results[0]))
        points = values.mask(labels.isin(words | found)).groupby([mixes, draft.numbers(cycles)])
        spread = points.transform("std")
        for statistic in (points.transform("mean"), spread, points.transform("std", ddof=0)):
            agrees = ((values - statistic).abs() <= 0.1 * spread + 0.051 * (spread > 0.5))[
                spread > 0
            ]
            share = agrees.groupby(labels).mean()
            found |= words & set(share.index[share >= 0.8])
    rows = labels.isin(found)
    has_specimens = (~rows).groupby(mixes).transform("any")
    return np.asarray(rows & (has_specimens | ~labels.isin(means)))
