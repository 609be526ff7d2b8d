"""Tables with the cycles down the side and columns per mix or specimen, as one row per reading."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from ftd_ray.data import cells, headers
from ftd_ray.data.errors import UserError
from ftd_ray.data.headers import names_reading
from ftd_ray.data.layout.wide import Series, stack
from ftd_ray.data.mixes import mix_stems
from ftd_ray.data.read.sheet import Sheet

_PIECE = rf"(?i:{headers.SPECIMEN}|no\.?)"
_LABEL = re.compile(
    rf"{_PIECE} ?[-#]?(?:[A-Za-z]?\d{{1,3}}|[A-Z])(?![A-Za-z\d])|\d+[#号]?{_PIECE}"
    r"|(?<![^\s_])(?:[A-Z]{1,3}[\d.]+(?:-\d)?|#?(?:1?[1-9]|10)#?|II+|IV|[a-cA-CEG-Z])(?![^\s_])"
    r"|(?<=[a-z\u4e00-\u9fff])[1-9]$"
)
"""What names a mix or a specimen within a header: "Beam 1", "M2-1", "3", "B", the 1 of "f1"."""
_BRACKETED = re.compile(r" ?\(([1-9A-F])\)")
_SPECIMEN = re.compile(
    rf"(.*[\s\d#号])?{headers.SPECIMEN}([\W\d].*|[a-z])?|{headers.NUMBERED.pattern}", re.I
)
_FROZEN = re.compile(r"(?i)frozen|冻融(后|试件)?")


class OwnedColumn(NamedTuple):
    """What a column holds, and whose it is."""

    owner: tuple[str, ...]
    """A mix, a specimen, both or neither."""
    quantity: str


def stack_owners(
    sheet: Sheet, cycles: str, quantity: str | None, one_mix: bool, ignored: Collection[str]
) -> Sheet:
    """`quantity` names readings whose headers do not. `one_mix` says that owners are specimens."""
    names = [name for name in sheet.columns if name not in ignored]
    headings = _owned_readings(sheet, names, cycles)
    if quantity and not headings:
        headings = _named_by_user(sheet, [name for name in names if name != cycles], quantity)
    summaries = [name for name, heading in headings.items() if _is_summary(heading)]
    headings = {name: heading for name, heading in headings.items() if name not in summaries}
    stems = mix_stems({" ".join(heading.owner) for heading in headings.values()})
    if len(set(stems.values())) > 1 and all(len(h.owner) == 1 for h in headings.values()):
        headings = {
            n: OwnedColumn((stems[h.owner[0]], *h.owner), h.quantity) for n, h in headings.items()
        }
    owners = _innermost_owners(sheet, headings)
    if not owners:
        return sheet

    series: Series = {}
    averaged = any(headers.hints(n, "mean") and not headers.is_condition(n) for n in sheet.columns)
    one_mix = one_mix or averaged or bool(headers.find(sheet.columns, "mix"))
    key_names = _key_names(owners, one_mix)
    keys = {owner: _key(owner, len(key_names)) for owner in owners}
    for name, heading in headings.items():
        below = (key for owner, key in keys.items() if owner[: len(heading.owner)] == heading.owner)
        series.setdefault(heading.quantity, {}).update(dict.fromkeys(below, name))
    used = {name for places in series.values() for name in places.values()}
    dropped = {*summaries, *headings} - used
    sheet = replace(sheet, columns={n: c for n, c in sheet.columns.items() if n not in dropped})
    long = stack(sheet, key_names, list(keys.values()), {q: s for q, s in series.items() if s})
    if key_names == ("Mix",):
        message = (
            f"Read {headers.listed(owner for (owner,) in owners)} as different mixes. If they are "
            'specimens of one, head them "Beam 1" and so on, or name their mix above the table.'
        )
        long = long.noting("column-per-mix", message)
    if summaries:
        message = f"Left out {headers.listed(summaries)}: they sum up other columns."
        long = long.noting("summary-column", message)
    if cycles not in headings:
        return long
    counts = long.columns[headings[cycles].quantity]  # each mix has its own, of its own length
    return long.take([row for row, count in enumerate(counts) if not cells.is_empty(count)])


def _owned_readings(sheet: Sheet, names: list[str], cycles: str) -> dict[str, OwnedColumn]:
    """The columns of those owners that share a reading's name, as in "Beam 1 / Mass (g)"."""
    texts = {text for name in names for text in sheet.headings.get(name, ())}
    cubes = any(map(_FROZEN.fullmatch, texts))
    found = {name: _heading(sheet.headings.get(name, (name,)), cubes) for name in names}
    found = {name: heading for name, heading in found.items() if heading.owner}
    uses = Counter(heading.quantity for heading in set(found.values()))
    readings = [
        heading
        for name, heading in found.items()
        if uses[heading.quantity] > 1 and _is_reading(heading, sheet, name, cycles)
    ]
    tops = {heading.owner[0] for heading in readings}
    quantities = {heading.quantity for heading in readings}
    return {n: h for n, h in found.items() if h.owner[0] in tops or h.quantity in quantities}


