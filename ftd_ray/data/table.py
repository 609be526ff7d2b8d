"""A checked table: the only form in which data reaches a model."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ftd_ray.data.conditions import name_curves
from ftd_ray.data.errors import Finding
from ftd_ray.data.spec import TableSpec


@dataclass(frozen=True)
class Table:
    """Rows in file order, indexed from 0.

    Numbers are finite float64, with NaN for a blank. Categories and texts are strings, with ""
    for a blank. Every row has at least one target.
    """

    spec: TableSpec
    inputs: pd.DataFrame
    targets: pd.DataFrame
    identity: pd.DataFrame
    """Strings: `mix` (a name that is unique across sources), `source` and `label`.

    The last two are "" throughout when the table has no such column.
    """
    findings: tuple[Finding, ...] = ()
    simulated: bool = False

    def __len__(self) -> int:
        return len(self.inputs)

    def groups(self, holdout: str) -> np.ndarray:
        """A whole number per row; rows that share one are held out together."""
        if holdout == "rows":
            return np.arange(len(self))
        return np.asarray(pd.factorize(self.identity[holdout])[0])

    @cached_property
    def curves(self) -> pd.Series:
        """Per row, the name of its curve: the mix's, unless that was tested in several ways."""
        design, cycles = self.inputs[self.spec.design_names], self.inputs[self.spec.cycles]
        return pd.Series(name_curves(self.identity["mix"].tolist(), design, cycles.to_numpy()))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for tables with the same cells, whichever kind of file they came from."""
        cells = pd.concat([self.inputs, self.targets, self.identity], axis=1)
        return hashlib.sha256(cells.to_csv(float_format="%.12g").encode()).hexdigest()
