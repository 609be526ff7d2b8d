"""Grades of measured readings: per specimen, and then per mix by the standard's rule."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.concrete.expressions.tree import Bounds
from ftd_ray.data import Finding, Readings, Remedy, Source
from ftd_ray.data.errors import checked
from ftd_ray.data.remarks import Remark, Remarks, in_words, remark
from ftd_ray.durability.grading.assessment import (
    NO_GRADE,
    Assessment,
    Decision,
    class_verdict,
    classes,
    verdict,
)
from ftd_ray.durability.grading.mixes import Mix, batches
from ftd_ray.durability.grading.reading import read_test
from ftd_ray.durability.grading.remarks import coverage_remarks, method_remarks, specimen_remarks
from ftd_ray.durability.grading.selection import Exclusion, Selector
from ftd_ray.durability.options import GradeOptions, LabOptions
from ftd_ray.durability.rounding import Rounding
from ftd_ray.durability.standards.standard import STANDARDS, Standard

_FILE_PLACES = 4


def grade(table: Source, **options: Any) -> pd.DataFrame:
    """One row per mix, from its readings. `options` are the fields of `LabOptions`."""
    return grade_readings(table, **options).grades


def grade_readings(table: Source, **options: Any) -> "GradedTests":
    """Grade a table, and keep each specimen's results and all that a test report needs."""
    settings = checked(LabOptions, options)
    selector = Selector(settings)
    readings, standard, named, mixes = read_test(table, settings, selector)
    if settings.rounding:
        standard = standard.replace(rounding=Rounding(settings.rounding))
    return GradedTests(standard, named, readings, mixes, settings, list(selector.excluded.values()))


