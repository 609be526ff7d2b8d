"""What a forecast says of each mix: its grade, its chance and whether its test can stop."""

from math import ceil, floor, nan
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.durability.columns import grade_frame
from ftd_ray.durability.forecast_rows import ForecastRows
from ftd_ray.durability.options import GradeOptions
from ftd_ray.durability.outlook import FAILED, PASS_CHANCE, PASSED
from ftd_ray.durability.running import RunningTests
from ftd_ray.durability.sampling import Batch

_INDICES = {"durability_factor": ("DF", ".0f"), "scaling": ("scaling in kg/m²", ".2f")}


class ForecastMixes:
    """Gathers the mixes batch by batch."""

    def __init__(self, tests: RunningTests, rows: ForecastRows, options: GradeOptions) -> None:
        self._tests, self._options, self._rows = tests, options, rows.of_mix
        self._chance = "chance_to_reach" if tests.seeks_threshold else "chance_to_pass"
        count = len(rows.cycles)
        self._moments = np.full(count, tests.moment) if tests.moment else rows.cycles
        self._chances, self._mix = np.full(count, nan), np.zeros(count, int)
        self._found: list[dict[str, Any]] = [{"mix": mix.name} for mix in tests.mixes]

    def add(self, batch: Batch, flags: list[str]) -> None:
        """`flags` has the text of each mix's last row."""
        tests, outlook = self._tests, batch.outlook
        nothing: list[dict[str, Any]] = [{}] * len(flags)
        chances = self._judge(batch) if tests.has_pass_mark and outlook.curves else nothing
        grades = outlook.grades(self._options) if tests.is_judged and outlook.curves else nothing
        for position, chance, grade, own in zip(
            batch.positions, chances, grades, flags, strict=True
        ):
            notes = [*grade.get("notes", [] if outlook.curves else ["no readings"]), own]
            self._found[position] |= {"read_to": outlook.read_to, **chance, **grade}
            self._found[position]["notes"] = "; ".join(filter(None, notes))
            self._mix[self._rows[position]] = position

    def frame(self) -> pd.DataFrame:
        frame = grade_frame(pd.DataFrame(self._found))
        return frame[[*frame.columns.drop("notes"), "notes"]]

    def by_row(self) -> dict[str, Any]:
        """The columns that the forecast's rows get."""
        if not self._tests.has_pass_mark:
            return {}
        columns = {self._chance: self._chances, "chance_at": self._moments}
        if any("call" in each for each in self._found):
            about = {
                "call": [each.get("call", "") for each in self._found],
                "forecast_grade": [_grade(each) for each in self._found],
            }
            columns |= {name: np.array(each, object)[self._mix] for name, each in about.items()}
        return columns

    def lines(self) -> list[str]:
        """One for each mix about which there is something to say."""
        lines = []
        for found in self._found:
            call, parts = found.get("call"), []
            if call not in (FAILED, PASSED) and not np.isnan(found.get(self._chance, nan)):
                parts.append(f"{percent(found[self._chance])} {self._aim(found['chance_at'])}")
            if grade := _grade(found):
                parts.append(f"{found['basis']} grade {grade}{_range(found, 'frost_grade')}")
            for name, (words, form) in _INDICES.items():
                if not np.isnan(value := found.get(name, nan)):
                    parts.append(f"{words} {value:{form}}{_range(found, name, form)}")
            if parts := list(filter(None, [call, *parts, found["notes"]])):
                read = f", read to {found['read_to']:g}" if found["read_to"] else ""
                lines.append(f"{found['mix']}{read}: {'; '.join(parts)}")
        return lines

    def _judge(self, batch: Batch) -> list[dict[str, Any]]:
        """The chances and calls. With no set end, each row gets the chance at its own cycles."""
        tests, outlook = self._tests, batch.outlook
        moments = np.unique(self._moments[self._rows[batch.positions[0]]])
        each = [outlook] if tests.moment else map(outlook.ending_at, moments)
        chances = np.array([one.chances for one in each]).T
        chances = (1 - chances if tests.seeks_threshold else chances).round(3)
        for position, own in zip(batch.positions, chances, strict=True):
            rows = self._rows[position]
            self._chances[rows] = own[moments.searchsorted(self._moments[rows])]
        found = [{self._chance: last, "chance_at": moments[-1]} for last in chances[:, -1]]
        if tests.moment and not tests.seeks_threshold:
            return [{"call": call} | own for call, own in zip(outlook.calls, found, strict=True)]
        return found

    def _aim(self, moment: float) -> str:
        tests = self._tests
        aim = f"reach {self._options.threshold:g}" if tests.seeks_threshold else "pass"
        when = f"{moment:g} cycles" if tests.standard.measures else f"{tests.cycles} = {moment:g}"
        return f"chance to {aim} at {when}"


def _grade(found: dict[str, Any]) -> str:
    return str(found.get("class") or found.get("frost_grade", ""))


def _range(found: dict[str, Any], name: str, form: str = "") -> str:
    ends = [found.get(f"{name}_{side}", nan) for side in ("low", "high")]
    low, high = (end if isinstance(end, str) else format(end, form) for end in ends)
    return f" (likely {low} to {high})" if low != high else ""


def percent(chance: float) -> str:
    """Rounded away from certainty, so that it never seems to earn a call that was not made."""
    whole = (floor if chance > 0.5 else ceil)(round(100 * chance, 6))
    return "under 1%" if chance < 0.01 else "over 99%" if chance >= PASS_CHANCE else f"{whole}%"
