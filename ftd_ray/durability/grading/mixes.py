"""A laboratory's readings as the curves of each mix, in batches that can be assessed at once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import inf, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import CUBES, QUANTITIES
from ftd_ray.data import Target, UserError, limits
from ftd_ray.durability.grading.assessment import Assessment
from ftd_ray.durability.grading.curves import Curve, combine
from ftd_ray.durability.standards.standard import Standard

_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Mix:
    """One mix's test."""

    name: str
    specimens: list[str] = field(default_factory=list)
    readings: dict[str, Curve] = field(default_factory=dict)
    """Its curves as they were read, with NaN for every gap."""
    curves: dict[str, Curve] = field(default_factory=dict)
    """Its curves as the standard judges them."""
    known: dict[str, float] = field(default_factory=dict)
    """The inputs and facts that requirements name."""


class _Course(NamedTuple):
    """A curve's value before the first cycle, if it is damage, and the value it moves toward."""

    intact: float | None
    ruin: float


def gather_mixes(
    frame: pd.DataFrame,
    names: list[str],
    targets: Mapping[str, Target],
    standard: Standard,
    known: pd.DataFrame,
) -> list[Mix]:
    """The mixes of `Readings.frame`, in the order of `names`. Repeated readings are averaged.

    `known` has a row for each of them, with the values of `Mix.known`.
    """
    values = known.to_dict("index")
    mixes = {name: Mix(name, known=values.get(name, {})) for name in names}
    first = frame.sort_values("row", kind="stable").drop_duplicates(["mix", "specimen"])
    for name, specimen in zip(first["mix"].tolist(), first["specimen"].tolist(), strict=True):
        mixes[name].specimens.append(specimen)
    numbers = first[["mix", "specimen"]].assign(number=first.groupby("mix").cumcount())
    keys = ["quantity", "mix", "number", "cycles"]
    means = frame.merge(numbers).groupby(keys, as_index=False)["value"].mean()
    for quantity, rows in means.groupby("quantity"):
        course = _course(quantity, targets.get(quantity), rows)
        number, cycles, value = (rows[key].to_numpy() for key in ("number", "cycles", "value"))
        for name, at in rows.groupby("mix").indices.items():
            read = _table(number[at], cycles[at], value[at], course)
            mixes[name].readings[quantity] = read
            mixes[name].curves[quantity] = _judged(read, quantity, course, standard)
    for mix in mixes.values():
        if all(name in mix.readings for name in CUBES):
            mix.curves["strength_loss"] = _strength_loss(mix, standard)
    return list(mixes.values())


def batches(mixes: list[Mix], standard: Standard) -> Iterator[tuple[list[Mix], Assessment]]:
    """The mixes that have readings, together where they were read alike."""
    alike = defaultdict(list)
    for mix in mixes:
        key = tuple((name, c.cycles.tobytes(), c.specimens) for name, c in mix.curves.items())
        alike[key].append(mix)
    alike.pop((), None)
    for batch in alike.values():
        curves = {
            name: replace(curve, values=np.stack([mix.curves[name].values for mix in batch]))
            for name, curve in batch[0].curves.items()
        }
        yield batch, Assessment(standard, curves, measured=True, known=known_of(batch))


def known_of(mixes: list[Mix]) -> dict[str, np.ndarray]:
    """`Assessment.known` for these mixes."""
    return {name: np.array([mix.known[name] for mix in mixes]) for name in mixes[0].known}


def _course(name: str, target: Target | None, rows: pd.DataFrame) -> _Course:
    """Where a curve starts and which way it goes. An unknown one goes as its readings do."""
    if name in QUANTITIES:
        return _Course(QUANTITIES[name].intact, QUANTITIES[name].ruin)
    if target and target.quantity:
        return _Course(*target.from_damage(np.array([0.0, inf])))
    later = rows["cycles"] - rows.groupby("mix")["cycles"].transform("mean")
    if not later.any():
        later = rows["cycles"] - rows["cycles"].mean()
    return _Course(None, inf if later @ rows["value"] >= 0 else -inf)


def _table(numbers: np.ndarray, cycles: np.ndarray, values: np.ndarray, course: _Course) -> Curve:
    specimens, grid = np.unique(numbers), np.unique(cycles)
    limits.check_limit(len(specimens) * len(grid), _MOST_CELLS, "specimens × cycle counts in a mix")
    table = np.full((len(specimens), len(grid)), nan)
    table[specimens.searchsorted(numbers), grid.searchsorted(cycles)] = values
    return Curve(grid, table, course.ruin, course.intact is not None, tuple(specimens.tolist()))


def _judged(read: Curve, name: str, course: _Course, standard: Standard) -> Curve:
    """Damage starts at none, a gain in mass is no loss, and a skipped reading is interpolated."""
    if not read.irreversible:
        return read
    cycles, values = read.cycles, read.values.clip(0 if name == "mass_loss" else -inf)
    if standard.destructive:
        values, read = combine(values, name, standard)[None], replace(read, specimens=(0,))
    if cycles[0] > 0:
        cycles, values = np.append(0, cycles), np.insert(values, 0, nan, axis=1)
    values[np.isnan(values[:, 0]), 0] = course.intact
    for row in np.flatnonzero(np.isnan(values).any(axis=1)):
        known = ~np.isnan(values[row])
        values[row] = np.interp(cycles, cycles[known], values[row, known], right=nan)
    return replace(read, cycles=cycles, values=values)


def _strength_loss(mix: Mix, standard: Standard) -> Curve:
    """The frozen cubes against the control cubes of the same check, each set combined first."""
    control, frozen = (
        pd.Series(combine(mix.readings[name].values, name, standard), mix.readings[name].cycles)
        for name in CUBES
    )
    loss = 100 * (1 - frozen[frozen.index > 0] / control.where(control > 0))
    if len(unmatched := frozen.index[(frozen.index > 0) & loss[frozen.index].isna()]):
        cycles = unmatched[0]
        message = f"{mix.name!r} has frozen cubes at {cycles:g} cycles, but no control cubes there"
        raise UserError(message, kind="no-controls")
    loss = pd.concat([pd.Series([0.0], [0.0]), loss.dropna()])
    return Curve(loss.index.to_numpy(), loss.to_numpy()[None], QUANTITIES["strength_loss"].ruin)
