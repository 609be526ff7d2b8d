"""Which columns must not be inputs, and why."""

from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data import cells, headers
from ftd_ray.data.conditions import name_curves
from ftd_ray.data.errors import UserError
from ftd_ray.data.infer.leaks import giveaways, tracks_target
from ftd_ray.data.infer.mixes import drifting_inputs, equal_rows
from ftd_ray.data.infer.quantities import QUANTITIES, is_terse
from ftd_ray.data.options import Roles

_BOOKKEEPING = {
    "row_id": "it numbers rows or specimens",
    "specimen": "it names specimens",
    "fold": "it assigns rows to folds",
    "mix": "it names mixes",
    "source": "it names sources",
}
_FEWEST_ROWS = 10


def is_after_test(name: str, roles: Roles) -> bool:
    """As the user said; by default morphology, mechanism, grades, and damage that is no target."""
    meaning = headers.meaning(name)
    by_header = meaning in ("after_test", "mass_change", *QUANTITIES) and not is_terse(name)
    return name in roles.after_test or (by_header and name not in roles.keep)


def bookkeeping(name: str, column: list[Any]) -> str | None:
    """Why a column is no property of the concrete, if its header or its cells show that."""
    reason = _BOOKKEEPING.get(headers.meaning(name) or "")
    if reason and not headers.split_unit(name)[1] and not all(map(cells.is_empty, column)):
        return reason
    if len(column) < _FEWEST_ROWS:
        return None
    start = cells.number(column[0])
    if start is not None:
        counts_up = all(cells.number(cell) == start + row for row, cell in enumerate(column))
        return _BOOKKEEPING["row_id"] if counts_up else None
    texts = cells.strings(column)
    codes = all(0 < len(text.split()) <= 2 and cells.number(text) is None for text in texts)
    return "it differs in every row" if codes and len(set(texts)) == len(texts) else None


def leaking_inputs(
    inputs: pd.DataFrame, targets: pd.DataFrame, roles: Roles, mixes: list[str]
) -> dict[str, str]:
    """The inputs that give a target away, each with the reason. `mixes` are the given names."""
    others = inputs.drop(columns=roles.cycles or [])
    numbers = others.select_dtypes("number")
    found: dict[str, str] = {}
    for name in targets:
        found = giveaways(numbers, targets[name]) | found
    if not roles.cycles:
        return found
    others = others.drop(columns=list(found))
    if any(mixes):
        groups = pd.factorize(np.array(mixes, object))[0]
        changing = changing_within(others, groups)
    else:
        changing = drifting_inputs(others, inputs[roles.cycles].to_numpy())
        groups = equal_rows(others.drop(columns=changing))
    for name in numbers.columns.intersection(changing):
        for target in targets:
            if tracks_target(numbers[name], targets[target], groups):
                found[name] = f"within each mix, it is {target!r} in another form"
    return found


def measured_in_test(design: pd.DataFrame, cycles: np.ndarray, mixes: list[str]) -> list[str]:
    """The inputs that change along the curves of named mixes, as a weighed mass does."""
    groups = pd.factorize(np.array(mixes, object))[0]
    varying = design.loc[:, design.groupby(groups).nunique(dropna=False).max() > 1]
    named = pd.concat([varying, pd.Series(groups)], axis=1)
    return [name for name in drifting_inputs(named, cycles) if name in design]


def changing_within(inputs: pd.DataFrame, groups: np.ndarray) -> list[str]:
    """The inputs that take several values in most groups."""
    varies = inputs.groupby(groups).nunique() > 1
    return inputs.columns[varies.mean() > 0.5].tolist()


def check_mixes(
    design: pd.DataFrame, cycles: np.ndarray, mixes: list[str], roles: Roles
) -> list[str]:
    """Refuse a table whose mixes would not be held out whole; return warnings about the rest."""
    if not any(mixes):
        drifting = drifting_inputs(design, cycles)
        problem = (
            f"{headers.listed(drifting)} {'changes' if len(drifting) == 1 else 'change'} with the "
            "cycles, so the readings of one mix look like different mixes and scores would flatter"
        )
        if set(drifting) <= set(roles.keep):
            return [f"{problem}."] * bool(drifting)
        raise UserError(
            f"{problem}. Leave such columns out with --ignore, or name the mixes' column with --mix"
        )
    groups = pd.factorize(np.array(mixes, object))[0]
    if _in_curves(groups, cycles) < 0.2 and _in_curves(equal_rows(design), cycles) > 0.8:
        raise UserError(
            f"{roles.mix!r} names single readings, not mixes: rows with the same inputs have "
            "different names. Leave it out with --ignore, or name another column with --mix"
        )
    curves = pd.factorize(np.array(name_curves(mixes, design, cycles), object))[0]
    return [
        f"{name!r} changes within a mix. If it is measured during the test, a new mix will not "
        "have it: mark it with --after-test."
        for name in changing_within(design, curves)
    ]


def _in_curves(groups: np.ndarray, cycles: np.ndarray) -> float:
    """The share of rows whose group was read at several cycle counts."""
    return float((pd.Series(cycles).groupby(groups).transform("nunique") > 1).mean())
