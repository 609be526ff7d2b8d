"""What the tested mixes measured at one moment."""

from collections.abc import Mapping

import numpy as np

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.expressions.tree import evaluate
from ftd_ray.data import Table, Target
from ftd_ray.data.mixes import equal_rows


class TestedMixes:
    """The table's distinct mixes. Replicates, which share every input, count as one."""

    def __init__(self, table: Table) -> None:
        self.table = table
        design = table.inputs[table.spec.design_names]
        self.mix = equal_rows(design)
        """Per row of the table, its mix."""
        self.rows = np.unique(self.mix, return_index=True)[1]
        """Per mix, its first row."""
        self.mixes = design.take(self.rows).reset_index(drop=True)

    def values_of(
        self, limit: Requirement, known: Mapping[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Per mix, a requirement's subject and how far it was read. `known` needs no test."""
        targets = [target for target in self.table.spec.targets if target.name in limit.names]
        values, shares = zip(*(self.at(target, limit.at) for target in targets), strict=True)
        read = {target.name: own for target, own in zip(targets, values, strict=True)}
        return evaluate(limit.subject, {**known, **read}), np.min(shares, axis=0)

    def at(self, target: Target, moment: float | None) -> tuple[np.ndarray, np.ndarray]:
        """Per mix, a target's value at `moment`, and the share of the way there that it was read.

        Damage that was not read so far is its last reading. Any other unread value is NaN.
        """
        values = self.table.targets[target.name]
        if moment is None:
            means = values.groupby(self.mix).mean().to_numpy()
            return means, 1.0 * ~np.isnan(means)
        found, shares = np.full(len(self.rows), np.nan), np.zeros(len(self.rows))
        means = (
            values.groupby([self.mix, self.table.inputs[self.table.spec.cycles]]).mean().dropna()
        )
        mix, cycles = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
        for part in np.split(np.arange(len(mix)), np.flatnonzero(np.diff(mix)) + 1):
            read = _read(target, cycles[part], means.to_numpy()[part], moment)
            found[mix[part[0]]], shares[mix[part[0]]] = read
        return found, shares


def _read(
    target: Target, cycles: np.ndarray, values: np.ndarray, moment: float
) -> tuple[float, float]:
    if not target.quantity:
        value = np.interp(moment, cycles, values, np.nan, np.nan)
        return float(value), float(not np.isnan(value))
    worst = np.maximum.accumulate(target.to_damage(values)[cycles > 0])
    damage = np.interp(moment, [0, *cycles[cycles > 0]], [0, *worst])
    share = min(cycles[-1] / moment, 1) if moment else 1
    return float(target.from_damage(damage)) if share else np.nan, float(share)
