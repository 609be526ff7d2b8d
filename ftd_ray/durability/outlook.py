"""One mix's chance, grade and call, read from samples of its curves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan
from typing import Any

import numpy as np

from ftd_ray.durability.assessment import Assessment, grade_name
from ftd_ray.durability.columns import grade_columns
from ftd_ray.durability.continuation import interval_ends
from ftd_ray.durability.curves import Curve
from ftd_ray.durability.measured import Mix
from ftd_ray.durability.options import GradeOptions
from ftd_ray.durability.remarks import coverage_remarks, specimen_remarks
from ftd_ray.durability.standards import Standard
from ftd_ray.durability.verdicts import verdict

FAILED, PASSED = "failed", "passed"
LIKELY_TO_FAIL, LIKELY_TO_PASS = "very likely to fail", "very likely to pass"
KEEP_TESTING, UNTESTED = "keep testing", "not tested yet"
_FAIL_CHANCE, _PASS_CHANCE = 0.05, 0.98
"""A wrong pass puts bad concrete in a structure, so it takes more evidence than a wrong fail."""
_LEAST_SHARE = 0.5
"""Of the test, before a pass is called: early readings say too little about a late collapse."""


@dataclass(frozen=True)
class Outlook:
    standard: Standard
    mix: Mix
    """Its readings, under the names that the standard judges."""
    curves: Mapping[str, Curve]
    """(1 + samples, specimens, cycles): the forecast itself, and then the samples."""
    known_to: Mapping[str, float]
    """For curves with no reading, the end of the study. No grade is given past it."""

    @cached_property
    def read_to(self) -> float:
        return min((float(curve.cycles[-1]) for curve in self.mix.curves.values()), default=0.0)

    def chance(self, standard: Standard) -> float:
        """Of a pass by `standard`. Readings that settle it make it 0 or 1."""
        if (settled := self._settled(standard)) is not None:
            return float(settled)
        tests = self._samples(standard, self.curves)
        if any(np.isnan(curve.values).any() for curve in tests.curves.values()):
            return nan
        for name, limit in standard.limits.items() if not standard.require else ():
            if (curve := tests.curves.get(name)) and not curve.irreversible:
                return float(
                    np.mean(curve.margin(tests.value(name, standard.cycles).low, limit) > 0)
                )
        return float(np.clip(verdict(tests).passed.mean(), 0.001, 0.999))

    def call(self, chance: float) -> str:
        if (settled := self._settled(self.standard)) is not None:
            return PASSED if settled else FAILED
        if not self.mix.curves:
            return UNTESTED
        if chance <= _FAIL_CHANCE:
            return LIKELY_TO_FAIL
        halfway = self.read_to >= _LEAST_SHARE * self.standard.last_cycle
        return LIKELY_TO_PASS if halfway and chance >= _PASS_CHANCE else KEEP_TESTING

    def grade(self, options: GradeOptions) -> dict[str, Any]:
        """The columns of `ftd grade`, with 90% ranges, and the `basis` that they rest on."""
        tests = self._measured(self.standard)
        if tests and (self.read_to >= self.standard.last_cycle or self._all_failed(tests)):
            return _first(grade_columns(tests, options)) | {"basis": "measured"}
        curves = {name: _cut(c, self.known_to.get(name, inf)) for name, c in self.curves.items()}
        central = {name: replace(curve, values=curve.values[:1]) for name, curve in curves.items()}
        found = _first(grade_columns(Assessment(self.standard, central), options))
        found |= _ranges(self._samples(self.standard, curves), found, options)
        if self.standard.require:
            found["result"] = verdict(tests).words[0] if tests else "undecided"
        return found | {"basis": "forecast" if tests else "predicted"}

    def remarks(self) -> list[str]:
        """Specimens that failed or were lost, and quantities that the grade lacks."""
        tests = self._measured(self.standard)
        found = [*specimen_remarks(self.mix, tests, 0)] if tests else []
        covered = coverage_remarks(replace(self.mix, curves=dict(self.curves)), self.standard)
        return [str(each) for each in [*found, *(r for r in covered if r.kind == "unmeasured")]]

    def _measured(self, standard: Standard) -> Assessment | None:
        curves = {name: replace(c, values=c.values[None]) for name, c in self.mix.curves.items()}
        return Assessment(standard, curves, measured=True) if curves else None

    def _settled(self, standard: Standard) -> bool | None:
        tests = self._measured(standard)
        if tests is None or not all(curve.irreversible for curve in tests.curves.values()):
            return None
        passed, failed = verdict(tests)
        return False if failed[0] else True if passed[0] else None

    @staticmethod
    def _all_failed(tests: Assessment) -> bool:
        """Whether the test is over, as every specimen has reached a limit that ends it."""
        ends = tests.specimen_failures
        return any(
            np.isfinite(at).all() for name, at in ends.items() if name in tests.standard.limits
        )

    @staticmethod
    def _samples(standard: Standard, curves: Mapping[str, Curve]) -> Assessment:
        return Assessment(standard, {n: replace(c, values=c.values[1:]) for n, c in curves.items()})


def _first(columns: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {name: values[0] for name, values in columns.items()}


def _cut(curve: Curve, end: float) -> Curve:
    kept = np.searchsorted(curve.cycles, end, side="right")
    return replace(curve, cycles=curve.cycles[:kept], values=curve.values[..., :kept])


def _ranges(tests: Assessment, central: dict[str, Any], options: GradeOptions) -> dict[str, Any]:
    """The 5th percentile of each index's low bound, and the 95th of its high bound."""
    standard, failure = tests.standard, tests.failure
    bounds = {"durability_factor": tests.durability_factor}
    bounds |= {n: tests.value(n, standard.cycles) for n in standard.measures if n in central}
    ranges = {
        name: (interval_ends(low)[0], interval_ends(high)[1])
        for name, (low, high) in bounds.items()
    }
    lasted, failed = interval_ends(failure.low), interval_ends(failure.high)
    ranges["cycles_to_failure"] = lasted[0], failed[1]
    if rate := options.years_per_cycle:
        ranges["years"] = rate * lasted[0], rate * failed[1]
    known = not any(np.isnan(curve.values).any() for curve in tests.curves.values())
    found: dict[str, Any] = {}
    for end, side in enumerate(("low", "high")):
        found |= {
            f"{n}_{side}": r[end] if known and r[end] < inf else nan for n, r in ranges.items()
        }
        found[f"frost_grade_{side}"] = grade_name(standard, lasted[end], failed[end]) * known
    is_damage = all(curve.irreversible for curve in tests.curves.values())
    if known and is_damage and failed[0] < inf and np.isnan(central["cycles_to_failure"]):
        share = np.mean(failure.high < inf)
        found["notes"] = f"may fail from {lasted[0]:.0f} cycles on: a {share:.0%} chance"
    return found
