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
_FAIL_CHANCE, _PASS_CHANCE = 0.05, 0.99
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

    @cached_property
    def chance(self) -> float:
        """Of a pass. Only readings make it 0 or 1; it is NaN if the run has no intervals."""
        if self._settled is not None:
            return float(self._settled)
        if not self._has_samples:
            return nan
        tests, standard = self._samples, self.standard
        passed = verdict(tests).passed
        for name, limit in standard.limits.items() if not standard.require else ():
            if (curve := tests.curves.get(name)) and not curve.irreversible:
                passed = curve.margin(tests.value(name, standard.cycles).low, limit) > 0
        return float(np.clip(passed.mean(), 0.001, 0.999))

    @property
    def call(self) -> str:
        if self._settled is not None:
            return PASSED if self._settled else FAILED
        if not self.mix.curves:
            return UNTESTED
        if self.chance <= _FAIL_CHANCE:
            return LIKELY_TO_FAIL
        halfway = self.read_to >= _LEAST_SHARE * self.standard.last_cycle
        return LIKELY_TO_PASS if halfway and self.chance >= _PASS_CHANCE else KEEP_TESTING

    @property
    def cautions(self) -> list[str]:
        end = min(self.known_to.values(), default=inf)
        judged = self.standard.measures and self.standard.last_cycle > end
        return [f"the chance looks past the study's last reading, at {end:g}"] if judged else []

    def ending_at(self, cycles: float) -> "Outlook":
        return replace(self, standard=self.standard.replace(cycles=cycles))

    def grade(self, options: GradeOptions) -> dict[str, Any]:
        """The columns of `ftd grade`, with 90% ranges, and the `basis` that they rest on."""
        read = self._measured
        if read and (self.read_to >= self.standard.last_cycle or _all_failed(read)):
            return _first(grade_columns(read, options)) | {"basis": "measured"}
        cut = {n: _cut(c, end) for n, end in self.known_to.items() if (c := self.curves.get(n))}
        known = replace(self, curves={**self.curves, **cut}) if cut else self
        found = _first(grade_columns(known._assess(slice(1)), options))
        ranges = _ranges(known._samples, found, options)
        found |= ranges if self._has_samples else {n: nan for n in ranges if n != "notes"}
        if self.standard.require:
            found["result"] = verdict(read).words[0] if read else "undecided"
        return found | {"basis": "forecast" if read else "predicted"}

    def remarks(self) -> list[str]:
        """Specimens that failed or were lost, and quantities that the grade lacks."""
        found = [*specimen_remarks(self.mix, self._measured, 0)] if self._measured else []
        covered = coverage_remarks(replace(self.mix, curves=dict(self.curves)), self.standard)
        return [str(each) for each in [*found, *(r for r in covered if r.kind == "unmeasured")]]

    @cached_property
    def _measured(self) -> Assessment | None:
        curves = {name: replace(c, values=c.values[None]) for name, c in self.mix.curves.items()}
        return Assessment(self.standard, curves, measured=True) if curves else None

    @cached_property
    def _settled(self) -> bool | None:
        """The result that the readings prove, if any."""
        if not self._measured or not all(c.irreversible for c in self.mix.curves.values()):
            return None
        passed, failed = verdict(self._measured)
        return False if failed[0] else True if passed[0] else None

    @cached_property
    def _samples(self) -> Assessment:
        return self._assess(slice(1, None))

    @property
    def _has_samples(self) -> bool:
        return not any(np.isnan(curve.values[-1]).any() for curve in self.curves.values())

    def _assess(self, which: slice) -> Assessment:
        curves = {name: replace(c, values=c.values[which]) for name, c in self.curves.items()}
        return Assessment(self.standard, curves)


def _all_failed(tests: Assessment) -> bool:
    """Whether the test is over, as every specimen has reached a limit that ends it."""
    ends = (at for name, at in tests.specimen_failures.items() if name in tests.standard.limits)
    return any(np.isfinite(at).all() for at in ends)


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
    ranges = {n: (interval_ends(b.low)[0], interval_ends(b.high)[1]) for n, b in bounds.items()}
    lasted, failed = interval_ends(failure.low), interval_ends(failure.high)
    ranges["cycles_to_failure"] = lasted[0], failed[1]
    if rate := options.years_per_cycle:
        ranges["years"] = rate * lasted[0], rate * failed[1]
    found: dict[str, Any] = {}
    for end, side in enumerate(("low", "high")):
        found |= {f"{n}_{side}": r[end] if r[end] < inf else nan for n, r in ranges.items()}
        found[f"frost_grade_{side}"] = grade_name(standard, lasted[end], failed[end])
    is_damage = all(curve.irreversible for curve in tests.curves.values())
    if is_damage and failed[0] < inf and np.isnan(central["cycles_to_failure"]):
        share = np.mean(failure.high < inf)
        found["notes"] = f"may fail from {lasted[0]:.0f} cycles on (chance {share:.0%})"
    return found
