"""The standards' indices for one mix: durability factor, frost grade and cycles to failure."""

from math import inf, isnan, nan
from typing import Any, NamedTuple

import numpy as np

from ftd_ray.data import UserError
from ftd_ray.durability.criteria import Criterion
from ftd_ray.durability.options import GradeOptions

GRADE_STEP, TOP_GRADE = 50, 400


class Curve(NamedTuple):
    """One target of one mix, in its own units, at rising cycle counts."""

    criterion: Criterion
    cycles: np.ndarray
    values: np.ndarray


def assess(curves: list[Curve], options: GradeOptions) -> dict[str, Any]:
    """A row of `ftd grade`. What the curves do not settle is NaN, between a low and a high."""
    failures = [cycles_to_failure(curve) for curve in curves]
    failure = min(failures)
    failed = failure < inf
    lasted = failure if failed else min(float(curve.cycles[-1]) for curve in curves)
    kinds = [curve.criterion.kind for curve in curves]
    ended_by = dict.fromkeys(k for k, at in zip(kinds, failures, strict=True) if at == failure)

    moduli = [curve for curve in curves if curve.criterion.kind == "modulus"]
    low, high = min((durability_factor(curve, options) for curve in moduli), default=(nan, nan))
    row: dict[str, Any] = {
        "durability_factor": low if low == high else nan,
        "durability_factor_low": low,
        "durability_factor_high": high,
        "frost_grade": "" if "threshold" in kinds else frost_grade(lasted, failed),
        "cycles_to_failure": failure if failed else nan,
        "cycles_to_failure_low": lasted,
        "cycles_to_failure_high": failure if failed else nan,
        "criterion": " and ".join(ended_by) if failed else "not reached",
    }
    if not isnan(rate := years_per_cycle(options)):
        ends = ("", "_low", "_high")
        row |= {f"years{end}": rate * row[f"cycles_to_failure{end}"] for end in ends}
    return row


def cycles_to_failure(curve: Curve) -> float:
    """Where the limit is first reached, interpolated between readings; infinite if it never is."""
    margin = curve.criterion.margin(curve.values)
    at = int(np.argmax(margin <= 0))
    if margin[at] > 0:
        return inf
    if at == 0:
        return float(curve.cycles[0])
    share = margin[at - 1] / (margin[at - 1] - margin[at])
    return round(float(curve.cycles[at - 1] + share * (curve.cycles[at] - curve.cycles[at - 1])), 6)


def durability_factor(curve: Curve, options: GradeOptions) -> tuple[float, float]:
    """ASTM C666's P·N/M, as a low and a high. They differ only if the test ended early."""
    full, failure = options.test_cycles, cycles_to_failure(curve)
    if failure <= full:
        return ((options.modulus_limit or 60) * failure / full,) * 2
    damage = curve.criterion.target.to_damage(np.interp([full], curve.cycles, curve.values))
    modulus = 100 * (1 - float(damage[0]))
    if curve.cycles[-1] >= full:
        return modulus, modulus
    # At worst it fails with the next cycle; at best it never loses any more.
    return (options.modulus_limit or 60) * float(curve.cycles[-1]) / full, modulus


def frost_grade(cycles: float, failed: bool) -> str:
    """GB/T 50082's grade, for a mix that lasted so many cycles."""
    grade = min(int(cycles // GRADE_STEP) * GRADE_STEP, TOP_GRADE)
    if grade == 0:
        return f"below F{GRADE_STEP}" if failed else "too early to grade"
    return f"F{grade}" if failed else f"at least F{grade}"


def years_per_cycle(options: GradeOptions) -> float:
    """NaN unless the user has said how the laboratory relates to the field."""
    if options.cycles_per_year and options.lab_to_field:
        return options.lab_to_field / options.cycles_per_year
    if options.cycles_per_year or options.lab_to_field:
        raise UserError("years of service need both --cycles-per-year and --lab-to-field")
    return nan
