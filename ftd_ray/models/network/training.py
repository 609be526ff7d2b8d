"""What the training loop is given, and what it returns."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from ftd_ray.models.network.heads import Arrays, Head

if TYPE_CHECKING:
    from ftd_ray.models.network.texts import TrainingTexts

WARM_UP = 0.1


@dataclass(frozen=True)
class Hyperparameters:
    """How a network is trained."""

    epochs: int
    batch_size: int
    rate: float
    schedule: Literal["constant", "cosine", "steps"]
    loss: Literal["mae", "mse"] = "mse"
    dropout: float = 0.0
    input_noise: float = 0.0
    """The deviation of the noise on scaled inputs. It keeps a network from memorising mixes."""
    weight_decay: float = 0.0
    rate_decay: float = 1.0
    """With "steps", what the rate is multiplied by after each tenth of the training."""

    def rate_factor(self, progress: float) -> float:
        """The share of the full rate to use, as `progress` goes from 0 to 1."""
        if self.schedule == "cosine":
            return min(progress / WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
        return self.rate_decay ** int(10 * progress) if self.schedule == "steps" else 1.0


@dataclass(frozen=True)
class Training:
    """Everything that one run of the loop needs. It can be sent to another process."""

    head: Head
    hyperparameters: Hyperparameters
    inputs: np.ndarray
    """The inputs of the head (rows, ..., width)."""
    targets: np.ndarray
    """The targets (rows, targets), which are NaN where not measured."""
    train_rows: list[np.ndarray]
    """The rows that each member of the head learns from."""
    validation_rows: list[np.ndarray]
    """The rows that draw each member's validation curve, and do nothing else. There may be none."""
    texts: "TrainingTexts | None"
    seed: int
    device: str
    deadline: float


class Trained(NamedTuple):
    """The weights that a run of the loop ends with, and its losses on the way."""

    head: Arrays
    encoders: Arrays
    history: Arrays
    """`loss` and `validation_loss` (epochs, members), and `seconds` (epochs,)."""