@dataclass(frozen=True)
class GradedTests:
    """The mixes of one table, under one standard."""

    standard: Standard
    named: bool
    """Whether the user or the sheet named the standard. If not, the readings chose it."""
    readings: Readings
    mixes: list[Mix]
    options: LabOptions
    excluded: list[Exclusion]

    @property
    def borrows_grade(self) -> bool:
        """Whether another standard lends a grade: if one is required, or no method was named."""
        return bool(self.standard.graded_by) and self.standard.gives_grade(self.named)

    @property
    def findings(self) -> list[Finding]:
        """How the table was read, and which standard it chose."""
        if self.named or not self.standard.title:
            return list(self.readings.findings)
        titles = dict.fromkeys([self.standard.title, self.standard.grading.title])
        chosen = Finding(
            level="note",
            kind="standard-chosen",
            message=f"Graded by {' and '.join(titles)} ({self.standard.name}), by default.",
            remedies=(Remedy("name the method", "standard", choices=tuple(STANDARDS)),),
        )
        return [*self.readings.findings, chosen]

    @cached_property
    def grades(self) -> pd.DataFrame:
        """One row per mix, as `ftd grade` writes it."""
        return in_words(self.values)

    @cached_property
    def values(self) -> pd.DataFrame:
        """One row per mix, with its `FrostGrade` and its `Remarks` still as values."""
        return self.standard.rounding.table(self.exact, _FILE_PLACES)

    @cached_property
    def exact(self) -> pd.DataFrame:
        """One row per mix before any rounding, from which each printed number is rounded once."""
        columns = [
            {"mix": [mix.name for mix in batch]} | grade_columns(tests, self.options)
            for batch, tests in self._batches
        ]
        frame = pd.DataFrame({"mix": [mix.name for mix in self.mixes]})
        frame = frame.merge(_stacked(columns), how="left").assign(standard=self.standard.name)
        frame["result"] = frame["result"].fillna(
            Decision.UNDECIDED.value if self.standard.requirements else ""
        )
        if not self.standard.gives_grade(self.named):
            frame = frame.assign(frost_grade=NO_GRADE)
        # A table that names no standard, and asks for no pass, has no method to deviate from.
        strict = self.named or bool(self.standard.requirements)
        notes = [Remarks.of(self.remarks(mix, strict)) for mix in self.mixes]
        return _in_order(frame.assign(notes=notes))

    @cached_property
    def specimens(self) -> pd.DataFrame:
        """One row per specimen, with its last readings. Crushed cubes have one for each check."""
        return self.standard.rounding.table(self.exact_specimens, _FILE_PLACES)

    @cached_property
    def exact_specimens(self) -> pd.DataFrame:
        """The rows of `specimens` before any rounding."""
        keys = ["mix", "specimen", "cycles"] if self.standard.destructive else ["mix", "specimen"]
        rows = self.readings.frame.sort_values(["cycles", "row"], kind="stable")
        frame = rows.groupby(keys, as_index=False).agg(cycles=("cycles", "max"), row=("row", "min"))
        last = rows.groupby([*keys, "quantity"])["value"].last().unstack()
        frame = frame.sort_values("row").drop(columns="row").join(last, on=keys)
        if not self.standard.destructive:
            indices = _stacked([specimen_columns(*batch) for batch in self._batches])
            frame = frame.drop(columns="scaling", errors="ignore").merge(indices, how="left")
        order = {mix.name: position for position, mix in enumerate(self.mixes)}
        frame = frame.sort_values("mix", key=lambda names: names.map(order), kind="stable")
        return frame.reset_index(drop=True)

    def remarks(self, mix: Mix, on_method: bool = True) -> list[Remark]:
        """All there is to say about a mix beside its grade."""
        if not mix.curves:
            return [remark("empty")]
        label = [remark("simulated")] if self.readings.simulated else []
        found = [
            *(
                remark("excluded", specimen=each.specimen, reason=each.reason)
                for each in self.excluded
                if each.mix == mix.name
            ),
            *(r for r in self._outcome_remarks[mix.name] if on_method or r.kind != "unfinished"),
            *coverage_remarks(mix, self.standard),
            *(method_remarks(mix, self.standard) if on_method else ()),
            *self._cell_notes[mix.name],
            *self._warnings[mix.name],
            *label,
        ]
        return [each for each in found if not self._concerns_unused_rule(each)]

    def assessment(self, mix: Mix) -> Assessment:
        """The assessment of one mix alone, which must have readings."""
        known = {name: np.array(value) for name, value in mix.known.items()}
        return Assessment(self.standard, mix.curves, measured=True, known=known)

    @cached_property
    def unfinished(self) -> list[str]:
        """The mixes whose tests have not ended, so that their results are interim."""
        ended = {
            mix.name
            for batch, tests in self._batches
            for mix, has_ended in zip(batch, _has_ended(tests), strict=True)
            if has_ended
        }
        return [mix.name for mix in self.mixes if mix.name not in ended]

    def _concerns_unused_rule(self, each: Remark) -> bool:
        """Whether a remark is only about the limits behind a grade that is not given."""
        own = self.standard
        asks_cycles = any(r.subject == "cycles_to_failure" for r in own.requirements)
        return (
            not (self.borrows_grade or asks_cycles)
            and each.kind in ("unmeasured", "short", "failed")
            and each.values["quantity"] not in (*own.measures, *own.limits)
        )

    @cached_property
    def _batches(self) -> list[tuple[list[Mix], Assessment]]:
        return list(batches(self.mixes, self.standard))

    @cached_property
    def _outcome_remarks(self) -> dict[str, list[Remark]]:
        found = {}
        for batch, tests in self._batches:
            for position, mix in enumerate(batch):
                found[mix.name] = list(specimen_remarks(mix, tests, position))
            for position, reason in _open_questions(tests):
                found[batch[position].name].append(reason)
        return found

    @cached_property
    def _cell_notes(self) -> dict[str, list[Remark]]:
        found = defaultdict(list)
        for mix, specimen, cycles, text in self.readings.notes:
            kind = "noted-on-specimen" if specimen else "noted"
            found[mix].append(remark(kind, specimen=specimen, cycles=cycles, text=text))
        return found

    @cached_property
    def _warnings(self) -> dict[str, list[Remark]]:
        """What reading the table found, under the mixes whose rows it is about.

        A finding on hidden cells is left out, since it may quote them.
        """
        frame, sheet, found = self.readings.frame, self.readings.sheet, defaultdict(list)
        for finding in self.readings.findings:
            column, rows = finding.column or "", finding.rows or range(len(sheet))
            is_hidden = column in sheet.columns and all(sheet.is_hidden(r, column) for r in rows)
            if finding.level == "warning" and not is_hidden:
                about = frame[frame["row"].isin(finding.rows)] if finding.rows else frame
                for name in about["mix"].unique():
                    found[name].append(remark("finding", message=finding.message.rstrip(".")))
        return found


def _has_ended(tests: Assessment) -> np.ndarray:
    """Whether each test has run its length, or has met its standard's rule for stopping early."""
    standard = tests.standard
    end = max(curve.cycles[-1] for curve in tests.curves.values())
    is_decided = verdict(tests).decisions != Decision.UNDECIDED
    if not standard.measures:  # no standard sets a length
        return is_decided if standard.requirements else tests.failure.at < inf
    if end >= standard.last_cycle:
        return np.ones(tests.shape, bool)
    if standard.has_durability_factor and "modulus" in tests.curves:
        is_read = ~np.isnan(tests.curves["modulus"].values[..., -1])
        return np.asarray(~(is_read & np.isnan(tests.specimen_factors.settled)).any(axis=-1))
    is_for_grade = any(each.subject == "frost_grade" for each in standard.requirements)
    return np.asarray((tests.failure.high < inf) | (is_for_grade & is_decided))


