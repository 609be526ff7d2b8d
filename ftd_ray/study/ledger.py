"""The ledger of finished work: a study's only state."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np

from ftd_ray.data import Folder
from ftd_ray.data.storage import pack, unpack

FINAL, PAPER = "final", "paper"
"""The splits besides the holdouts: the fit on all rows, and a paper's own train and test rows."""


@dataclass(frozen=True)
class Job:
    """One configuration of one model, fitted on some folds of one split."""

    model: str
    trial: int
    point: dict[str, Any]
    split: str
    folds: tuple[int, ...]
    inputs: Literal["all", "fewer", "source"] = "all"
    """Every input, the top few, or the source's name in place of the texts."""

    @property
    def key(self) -> str:
        folds = f"{self.folds[0]}-{self.folds[-1]}"
        return f"{self.model}.{self.trial}.{self.split}.{folds}.{self.inputs}"

    @property
    def model_file(self) -> str:
        return f"models/{self.model}-{self.trial}.npz"


@dataclass(frozen=True)
class Outcome:
    state: Literal["complete", "failed", "timeout"]
    seconds: float = 0.0
    predictions: list[np.ndarray] = field(default_factory=list)
    """Per fold, for its test rows; for a paper's split, for every row."""
    histories: list[dict[str, np.ndarray]] = field(default_factory=list)
    model: bytes = b""
    """The packed model, from a fit on all rows."""
    error: str = ""
    lasting: bool = True
    """False if the job is worth trying again: time ran out, or its worker was lost."""
    finished_at: str = field(
        default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds")
    )


class Ledger:
    """One file per job in the run folder, written once."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.jobs: dict[str, Job] = {}
        self._outcomes: dict[str, Outcome] = {}
        with ThreadPoolExecutor(8) as pool:
            for data in pool.map(folder.read, (f"ledger/{n}" for n in folder.names("ledger"))):
                entry = unpack(data)
                job = Job(**entry["job"] | {"folds": tuple(entry["job"]["folds"])})
                self.jobs[job.key], self._outcomes[job.key] = job, Outcome(**entry["outcome"])

    def get(self, job: Job) -> Outcome | None:
        return self._outcomes.get(job.key)

    def complete(self, job: Job) -> Outcome | None:
        outcome = self.get(job)
        return outcome if outcome and outcome.state == "complete" else None

    def add(self, job: Job, outcome: Outcome) -> None:
        if outcome.model:
            self._folder.write(job.model_file, outcome.model)
        outcome = replace(outcome, model=b"")
        if outcome.lasting:
            stored = {name: value for name, value in vars(outcome).items() if name != "model"}
            self._folder.write(f"ledger/{job.key}.npz", pack({"job": vars(job), "outcome": stored}))
        self.jobs[job.key], self._outcomes[job.key] = job, outcome
