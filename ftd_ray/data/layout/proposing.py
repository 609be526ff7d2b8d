"""The `Layout` that a table's header suggests. What the user says of it replaces this."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from ftd_ray.concrete.units import dimension
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import Remedy, UserError
from ftd_ray.data.headers import names_reading
from ftd_ray.data.layout.labels import DAYS, quantity_name, split_count, split_owner, without_cycles
from ftd_ray.data.layout.layout import Area, Layout, areas_of
from ftd_ray.data.mixes import mix_stems
from ftd_ray.data.read.header import COUNT, count_in
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.data.values import holds_dates

_SPECIMEN = re.compile(
    rf"(.*[\s\d#号])?{headers.SPECIMEN}([\W\d].*|[a-z])?|{headers.NUMBERED.pattern}", re.I
)
_CUBES = re.compile(rf"frozen|冻融(后|试件)?|{headers.CONTROL.pattern}", re.I)


class _Heading(NamedTuple):
    """What a column seems to hold, and whose it seems to be."""

    owner: tuple[str, ...]
    """A mix, a specimen, both or neither."""
    quantity: str
    owner_lines: tuple[int, ...]
    quantity_lines: tuple[int, ...]


def cycles_column(table: Sheet, given: str | None) -> str | None:
    """The column that the readings follow: by the user, by its header, or by its rising values."""
    if given and (name := headers.match(given, table.columns)):
        return name
    has_counts = sum(count_in(name) is not None for name in table.columns) > 2
    for name in table.columns:
        lowest = next(filter(_is_name, reversed(table.headings.get(name, (name,)))), name)
        heads_counts = has_counts and not any(map(cells.looks_numeric, table.columns[name][:20]))
        if headers.meaning(lowest) == "cycles" and count_in(lowest) is None and not heads_counts:
            return name
    name, column = next(iter(table.columns.items()))
    return name if len(table.header) > 1 and rises_from_zero(column) else None


def rises_from_zero(column: list[Any]) -> bool:
    counts = [cells.number(cell) or 0.0 for cell in column if cells.looks_numeric(cell)]
    return len(counts) == len(column) and counts[0] == 0 and all(a < b for a, b in pairwise(counts))


def propose_layout(
    table: Sheet, cycles: str | None, quantity: str | None, one_mix: bool, ignored: Collection[str]
) -> Layout:
    """The layout of a table whose columns stand for counts of cycles, mixes or specimens.

    `quantity` names readings whose headers do not. `one_mix` says that owners are specimens.
    """
    names = [name for name in table.columns if name not in ignored]
    if cycles:
        return _owners_across(table, names, cycles, quantity, one_mix)
    if clock := next((name for name in names if _may_be_clock(table, name)), None):
        layout = _owners_across(table, names, clock, quantity, one_mix)
        if layout.readings and len(set(cells.strings(table.columns[clock]))) == len(table):
            return layout
    return _counts_across(table, names, quantity)


def _may_be_clock(table: Sheet, name: str) -> bool:
    """Whether a column holds dates or a counter, or comes first and rises as counts do."""
    column = table.columns[name]
    if headers.meaning(name) == "counter" or holds_dates(column):
        return True
    is_first = name == next(iter(table.columns)) and not headers.meaning(name)
    return (
        is_first
        and rises_from_zero([0, *column[1:]])
        and (cells.number(column[-1]) or 0) > 2 * len(column)
    )


def _layout(table: Sheet, names: Collection[str], lines: dict[str, set[int]]) -> Layout:
    """The layout of these columns, with each field in these rows of the header."""
    columns = [table.positions[name] for name in names]
    labels = {
        field: tuple(
            Area(table.header[n], min(columns), table.header[n], max(columns)) for n in sorted(rows)
        )
        for field, rows in lines.items()
        if rows
    }
    return Layout(
        areas_of(columns, table.header.stop, max(table.lines[-1] - 1, table.header.stop)), labels
    )


def _counts_across(table: Sheet, names: list[str], quantity: str | None) -> Layout:
    """A column per count of cycles, or per age if the user says what they hold."""
    series = _series(table, names, COUNT)
    if quantity and "" not in series:
        series = _series(table, names, DAYS) or series
    unnamed = series.pop("", {})
    kinds = _column_of_quantities(table) if unnamed else None
    read = dict(unnamed) if quantity or kinds else {}
    counts = [count_in(name) or 0 for name in unnamed]
    if not read and len(counts) > 2 and max(counts) > len(names) and not headers.find(names, "age"):
        raise UserError(
            f"the columns {headers.listed(unnamed, 4)} look like cycle counts",
            Remedy("say what they hold", "wide", "RDME (%)"),
            kind="wide",
        )
    for own, lines in series.items():
        is_weighed = dimension(headers.split_unit(own)[1]) in ("mass", "mass per area")
        is_weighed &= len(lines) > 2 and all(
            count_in(table.headings[n][at]) for n, at in lines.items()
        )
        if names_reading(own) or is_weighed or (quantity and headers.match(quantity, [own])):
            read |= lines
    if not read:
        if quantity:
            message = "this needs a column per cycle count, headed like 0, 25 and 50"
            raise UserError(message, option="wide")
        return Layout()
    sizes = {len(lines) for lines in series.values() if lines.keys() <= read.keys()} - {2}
    for lines in series.values():  # whatever else was read as often
        if len(lines) in sizes:
            read |= lines
    rows = {"cycles": set(read.values()), "quantity": set(range(len(table.header)))}
    layout = _layout(table, read, rows)
    if kinds:
        at, (top, _, bottom, _) = table.positions[kinds], layout.readings[0]
        layout = layout.labelled(quantity=(Area(top, at, bottom, at),))
        if all(split_owner(text)[0] for text in cells.strings(table.columns[kinds])):
            layout = layout.labelled(specimen=layout.labels["quantity"])
        return layout
    if corner := headers.find(names[:1], "cycles"):  # it heads the counts, and not its column
        at, (top, _, bottom, _) = table.positions[corner[0]], layout.readings[0]
        return layout.labelled(specimen=(Area(top, at, bottom, at),))
    return layout


def _series(table: Sheet, names: list[str], pattern: str) -> dict[str, dict[str, int]]:
    """Per quantity, the columns that have it at several counts, with the row of each count."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    counts = defaultdict(set)
    for name in names:
        texts = table.headings[name]
        for line in reversed(range(len(texts))):
            count, rest = split_count(texts[line], pattern)
            if count is not None:
                said = map(without_cycles, [*texts[:line], rest, *texts[line + 1 :]])
                found[own := quantity_name(said)][name] = line
                counts[own].add(count)
                break
    # Columns that count 1, 2, 3 are specimens.
    return {
        own: lines
        for own, lines in found.items()
        if len(lines) > 1 and counts[own] != set(range(1, len(lines) + 1))
    }


