"""Numbers, times and headings as the pages write them."""

import math
import re
import time
from typing import Any

import numpy as np

from ftd_ray.data.cells import is_empty
from ftd_ray.durability.forecast_mixes import percent


def figure(value: Any, digits: int = 3) -> str:
    """A number to `digits` significant figures, or to the unit if that is finer."""
    if is_empty(value) or value in (math.inf, -math.inf):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, int | float | np.number):
        return str(value)
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:.0f}".replace("-", "−")
    return f"{round(float(value), 6) + 0:.{digits}g}".replace("-", "−")


def chance(value: Any) -> str:
    """A chance in %, which never rounds to a certainty."""
    return "" if is_empty(value) else percent(value)


def span(low: Any, high: Any, digits: int = 3) -> str:
    """Two bounds in words, of which either may be missing."""
    low, high = figure(low, digits), figure(high, digits)
    if low and high:
        if low != high and high.startswith("at least"):
            return f"{low} or more"
        return str(low if low == high else f"{low} to {high}")
    return f"{low} or more" if low else f"up to {high}" * bool(high)


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    minutes = round(seconds / 60)
    return (
        f"{minutes / 60:.1f} hours" if minutes >= 90 else f"{minutes} minute{'s' * (minutes > 1)}"
    )


def sentence(text: str) -> str:
    """A message as a page gives it, where a tab stands for the command."""
    text = text.strip().replace("`ftd suggest`", "The tab “Next tests”")
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) or not text else ".")


def titled(column: Any) -> str:
    """A column's name, with its unit unless the name has it."""
    name, unit = column.name, column.unit
    return f"{name} ({unit})" if unit and unit not in name else str(name)


def heading(name: str) -> str:
    """Our own names, such as frost_grade, as words. A user's header stays as it is."""
    if name == "co2":
        return "CO₂"
    return name.replace("_", " ").capitalize() if name.isidentifier() and name.islower() else name


def date(timestamp: float) -> str:
    return time.strftime("%d %b %Y, %H:%M", time.localtime(timestamp)).lstrip("0")


def element_id(name: str) -> str:
    """A control's name as an id, which holds no spaces."""
    return "field-" + re.sub(r"[^\w.]", lambda match: f"-{ord(match[0]):x}-", name, flags=re.ASCII)


FILTERS = {each.__name__: each for each in (duration, sentence, date, element_id)}
