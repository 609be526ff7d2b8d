"""Whether a share is written in percent or as a fraction, and whether it behaves as damage."""

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import LOSSES, Target
from ftd_ray.concrete.units import convertible, find_unit
from ftd_ray.data import headers
from ftd_ray.data.errors import Remedy, RowError, UserError
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.infer.specimens import neighbours
from ftd_ray.data.mixes import equal_rows

WHOLE = {"%": 100.0, "fraction": 1.0}
FALL = 0.02
"""A fall by this share of a curve's top is more than a running total of weighings can show."""
_LARGEST_FRACTION = {"modulus": 2, "damage": 1.5, "strength_loss": 1.5}
_LARGEST_MASS_FRACTION = 0.2  # a specimen has long failed at a loss of a fifth


def is_share(unit: str, form: str) -> bool:
    """Whether a column with this unit may hold a share. "MLR" abbreviates, and is no unit."""
    known = find_unit(unit)
    return known.symbol in WHOLE if known else unit in ("", "-") or headers.meaning(unit) == form


def ask_unit(name: str, message: str, *units: str) -> UserError:
    """The question which of `units` a column is in."""
    remedy = Remedy(
        "state its unit", "unit", f"{name}={units[0]}", tuple(f"{name}={u}" for u in units)
    )
    return UserError(message, remedy, kind="unit", column=name, level="question")


def scale_of(draft: Draft, name: str, values: np.ndarray, unit: str) -> str | None:
    """The scale of a column that `is_share`, "%" or "fraction"; None if it could be either.

    One odd cell never decides: the others do, and it is then found to be out of bounds.
    """
    form, stated = str(draft.columns[name].quantity), find_unit(unit)
    if stated and (form != "modulus" or name in draft.given_units):
        return stated.symbol
    before, after = neighbours(draft, np.abs(values))
    if form == "modulus":
        # A first reading that the next dwarfs is the odd cell, as is a 100 before 0.98 and 0.95.
        odd = (after > 10 * values) | ((values > 30) & (after > 0.9) & (after <= 1))
        return _modulus_scale(draft, name, values, np.isnan(before) & ~odd)
    size = np.abs(values)
    large = size > _LARGEST_FRACTION.get(form, _LARGEST_MASS_FRACTION)
    odd = (after < size / 2) | (size > 5 * before) | np.isnan(before)
    small = np.count_nonzero((size > 0) & ~large)
    sound = np.count_nonzero(large & ~odd)
    # One large loss of mass is enough if its curve leads up to it: no specimen loses a fifth.
    if large.sum() > min(small, max(2, small / 10)) or sound > (form in _LARGEST_FRACTION):
        return "%"
    return "fraction" if form in _LARGEST_FRACTION else None


def _modulus_scale(draft: Draft, name: str, values: np.ndarray, first: np.ndarray) -> str:
    """The scale of each curve's first reading. Later ones may fall to nothing."""
    first = first & (values > 0.3) & ((values < 1.3) | (values > 30))
    if not first.any():
        return "%" if np.nanquantile(values, 0.6, method="nearest") > 2 else "fraction"
    fractions, percentages = first & (values < 1.3), first & (values > 30)
    if fractions.any() and percentages.any() and not headers.is_terse(name):
        fewer, more = sorted((fractions, percentages), key=np.count_nonzero)
        if fractions.sum() == percentages.sum() and np.nanmedian(values) < 2:
            fewer, more = more, fewer
        cause = (
            f"{values[fewer][0]:g} stands among values such as {values[more][0]:g}. "
            "Write them all as percentages or all as fractions"
        )
        raise RowError(int(fewer.argmax()), name, cause, kind="two-scales", level="question")
    return "%" if np.median(values[first]) > 2 else "fraction"


