"""A laboratory's readings, in any of the usual forms, as each mix's averaged curves."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ftd_ray.data import RowError, Source, Target, UserError, cells, headers
from ftd_ray.data.infer.layout import read_columns
from ftd_ray.data.infer.quantities import (
    QUANTITIES,
    check_scale,
    describe_target,
    is_terse,
    whole_of,
)
from ftd_ray.data.read.sheet import Columns
from ftd_ray.durability.criteria import (
    Criterion,
    only_target,
    standard_criterion,
    threshold_criterion,
)
from ftd_ray.durability.indices import Curve
from ftd_ray.durability.options import MeasuredGrading
from ftd_ray.durability.specimens import identify

_MODULUS = Target(name="modulus", quantity="modulus", whole=100)
_MASS_LOSS = Target(name="mass loss", quantity="mass_loss", whole=100)
_FORMS = {
    _MODULUS: ("modulus", "damage", "frequency", "dynamic_modulus"),
    _MASS_LOSS: ("mass_loss", "mass_change", "mass"),
}
"""The header meanings that give each quantity; the first that the table has is used."""
_RAW_POWERS = {"frequency": 2, "dynamic_modulus": 1, "mass": 1}
"""What is left of a specimen is its reading over its first one, to this power."""
STANDARD_FORMS = (*_FORMS[_MODULUS], *_FORMS[_MASS_LOSS])
_OUTCOMES = (*STANDARD_FORMS, "strength_loss")
_SIGNED = ("mass_loss", "mass_change")
_HARMLESS = 0.01
"""A mass loss below this is far from failure, whether it is a percentage or a fraction."""


@dataclass(frozen=True)
class MeasuredMix:
    name: str
    curves: list[Curve] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def measured_curves(table: Source, options: MeasuredGrading) -> list[MeasuredMix]:
    """The mixes in order of appearance."""
    columns = read_columns(table, options)[0]
    ignored = headers.select(options.ignore, columns, "--ignore")
    columns = {name: column for name, column in columns.items() if name not in ignored}
    forms = _forms(columns, options)
    results = [name for name in columns if name in forms or headers.meaning(name) in _OUTCOMES]
    rows = identify(columns, options, results)
    mixes = {name: MeasuredMix(name) for name in rows["mix"].unique()}
    for criterion, readings in _readings(columns, rows, forms, options):
        by_cycles = readings.groupby(["mix", "cycles"], as_index=False)["value"]
        means = by_cycles.agg(["mean", "count"])
        cycles, values, counts = (means[name].to_numpy() for name in ("cycles", "mean", "count"))
        for name, at in means.groupby("mix").indices.items():
            mixes[name].curves.append(_curve(criterion, cycles[at], values[at]))
            if counts[at[-1]] < (most := counts[at].max()):
                left = f"{counts[at[-1]]} of {most} specimens"
                mixes[name].notes.append(f"the last {criterion.target.name} reading has {left}")
    for mix in mixes.values():
        if not mix.curves:
            mix.notes.append("no readings")
    return list(mixes.values())


def _curve(criterion: Criterion, cycles: np.ndarray, values: np.ndarray) -> Curve:
    if criterion.target.quantity and cycles[0] > 0:
        undamaged = criterion.target.from_damage(np.zeros(1))
        cycles, values = np.append(0, cycles), np.append(undamaged, values)
    return Curve(criterion, cycles, values)


def _forms(columns: Columns, options: MeasuredGrading) -> dict[str, str | None]:
    """The columns to grade, each with its meaning. Columns of one meaning are specimens."""
    named = {
        headers.require(name, columns, f"--{form.replace('_', '-')}"): form
        for form in _OUTCOMES
        for name in getattr(options, form, ())
    }
    chosen = [headers.require(name, columns, "--target") for name in options.target]
    found = {name: headers.meaning(name) for name in chosen or columns if name not in named}
    if chosen:
        return named | found
    unnamed = [forms for forms in _FORMS.values() if set(forms).isdisjoint(named.values())]
    wanted = ["strength_loss", *(form for forms in unnamed for form in forms)]
    found = {name: form for name, form in found.items() if form in wanted}
    if any(form in _FORMS[_MODULUS] and not is_terse(name) for name, form in found.items()):
        found = {name: form for name, form in found.items() if not is_terse(name)}  # D, a diameter
    return named | found


def _readings(
    columns: Columns, rows: pd.DataFrame, forms: dict[str, str | None], options: MeasuredGrading
) -> list[tuple[Criterion, pd.DataFrame]]:
    """Per criterion, `rows` with a value for each reading of each specimen."""
    if options.threshold is not None:
        name = only_target(list(forms))
        readings = rows.assign(value=cells.numbers(columns[name], name))
        target = describe_target(name, readings["value"].to_numpy(), rows["cycles"].to_numpy())
        return [(threshold_criterion(target, options.threshold, readings), readings.dropna())]
    found = []
    for target, known in _FORMS.items():
        form = next((form for form in known if form in forms.values()), None)
        names = [name for name in forms if form and forms[name] == form]
        for_each = [rows.assign(value=_damage(columns, n, str(form), rows)) for n in names]
        if form in _SIGNED and not getattr(options, form):
            for name, each in zip(names, for_each, strict=True):
                _check_sign(name, 100 * each["value"], options.mass_loss_limit)
        if for_each and not (readings := pd.concat(for_each).dropna()).empty:
            damage = readings["value"].clip(lower=0 if target is _MASS_LOSS else None)
            readings["value"] = target.from_damage(damage.to_numpy())
            found.append((standard_criterion(target, options), readings))
    if not found:
        raise UserError(
            f"found no modulus or mass among {headers.listed(columns, 30)}: name the readings with "
            "--modulus, --damage, --frequency, --mass-loss or --mass, or give --target with "
            "--threshold for the cycles to a value of your own"
        )
    return found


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


def _check_sign(name: str, loss: pd.Series, limit: float) -> None:
    """Laboratories write a loss with either sign. Refuse where the other would fail a mix."""
    if (gain := -loss.min()) >= limit and gain > loss.max():
        raise UserError(
            f"{name!r} reads as a gain in mass of {gain:.3g}%, which may be a loss. Name it with "
            "--mass-loss if a loss is positive, or with --mass-change if a loss is negative"
        )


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
