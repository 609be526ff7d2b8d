"""Cells that are probably not what was measured, and whether a grade hangs on them."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import FORMS, QUANTITIES
from ftd_ray.concrete.units import dimension
from ftd_ray.data import cells
from ftd_ray.data.errors import Finding, Remedy
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.infer.typos import find_typos, slipped_counts
from ftd_ray.wording import row_ranges

_SENTINELS = (-1, -9, -99, -99.9, -999, -999.9, -9999, -99999, 999, 999.9, 9999, 99999)
_SIGNED = ("mass_loss", "mass_change", "strength_loss", "expansion")
_REMARK = re.compile(r"[^\W\d_]{2}\D*")
"""Words with no digit, which cannot be a mistyped number or a spreadsheet's error."""
_MOST_NAMED = 5
_SLIPPED = "is far from its neighbours, as if its decimal point had slipped"


def cell_finding(draft: Draft, kind: str, name: str, rows: np.ndarray, says: str) -> Finding:
    """A warning that `says` something of the first of `rows`, and lists the others."""
    first, others = int(rows[0]), [draft.sheet.lines[row] for row in rows[1:]]
    place, value = draft.sheet.place(first, name), cells.number(draft.sheet.columns[name][first])
    if value is None or np.isnan(value):  # the cell was filled in from above
        value = draft.numbers(name)[first]
    also = f" Likewise in {row_ranges(others, _MOST_NAMED)}." if others else ""
    return Finding(
        level="warning",
        kind=kind,
        message=f"{place[0].upper()}{place[1:]}: {value:g} {says}.{also}",
        cause=f"{value:g} {says}.{also}",
        column=name,
        rows=tuple(rows.tolist()),
        remedies=(Remedy("take such values as they are", "accept", kind),),
    )


def blank_non_readings(draft: Draft) -> None:
    """Read as blank a formula whose inputs are blank, and a remark in place of a reading."""
    sheet = draft.sheet
    has_formulas = any(page.blank_formulas for page in sheet.pages.values())
    for name in draft.holding(*FORMS):
        column = np.array(draft.cells[name], object)
        unread = np.flatnonzero(np.isnan(draft.numbers(name))).tolist()
        rows = [
            row
            for row in unread
            if _REMARK.fullmatch(str(column[row]).strip()) and cells.number(column[row]) is None
        ]
        if has_formulas:
            origins = enumerate(sheet.origin(row, name) for row in range(len(sheet)))
            rows += [row for row, at in origins if at and at[1:] in sheet.page(row).blank_formulas]
        if rows:
            column[rows] = None
            draft.replace_cells(name, column.tolist())
            draft.update(name, kind="number")


def blank_sentinels(draft: Draft) -> None:
    """Read as blank, and name, the codes such as -1 and 9999 that stand for no measurement."""
    for name in draft.named("target", "input", "reading"):
        column, values = draft.columns[name], draft.numbers(name)
        coded = np.isin(values, _SENTINELS)
        others = values[~coded & ~np.isnan(values)]
        if "sentinel" in draft.options.accept or not coded.any() or len(np.unique(others)) < 2:
            continue
        may_be_negative = (
            column.quantity in _SIGNED or column.condition or dimension(column.unit) == "share"
        ) and column.quantity != "modulus"
        positive = others.min() >= 0 and np.median(others) >= 5 and not may_be_negative
        far = (np.abs(values) > 3 * np.abs(others).max()) & (np.abs(values) >= 99)
        rows = np.flatnonzero(coded & (far | (positive & (values < 0))))
        if len(rows):
            says = "seems to stand for no measurement, and is read as blank"
            draft.findings.append(cell_finding(draft, "sentinel", name, rows, says))
            blanked = np.array(draft.cells[name], object)
            blanked[rows] = None
            draft.replace_cells(name, blanked.tolist())


def odd_numbers(draft: Draft) -> Iterator[Finding]:
    """Negative amounts and slipped decimal points, in ingredients and plain targets."""
    for name in draft.named("target", "input"):
        column, values = draft.columns[name], draft.numbers(name)
        is_amount = column.ingredient or column.proportion or column.quantity == "strength"
        if is_amount and (values < 0).any():
            yield cell_finding(
                draft, "out-of-bounds", name, np.flatnonzero(values < 0), "is negative"
            )
        steady = column.ingredient in ("water", "cement") or column.proportion == "water_ratio"
        plain = column.role == "target" and column.quantity in (None, "strength")
        if (steady or plain) and len(rows := _slipped(values)):
            says = "is far from the other values, as if its decimal point had slipped"
            yield cell_finding(draft, "slipped-decimal", name, rows, says)


