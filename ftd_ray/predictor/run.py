"""The run folder: what a study leaves behind, and the only input of all that comes after."""

import io
from functools import cached_property
from typing import Any

import pandas as pd
from pydantic import BaseModel

from ftd_ray.data import Finding, Folder, Table, TableSpec, UserError
from ftd_ray.data.storage import Location
from ftd_ray.evaluation.intervals import Interval

FORMAT = 1
WINNER = "winner"
SOURCE_CONTROL = "source-id"
"""The `dnn` given each row's source in place of its text. It is scored, never saved or chosen."""
_PARTS = ("inputs", "targets", "identity")


class Manifest(BaseModel, frozen=True):
    """What the study was asked to do; written before any trial."""

    format: int = FORMAT
    settings: dict[str, Any]
    fingerprint: str
    versions: dict[str, str]


class Summary(BaseModel, frozen=True):
    """What the study decided; written last, so it marks a finished run."""

    holdout: str
    """The grouping that the headline scores and the intervals hold out: mix, source or rows."""
    folds: dict[str, int]
    """How many folds were scored, per holdout."""
    objective: str
    """What the search minimised: rmse or mae."""
    params: dict[str, dict[str, Any]]
    """Each ranked model's chosen constructor arguments."""
    weights: dict[str, dict[str, float]]
    """The winner: per target, each member's weight."""
    files: dict[str, str]
    """Where each saved model lies in the folder."""
    knots: list[float]
    """The cycle counts at which curves are made physical; none if they are not."""
    intervals: dict[str, dict[str, Interval | None]]
    """Per model and target; None where too few groups could calibrate one."""
    skipped: dict[str, str] = {}
    """Why each of these models has no score."""
    fewer_inputs: list[str] = []
    """The inputs that the rerun on fewer inputs keeps when it sees every row."""
    notes: list[str] = []
    seconds: float


class Run:
    """Each property reads one file, once."""

    def __init__(self, location: Location | Folder) -> None:
        self.folder = location if isinstance(location, Folder) else Folder(location)

    @cached_property
    def manifest(self) -> Manifest:
        if not self.folder.exists("run.json"):
            raise UserError(f"{self.folder} is not a run folder: it has no run.json")
        stored = self.folder.read_json("run.json")
        if stored["format"] > FORMAT:
            raise UserError(
                f"{self.folder} has format {stored['format']}, but this ftd-ray reads up to "
                f"{FORMAT}: upgrade ftd-ray"
            )
        return Manifest(**stored)

    @cached_property
    def summary(self) -> Summary:
        if self.manifest and not self.folder.exists("summary.json"):
            raise UserError(f"the study in {self.folder} has not finished: run it again to resume")
        return Summary(**self.folder.read_json("summary.json"))

    @cached_property
    def table(self) -> Table:
        """The rows that the study learned from."""
        about, cells = self.folder.read_json("table.json"), self._read_parquet("table.parquet")
        inputs, targets, identity = (
            cells.filter(regex=f"^{part}:").rename(columns=lambda name: name.partition(":")[2])
            for part in _PARTS
        )
        findings = tuple(Finding(**finding) for finding in about["findings"])
        spec = TableSpec(**about["schema"])
        return Table(spec, inputs, targets, identity, findings, about["simulated"])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Columns: model, inputs, holdout, fold, row, target, measured, predicted.

        Where `holdout` is mix, source or rows, these are out-of-fold predictions, corrected for
        selection, at most one per row. A paper's own split adds the holdouts train and test.
        `inputs` is "all", or "fewer" for the rerun on the top inputs. `row` indexes `table`.
        """
        return self._read_parquet("predictions.parquet")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """`predictions` pooled per model, inputs, holdout and target.

        Metrics: rmse, mae, r2, mape (in %, without `mape_skipped` zero targets), `rows`, and the
        90% bootstrap ranges rmse_low, rmse_high, r2_low, r2_high.
        """
        return self._read_parquet("scores.parquet")

    @property
    def leaderboard(self) -> pd.DataFrame:
        scores = self.scores
        listed = (scores["inputs"] == "all") & ~scores["holdout"].isin(["train", "test"])
        return scores[listed].drop(columns="inputs").reset_index(drop=True)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Columns: model, trial, state, score, seconds, finished_at, params (JSON), error.

        `state` is complete, pruned, failed or timeout; only a complete trial has a score.
        """
        return pd.read_csv(io.BytesIO(self.folder.read("trials.csv")))

    @cached_property
    def histories(self) -> pd.DataFrame:
        """Columns: model, trial, fold, epoch, loss, validation_loss, seconds; of the networks.

        `fold` is -1 for the fit on all rows. `chosen` marks each model's chosen trial.
        """
        return self._read_parquet("histories.parquet")

    def write_table(self, table: Table) -> None:
        parts = [getattr(table, part).add_prefix(f"{part}:") for part in _PARTS]
        self.folder.write("table.parquet", pd.concat(parts, axis=1).to_parquet())
        about = {
            "schema": table.spec.model_dump(),
            "findings": [finding.model_dump() for finding in table.findings],
            "simulated": table.simulated,
        }
        self.folder.write_json("table.json", about)

    def _read_parquet(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self.folder.read(name)))
