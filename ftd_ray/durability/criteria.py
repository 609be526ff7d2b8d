"""Which limit applies to which target."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ftd_ray.data import Table, Target, UserError, headers
from ftd_ray.durability.options import Limits

STANDARD_QUANTITIES = ("modulus", "damage", "mass_loss")


@dataclass(frozen=True)
class Criterion:
    kind: Literal["modulus", "mass loss", "threshold"]
    target: Target
    limit: float
    """In the target's own units."""
    rises: bool

    def margin(self, values: np.ndarray) -> np.ndarray:
        """How far `values` are from the limit: 0 or less once it is reached."""
        # Rounded, so that a reading of exactly the limit counts on every scale.
        return np.round(self.limit - values if self.rises else values - self.limit, 10)


def standard_criterion(target: Target, limits: Limits) -> Criterion:
    if target.quantity == "mass_loss":
        return Criterion(
            "mass loss", target, target.whole * (limits.mass_loss_limit or 5) / 100, True
        )
    limit = float(target.from_damage(np.array(1 - (limits.modulus_limit or 60) / 100)))
    return Criterion("modulus", target, limit, target.quantity == "damage")


def threshold_criterion(target: Target, threshold: float, readings: pd.DataFrame) -> Criterion:
    """An unknown quantity takes its direction from `readings` (mix, cycles, value)."""
    if target.quantity:
        return Criterion("threshold", target, threshold, target.quantity != "modulus")
    known = readings.dropna()
    later = known["cycles"] - known.groupby("mix")["cycles"].transform("mean")
    if not later.any():
        later = known["cycles"] - known["cycles"].mean()
    return Criterion("threshold", target, threshold, bool(later @ known["value"] >= 0))


def run_criteria(table: Table, limits: Limits) -> list[Criterion]:
    """The criteria for the targets of a study's table; none if no limit applies."""
    spec = table.spec
    named = [headers.require(name, spec.target_names, "--target") for name in limits.target]
    targets = [target for target in spec.targets if target.name in named or not named]
    if limits.threshold is None:
        return [standard_criterion(t, limits) for t in targets if t.quantity in STANDARD_QUANTITIES]
    target = next(t for t in targets if t.name == only_target([t.name for t in targets]))
    readings = pd.DataFrame(
        {
            "mix": pd.factorize(table.curves)[0],
            "cycles": table.inputs[spec.cycles],
            "value": table.targets[target.name],
        }
    )
    return [threshold_criterion(target, limits.threshold, readings)]


def only_target(names: list[str]) -> str:
    if len(names) != 1:
        among = f", among {headers.listed(names)}" if names else ""
        raise UserError(f"--threshold applies to one column: name it with --target{among}")
    return names[0]
