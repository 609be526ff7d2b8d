"""A table as it lies on its sheet, and its `Layout`, as one row per reading."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ftd_ray.data import cells, headers, limits
from ftd_ray.data.errors import UserError
from ftd_ray.data.layout.labels import (
    DAYS,
    quantity_name,
    split_count,
    split_owner,
    stem,
    without_cycles,
)
from ftd_ray.data.layout.layout import SHEET_NAME, Area, Layout
from ftd_ray.data.mixes import block_names, mix_stems
from ftd_ray.data.read.grid import fact_value
from ftd_ray.data.read.sheet import Origin, Sheet
from ftd_ray.data.spec import REFERENCES
from ftd_ray.data.values import fact_amount, holds_dates
from ftd_ray.wording import row_ranges

DEFAULT_NAME = re.compile(r"((sheet|tabelle|feuil|hoja|blad|工作表) ?\d*)?", re.I)
"""Excel's name for a worksheet, which says nothing."""


class _Place(NamedTuple):
    """What the header says of the readings in one column, apart from their quantity."""

    mix: str = ""
    specimen: str = ""
    cycles: int | None = None

    def covers(self, other: "_Place") -> bool:
        """Whether these readings hold for `other` too, as a mix's do for each of its specimens."""
        return all(own in ("", None, theirs) for own, theirs in zip(self, other, strict=True))


class _Labels(NamedTuple):
    """The labels of a layout, by the way in which they apply."""

    above: dict[int, set[str]]
    """Per row of the header, the fields that it gives to the columns below."""
    beside: dict[str, list[str]]
    """Per field, the columns that give it to their own rows."""
    fixed: dict[str, str]
    """Per field, the one text that holds for the whole table."""
    names_quantities: bool
    """Whether the layout says where the quantities are named. If not, the header is left to."""


def arrange(
    table: Sheet, layout: Layout, quantity: str | None = None, named: Collection[str] = ()
) -> Sheet:
    """One row per reading, with a column for each of the layout's fields and quantities.

    `quantity` names readings that no cell names. The `named` columns have roles of their own.
    """
    labels = _labels(table, layout)
    if (shared := labels.beside.get("quantity")) and shared == labels.beside.get("specimen"):
        owners, kinds = zip(*map(split_owner, cells.strings(table.columns[shared[0]])), strict=True)
        parted = {"Specimen": list(owners), shared[0]: list(kinds)}
        origins = [table.origin(row, shared[0]) for row in range(len(table))]
        table = replace(table, columns=table.columns | parted, origins={"Specimen": origins})
        labels.beside["specimen"] = ["Specimen"]
    read = {}
    if layout.readings:
        table = _within(table, layout, labels)
        read = _reading_columns(table, layout, labels, quantity, named)
    for field, (name, *others) in labels.beside.items():
        if not (others or field == "quantity" or name in named or headers.meaning(name) == field):
            is_dated = field == "cycles" and holds_dates(table.columns[name])
            table = table.renamed(name, "Date" if is_dated else field.title())
    if read:
        table = _gather(table, read, labels)
    fixed = {f.title(): [text] * len(table) for f, text in labels.fixed.items() if f != "quantity"}
    sources = {
        field.title(): [Origin(field, *areas[0][:2]) if areas else None] * len(table)
        for field, areas in layout.labels.items()
        if field.title() in fixed
    }
    return replace(table, columns=fixed | table.columns | fixed, origins=table.origins | sources)


def stated_mix(table: Sheet) -> str:
    """The mix that a fact above the table names."""
    facts = table.facts.get("", {})
    return next((facts[name] for name in headers.find(facts, "mix")), "")


