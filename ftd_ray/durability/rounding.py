"""The one rule by which a measured grade's numbers are rounded, wherever they are printed."""

from enum import StrEnum
from math import floor, inf, isfinite, isnan, log10

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import INDICES, QUANTITIES
from ftd_ray.wording import MISSING

_KNOWN = QUANTITIES | INDICES
_OTHER_DIGITS = 5
"""The significant digits of a quantity for which no number of places is usual."""


class Rounding(StrEnum):
    """Where a value goes that lies exactly halfway. Each method takes the unrounded value."""

    HALF_UP = "half-up"
    """It goes away from zero, as in Excel."""
    HALF_EVEN = "half-even"
    """It goes to the even neighbour."""

    def to_step(self, values: float | np.ndarray, step: float) -> np.ndarray:
        """The nearest multiples of `step`."""
        steps = np.round(np.divide(values, step), 7)  # a half must not hang on a float's last bit
        if self is Rounding.HALF_EVEN:
            whole = np.round(steps)
        else:
            whole = np.sign(steps) * np.floor(np.abs(steps) + 0.5)
        return np.asarray(np.round(whole * step, _places(step)) + 0.0)

    def text(self, value: float, step: float) -> str:
        """A multiple of `step`, with as many places as the step has."""
        return MISSING if isnan(value) else f"{self.to_step(value, step):.{_places(step)}f}"

    def significant(self, value: float, digits: int) -> str:
        """A number to so many significant digits, with no zeros to pad it."""
        if isfinite(value) and value:
            value = float(self.to_step(value, 10.0 ** (floor(log10(abs(value))) + 1 - digits)))
        return MISSING if isnan(value) else f"{value:.12g}"

    def reading(self, value: float, name: str) -> str:
        """A value of a quantity or an index, to the places that laboratories report."""
        if name in _KNOWN:
            return self.text(value, 10.0 ** -_KNOWN[name].decimals)
        return self.significant(value, _OTHER_DIGITS)

    def between(self, low: float, high: float, name: str) -> str:
        """A value, or the bounds of one that the readings leave open."""
        least, most = self.reading(low, name), self.reading(high, name)
        if least == most:
            return least
        if isnan(high) or high == inf:
            return f"≥ {least}"
        return f"≤ {most}" if low == -inf else f"{least} – {most}"

    def table(self, frame: pd.DataFrame, places: int | None = None) -> pd.DataFrame:
        """A table with its numbers to so many `places`, by default those of each `reading`."""
        rounded = frame.copy()
        for name in frame.select_dtypes(float):
            step = 10.0 ** -(places or usual_places(name))
            rounded[name] = self.to_step(frame[name].to_numpy(), step)
        return rounded


def usual_places(column: str, otherwise: int = 4) -> int:
    """The places to which a column of grades is printed. Bounds and spreads have their value's."""
    name = column.removesuffix("_low").removesuffix("_high").removesuffix("_sd")
    if name in _KNOWN:
        return _KNOWN[name].decimals
    return 1 if name == "years" else otherwise


def _places(step: float) -> int:
    return len(f"{step:.12f}".rstrip("0").partition(".")[2])
