"""Whether a column is a damage quantity with known physics, and on which scale."""

import numpy as np

from ftd_ray.concrete.quantities import Quantity, Target
from ftd_ray.data import headers
from ftd_ray.data.errors import RowError, UserError

QUANTITIES: dict[str | None, Quantity] = {
    "modulus": "modulus",
    "damage": "damage",
    "mass_loss": "mass_loss",
    "strength_loss": "strength_loss",
}
_FRACTION = ("fraction", "ratio", "1")


def is_terse(header: str) -> bool:
    """Whether a header is as short as "D" or "P", which also stand for diameter and pressure."""
    return headers.split_unit(header)[0].casefold() in ("d", "p", "n", "er")


def describe_target(
    name: str,
    values: np.ndarray,
    cycles: np.ndarray | None = None,
    unit: str | None = None,
    *,
    by_age: bool = False,
) -> Target:
    """A target whose `quantity` is set only if header and values leave no doubt about it.

    `unit` overrides the header's. A modulus on two scales at once is a `RowError`.
    `by_age` says that `cycles` are ages, perhaps of curing, with which damage need not grow.
    """
    unit = headers.split_unit(name)[1] if unit is None else unit
    plain = Target(name=name, unit=unit)
    quantity = QUANTITIES.get(headers.meaning(name))
    measured = ~np.isnan(values)
    abbreviation = headers.meaning(unit) == quantity  # as in "Mass loss rate (MLR)"
    if (
        not quantity
        or not measured.any()
        or not (abbreviation or unit in ("", "-", "%", *_FRACTION))
    ):
        return plain
    whole = whole_of(quantity, values[measured], unit)
    if whole is None:
        return plain
    if quantity == "modulus" and not is_terse(name):
        check_one_scale(name, values)
    target = Target(name=name, unit=unit, quantity=quantity, whole=whole)
    exposure = np.array([]) if cycles is None else cycles[measured]
    agrees = _behaves_like_damage(
        target.to_damage(values[measured]), exposure, by_age or is_terse(name)
    )
    return target if agrees else plain


def check_scale(target: Target, header: str, values: np.ndarray, unit: str) -> None:
    """Refuse new readings of a known quantity that are plainly on the other scale."""
    top = np.nanmax(values, initial=0)
    if target.quantity == "modulus":
        check_one_scale(header, values)
        other = top > 2 if target.whole == 1 else 0.3 < top <= 2
    else:
        other = top > 1.5 or (top > 0 and unit == "%") if target.whole == 1 else unit in _FRACTION
    if target.quantity and other:
        given, learnt = ("percentages", "fractions")[:: 1 if target.whole == 1 else -1]
        raise UserError(
            f"{header!r} holds {given}, but the model learnt {target.name!r} as {learnt}. "
            "Convert the column"
        )


def whole_of(quantity: Quantity, values: np.ndarray, unit: str) -> float | None:
    """100 for percentages, 1 for fractions, None if the values could be either."""
    top = values.max()
    if quantity == "modulus":
        return 100 if top > 2 else 1
    if unit in _FRACTION:
        return 1
    # A specimen has long failed at a mass loss of a fifth, so 0.3 can only be a percentage.
    if quantity == "mass_loss":
        return 100 if unit == "%" or top > 0.2 else None
    if top > 1.5:
        return 100
    return None if unit == "%" else 1


def check_one_scale(name: str, values: np.ndarray) -> None:
    """Refuse a relative modulus that is a percentage in some rows and a fraction in others."""
    fractions, percentages = (values > 0.3) & (values < 1.3), values > 30
    if fractions.any() and percentages.any():
        fewer, more = sorted((fractions, percentages), key=np.count_nonzero)
        raise RowError(
            int(fewer.argmax()),
            name,
            f"{values[fewer][0]:g} stands among values such as {values[more][0]:g}. "
            "Write them all as percentages or all as fractions",
        )


def _behaves_like_damage(damage: np.ndarray, cycles: np.ndarray, needs_proof: bool) -> bool:
    """Within bounds, nothing at 0 cycles, and not mainly negative, as a *change* would be."""
    if damage.min() < -0.5 or damage.max() > 1.05 or damage.min() > 0.5:
        return False
    if -damage.min() > max(damage.max(), 0.01) * 2:
        return False
    start = damage[cycles == 0] if len(cycles) else cycles
    if len(start) and np.quantile(np.abs(start), 0.8) > 0.05 * np.abs(damage).max() + 1e-9:
        return False
    if not needs_proof:
        return True
    if len(np.unique(cycles)) < 2 or not np.ptp(damage):
        return False
    return bool(len(start) or np.corrcoef(cycles, damage)[0, 1] > 0.3)
