"""A quantity to forecast, in the standards' units and in the user's."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ftd_ray.data import Target
from ftd_ray.durability.curves import measure_of


class Outcome(NamedTuple):
    standard: Target
    """As it is forecast and judged. It is named by its measure, if it has one."""
    shown: Target
    """As answers name and scale it."""

    def to_standard(self, values: np.ndarray) -> np.ndarray:
        return _convert(values, self.shown, self.standard)

    def to_shown(self, values: np.ndarray) -> np.ndarray:
        return _convert(values, self.standard, self.shown)


def outcomes_of(targets: Iterable[Target]) -> dict[str, Outcome]:
    """A run's targets, by the name of their standard form."""
    found: dict[str, Outcome] = {}
    for target in targets:
        standard = target
        if (measure := measure_of(target)) and measure not in found:
            changes = {"name": measure, "quantity": measure, "whole": 100, "unit": "%"}
            standard = target.model_copy(update=changes)
        found[standard.name] = Outcome(standard, target)
    return found


def _convert(values: np.ndarray, source: Target, goal: Target) -> np.ndarray:
    if (source.quantity, source.whole) == (goal.quantity, goal.whole):
        return values
    return goal.from_damage(source.to_damage(values))
