"""Grades of measured readings: per specimen, and then per mix by the standard's rule."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data import Finding, Readings, Remedy, Source
from ftd_ray.data.errors import checked
from ftd_ray.durability.assessment import Assessment
from ftd_ray.durability.columns import grade_columns, grade_frame, specimen_columns
from ftd_ray.durability.intake import read_test
from ftd_ray.durability.measured import Mix, batches, gather_mixes
from ftd_ray.durability.options import MeasuredGrading
from ftd_ray.durability.remarks import (
    Remark,
    coverage_remarks,
    method_remarks,
    remark,
    specimen_remarks,
)
from ftd_ray.durability.standards import STANDARDS, Standard
from ftd_ray.durability.verdicts import class_verdict, classes, verdict


def grade(table: Source, **options: Any) -> pd.DataFrame:
    """One row per mix, from its readings. `options` are the fields of `MeasuredGrading`."""
    return grade_readings(table, **options).grades


def grade_readings(table: Source, **options: Any) -> "GradedTests":
    """As `grade`, with each specimen's results and all that a test report needs."""
    settings = checked(MeasuredGrading, options)
    readings, standard, named = read_test(table, settings)
    mixes = gather_mixes(readings.frame, readings.mixes, readings.targets, standard)
    return GradedTests(standard, named, readings, mixes, settings)


@dataclass(frozen=True)
class GradedTests:
    """The mixes of one table, under one standard."""

    standard: Standard
    named: bool
    """Whether the user or the sheet named the standard. If not, the readings chose it."""
    readings: Readings
    mixes: list[Mix]
    options: MeasuredGrading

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
        """One row per mix."""
        columns = [
            {"mix": [mix.name for mix in batch]} | grade_columns(tests, self.options)
            for batch, tests in self._batches
        ]
        frame = pd.DataFrame({"mix": [mix.name for mix in self.mixes]})
        frame = frame.merge(_stacked(columns), how="left").assign(standard=self.standard.name)
        frame["result"] = frame["result"].fillna("undecided" if self.standard.require else "")
        # A table that names no standard, and asks for no pass, has no method to deviate from.
        strict = self.named or bool(self.standard.require)
        notes = ["; ".join(map(str, self.remarks(mix, strict))) for mix in self.mixes]
        return grade_frame(frame.assign(notes=notes))

    @cached_property
    def specimens(self) -> pd.DataFrame:
        """One row per specimen, with its last readings. Crushed cubes have one for each check."""
        keys = ["mix", "specimen", *["cycles"] * self.standard.destructive]
        rows = self.readings.frame.sort_values(["cycles", "row"], kind="stable")
        frame = rows.groupby(keys, as_index=False).agg(cycles=("cycles", "max"), row=("row", "min"))
        last = rows.groupby([*keys, "quantity"])["value"].last().unstack()
        frame = frame.sort_values("row").drop(columns="row").join(last, on=keys)
        if not self.standard.destructive:
            indices = _stacked([specimen_columns(*batch) for batch in self._batches])
            frame = frame.drop(columns="scaling", errors="ignore").merge(indices, how="left")
        order = {mix.name: position for position, mix in enumerate(self.mixes)}
        frame = frame.sort_values("mix", key=lambda names: names.map(order), kind="stable")
        return frame.reset_index(drop=True).round(4)

    def remarks(self, mix: Mix, on_method: bool = True) -> list[Remark]:
        """All there is to say about a mix beside its grade."""
        if not mix.curves:
            return [remark("empty")]
        return [
            *(r for r in self._outcome_remarks[mix.name] if on_method or r.kind != "unfinished"),
            *coverage_remarks(mix, self.standard),
            *(method_remarks(mix, self.standard) if on_method else ()),
            *self._warnings[mix.name],
            *[remark("simulated")] * self.readings.simulated,
        ]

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
    def _warnings(self) -> dict[str, list[Remark]]:
        """What reading the table found, under the mixes whose rows it is about."""
        frame, found = self.readings.frame, defaultdict(list)
        for finding in self.readings.findings:
            if finding.level == "warning":
                about = frame[frame["row"].isin(finding.rows)] if finding.rows else frame
                for name in about["mix"].unique():
                    found[name].append(remark("finding", message=finding.message.rstrip(".")))
        return found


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
        for position in np.flatnonzero((lowest.words == "undecided") & (classes(tests) != "")):
            yield int(position), remark("extendable", cycles=longest)
    # A test for a grade ends wherever its client's grade does.
    if end < standard.cycles and (standard.require or (standard.measures and not standard.grades)):
        is_open = verdict(tests).words == "undecided" if standard.require else True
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