def _labels(table: Sheet, layout: Layout) -> _Labels:
    found = _Labels(defaultdict(set), defaultdict(list), {}, "quantity" in layout.labels)
    names = {position: name for name, position in table.positions.items()}
    read = {column for area in layout.readings for column in area.columns}
    for field, areas in layout.labels.items():
        if areas == SHEET_NAME:
            name = table.page(0).name
            is_unnamed = field == "mix" and DEFAULT_NAME.fullmatch(name)
            found.fixed[field] = stated_mix(table) or "mix 1" if is_unnamed else name
        for area in areas:
            if area.bottom < table.header.start:
                found.fixed[field] = _fixed_text(table, area, field)
            elif area.bottom in table.header and not read.isdisjoint(area.columns):
                for line in area.rows:
                    found.above[line].add(field)
            elif area.left in names and area.left not in read:
                found.beside[field].append(names[area.left])
            else:
                raise _misfit(f"the {field} cannot be in {area}, beside or above the readings")
    if layout.readings and "quantity" not in layout.labels:
        spare = [line for line in table.header if line not in found.above]
        for line in spare or table.header:
            found.above[line].add("quantity")
    return found


def _fixed_text(table: Sheet, area: Area, field: str) -> str:
    row = table.page(0).grid[area.top] if area.top >= 0 else []
    if not (text := fact_value(row[area.left : area.right + 1], table.facts.get("", {}))):
        raise _misfit(f"{area} is empty, so it does not give the {field}")
    return text


def _misfit(message: str) -> UserError:
    return UserError(message, kind="bad-layout", option="layout")


def _within(table: Sheet, layout: Layout, labels: _Labels) -> Sheet:
    """The rows that the layout covers, and those further down whose labels carry on theirs."""
    bottom = max(area.bottom for area in layout.readings)
    inside = sum(line <= bottom + 1 for line in table.lines)
    names = labels.beside.get("cycles") or labels.beside.get("specimen")
    if not names or inside == len(table):
        return table
    stems = [stem(text) for text in cells.strings(table.columns[names[0]])]
    known = set(stems[:inside])
    rows = [row for row, own in enumerate(stems) if own in known or "#" in own]
    if left_out := {*table.lines} - {table.lines[row] for row in rows}:
        message = f"Left out {row_ranges(left_out)}, below the readings."
        return table.take(rows).noting("footer", message)
    return table


def _reading_columns(
    table: Sheet, layout: Layout, labels: _Labels, quantity: str | None, named: Collection[str]
) -> dict[str, tuple[_Place, str]]:
    """The place and the quantity of each column of readings.

    A column that has been added on the right is one if its header carries on theirs.
    """
    pointed = {column for area in layout.readings for column in area.columns}
    taken = {name for names in labels.beside.values() for name in names}
    heads = {
        name: _read_heading(table, name, labels, quantity)
        for name, position in table.positions.items()
        if position >= min(pointed) and name not in taken
    }

    def series(name: str) -> tuple[Any, ...]:
        (mix, specimen, cycles), own = heads[name]
        return own, cycles is None, stem(specimen), bool(mix) if layout.header else stem(mix)

    found = {
        name: heads[name]
        for name in heads
        if table.positions[name] in pointed and (name not in named or heads[name][0] == _Place())
    }
    if not found:
        raise _misfit(f"there are no readings in {','.join(map(str, layout.readings))}")
    known = {series(name) for name in found if found[name][0] != _Place()}
    further = (name for name in heads if table.positions[name] > max(pointed))
    found |= {name: heads[name] for name in further if series(name) in known and name not in named}
    if len(counts := labels.beside.get("cycles", [])) > 1:  # each mix has its own
        places = {name: _read_heading(table, name, labels, None)[0] for name in counts}
        if len({place.specimen for place in places.values()}) == 1:  # it only says "cycles"
            places = {name: place._replace(specimen="") for name, place in places.items()}
        found |= {name: (place, "Cycles") for name, place in places.items()}
    if any({"mix", "specimen"} <= fields for fields in labels.above.values()):
        stems = mix_stems({place.specimen for place, _ in found.values()} - {""})
        found = {
            name: (place._replace(mix=stems.get(place.specimen, place.specimen)), own)
            for name, (place, own) in found.items()
        }
    return found