def _slipped(values: np.ndarray) -> np.ndarray:
    """The few rows far beyond the rest that would lie among them with the point moved."""
    distinct = np.unique(values[values > 0])
    if len(distinct) < 6:
        return np.array([], int)
    spare = max(len(distinct) // 20, min(len(distinct) // 5, 3))
    core = distinct[spare:-spare]
    body = distinct[(distinct > core[0] / 3) & (distinct < core[-1] * 3)]
    if body[-1] > 15 * body[0] and not (values > 3 * body[-1]).any():
        return np.array([], int)
    moved = np.outer(values, [0.001, 0.01, 0.1, 10, 100])
    fits = ((moved >= body[0] * 0.7) & (moved <= body[-1] * 1.3)).any(axis=1)
    return np.flatnonzero(fits & ((values > 2 * body[-1]) | (values < body[0] / 4)))


def odd_readings(
    draft: Draft, readings: pd.DataFrame, limits: Mapping[str, float]
) -> Iterator[Finding]:
    """What is implausible in the output of `measure`. It is a question if it decides a grade."""
    for (quantity, name), frame in readings.groupby(["quantity", "column"], sort=False):
        if quantity not in QUANTITIES:
            continue
        found = np.zeros(len(frame), bool)
        for kind, odd, asks, says in _suspects(draft, str(name), frame, limits.get(str(quantity))):
            odd, found = odd & ~found, found | odd
            if kind not in draft.options.accept:
                yield from _findings(draft, kind, str(name), frame.assign(asks=asks)[odd], says)
    clock = draft.one("cycles")
    is_count = clock and draft.columns[clock].quantity == "cycles"
    if is_count and len(readings) and "slipped-decimal" not in draft.options.accept:
        slipped = readings[slipped_counts(readings)].drop_duplicates("row").assign(asks=True)
        yield from _findings(draft, "slipped-decimal", str(clock), slipped, _SLIPPED)


def _suspects(
    draft: Draft, name: str, frame: pd.DataFrame, limit: float | None
) -> Iterator[tuple[str, np.ndarray, np.ndarray | bool, str]]:
    """Each kind of fault in one column: its readings, those that decide, and what to say."""
    physics, value = QUANTITIES[frame["quantity"].iloc[0]], frame["value"].to_numpy(float)
    power = FORMS[str(draft.columns[name].quantity)].power
    outside = (value < physics.possible[0]) | (value > physics.possible[1])
    if physics.intact is not None and physics.noise:
        outside |= (frame["cycles"] == 0) & (np.abs(value - physics.intact) > 20)
    impossible = (
        "out-of-bounds",
        np.asarray(outside),
        True,
        f"gives a value of {physics.title.lower()} that is not possible here",
    )
    if not power:  # whereas a raw reading is impossible if the first of its curve is mistyped
        yield impossible
    if physics.intact is not None:
        typos = find_typos(frame, power, limit)
        yield "slipped-decimal", typos.slipped, typos.decides, _SLIPPED
        yield "dip", typos.odd, typos.decides, "does not fit the readings around it"
    yield impossible
    unseen = frame["row"].isin(draft.sheet.hidden)
    if any(page.hidden_columns for page in draft.sheet.pages.values()):
        unseen |= np.array([draft.sheet.is_hidden(row, name) for row in frame["row"]])
    unseen &= ~unseen.groupby(frame["mix"]).transform("all")  # a filter hides whole mixes
    if unseen.any():
        failed = (-1 if physics.intact else 1) * (value - (np.nan if limit is None else limit)) >= 0
        ends = frame.groupby(["mix", "specimen"]).cumcount(ascending=False) == 0
        yield "hidden-row", unseen.to_numpy(), failed | ends.to_numpy(), "is hidden, but is read"


def _findings(
    draft: Draft, kind: str, name: str, odd: pd.DataFrame, says: str
) -> Iterator[Finding]:
    """A finding for each mix that has `odd` readings, or one for all if they are many."""
    parts = [part for _, part in odd.groupby("mix", sort=False)]
    for part in parts if len(parts) <= _MOST_NAMED else [odd]:
        rows = part.sort_values("asks", ascending=False, kind="stable")["row"].to_numpy()
        finding = cell_finding(draft, kind, name, rows, says)
        numbers = draft.numbers(name)
        if (
            kind == "out-of-bounds"
            and not part["unit"].iloc[0]
            and np.nanmax(numbers) > 1.5 > np.nanmedian(numbers)
        ):
            percent = Remedy("read the column in percent", "unit", f"{name}=%")
            finding = finding.model_copy(update={"remedies": (percent, *finding.remedies)})
        yield as_question(finding) if part["asks"].any() else finding


def as_question(finding: Finding) -> Finding:
    """The warning about a cell, once a result is known to hang on it."""
    advice = "A grade hangs on this, so correct it if it is wrong."
    words = {"message": f"{finding.message} {advice}", "cause": f"{finding.cause} {advice}"}
    return finding.model_copy(update={"level": "question", **words})
