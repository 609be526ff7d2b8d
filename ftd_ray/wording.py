"""Numbers in words, spelt the same way in the terminal, on the pages and in the reports."""

import math
from collections.abc import Iterable
from itertools import groupby

MISSING = "–"
NEAR_CERTAIN = 0.995
"""A chance from which on it is worded as "over 99%"."""


def figure(value: float, decimals: int | None = None) -> str:
    """Three significant digits, with their zeros, or else `decimals` for a value below 10."""
    if not math.isfinite(value):
        return MISSING
    if value == 0:
        return f"{0:.{decimals or 0}f}"
    if decimals is None or (decimals and abs(value) >= 10):
        decimals = max(2 - math.floor(math.log10(abs(float(f"{value:.3g}")))), 0)
    return f"{value:z,.{decimals}f}" if decimals < 7 and abs(value) < 1e6 else f"{value:.2e}"


def number(value: float, decimals: int | None = None) -> str:
    """`figure` with a true minus sign, which a terminal may not be able to print."""
    return figure(value, decimals).replace("-", "−")


def brief(value: float, digits: int = 3) -> str:
    """A number to `digits` significant digits or to the unit, with no zeros to pad it."""
    if not math.isfinite(value):
        return ""
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:.0f}"
    return f"{round(float(value), 6) + 0:.{digits}g}"


def with_deviation(mean: float, deviation: float) -> str:
    """A mean ± its deviation to the same places, or the mean alone if the deviation is NaN."""
    text = figure(mean)
    decimals = len(text.partition(".")[2])
    return text if math.isnan(deviation) else f"{text} ± {deviation:.{decimals}f}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else figure(value, 3)


def chance(value: float) -> str:
    """A chance in %, rounded away from certainty so that it never seems to earn a call."""
    if math.isnan(value):
        return ""
    if value < 0.01:
        return "under 1%"
    if value >= NEAR_CERTAIN:
        return "over 99%"
    return f"{(math.floor if value > 0.5 else math.ceil)(round(100 * value, 6))}%"


def span(low: str, high: str) -> str:
    """Two bounds that are already worded, of which either may be missing."""
    if low and high:
        return low if low == high else f"{low} to {high}"
    if low:
        return f"{low} or more"
    return f"up to {high}" if high else ""


def cell_value(value: float | str) -> str:
    """A value of an input as the user would have typed it, or "blank"."""
    if isinstance(value, str):
        return value or "blank"
    return "blank" if math.isnan(value) else f"{value:.12g}"


def duration(seconds: float) -> str:
    """A rough length of time, such as "15 seconds" or "1.5 hours"."""
    if seconds < 55:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    minutes = round(seconds / 60)
    return f"{minutes / 60:.1f} hours" if minutes >= 90 else count(minutes, "minute")


def clock(seconds: float) -> str:
    """A length of time as minutes and seconds, such as "2:05"."""
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def plural(amount: int, one: str, many: str = "") -> str:
    return one if amount == 1 else many or f"{one}s"


def count(amount: int, one: str, many: str = "") -> str:
    """An amount with its noun, such as "1 mix" or "1,200 mixes"."""
    return f"{amount:,} {plural(amount, one, many)}"


def listed(items: Iterable[str]) -> str:
    """Items as "a, b and c"."""
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def row_ranges(lines: Iterable[int], most: int = 3) -> str:
    """Spreadsheet rows, such as "rows 2-10, 14"."""
    rows = sorted(set(lines))
    runs = [
        [row for _, row in run] for _, run in groupby(enumerate(rows), lambda at: at[1] - at[0])
    ]
    shown = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs[:most])
    return f"{plural(len(rows), 'row')} {shown}{' and more' if runs[most:] else ''}"
