"""What a forecast says of each mix: its grade, its chance and whether its test can stop."""

from math import nan
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.durability.columns import grade_frame
from ftd_ray.durability.options import GradeOptions
from ftd_ray.durability.outlook import FAILED, PASSED, Outlook
from ftd_ray.durability.running import RunningTests

_INDICES = {"durability_factor": ("DF", ".0f"), "scaling": ("scaling in kg/m²", ".2f")}


class ForecastMixes:
    """Gathers the mixes one by one. `cycles` are those of the forecast's rows."""

    def __init__(self, tests: RunningTests, cycles: np.ndarray, options: GradeOptions) -> None:
        self._tests, self._options = tests, options
        self._chance = "chance_to_reach" if tests.seeks_threshold else "chance_to_pass"
        self._moments = np.full(len(cycles), tests.moment) if tests.moment else cycles
        self._chances, self._mix = np.full(len(cycles), nan), np.zeros(len(cycles), int)
        self._found: list[dict[str, Any]] = []

    def add(self, outlook: Outlook, rows: np.ndarray, flags: str) -> None:
        """One mix, with its `rows` in the forecast."""
        found: dict[str, Any] = {"mix": outlook.mix.name, "read_to": outlook.read_to}
        notes = [] if outlook.curves else ["no readings"]
        if self._tests.has_pass_mark and outlook.curves:
            found |= self._judge(outlook, rows)
        if self._tests.is_judged and outlook.curves:
            found |= outlook.grade(self._options)
            notes = [found.pop("notes", ""), *outlook.remarks()]
        self._mix[rows] = len(self._found)
        self._found.append(found | {"notes": "; ".join(filter(None, [*notes, flags]))})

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
                parts.append(f"{_percent(found[self._chance])} {self._aim(found['chance_at'])}")
            if grade := _grade(found):
                parts.append(f"{found['basis']} grade {grade}{_range(found, 'frost_grade')}")
            for name, (words, form) in _INDICES.items():
                if not np.isnan(value := found.get(name, nan)):
                    parts.append(f"{words} {value:{form}}{_range(found, name, form)}")
            if parts := list(filter(None, [call, *parts, found["notes"]])):
                read = f", read to {found['read_to']:g}" if found["read_to"] else ""
                lines.append(f"{found['mix']}{read}: {'; '.join(parts)}")
        return lines

    def _judge(self, outlook: Outlook, rows: np.ndarray) -> dict[str, Any]:
        """The chance and the call. With no set end, each row gets the chance at its own cycles."""
        tests = self._tests
        moments, position = np.unique(self._moments[rows], return_inverse=True)
        each = [outlook] if tests.moment else map(outlook.ending_at, moments)
        chances = np.array(
            [1 - one.chance if tests.seeks_threshold else one.chance for one in each]
        )
        self._chances[rows] = chances[position].round(3)
        call = {"call": outlook.call} if tests.moment and not tests.seeks_threshold else {}
        return call | {self._chance: chances[-1], "chance_at": moments[-1]}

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


def _percent(chance: float) -> str:
    """Never rounded to a certainty."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