def _read_heading(
    table: Sheet, name: str, labels: _Labels, quantity: str | None
) -> tuple[_Place, str]:
    """What the texts above a column say. A text that gives several fields is parted."""
    owners: dict[str, list[str]] = {"mix": [], "specimen": []}
    cycles, said = None, [labels.fixed.get("quantity", "")]
    is_given = quantity and not labels.names_quantities
    for line, heading in zip(table.header, table.headings[name], strict=True):
        fields, text = labels.above.get(line, set()), heading
        if "cycles" in fields and cycles is None:
            cycles, text = split_count(text)
            text = split_count(heading, DAYS)[1] if re.search(DAYS, heading) else text
        if whose := next((field for field in ("specimen", "mix") if field in fields), None):
            owner, rest = split_owner(text)
            is_unit = not headers.split_unit(text)[0]
            is_quantity = is_unit or (labels.names_quantities and not any(said))
            if is_given or "quantity" not in fields or not (owner or is_quantity):
                owner, rest = text, ""
            if owner:
                owners[whose].append(owner)
            text = rest
        if "quantity" in fields:
            said.append(text)
    own = quantity_name(said if cycles is None else map(without_cycles, said))
    if quantity and not (own and labels.names_quantities):
        own = quantity
    mix, specimen = (" / ".join(texts) for texts in owners.values())
    return _Place(mix, specimen, cycles), own or "Reading"


def _gather(table: Sheet, read: dict[str, tuple[_Place, str]], labels: _Labels) -> Sheet:
    """Each record once for every place in the header, with the readings that belong there."""
    summaries = [
        name
        for name, (place, own) in read.items()
        if headers.is_summary(place.specimen or place.mix)
        or (any(place[:2]) and headers.is_summary(own))
    ]
    used = {name: heading for name, heading in read.items() if name not in summaries}
    places = _innermost(table, used)
    kinds = next(iter(labels.beside.get("quantity", ())), None)
    others = [name for name in table.columns if name not in read and name != kinds]
    records = _records(table, kinds, others)
    limits.check_shape(
        len(records) * len(places), len(others) + len(set(used.values())) // len(places) + 1
    )

    long = replace(table, columns={name: table.columns[name] for name in others})
    long = long.take([min(record.values()) for record in records for _ in places])
    _add_places(
        long, table, places, {place: name for name, (place, _) in reversed(used.items())}, labels
    )

    sources: dict[str, dict[_Place, str]] = defaultdict(dict)
    for name, (place, own) in used.items():
        for covered in filter(place.covers, places):
            if (other := sources[own].setdefault(covered, name)) != name:
                raise _misfit(f"nothing tells the readings of {other!r} and {name!r} apart")
    gathered = []
    for kind in dict.fromkeys(kind for record in records for kind in record):
        for own, columns in sources.items():
            cells_at = [
                (record.get(kind), columns.get(place)) for record in records for place in places
            ]
            header = kind or own
            header += " reading" if header in long.columns else ""
            long.columns[header] = [
                None if row is None or not name else table.columns[name][row]
                for row, name in cells_at
            ]
            long.origins[header] = [
                None if row is None or not name else table.origin(row, name)
                for row, name in cells_at
            ]
            gathered.append(header)
    if len(places) > 1:
        long = long.noting(
            "wide", f"Read the columns of {headers.listed(gathered)} as one row per reading."
        )
    if summaries:
        message = f"Left out {headers.listed(summaries)}: they sum up other columns."
        long = long.noting("summary-column", message)
    for header in headers.find(gathered, "cycles")[:1]:  # one mix's counts may end before another's
        long = long.take(
            [row for row, count in enumerate(long.columns[header]) if not cells.is_empty(count)]
        )
    return long


def _add_places(
    long: Sheet, table: Sheet, places: list[_Place], firsts: dict[_Place, str], labels: _Labels
) -> None:
    """Give `long` a column for each field of the `places`, which its rows run through in turn.

    `firsts` has the first column of the `table` for each place.
    """
    repeats = len(long) // len(places)
    for field, values in zip(_Place._fields, zip(*places, strict=True), strict=True):
        if all(value in ("", None) for value in values):
            continue
        in_days = field == "cycles" and any(re.search(DAYS, name) for name in firsts.values())
        header = "Age (d)" if in_days else field.title()
        line = max(line for line, fields in labels.above.items() if field in fields)
        origins: list[Origin | None] = [
            Origin(header, line, table.positions[firsts[p]]) for p in places
        ]
        long.columns[header] = [v or "1" if field == "specimen" else v for v in values] * repeats
        long.origins[header] = origins * repeats


