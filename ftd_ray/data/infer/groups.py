"""Which rows are one mix, and which mixes are held out together."""

import re

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import FORMS
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import Remedy
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.infer.screening import (
    describes_mix,
    find_changing,
    find_replicates,
    leave_out_giveaways,
)
from ftd_ray.data.infer.specimens import is_incidental
from ftd_ray.data.mixes import (
    MOST_REPLICATES,
    count_up,
    equal_rows,
    fill_blocks,
    join,
    mix_stems,
    name_mixes,
    nearly_equal_rows,
)
from ftd_ray.data.spec import Role
from ftd_ray.wording import count

_IDENTITY: tuple[Role, ...] = ("mix", "source", "label")
_MIX_CODE = re.compile(r"m(ix)?\W?\w", re.I)


def fill_down(draft: Draft) -> None:
    """Inputs that are written on each mix's first row only. A blank reading stays blank."""
    design = [name for name in draft.named("input") if not _is_reading(draft, name)]
    filled = fill_blocks(draft.cells, design, draft.one("mix"))
    for name, column in filled.items():
        draft.replace_cells(name, column)
    if filled:
        message = f"Each mix's first row gives {headers.listed(filled)} to the rows below it."
        draft.say("note", "filled-down", message)


def _is_reading(draft: Draft, name: str) -> bool:
    """A strength or a length is one only if most rows have it."""
    is_full = draft.columns[name].quantity in FORMS and np.isnan(draft.numbers(name)).mean() < 0.5
    return bool(is_full or headers.names_reading(name))


def find_groups(draft: Draft, possible_clocks: list[str]) -> None:
    """Leave out what gives a target away or changes along a test; name the mixes and groups."""
    leave_out_giveaways(draft)
    loose = list(possible_clocks)
    changing = find_changing(draft) if draft.one("cycles") else []
    if draft.cycles.min() > 0:  # with no start to share, the pieces may be mixes of their own
        loose += [name for name in changing if describes_mix(draft, name)]
        changing = [name for name in changing if name not in loose]
    loose += find_replicates(draft, changing)
    for role in _IDENTITY:
        draft.rows[role] = _announced_names(draft, role)

    changing += [name for name in draft.design_names() if is_incidental(draft, name)]
    design = draft.frame(name for name in draft.design_names() if name not in changing)
    given = draft.rows["mix"].tolist()
    names = given if any(given) else _stand_ins(draft, design)
    draft.rows["mix"] = name_mixes(design, names, draft.rows["source"].tolist())
    _join_mixes(draft, design, loose)


def _join_mixes(draft: Draft, design: pd.DataFrame, loose: list[str]) -> None:
    """Group the rows that share a name, or every input but remarks and the `loose` ones."""
    mixes = pd.factorize(draft.rows["mix"])[0]
    shared = nearly_equal_rows(
        design.drop(columns=loose + headers.find(design, "remark"), errors="ignore")
    )
    names_each = pd.Series(mixes).groupby(shared).nunique().median()
    if not shared.any() or (names_each > MOST_REPLICATES and not loose):
        # Such coarse inputs identify no mix, unless names such as M1-1 and M1-2 agree with them.
        stems = draft.rows["mix"].str.replace(r"(?<=\d)[-_/](\d|[a-f])$", "", regex=True)
        shared = equal_rows(pd.DataFrame({"stem": stems, "design": shared}))
    first = join(mixes, shared)
    draft.rows["group"] = draft.rows["mix"].to_numpy()[first]
    if (groups := len(set(first))) <= mixes.max():
        example = draft.rows[draft.rows["mix"] != draft.rows["group"]].iloc[0]
        but = f" but {headers.listed(loose)}" if loose else ""
        message = (
            f"Mixes with the same inputs{but}, to within rounding, such as {example['group']!r} "
            f"and {example['mix']!r}, are held out together: {groups:,} groups in all."
        )
        draft.say("note", "joined", message)


def _announced_names(draft: Draft, role: Role) -> list[str]:
    name, names = draft.one(role), draft.names(role)
    if name and (count := cells.strings(draft.cells[name]).count("") - names.count("")):
        message = f"Blank cells of {name!r} that take the name above them: {count:,}."
        draft.say("note", "filled-down", message, column=name)
    return names


def _stand_ins(draft: Draft, design: pd.DataFrame) -> list[str]:
    """Names for mixes that have no column of them: any column's that has a word for each mix."""
    specimens = draft.names("specimen")
    if design.columns.empty:
        return _mixes_of_specimens(draft, specimens)
    words = (design[name].tolist() for name in design if draft.columns[name].kind == "category")
    for labels in (specimens, *words):
        distinct = set(labels)
        if len(distinct) > 1 and all(label and cells.number(label) is None for label in distinct):
            mixes = equal_rows(design).tolist()
            if len(set(zip(labels, mixes, strict=True))) == len(distinct) == max(mixes) + 1:
                return labels
    return [""] * len(design)


def _mixes_of_specimens(draft: Draft, specimens: list[str]) -> list[str]:
    """Each row's mix, where only the specimens' names can tell. Unless they do, each is its own."""
    labels = set(specimens)
    stems = mix_stems(labels)
    if len(set(stems.values())) > 1:
        mixes = [stems[label] for label in specimens]
    elif all(map(headers.NUMBERED.fullmatch, labels)) or (
        count_up(labels) and _is_lab_sheet(draft) and not _MIX_CODE.fullmatch(specimens[0])
    ):
        mixes = [stems.get(label, "") for label in specimens]
    else:
        return specimens
    if len(labels) > 1:
        name, owners = draft.one("specimen"), count(len(set(mixes)), "mix", "mixes")
        message = f"Took the names in {name!r} for the specimens of {owners}."
        draft.say(
            "note", "specimens", message, Remedy("grade each alone", "mix", name), column=name
        )
    return mixes


def _is_lab_sheet(draft: Draft) -> bool:
    """Whether a table has raw readings, facts or a mean, as the record of one test has."""
    summed_up = any(finding.kind in ("footer", "summary-rows") for finding in draft.findings)
    raw = [form for form, written in FORMS.items() if written.power]
    return bool(summed_up or draft.sheet.facts or draft.holding("scaling", *raw))