def _column_of_quantities(table: Sheet) -> str | None:
    """A column that says what each row holds, such as "Frequency (Hz)" and then "Mass (g)"."""
    for name, column in table.columns.items():
        texts = cells.strings(column)
        kinds = {split_owner(text)[1] for text in set(texts)} if len(set(texts)) < 100 else set()
        if all(texts) and len(kinds) < 10 and any(map(names_reading, kinds)):
            return name
    return None


def _owners_across(
    table: Sheet, names: list[str], cycles: str, quantity: str | None, one_mix: bool
) -> Layout:
    """The cycles down the side, and columns for each mix or specimen."""
    found = _owned_readings(table, names, cycles)
    if quantity and not found:
        found = _named_by_user(table, [name for name in names if name != cycles], quantity)
    owned = [
        h for h in found.values() if not any(map(headers.is_summary, (h.owner[-1], h.quantity)))
    ]
    if not owned:
        return Layout()
    lines: dict[str, set[int]] = {"mix": set(), "specimen": set(), "quantity": set()}
    depth = max(len(heading.owner) for heading in owned)
    stems = mix_stems({heading.owner[0] for heading in owned}) if depth == 1 else {}
    averaged = any(headers.hints(n, "mean") and not headers.is_condition(n) for n in table.columns)
    one_mix = one_mix or averaged or bool(headers.find(table.columns, "mix"))
    for heading in (heading for heading in owned if len(heading.owner) == depth):
        *upper, lowest = heading.owner_lines
        lines["mix"].update(upper)
        lines["specimen"].add(lowest)
    if len(set(stems.values())) > 1:
        lines["mix"] = lines["specimen"]
    elif depth == 1 and not (one_mix or all(_SPECIMEN.fullmatch(h.owner[0]) for h in owned)):
        # Owners that might be different mixes are kept apart, unless they are known to be one's.
        lines["mix"], lines["specimen"] = lines["specimen"], set()
    lines["quantity"] = {line for heading in owned for line in heading.quantity_lines}
    return _layout(table, found, lines)


