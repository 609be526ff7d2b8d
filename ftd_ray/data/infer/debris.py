"""The material that scales off a surface, as a running total per area."""

import numpy as np
import pandas as pd

from ftd_ray.concrete.units import convert, convertible, dimension, find_unit
from ftd_ray.data import headers
from ftd_ray.data.errors import Remedy, RowError, UserError
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.infer.references import reference
from ftd_ray.data.infer.scales import FALL, ask_unit, stated_scaling
from ftd_ray.data.limits import SMALLEST_AREA


def cumulative_scaling(draft: Draft, name: str, part: pd.DataFrame) -> np.ndarray:
    """Cumulative scaled material in kg/m²."""
    raw, unit = part["raw"].to_numpy(), part["unit"].iloc[0]
    if dimension(unit) == "mass" or (not unit and draft.options.area):
        area = reference(draft, "area", "mm2")
        if area is None or not (area[~np.isnan(raw)] >= SMALLEST_AREA).all():
            message = f"{name!r} was weighed, but scaling is graded per area of test surface"
            remedy = Remedy("give a specimen's test surface in mm²", "area")
            raise UserError(message, remedy, kind="area", column=name, level="question")
        values = 1000 * convert(raw, unit or "g", "g") / area
    elif convertible(unit, "kg/m2"):
        if draft.options.area and any(each.name == name for each in draft.sheet.definitions):
            message = f"the formula for {name!r} has its own area: give the area in one place"
            raise UserError(message, kind="area", column=name, option="area")
        values = convert(raw, unit, "kg/m2")
    else:
        raise ask_unit(name, f"{name!r} could be in g, g/m² or kg/m²", "kg/m2", "g/m2", "g")
    along = part.assign(value=values).dropna(subset="value").sort_values("cycles", kind="stable")
    last = along["raw"][along["cycles"] == along["cycles"].max()]
    in_grams = find_unit(unit) == find_unit("g/m2") and name not in draft.given_units
    if in_grams and last.max() < 5 and (last % 0.5).any():  # or "1.900" has a thousands separator
        message = f"{name!r} ends at {last.max():g} g/m², so little that it may be kg/m²"
        raise ask_unit(name, message, "kg/m2", "g/m2")
    if _is_cumulative(draft, name, along):
        return values
    _check_no_gap(name, part.assign(value=values))
    return np.asarray(along.groupby(["mix", "specimen"])["value"].cumsum().reindex(part.index))


def _check_no_gap(name: str, part: pd.DataFrame) -> None:
    """Refuse a weighing that one specimen lacks, since all of its later totals would lack it."""
    is_read = part["value"].notna()
    ends = part["cycles"].where(is_read).groupby([part["mix"], part["specimen"]]).transform("max")
    was_due = (part["value"] > 0).groupby([part["mix"], part["cycles"]]).transform("any")
    if (gaps := was_due & ~is_read & (part["cycles"] < ends) & (part["specimen"] != "")).any():
        cause = "this weighing is missing. Fill it in, with 0 if it is part of the next one"
        raise RowError(int(gaps.idxmax()), name, cause, kind="missing-weighing", level="question")


def _is_cumulative(draft: Draft, name: str, along: pd.DataFrame) -> bool:
    """Whether scaling is a running total, which its header or the user must say."""
    said = stated_scaling(draft, name)
    specimens = [along["mix"], along["specimen"]]
    steps = along["value"].where(along["cycles"] > 0).groupby(specimens).diff()
    if said == "per-reading" or steps.isna().all():
        return said != "per-reading"
    if along.duplicated(["mix", "specimen", "cycles"]).any():
        return True  # the specimen that was read twice is asked about
    falls = steps < -FALL * along["value"].groupby(specimens).transform("max")
    cumulative = Remedy("take each as the total so far", "scaling_as", "cumulative")
    summed = Remedy("add the readings up", "scaling_as", "per-reading")
    if falls.any() and not draft.options.scaling_as:
        row = int(falls.idxmax())
        cause = "scaling falls here, which a running total cannot. Correct the cell if it is wrong"
        raise RowError(row, name, cause, summed, cumulative, kind="scaling", level="question")
    # The standards define scaling as a total per area. Grams, or another word, may be one weighing.
    is_total = headers.hints(name, "scaling") and not headers.hints(name, "collected")
    is_total &= dimension(along["unit"].iloc[0]) == "mass per area"
    is_total &= all(each.name != name for each in draft.sheet.definitions)
    if said or (is_total and not _is_steady_per_reading(along)):
        if not said:
            message = f"Took each reading of {name!r} as the total so far, since none falls."
            draft.say("note", "scaling", message, summed, column=name)
        return True
    message = f"{name!r} could hold each reading's own debris, or the total so far"
    raise UserError(message, summed, cumulative, kind="scaling", column=name, level="question")


def _is_steady_per_reading(along: pd.DataFrame) -> bool:
    """Whether the values, as each interval's own debris, would show no rise in its rate."""
    means = along[along["cycles"] > 0].groupby("cycles")["value"].mean()
    rates = means.to_numpy() / np.diff(means.index, prepend=0)
    return bool(rates[-1] < 1.4 * rates[0])