@lru_cache(maxsize=4096)
def _heading(path: tuple[str, ...], cubes: bool) -> OwnedColumn:
    """The texts above a column, parted into the one that names a quantity and the rest."""
    roles = [t for t in path if cubes and (_FROZEN.fullmatch(t) or headers.CONTROL.fullmatch(t))]
    parts = [text for text in path if text not in roles]
    if parts and names_reading(_BRACKETED.sub("", parts[-1])):
        parts[-1] = _BRACKETED.sub(r" \1", parts[-1])
    if parts and not (names_reading(parts[-1]) and headers.meaning(parts[-1])):
        bare, unit = headers.split_unit(parts[-1])
        if label := _LABEL.search(bare):
            rest = " ".join(bare.replace(label[0], " ", 1).replace("_", " ").split()).strip("-/,: ")
            parts[-1:] = [label[0], rest] if rest else [label[0]]
            named = rest or next((p for p in parts[:-1] if names_reading(p)), "")
            if unit and not headers.split_unit(named)[1]:
                parts = [p for p in parts if p != named] + [f"{named or 'Reading'} ({unit})"]
    ranked = sorted(
        parts, key=lambda text: (names_reading(text), bool(headers.split_unit(text)[1]))
    )
    quantity = ranked[-1] if ranked else ""
    owner = tuple(text for text in parts if text != quantity)
    return OwnedColumn(owner, " ".join([*roles, quantity]).strip())


def _is_reading(heading: OwnedColumn, sheet: Sheet, name: str, cycles: str) -> bool:
    """Unlike an ingredient's amount, a reading changes as the cycles rise."""
    named = names_reading(heading.quantity)
    if named and _SPECIMEN.fullmatch(heading.owner[-1]):
        return True
    if not named and not headers.split_unit(heading.quantity)[1]:
        return False
    values = [cells.number(cell) for cell in sheet.columns[name][:200]]
    counts = [cells.number(cell) or 0.0 for cell in sheet.columns[cycles][:200]]
    steps = list(zip(pairwise(counts), pairwise(values), strict=True))
    changes = [a != b for (before, after), (a, b) in steps if after > before and _both(a, b)]
    rises = sum(after > before for (before, after), _ in steps)
    return 2 * sum(changes) > len(changes) and (named or 3 * rises > 2 * len(steps))


def _both(*values: float | None) -> bool:
    return all(value is not None and value == value for value in values)


def _named_by_user(sheet: Sheet, names: list[str], quantity: str) -> dict[str, OwnedColumn]:
    """Every column of numbers, as one quantity."""
    numeric = [n for n in names if any(map(cells.looks_numeric, sheet.columns[n]))]
    numeric = [name for name in numeric if headers.meaning(name) not in ("mix", "specimen", "age")]
    units = {cells.fold(headers.split_unit(name)[1]) for name in numeric}
    if len(units & {"hz", "khz", "g", "kg", "%", "gpa"}) > 1:
        message = f"{headers.listed(numeric)} have different units, so not all are {quantity!r}"
        raise UserError(message, option="wide")
    return {name: OwnedColumn(sheet.headings.get(name, (name,)), quantity) for name in numeric}


def _is_summary(heading: OwnedColumn) -> bool:
    return any(map(headers.is_summary, (*heading.owner[-1:], heading.quantity)))


def _innermost_owners(sheet: Sheet, headings: dict[str, OwnedColumn]) -> list[tuple[str, ...]]:
    """The owners that have no owner below them, and at least one cell filled in."""
    owners = [heading.owner for heading in headings.values()]
    groups = {owner[:depth] for owner in owners for depth in range(1, len(owner))}
    filled = (
        h.owner for n, h in headings.items() if not all(map(cells.is_empty, sheet.columns[n]))
    )
    return [owner for owner in dict.fromkeys(filled) if owner not in groups]


def _key_names(owners: list[tuple[str, ...]], one_mix: bool) -> tuple[str, ...]:
    """Owners that might be different mixes are kept apart, unless they are known to be one's."""
    if max(map(len, owners)) > 1:
        return "Mix", "Specimen"
    if one_mix or all(_SPECIMEN.fullmatch(owner[0]) for owner in owners):
        return ("Specimen",)
    return ("Mix",)


def _key(owner: tuple[str, ...], parts: int) -> tuple[Any, ...]:
    if parts == 1:
        return owner
    return (" / ".join(owner[:-1]), owner[-1]) if len(owner) > 1 else (owner[0], "1")