def _owned_readings(table: Sheet, names: list[str], cycles: str) -> dict[str, _Heading]:
    """The columns of those owners that share a reading's name, as in "Beam 1 / Mass (g)"."""
    texts = {text for name in names for text in table.headings[name]}
    cubes = any(_CUBES.fullmatch(text) and not headers.CONTROL.fullmatch(text) for text in texts)
    found = {name: _heading(table.headings[name], cubes) for name in names}
    found = {name: heading for name, heading in found.items() if heading.owner}
    uses = Counter(quantity for _, quantity in {heading[:2] for heading in found.values()})
    readings = [
        heading
        for name, heading in found.items()
        if uses[heading.quantity] > 1 and _is_reading(heading, table, name, cycles)
    ]
    tops = {heading.owner[0] for heading in readings}
    quantities = {heading.quantity for heading in readings}
    return {n: h for n, h in found.items() if h.owner[0] in tops or h.quantity in quantities}


@lru_cache(maxsize=4096)
def _heading(texts: tuple[str, ...], cubes: bool) -> _Heading:
    """The texts above a column, parted into those that name a quantity and the rest."""
    parts = [(line, text) for line, text in enumerate(texts) if text]
    names = [(n, t) for n, t in parts if _is_name(t) and not (cubes and _CUBES.fullmatch(t))]
    said = [part for part in parts if part not in names]
    label, rest = split_owner(names[-1][1]) if names else ("", "")
    labels = [(names.pop()[0], label)] if label else []
    if label and rest:
        said.append((labels[0][0], rest))
    best = max(
        reversed(names),
        key=lambda at: (names_reading(at[1]), bool(headers.split_unit(at[1])[1])),
        default=None,
    )
    is_named = _is_name(rest) and names_reading(rest)
    if best and (not (label and rest) or (names_reading(best[1]) and not is_named)):
        said.append(best)
    owners = [part for part in names if part not in said] + labels
    return _Heading(
        tuple(text for _, text in owners),
        quantity_name(text for _, text in sorted(said)),
        tuple(line for line, _ in owners),
        tuple(line for line, _ in said),
    )


def _is_name(text: str) -> bool:
    """Whether a text holds more than a unit."""
    return bool(headers.split_unit(text)[0])


def _is_reading(heading: _Heading, table: Sheet, name: str, cycles: str) -> bool:
    """Unlike an ingredient's amount, a reading changes as the cycles rise."""
    named = names_reading(heading.quantity)
    if named and _SPECIMEN.fullmatch(heading.owner[-1]):
        return True
    if not named and not headers.split_unit(heading.quantity)[1]:
        return False
    values = [cells.number(cell) for cell in table.columns[name][:200]]
    counts = [cells.number(cell) or 0.0 for cell in table.columns[cycles][:200]]
    if holds_dates(table.columns[cycles]):
        counts = list(range(len(counts)))
    steps = list(zip(pairwise(counts), pairwise(values), strict=True))
    changes = [a != b for (before, after), (a, b) in steps if after > before and _both(a, b)]
    rises = sum(after > before for (before, after), _ in steps)
    return 2 * sum(changes) > len(changes) and (named or 3 * rises > 2 * len(steps))


def _both(*values: float | None) -> bool:
    return all(value is not None and value == value for value in values)


def _named_by_user(table: Sheet, names: list[str], quantity: str) -> dict[str, _Heading]:
    """Every column of numbers, as one quantity."""
    numeric = [n for n in names if any(map(cells.looks_numeric, table.columns[n]))]
    numeric = [name for name in numeric if headers.meaning(name) not in ("mix", "specimen", "age")]
    units = {cells.fold(headers.split_unit(name)[1]) for name in numeric}
    if len(units & {"hz", "khz", "g", "kg", "%", "gpa"}) > 1:
        message = f"{headers.listed(numeric)} have different units, so not all are {quantity!r}"
        raise UserError(message, option="wide")
    owners = {n: {at: t for at, t in enumerate(table.headings[n]) if _is_name(t)} for n in numeric}
    return {
        n: _Heading(tuple(own.values()), quantity, tuple(own), ())
        for n, own in owners.items()
        if own
    }