def confirm_terse(draft: Draft) -> None:
    """Columns "P" and "D" are damage only if they behave so, and no fuller header is there."""
    named = draft.holding("modulus", "damage")
    has_full_name = any(not headers.is_terse(name) for name in named)
    for name in named:
        if headers.is_terse(name) and name not in draft.given:
            values, form = draft.numbers(name), LOSSES[draft.columns[name].quantity]
            top = np.nanquantile(values, 0.9)
            target = Target(name=name, quantity=form, whole=100 if top > 1.5 else 1)
            cycles = draft.numbers(clock) if (clock := draft.one("cycles")) else values * np.nan
            proven = _behaves_like_damage(target.to_damage(values), cycles, needs_proof=True)
            starts = (cycles == 0).any() or not has_full_name
            if not (is_share(draft.columns[name].unit, form) and proven and starts):
                draft.update(name, quantity=None)


def describe_target(draft: Draft, name: str, values: np.ndarray, unit: str) -> Target:
    """A target whose `quantity` is set only if header and values leave no doubt about it."""
    target = headed_target(draft, name, values, unit)
    clock = draft.one("cycles")
    by_age = bool(clock and draft.columns[clock].quantity == "age")  # damage need not grow with it
    agrees = target.quantity and _behaves_like_damage(
        target.to_damage(values), draft.cycles, by_age
    )
    return target if agrees else Target(name=name, unit=unit, least=target.least)


def headed_target(draft: Draft, name: str, values: np.ndarray, unit: str) -> Target:
    """A target with the `quantity` that its header names, if that is on a known scale."""
    plain, named = Target(name=name, unit=unit), draft.columns[name].quantity
    if np.isnan(values).all():
        return plain
    if named == "scaling" or (named == "mass_loss" and convertible(unit, "kg/m2")):
        if convertible(unit, "kg/m2") and _is_running_total(draft, name, values):
            return Target.of("scaling", name, unit)
        return Target(name=name, unit=unit, least=0)
    if named == "expansion" and convertible(unit, "%"):
        return Target.of("expansion", name, unit)
    form = LOSSES.get(named)
    if not form or not is_share(unit, form) or not (scale := scale_of(draft, name, values, unit)):
        return plain
    as_fractions = form in ("damage", "strength_loss") and np.nanmax(values) <= 1.5
    if scale == "%" and as_fractions and name not in draft.given_units:
        return plain
    return Target(name=name, unit="%" if scale == "%" else "", quantity=form, whole=WHOLE[scale])


def stated_scaling(draft: Draft, name: str) -> str | None:
    """Whether the user or the header calls scaling "cumulative" or "per-reading"."""
    hinted = (key for key in ("per-reading", "cumulative") if headers.hints(name, key))
    return draft.options.scaling_as or next(hinted, None)


def _is_running_total(draft: Draft, name: str, values: np.ndarray) -> bool:
    """Whether scaling is cumulative: as stated, or else because most curves never fall."""
    if said := stated_scaling(draft, name):
        return said == "cumulative"
    series = equal_rows(draft.rows[["curve", "specimen"]])
    before = np.where(draft.cycles > 0, neighbours(draft, values)[0], np.nan)
    means = pd.Series(values).groupby([series, draft.cycles], dropna=False).transform("mean")
    falls = before - means > FALL * pd.Series(values).groupby(series).transform("max")
    return bool(falls.sum() <= 1 or falls.groupby(series).any().mean() <= 0.5)


def _behaves_like_damage(damage: np.ndarray, cycles: np.ndarray, needs_proof: bool) -> bool:
    """Within bounds, nothing at 0 cycles, and not mainly negative, as a *change* would be."""
    known = ~np.isnan(damage)
    within = known & (damage >= -0.5) & (damage <= 1.05)
    if (known & ~within).sum() > max(known.sum() // 50, known.sum() > 4) or not within.any():
        return False
    damage, cycles = damage[within], cycles[within]
    if damage.min() > 0.5 or -damage.min() > max(damage.max(), 0.01) * 2:
        return False
    start = damage[cycles == 0]
    if len(start) and np.quantile(np.abs(start), 0.8) > 0.05 * np.abs(damage).max() + 1e-9:
        return False
    if not needs_proof:
        return True
    if not np.ptp(cycles) > 0 or not np.ptp(damage):
        return False
    return bool(len(start) or np.corrcoef(cycles, damage)[0, 1] > 0.3)
