"""What must be settled before readings are graded or forecast."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import FORMS, MEASURANDS
from ftd_ray.concrete.units import dimension
from ftd_ray.data import headers
from ftd_ray.data.errors import Finding, Remedy
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.infer.implausible import odd_readings
from ftd_ray.data.infer.mixes import equal_rows
from ftd_ray.data.infer.roles import SUMMARY
from ftd_ray.data.table import row_ranges

_MEASURING = ("share", "mass", "mass per area", "frequency", "stress", "speed", "transit time")


def _ask(kind: str, message: str, *remedies: Remedy, column: str | None = None) -> Finding:
    return Finding(level="question", kind=kind, message=message, column=column, remedies=remedies)


def reading_findings(
    draft: Draft, readings: pd.DataFrame, limits: Mapping[str, float]
) -> Iterator[Finding]:
    """The questions and warnings about the output of `measure`."""
    used = set(readings["column"]) | set(draft.holding(*FORMS))
    for finding in draft.findings:
        if finding.kind == "sentinel" and finding.column in used:
            code = draft.sheet.columns[str(finding.column)][finding.rows[0]]
            message = finding.message.replace("and is read as blank", "but may mean a failure")
            remedies = (Remedy("read it as blank", "blank", str(code)), *finding.remedies)
            yield finding.model_copy(
                update={"level": "question", "message": message, "remedies": remedies}
            )
    yield from _read_twice(draft, readings)
    yield from odd_readings(draft, readings, limits)
    yield from _gains_in_mass(draft, readings, limits.get("mass_loss", 5))
    yield from _curves_in_fractions(draft, readings)


def _read_twice(draft: Draft, readings: pd.DataFrame) -> Iterator[Finding]:
    """Two readings of one specimen at one count that are too far apart to be averaged."""
    point = ["mix", "specimen", "quantity", "cycles"]
    again = readings[readings.duplicated(point, keep=False)]
    for (mix, specimen, quantity, cycles), twice in again.groupby(point):
        noise = MEASURANDS[quantity].noise if quantity in MEASURANDS else None
        if noise and np.ptp(twice["value"].to_numpy()) > noise / 3:
            lines = row_ranges(draft.sheet.lines[row] for row in twice["row"])
            message = (
                f"specimen {specimen!r} of {mix!r} has different readings at {cycles:g} cycles, in "
                f"{lines}. Give each specimen a name of its own"
            )
            remedy = Remedy("name the column that tells them apart", "specimen")
            finding = _ask("read-twice", message, remedy, column=twice["column"].iloc[0])
            yield finding.model_copy(update={"rows": tuple(twice["row"].tolist())})
            return


def _gains_in_mass(draft: Draft, readings: pd.DataFrame, limit: float) -> Iterator[Finding]:
    """Laboratories write a loss with either sign. Ask where the other would fail a mix."""
    for name, loss in readings.query("quantity == 'mass_loss'").groupby("column")["value"]:
        column = draft.columns[str(name)]
        said = name in draft.given and (draft.options.mass_loss or draft.options.mass_change)
        if column.quantity != "mass" and not said and -loss.min() >= max(limit, loss.max()):
            yield _ask(
                "mass-sign",
                f"{name!r} reads as a gain in mass of {-loss.min():.3g}%, which may be a loss",
                Remedy("say that a loss is positive", "mass_loss", name),
                Remedy("say that a loss is negative", "mass_change", name),
                column=column.name,
            )


def _curves_in_fractions(draft: Draft, readings: pd.DataFrame) -> Iterator[Finding]:
    """Damage with no unit, in percent for some mixes, that would fail others as a fraction."""
    for name in draft.holding("damage"):
        tops = readings[readings["column"] == name].groupby("mix")["raw"].max()
        small = tops[(tops >= 0.4) & (tops <= 1)]
        if len(small) and (tops > 10).any() and not draft.columns[name].unit:
            message = (
                f"{name!r} is in percent, but could be a fraction in {headers.listed(small.index)}"
            )
            remedy = Remedy("say that all are percentages", "unit", f"{name}=%")
            yield _ask("two-scales", message, remedy, column=name)


def structure_questions(draft: Draft, readings: pd.DataFrame) -> Iterator[Finding]:
    """Whether the exposure counts cycles, and whether all that changes along a test is known."""
    clock, unknown = str(draft.one("cycles")), unexplained(draft, readings)
    frost = set(readings["quantity"]) - {"strength"}
    if frost and draft.columns[clock].quantity != "cycles" and not draft.options.cycles:
        likely = next((name for name in unknown if draft.numbers(name).min() == 0), clock)
        message = f"cannot tell which column counts freeze-thaw cycles: {clock!r} may be a time"
        yield _ask("which-cycles", message, Remedy("name it", "cycles", likely), column=clock)
    for name in unknown if not draft.options.target else ():
        yield unknown_readings(draft, name)


def unknown_readings(draft: Draft, name: str) -> Finding:
    """The question about one of the `unexplained` columns."""
    values = draft.numbers(name)
    first = values[np.nanargmin(np.where(np.isnan(values), np.nan, draft.cycles))]
    if first in (1, 100):
        forms = ["modulus", "mass"]
    elif first > 20:
        forms = ["frequency", "mass", "transit_time"]
    else:
        forms = ["mass_loss", "damage", "scaling", "expansion"]
    return _ask(
        "unknown-readings",
        f"{name!r} changes along the tests, but its header does not say what it measures",
        *(Remedy(f"read it as {form.replace('_', ' ')}", form, name) for form in forms),
        Remedy("leave it out", "ignore", name),
        column=name,
    )


def unexplained(draft: Draft, readings: pd.DataFrame) -> list[str]:
    """The columns of numbers that drift along the curves, and that nothing accounts for."""
    series = equal_rows(draft.rows[["curve", "specimen"]])
    found = []
    for name, column in draft.columns.items():
        values = draft.numbers(name) if column.role in ("input", "ignored") else np.array([np.nan])
        if np.isnan(values).all() or name in draft.given or column.ingredient or column.quantity:
            continue
        if _drifts(series, draft.cycles, values) and not (
            _is_accounted_for(draft, name) or _restates(values, readings)
        ):
            found.append(name)
    return found


def _is_accounted_for(draft: Draft, name: str) -> bool:
    """Whether its header or its cells show what a column is, and that is no damage."""
    column, values = draft.columns[name], draft.numbers(name)
    if column.kind != "number" and len(np.unique(values[~np.isnan(values)])) < 3:
        return True
    if headers.meaning(name) in ("after_test", "remark", "fold") or column.evidence == SUMMARY:
        return True
    if headers.hints(name, "answer"):  # as in the output of an earlier prediction
        return True
    falls = (
        pd.Series(values).corr(pd.Series(draft.cycles)) < -0.5
        if headers.hints(name, "id")
        else True
    )
    is_id = not falls and not (values % 1 > 0).any()
    counts_rows = (np.diff(values) == 1).all() and (
        values[0] > 0 or draft.rows["curve"].nunique() > 1
    )
    is_setting = headers.hints(name, "time") or dimension(column.unit) in ("time", "temperature")
    if dimension(column.unit) in _MEASURING or headers.hints(name, "pulse"):
        return headers.hints(name, "climate")
    return bool(is_id or counts_rows or is_setting or headers.hints(name, "climate"))


def _drifts(series: np.ndarray, cycles: np.ndarray, values: np.ndarray) -> bool:
    """Whether values go somewhere along the curves, rather than stay put or scatter."""
    rows = pd.DataFrame({"series": series, "at": cycles, "value": values})
    curves = rows.groupby("series")
    # A loss is often left blank at the start, and may be written at the end only.
    blank_start = (
        rows["value"].isna() & (rows["at"] == 0) & (curves["value"].transform("count") == 1)
    )
    rows.loc[blank_start, "value"] = 0
    points = rows.dropna().groupby(["series", "at"])["value"].mean()
    steps = points.groupby("series").diff()
    net, path = steps.groupby("series").sum().abs(), steps.abs().groupby("series").sum()
    steady = (net > 0.9 * path) & (net > 3 * path.median())
    return bool(path.sum() > 1e-9 and (net.sum() > 0.45 * path.sum() or steady.any()))


def _restates(values: np.ndarray, readings: pd.DataFrame) -> bool:
    """Whether a column is the relative modulus that other readings give, worked out by hand."""
    modulus = readings[readings["quantity"] == "modulus"]
    own, known = values[modulus["row"].to_numpy(int)], modulus["value"].to_numpy(float)
    covers = len(own) >= np.count_nonzero(~np.isnan(values))
    return bool(covers) and any(np.nanmax(np.abs(own * whole - known)) <= 0.6 for whole in (1, 100))
