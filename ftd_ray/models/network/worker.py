"""What the training loop asks of the process that it runs in."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Checkpoint = dict[str, Any]
"""Arrays and JSON values from which the loop goes on as if it had never stopped."""


class Trainer:
    """One of the data-parallel processes that run the loop: by default the only one."""

    rank = 0
    count = 1

    def total(self, values: Tensor) -> Tensor:
        """The sum over all workers; it may overwrite `values`."""
        return values

    def any(self, condition: bool) -> bool:
        """Whether it holds on some worker, so that all take the same branch."""
        return bool(self.total(torch.tensor([float(condition)])))

    def last_checkpoint(self) -> Checkpoint | None:
        """The state to resume from, if any. It is asked for once, before the first epoch."""
        return None

    def end_epoch(self, checkpoint: Callable[[], Checkpoint]) -> None:
        """Take note of an epoch's end. Every worker is told after each epoch but the last."""
