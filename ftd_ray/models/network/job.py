"""What the training loop is given, what it returns, and what it asks of the process it runs in."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ftd_ray.models.network.heads import Arrays, Head
from ftd_ray.models.network.reading import Reading

Checkpoint = dict[str, Any]
"""Arrays and JSON values from which the loop goes on as if it had never stopped."""

WARM_UP = 0.1


@dataclass(frozen=True)
class Training:
    epochs: int
    batch_size: int
    rate: float
    schedule: Literal["constant", "cosine", "steps"]
    loss: Literal["mae", "mse"] = "mse"
    dropout: float = 0.0
    weight_decay: float = 0.0
    rate_decay: float = 1.0
    """With "steps", what the rate is multiplied by after each tenth of the training."""

    def pace(self, progress: float) -> float:
        """The share of the full rate to use, as `progress` goes from 0 to 1."""
        if self.schedule == "cosine":
            return min(progress / WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
        return self.rate_decay ** int(10 * progress) if self.schedule == "steps" else 1.0


@dataclass(frozen=True)
class Job:
    head: Head
    training: Training
    inputs: np.ndarray
    """(rows, ..., width)"""
    targets: np.ndarray
    """(rows, targets), NaN where not measured."""
    train_rows: list[np.ndarray]
    """For each member of the head."""
    validation_rows: list[np.ndarray]
    """For each member. They only draw the validation curve, and may be none."""
    reading: Reading | None
    seed: int
    device: str
    deadline: float


class Trained(NamedTuple):
    head: Arrays
    encoders: Arrays
    history: Arrays
    """`loss` and `validation_loss` (epochs, members), and `seconds` (epochs,)."""


class Worker:
    """The loop's place among data-parallel workers. This one is alone and keeps no checkpoints."""

    rank = 0
    count = 1

    def total(self, values: Tensor) -> Tensor:
        """The sum over all workers; it may overwrite `values`."""
        return values

    def any(self, condition: bool) -> bool:
        """Whether it holds on some worker, so that all take the same branch."""
        return bool(self.total(torch.tensor([float(condition)])))

    def last_checkpoint(self) -> Checkpoint | None:
        """Called once, before the first epoch."""
        return None

    def end_epoch(self, checkpoint: Callable[[], Checkpoint]) -> None:
        """Called on every worker after each epoch but the last."""
