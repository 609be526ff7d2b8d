"""The usual arithmetic of a test bench, as the formulas that a user would otherwise define."""

from collections.abc import Iterator

from ftd_ray.concrete.units import dimension
from ftd_ray.data import cells, headers
from ftd_ray.data.defined import fact_columns
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.data.values import holds_dates


def bench_formulas(sheet: Sheet, options: ReadOptions) -> list[str]:
    """The formulas that a sheet's headers call for, among the columns that the user left alone."""
    used = {part for each in sheet.definitions for part in (each.name, *each.parts)}
    ignored = [headers.match(name, sheet.columns) for name in getattr(options, "ignore", ())]
    free = [name for name in sheet.columns if name not in used and name not in ignored]
    formulas = [*_net_debris(sheet, free), *_net_length(free)]
    if not (getattr(options, "cycles", None) or headers.find(sheet.columns, "cycles")):
        formulas += list(_cycles(sheet, free, options))[:1]
    return formulas


def _amounts(sheet: Sheet, meaning: str) -> list[str]:
    """The facts of this meaning that hold a number."""
    return headers.find(fact_columns(sheet, []), meaning)


def _net_debris(sheet: Sheet, free: list[str]) -> Iterator[str]:
    """Gross less tare. A tare that differs each time is that of a new filter for each reading."""
    tares, weighed = headers.find(free, "tare"), headers.find(free, "gross")
    if len(weighed) == 1 and not tares and len(stated := _amounts(sheet, "tare")) == 1:
        yield f"Scaled mass = `{weighed[0]}` - `{stated[0]}`"
    if len(tares) == len(weighed) == 1:
        distinct = set(cells.strings(sheet.columns[tares[0]])) - {""}
        specimens = [set(cells.strings(sheet.columns[n])) for n in headers.find(free, "specimen")]
        is_new = len(distinct) > 1 and not any(len(distinct) == len(each) for each in specimens)
        name = "Scaled mass per reading" if is_new else "Scaled mass"
        yield f"{name} = `{weighed[0]}` - `{tares[0]}`"


def _net_length(free: list[str]) -> Iterator[str]:
    """A comparator's reading less that of its reference bar."""
    read = [
        n
        for n in free
        if headers.meaning(n) in ("length", "expansion")
        and dimension(headers.split_unit(n)[1]) == "length"
    ]
    if len(bars := headers.find(free, "reference_bar")) == len(read) == 1:
        yield f"Change in length = `{read[0]}` - `{bars[0]}`"


def _cycles(sheet: Sheet, free: list[str], options: ReadOptions) -> Iterator[str]:
    """The cycles from a chamber's counter, or from dates and the cycles of a day."""
    for counter in headers.find(free, "counter"):
        yield f"Cycles = `{headers.split_unit(counter)[0]} since start`"
    rates = [f"{options.cycles_per_day:g}"] if options.cycles_per_day else []
    rates += [f"`{name}`" for name in _amounts(sheet, "cycles_per_day")]
    dates = [
        name
        for name in free
        if holds_dates(sheet.columns[name]) and len(set(sheet.columns[name])) > 1
    ]
    if rates and len(dates) == 1:
        yield f"Cycles = `{headers.split_unit(dates[0])[0]} since start` * {rates[0]}"
