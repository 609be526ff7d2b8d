"""A laboratory's readings, in any of the usual forms, as each specimen's curves."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import Target
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import Finding, RowError, UserError
from ftd_ray.data.infer.layout import read_sheet
from ftd_ray.data.infer.quantities import QUANTITIES, check_scale, describe_target, whole_of
from ftd_ray.data.infer.specimens import identify
from ftd_ray.data.options import Roles
from ftd_ray.data.read.reader import Source
from ftd_ray.data.read.sheet import Columns

_FORMS = {
    "modulus": ("modulus", "damage", "frequency", "dynamic_modulus"),
    "mass_loss": ("mass_loss", "mass_change", "mass"),
    "strength_loss": ("strength_loss",),
}
_RAW_POWERS = {"frequency": 2, "dynamic_modulus": 1, "mass": 1}
_HARMLESS = 0.01


@dataclass(frozen=True)
class Readings:
    frame: pd.DataFrame
    mixes: list[str]
    targets: dict[str, Target]
    facts: dict[str, dict[str, str]]
    findings: tuple[Finding, ...] = ()
    simulated: bool = False


def load_readings(
    source: Source,
    options: Roles | None = None,
    *,
    limits: Mapping[str, float] | None = None,
    as_written: bool = False,
) -> Readings:
    options = options or Roles()
    sheet = read_sheet(source, options)
    ignored = headers.select(options.ignore, sheet.columns, "--ignore")
    columns = {name: column for name, column in sheet.columns.items() if name not in ignored}
    forms = {name: headers.meaning(name) for name in columns}
    for form in (
        *_FORMS["modulus"],
        *_FORMS["mass_loss"],
        "scaling",
        "strength",
        "control_strength",
    ):
        forms |= dict.fromkeys(headers.select(getattr(options, form, ()), columns, form), form)
    forms |= {name: "scaling" for name in columns if "scaling" in name.casefold()}
    known = {form for usual in _FORMS.values() for form in usual} | {
        "scaling",
        "strength",
        "control_strength",
    }
    asked = headers.select(options.target, columns, "--target")
    rows = identify(columns, options, [*asked, *(n for n in columns if forms[n] in known)])
    rows["row"] = rows.index
    parts, targets = [], {}

    def add(target: Target, name: str, value: np.ndarray) -> None:
        raw, unit = cells.numbers(columns[name], name), headers.split_unit(name)[1]
        targets[target.name] = target
        parts.append(
            rows.assign(quantity=target.name, value=value, raw=raw, column=name, unit=unit)
        )

    for name in asked if as_written else ():
        values = cells.numbers(columns[name], name)
        add(describe_target(name, values, rows["cycles"].to_numpy()), name, values)
    for quantity, usual in {} if parts else _FORMS.items():
        form = next((form for form in usual if form in forms.values()), None)
        target = Target(name=quantity, unit="%", quantity=quantity, whole=100)  # type: ignore[arg-type]
        for name in (name for name in columns if form and forms[name] == form):
            add(target, name, target.from_damage(_damage(columns, name, str(form), rows)))
    for name in (n for n in columns if forms[n] in ("scaling", "strength", "control_strength")):
        size = {"g": 1000 / (options.area or 1), "g/m2": 1e-3}.get(headers.split_unit(name)[1], 1)
        add(Target(name=str(forms[name])), name, size * cells.numbers(columns[name], name))
    if not parts:
        raise UserError(f"found no readings among {headers.listed(columns, 30)}")
    frame = pd.concat(parts).dropna(subset="value")
    frame = frame.sort_values(["mix", "quantity", "specimen", "cycles"], ignore_index=True)
    return Readings(frame, list(rows["mix"].unique()), targets, sheet.facts, tuple(sheet.findings))


def _damage(columns: Columns, name: str, form: str, rows: pd.DataFrame) -> np.ndarray:
    """A column on one scale: 0 is undamaged and 1 is destroyed."""
    values = cells.numbers(columns[name], name)
    if np.isnan(values).all():
        return values
    if form in _RAW_POWERS:
        return np.asarray(1 - (values / _initial(values, name, rows)) ** _RAW_POWERS[form])
    if form == "mass_change":
        form, values = "mass_loss", -values
    quantity = QUANTITIES[form]
    unit = cells.unit_of(columns[name], name, headers.split_unit(name)[1])
    whole = whole_of(quantity, np.abs(values[~np.isnan(values)]), unit)
    if whole is None and unit != "%" and np.nanmax(np.abs(values)) >= _HARMLESS:
        raise UserError(
            f"{name!r} could be in % or a fraction: end its header with (%) or (fraction)"
        )
    target = Target(name=name, quantity=quantity, whole=whole or 100)
    check_scale(target, name, values, unit)
    damage = target.to_damage(values)
    possible = np.where(rows["cycles"] == 0, np.abs(damage) <= 0.2, np.abs(damage) <= 1.05)
    for row in np.flatnonzero(~possible & ~np.isnan(damage))[:1]:
        found = f"{values[row]:g} at {rows['cycles'][row]:g} cycles"
        raise RowError(int(row), name, f"{found} cannot be a relative {form.replace('_', ' ')}")
    return damage


def _initial(values: np.ndarray, name: str, rows: pd.DataFrame) -> np.ndarray:
    """Per row, its specimen's raw reading at 0 cycles."""
    at_start = pd.Series(np.where(rows["cycles"] == 0, values, np.nan))
    initial = at_start.groupby([rows["mix"], rows["specimen"]]).transform("mean").to_numpy()
    for row in np.flatnonzero((values < 0) | (~np.isnan(values) & ~(initial > 0)))[:1]:
        cause = f"{rows['mix'][row]!r} needs a reading above 0 at 0 cycles for each specimen"
        raise RowError(
            int(row), name, "a raw reading cannot be negative" if values[row] < 0 else cause
        )
    return np.asarray(initial)