def _innermost(table: Sheet, read: dict[str, tuple[_Place, str]]) -> list[_Place]:
    """The places that cover no other, without mixes and specimens that have no cell filled in."""
    filled = {
        place[:2]
        for name, (place, _) in read.items()
        if not all(map(cells.is_empty, table.columns[name]))
    }
    places = list(
        dict.fromkeys(place for place, _ in read.values() if place[:2] in filled or not filled)
    )
    if not places:
        raise _misfit("these columns only sum up others")
    mixes = {place.mix for place in places if place.specimen}
    places = [place for place in places if place.specimen or place.mix not in mixes]
    if counted := [place for place in places if place.cycles is not None]:
        return sorted(counted, key=lambda place: place.cycles or 0)
    return places


def _records(table: Sheet, kinds: str | None, others: list[str]) -> list[dict[str, int]]:
    """The rows that belong together, under the quantity that the column `kinds` gives to each.

    A row belongs with those above it until its labels differ, or a quantity comes again.
    """
    if kinds is None:
        return [{"": row} for row in range(len(table))]
    texts = [cells.strings(table.columns[name]) for name in others]
    records: list[dict[str, int]] = []
    for row, kind in enumerate(block_names(table.columns, kinds, len(table))):
        first = min(records[-1].values()) if records else row
        if not records or kind in records[-1] or any(t[row] not in ("", t[first]) for t in texts):
            records.append({})
        records[-1][kind] = row
    return records


def join(tables: Sequence[Sheet]) -> Sheet:
    """Several tables as one. Columns are matched by meaning and unit, as each is typed apart."""
    if len(tables) == 1:
        return tables[0]
    total = sum(map(len, tables))
    limits.check_shape(total, len(tables[0].columns))
    joined = Sheet(
        {},
        [],
        hidden_facts=frozenset[str]().union(*(table.hidden_facts for table in tables)),
        titles=tuple(dict.fromkeys(title for table in tables for title in table.titles)),
        pages={name: page for table in tables for name, page in table.pages.items()},
    )
    spelling: dict[Any, str] = {}
    for table in map(_with_own_areas, tables):
        rows = slice(len(joined), len(joined) + len(table))
        keys = {name: _column_key(name) for name in table.columns}
        for name, column in table.columns.items():
            alone = list(keys.values()).count(keys[name]) == 1
            own = spelling.setdefault(keys[name], name) if alone else name
            joined.columns.setdefault(own, [None] * total)[rows] = column
            origins: list[Origin | None] = [table.origin(row, name) for row in range(len(table))]
            joined.origins.setdefault(own, [None] * total)[rows] = origins
        facts, mixes = table.facts.get("", {}), headers.find(table.columns, "mix")
        for mix in set(cells.strings(table.columns[mixes[0]])) if mixes else {""}:
            earlier = joined.facts.get(mix, facts)
            joined.facts[mix] = {
                k: v for k, v in (earlier | facts).items() if earlier.get(k, v) == v
            }
        joined.hidden.extend(rows.start + row for row in table.hidden)
        joined.findings.extend(f for f in table.findings if f not in joined.findings)
        joined.lines.extend(table.lines)
        if len(joined.pages) > 1:
            joined.worksheets.extend([table.page(0).name] * len(table))
    return replace(joined, facts={mix: facts for mix, facts in joined.facts.items() if facts})


def _with_own_areas(table: Sheet) -> Sheet:
    """The table of one specimen, with a column for each fact that its readings are divided by."""
    specimens = headers.find(table.columns, "specimen")
    if not specimens or len(set(table.columns[specimens[0]])) > 1:
        return table
    own = {}
    for name, text in table.facts.get("", {}).items():
        if headers.form_of(name) in REFERENCES and (amount := fact_amount(name, text)):
            bare = headers.split_unit(name)[0]
            own[f"{bare} ({amount[1]})" if amount[1] else bare] = [amount[0]] * len(table)
    return replace(table, columns=own | table.columns)


def _column_key(name: str) -> tuple[str, str, bool, bool]:
    bare, unit = headers.split_unit(name)
    summed, single = headers.hints(name, "cumulative"), headers.hints(name, "per-reading")
    return headers.form_of(name) or cells.fold(bare), cells.fold(unit), summed, single
