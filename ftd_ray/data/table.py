"""A checked table: the only form in which data reaches a model."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ftd_ray.data.conditions import name_curves
from ftd_ray.data.errors import Finding
from ftd_ray.data.spec import TableSpec
from ftd_ray.wording import row_ranges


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
    """Per row: `mix` (a name that is unique across sources), `source` and `label` ("" if the table
    has no such column), `group` (the first of the mixes that are held out with this one) and
    `line` (the row's number in the spreadsheet).
    """
    findings: tuple[Finding, ...] = ()
    simulated: bool = False

    def __len__(self) -> int:
        return len(self.inputs)

    def groups(self, holdout: str) -> np.ndarray:
        """A whole number per row; rows that share one are held out together."""
        if holdout == "rows":
            return np.arange(len(self))
        return np.asarray(pd.factorize(self.identity["group" if holdout == "mix" else holdout])[0])

    @cached_property
    def curves(self) -> pd.Series:
        """Per row, the name of its curve: the mix's, unless that was tested in several ways."""
        if not self.spec.cycles:
            return self.identity["mix"]
        design, cycles = self.inputs[self.spec.design_names], self.inputs[self.spec.cycles]
        return pd.Series(name_curves(self.identity["mix"].tolist(), design, cycles.to_numpy()))

    @cached_property
    def mix_titles(self) -> dict[str, str]:
        """Per mix, how a user finds it in their file: by its name, or else by its rows."""
        lines = self.identity.groupby("mix", sort=False)["line"].unique()
        return {
            str(mix): str(mix) if self.spec.mix else f"{mix} ({row_ranges(rows)})"
            for mix, rows in lines.items()
        }

    def is_reread_from(self, earlier: "Table") -> bool:
        """Whether these are the rows of `earlier`, read by rules that may keep fewer inputs."""
        if not self.targets.equals(earlier.targets):
            return False
        return all(column.equals(earlier.inputs.get(name)) for name, column in self.inputs.items())

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is equal for tables with the same cells, whatever file they came from."""
        names = self.identity[["mix", "source", "label"]]
        if not self.identity["group"].equals(self.identity["mix"]):
            names = names.assign(group=self.identity["group"])
        cells = pd.concat([self.inputs, self.targets, names], axis=1)
        return hashlib.sha256(cells.to_csv(float_format="%.12g").encode()).hexdigest()
