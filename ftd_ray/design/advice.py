"""An answer, with what its reader must know."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from ftd_ray.data import Finding
from ftd_ray.data.echo import Echo


@dataclass(frozen=True)
class Advice:
    rows: pd.DataFrame
    """What the command writes. Its `notes` repeat the warnings, so that a file keeps them."""
    findings: tuple[Finding, ...]
    tradeoff: pd.DataFrame | None = None
    """Of a design: the objective's column, `chance` and `chosen`, for the mixes worth drawing."""
    chance: float | None = None
    """Of a design: the chance that was asked for."""

    @property
    def simulated(self) -> bool:
        return any(finding.kind == "simulated" for finding in self.findings)


def notes(findings: Iterable[Finding]) -> str:
    """The warnings, as the text of one cell."""
    return " ".join(finding.message for finding in findings if finding.level != "note")


def beside(mixes: pd.DataFrame, answers: dict[str, object]) -> pd.DataFrame:
    """`mixes` and then `answers`, none of which replaces an input."""
    return Echo(mixes.to_dict("list"), frozenset(), None).beside(pd.DataFrame(answers))
