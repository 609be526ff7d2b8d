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
        curves = _ColumnCurves(frame, str(quantity), FORMS[str(draft.columns[name].quantity)].power)
        found = np.zeros(len(frame), bool)
        for kind, odd, says, always in curves.suspects(draft.sheet.hidden):
            odd, found = odd & ~found, found | odd
            if odd.any() and kind not in draft.options.accept:
                asks = odd if always else curves.deciding(odd, limits.get(str(quantity)))
                rows = frame["row"].to_numpy()
                rows = np.concatenate([rows[asks], rows[odd & ~asks]])
                finding = cell_finding(draft, kind, str(name), rows, says)
                if kind == "out-of-bounds" and curves.is_unitless:
                    percent = Remedy("read the column in percent", "unit", f"{name}=%")
                    finding = finding.model_copy(update={"remedies": (percent, *finding.remedies)})
                yield _question(finding) if asks.any() else finding
        clock = draft.one("cycles")
        if (
            clock
            and draft.columns[clock].quantity == "cycles"
            and "slipped-decimal" not in draft.options.accept
        ):
            rows = frame["row"].to_numpy()[curves.slipped_cycles()]
            if len(rows):
                yield _question(cell_finding(draft, "slipped-decimal", clock, rows, _SLIPPED))


def _question(finding: Finding) -> Finding:
    advice = "A grade hangs on this, so correct it if it is wrong."
    words = {"message": f"{finding.message} {advice}", "cause": f"{finding.cause} {advice}"}
    return finding.model_copy(update={"level": "question", **words})


class _ColumnCurves:
    """One column's readings, along each specimen's curve."""

    def __init__(self, frame: pd.DataFrame, quantity: str, power: float | None) -> None:
        self.frame, self.physics, self.is_raw = frame, QUANTITIES[quantity], bool(power)
        self.sign = -1 if quantity == "modulus" else 1
        self.is_unitless = (
            not power
            and frame["unit"].iloc[0] == ""
            and frame["raw"].max() > 1.5 > frame["raw"].median()
        )
        self.series = frame.groupby(["mix", "specimen"], sort=False).ngroup().to_numpy()
        self.value, self.cycles = frame["value"].to_numpy(float), frame["cycles"].to_numpy(float)

    def _shifted(self, values: np.ndarray, steps: int) -> np.ndarray:
        """Per reading, the one `steps` later in its curve; NaN if there is none."""
        same = np.roll(self.series, -steps) == self.series
        same[slice(-steps, None) if steps > 0 else slice(-steps)] = False
        return np.where(same & ~np.isnan(self.cycles), np.roll(values, -steps), np.nan)

    def suspects(self, hidden: list[int]) -> Iterator[tuple[str, np.ndarray, str, bool]]:
        """Each kind of fault: its readings, what to say of them, and whether it always matters."""
        physics, value, title = self.physics, self.value, self.physics.title.lower()
        if self.is_raw:
            yield "slipped-decimal", self._slipped_raw(), _SLIPPED, True
        if self.is_raw and physics.noise:
            gain = self.sign * (value - self._shifted(value, 1))
            too_low = (self.cycles == 0) & (gain > 2 * physics.noise)
            yield "dip", too_low, "is far worse than the next reading, which rests on it", True
        outside = (value < physics.possible[0]) | (value > physics.possible[1])
        if physics.intact is not None and physics.noise:
            outside |= (self.cycles == 0) & (np.abs(value - physics.intact) > 20)
        yield "out-of-bounds", outside, f"gives a value of {title} that is not possible here", True
        if physics.noise:
            dips, spikes = self._healing(physics.noise)
            but = f"but {title} does not heal"
            yield "dip", dips, f"is worse than later readings, {but}", False
            yield "dip", spikes, f"is better than earlier readings, {but}", False
            if not self.is_raw and physics is not QUANTITIES["strength_loss"]:  # which does leap
                yield "slipped-decimal", self._slipped_last(), _SLIPPED, False
        unseen = self.frame["row"].isin(hidden)
        unseen &= ~unseen.groupby(self.frame["mix"]).transform("all")  # a filter hides whole mixes
        yield "hidden-row", unseen.to_numpy(), "lies in a hidden row, but is read", False

    def _slipped_raw(self) -> np.ndarray:
        """Raw readings many times above or below both their neighbour and the column's median."""
        raw = self.frame["raw"].to_numpy(float)
        with np.errstate(all="ignore"):
            steps = [np.abs(np.log(raw / self._shifted(raw, step))) for step in (-1, 1)]
            unusual = np.abs(np.log(raw / np.median(raw))) > np.log(5)
        return np.asarray((raw > 0) & unusual & (np.fmax(*steps) > np.log(7)))

    def slipped_cycles(self) -> np.ndarray:
        """Counts far beyond a specimen's others, a tenth of which would carry their steps on."""
        before, earlier = self._shifted(self.cycles, -1), self._shifted(self.cycles, -2)
        fits = self.cycles / 10 <= before + 2 * (before - earlier)
        return np.asarray((earlier > 0) & (self.cycles > 8 * before) & fits)

    def _healing(self, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """Where a curve heals: the readings that are too bad, and those that are too good."""
        harm = np.maximum(self.sign * (self.value - (self.physics.intact or 0)), 0)
        before, after, later = (self._shifted(harm, step) for step in (-1, 1, 2))
        pairs = pd.Series(np.maximum(after, later)[::-1])
        best_pair_ahead = pairs.groupby(self.series[::-1]).cummin().to_numpy()[::-1]
        heals = harm - after > noise
        stands_out = np.abs(after - before) < np.abs(harm - before)
        dips = harm - best_pair_ahead > noise
        dips |= heals & stands_out & (np.isnan(later) | (harm - after > 2 * noise))
        return dips, np.roll(heals & ~dips, 1)

    def _slipped_last(self) -> np.ndarray:
        """Last readings that would carry their curve on with the decimal point moved."""
        value = self.value
        before, earlier = self._shifted(value, -1), self._shifted(value, -2)
        step = self.sign * (before - earlier)
        room = np.maximum(2 * step, 0) + (5 if self.sign < 0 else 0.3 * np.abs(before))
        sudden = (before > 60) & (value < 11) if self.sign < 0 else value >= 10
        fits = np.zeros(len(value), bool)
        factors = (10, 100) if self.sign < 0 else (0.1, 0.01)
        for factor in factors:
            further = self.sign * (value * factor - before)
            fits |= (further >= -0.2 * room) & (further <= room)
        return np.asarray(fits & sudden & np.isnan(self._shifted(value, 1)))

    def deciding(self, odd: np.ndarray, limit: float | None) -> np.ndarray:
        """Those of the `odd` readings without which a specimen fails or ends elsewhere."""
        failed = self.sign * (self.value - (np.nan if limit is None else limit)) >= 0
        order = pd.Series(np.arange(len(odd)))

        def settling(used: np.ndarray) -> np.ndarray:
            first = order.where(used & failed).groupby(self.series).transform("min")
            return np.asarray(first.fillna(order.where(used).groupby(self.series).transform("max")))

        return np.asarray(odd & (settling(np.ones(len(odd), bool)) != settling(~odd)))
