"""The unit of a study's work, and its result."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np

FINAL, PAPER = "final", "paper"
"""The splits besides the holdouts: the fit on all rows, and a paper's own train and test rows."""
CONFIG_KEYS = ("model", "trial", "repeat", "run")
"""What a trial's config holds besides its hyperparameters. Only a sweep's trials have `run`."""


def as_json(arguments: Any) -> str:
    """Hyperparameters as text. A user's own space may hold any object."""
    return json.dumps(arguments, default=repr)


def file_stem(name: str) -> str:
    """A model's name, without the characters that some file systems refuse."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


@dataclass(frozen=True)
class FitSpec:
    """One configuration of one model, to be fitted on some folds of one split."""

    model: str
    trial: int
    point: dict[str, Any]
    split: str
    folds: tuple[int, ...]
    inputs: str = "all"
    """Or "fewer" for the top few, or "source" for the source's name in place of the texts."""
    repeat: int = 0
    version: str = ""
    """Changes with the code and arguments of a user's own model."""

    @property
    def key(self) -> str:
        """A file name. Two fits share one only if they give the same result."""
        folds = f"{self.folds[0]}-{self.folds[-1]}"
        return f"{self._configuration}.{self.split}.{folds}.{self.inputs}"

    @property
    def model_file(self) -> str:
        return f"models/{self._configuration}.npz"

    @property
    def _configuration(self) -> str:
        identity = f"{self.model} {self.version} {self.repeat} {as_json(self.point)}"
        digest = hashlib.sha256(identity.encode()).hexdigest()
        return f"{file_stem(self.model)}.{self.trial}.{digest[:8]}"


@dataclass(frozen=True)
class FitResult:
    """What came of a `FitSpec`."""

    state: str
    """complete, failed or timeout."""
    seconds: float = 0.0
    predictions: list[np.ndarray] = field(default_factory=list)
    """Per fold, for its test rows; for a paper's split, for every row."""
    histories: list[dict[str, np.ndarray]] = field(default_factory=list)
    model: bytes = b""
    """The packed model, from a fit on all rows."""
    error: str = ""
    note: str = ""
    """Something about this fit that the user would not expect, which the summary will say."""
    finished_at: str = field(
        default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds")
    )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The result of a fit whose folds were fitted in several `parts`."""
        seconds = sum(part.seconds for part in parts)
        if failure := next((part for part in parts if part.state != "complete"), None):
            return replace(failure, seconds=seconds)
        return replace(
            max(parts, key=lambda part: part.finished_at),
            seconds=seconds,
            predictions=[fold for part in parts for fold in part.predictions],
            histories=[history for part in parts for history in part.histories],
        )
