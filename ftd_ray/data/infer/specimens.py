"""Which of a laboratory's readings belong to one specimen, and which specimens to one curve."""

import string
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data import cells, headers
from ftd_ray.data.conditions import name_curves
from ftd_ray.data.errors import UserError
from ftd_ray.data.infer.mixes import block_names, drifting_inputs, fill_blocks, name_mixes
from ftd_ray.data.options import Roles
from ftd_ray.data.read.sheet import Columns

_COUNTING = ("123456789", string.ascii_lowercase)


def identify(columns: Columns, options: Roles, readings: Collection[str]) -> pd.DataFrame:
    """Per row: mix, specimen and cycles. `readings` are the columns of results."""

    def column(role: str, *meanings: str) -> str | None:
        if name := getattr(options, role):
            return headers.require(name, columns, f"--{role}")
        return next((name for key in meanings for name in headers.find(columns, key)), None)

    if (axis := column("cycles", "cycles", "age")) is None:
        raise UserError(f"name the cycles with --cycles, among {headers.listed(columns, 30)}")
    cycles = cells.cycle_counts(columns[axis], axis)
    mix, source, specimen = (column(role, role) for role in ("mix", "source", "specimen"))
    ids = (n for n in headers.find(columns, "row_id") if _names_specimens(columns[n], cycles))
    specimen = specimen or next(ids, None)
    constant = [
        name
        for name in columns
        if name not in (axis, mix, specimen, *readings, *options.after_test)
        and headers.meaning(name) not in ("row_id", "fold", "after_test")
    ]
    filled = columns | fill_blocks(columns, constant, mix)
    design = pd.DataFrame({n: cells.categories(filled[n]) for n in constant}, range(len(cycles)))
    given, sources, specimens = (
        block_names(columns, name, len(cycles)) for name in (mix, source, specimen)
    )
    names = name_mixes(design[[]] if mix else design, given, sources)
    rows = pd.DataFrame({"mix": names, "specimen": specimens, "cycles": cycles})
    if mix:
        conditions = [name for name in constant if _may_be_condition(design[name], rows)]
        return rows.assign(mix=name_curves(names, design[conditions], cycles))
    labels = (design[name].tolist() for name in constant if name != source)
    # With no design, nothing says that specimens belong together.
    given = next((x for x in (specimens, *labels) if not constant or _names_each(x, names)), given)
    rows["mix"] = name_mixes(design, given, sources)
    if constant:
        _check_whole(rows, design)
    return rows


def _check_whole(rows: pd.DataFrame, design: pd.DataFrame) -> None:
    """Refuse mixes that are pieces of curves, as a column of dates would make them."""
    drifting = drifting_inputs(design, rows["cycles"].to_numpy())
    if drifting or (rows["cycles"].any() and not rows.groupby("mix")["cycles"].max().all()):
        raise UserError(
            "cannot tell which readings belong to one mix: name the column of mix names with "
            f"--mix, or --ignore what changes during a test{': ' * bool(drifting)}"
            + headers.listed(drifting)
        )


def _names_specimens(column: list[Any], cycles: np.ndarray) -> bool:
    """Whether most ids are there from the start and come back, as those of rows do not."""
    ids = pd.Series(cells.strings(column))
    return bool(len(ids) > ids.nunique() < 2 * ids[cycles == cycles.min()].nunique())


def _names_each(labels: list[str], mixes: list[str]) -> bool:
    """Whether every mix has a word of its own."""
    one_each = len(set(zip(labels, mixes, strict=True))) == len(set(labels)) == len(set(mixes)) > 1
    return one_each and all(label and cells.number(label) is None for label in set(labels))


def _may_be_condition(column: pd.Series, rows: pd.DataFrame) -> bool:
    """Not if it counts a mix's specimens, or holds a measurement of each, as of their air."""
    parts = rows[["mix", "specimen"]].assign(cell=column).drop_duplicates()
    parts = parts[parts.groupby("mix")["cell"].transform("nunique") > 1]
    if parts.empty:
        return False
    first = parts["cell"][parts["mix"] == parts["mix"].iloc[0]].unique()
    if not headers.split_unit(str(column.name))[1] and _count_up(first):
        return False
    in_words = any(cells.number(cell) is None for cell in first)
    recurs = 2 * parts["cell"].nunique() <= len(parts)
    cannot_recur = parts["mix"].nunique() == 1 and parts["specimen"].eq("").all()
    return bool(in_words or recurs or cannot_recur)


def _count_up(labels: Collection[str]) -> bool:
    """As 1, 2, 3 do, or M1-a and M1-b."""
    ends = {label[-1:].casefold() for label in labels}
    counted = any(ends == set(counting[: len(labels)]) for counting in _COUNTING)
    return counted and len({label[:-1] for label in labels}) == 1