def _open_questions(tests: Assessment) -> Iterator[tuple[int, Remark]]:
    """Why a test's result is open, or may yet change, where its grade does not show why."""
    standard, failure = tests.standard, tests.failure
    for needed in (each.value for each in standard.requirements if each.subject == "frost_grade"):
        for position in np.flatnonzero((failure.proven < needed) & (needed <= failure.low)):
            yield int(position), remark("interpolated", cycles=failure.proven[position])
    end = max(curve.cycles[-1] for curve in tests.curves.values())
    longest = max((each.at or 0 for each in standard.class_conditions), default=0)
    if standard.cycles <= end < longest:
        lowest = class_verdict(tests, list(standard.classes)[-2])
        for position in np.flatnonzero(
            (lowest.decisions == Decision.UNDECIDED) & (classes(tests) != "")
        ):
            yield int(position), remark("extendable", cycles=longest)
    # A test for a grade ends wherever its client's grade does.
    if end < standard.cycles and (
        standard.requirements or (standard.measures and not standard.grades)
    ):
        is_open = verdict(tests).decisions == Decision.UNDECIDED if standard.requirements else True
        for position in np.flatnonzero(is_open & ~(failure.at < inf)):
            yield int(position), remark("unfinished", cycles=end, full=standard.cycles)


def _stacked(parts: list[dict[str, Any]]) -> pd.DataFrame:
    """The batches' columns, one below the other."""
    names = dict.fromkeys(name for part in parts for name in part)
    blanks = [np.full(len(part["mix"]), nan) for part in parts]
    return pd.DataFrame(
        {
            name: np.concatenate([p.get(name, b) for p, b in zip(parts, blanks, strict=True)])
            for name in names
        }
    )


_INDICES = ["durability_factor", "frost_grade", "cycles_to_failure", "criterion", "years"]
_SCALING = ["scaling", "scaling_sd", "modulus", "class"]
_WORDS = ["criterion", "class", "result"]


def grade_columns(tests: Assessment, options: GradeOptions) -> dict[str, np.ndarray]:
    """Each test's indices. What its curves do not settle is NaN, between a low and a high."""
    standard, failure = tests.standard, tests.failure
    columns = {
        **_with_bounds("durability_factor", tests.durability_factor),
        "frost_grade": tests.frost_grade,
        "cycles_to_failure": _finite(failure.at),
        "cycles_to_failure_low": failure.low,
        "cycles_to_failure_high": _finite(failure.high),
        "criterion": tests.criterion,
        "result": verdict(tests).decisions if standard.requirements else np.full(tests.shape, ""),
    }
    if "scaling" in standard.measures:
        for name in standard.measures:
            columns |= _with_bounds(name, tests.value(name, standard.cycles))
        columns["scaling_sd"] = tests.spread("scaling", standard.cycles)
    if standard.classes:
        columns["class"] = classes(tests)
    if rate := options.years_per_cycle:
        for end in ("", "_low", "_high"):
            columns[f"years{end}"] = rate * columns[f"cycles_to_failure{end}"]
    return columns


def grade_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Grades as a file holds them: in their order, and to four places."""
    return _in_order(frame).round(_FILE_PLACES)


def _in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns in their order: the indices, the result, their bounds, and then any others."""
    indices = [*_INDICES, *_SCALING]
    bounds = [f"{name}_{side}" for name in indices for side in ("low", "high")]
    known = [name for name in ["mix", *indices, "result", *bounds] if name in frame]
    frame = frame[[*known, *frame.columns.difference(known, sort=False)]]
    if "frost_grade" in frame:
        frame = frame.assign(
            frost_grade=frame["frost_grade"].astype(object).where(pd.notna, NO_GRADE)
        )
    return frame.fillna(dict.fromkeys(_WORDS, ""))


def specimen_columns(mixes: list[Mix], tests: Assessment) -> dict[str, Any]:
    """Each specimen's indices, mix after mix."""
    numbers = sorted({number for curve in tests.curves.values() for number in curve.specimens})

    def of_all(name: str, values: np.ndarray, absent: float = nan) -> np.ndarray:
        table = np.full((len(mixes), len(numbers)), absent)
        table[:, np.searchsorted(numbers, tests.curves[name].specimens)] = values
        return table.ravel()

    columns: dict[str, Any] = {
        "mix": [mix.name for mix in mixes for _ in numbers],
        "specimen": [mix.specimens[number] for mix in mixes for number in numbers],
    }
    if "scaling" in tests.curves:
        end = tests.value("scaling", tests.standard.cycles, "each")
        columns["scaling"] = of_all("scaling", end.settled)
    if "modulus" in tests.specimen_failures:
        factors = Bounds(*(of_all("modulus", side) for side in tests.specimen_factors))
        columns |= _with_bounds("durability_factor", factors)
    if failures := tests.specimen_failures:
        cycles = np.stack([of_all(name, at, inf) for name, at in failures.items()])
        first = np.array([name.replace("_", " ") for name in failures])[cycles.argmin(axis=0)]
        columns["cycles_to_failure"] = _finite(cycles.min(axis=0))
        columns["criterion"] = np.where(cycles.min(axis=0) < inf, first, "not reached")
    return columns


def _with_bounds(name: str, bounds: Bounds) -> dict[str, np.ndarray]:
    return {name: bounds.settled, f"{name}_low": bounds.low, f"{name}_high": _finite(bounds.high)}


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(values < inf, values, nan)
