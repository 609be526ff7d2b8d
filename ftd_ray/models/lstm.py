"""Paper B's LSTM, which runs along a mix's cycles."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from ftd_ray.models.base import Params, Range, Space
from ftd_ray.models.features import Recipe, learn_recipe
from ftd_ray.models.network.estimator import Network, affordable_epochs
from ftd_ray.models.network.heads import Recurrent
from ftd_ray.models.network.training import Hyperparameters

PAPER_B: Params = {"recipe": "paper", "copies": 1, "epochs": 300, "validate": False}
"""Arguments of `LSTMRegressor` for the paper's own training."""


@dataclass(eq=False, repr=False)
class LSTMRegressor(Network):
    """Follows a row's mix through `stages` equal steps of exposure, up to the row's own cycles.

    The sequence is made from the row alone, so no other row can change its prediction. Without
    a `cycles` column it has one stage. The rate is multiplied by `rate_decay` after each tenth of
    the training. `recipe="paper"` scales inputs to [0, 1], adds none and has no weight decay.
    """

    hidden: int = 32
    learning_rate: float = 0.02
    rate_decay: float = 0.8
    weight_decay: float = 0.05
    stages: int = 3
    input_noise: float = 0.1
    copies: int = field(default=2, kw_only=True)

    space: ClassVar[Space] = {
        "hidden": [16, 32, 48],
        "learning_rate": Range(0.005, 0.05, log=True),
        "rate_decay": Range(0.6, 0.95),
        "weight_decay": Range(0.003, 0.5, log=True),
        "input_noise": Range(0.0, 0.4),
    }
    first_trials: ClassVar[list[Params]] = [
        {"hidden": 32, "learning_rate": 0.02, "rate_decay": 0.8, "weight_decay": 0.05}
        | {"input_noise": noise}
        for noise in (0.25, 0.0)  # for noisy tables, and for precise ones
    ]

    def seconds(self, X: pd.DataFrame) -> float:
        stages = self.stages if self.cycles in X else 1
        calls = (len(X) // self.batch_size + 1) * (2e-4 + 1.5e-4 * stages)
        weights = 4 * self.hidden * (X.shape[1] + self.hidden)
        return self._hyperparameters(X).epochs * (
            calls + len(X) * self.copies * stages * weights * 2e-10
        )

    def _head(self) -> Recurrent:
        return Recurrent(self.hidden)

    def _learn_features(self, X: pd.DataFrame) -> Recipe:
        if self._as_published:
            return learn_recipe(X, scaling="minmax")
        return learn_recipe(X, cycles=self.cycles, ingredients=self.ingredients, engineered=True)

    def _inputs(self, X: pd.DataFrame) -> np.ndarray:
        """The inputs as sequences (rows, stages, width)."""
        encode = super()._inputs
        if self.cycles is None or self.cycles not in X:
            return encode(X)[:, None]
        shares = np.arange(1, self.stages + 1) / self.stages
        stages = (X.assign(**{self.cycles: X[self.cycles] * share}) for share in shares)
        return np.stack([encode(stage) for stage in stages], axis=1)

    def _hyperparameters(self, X: pd.DataFrame) -> Hyperparameters:
        return Hyperparameters(
            epochs=affordable_epochs(len(X), 70) if self.epochs is None else self.epochs,
            batch_size=self.batch_size,
            rate=self.learning_rate,
            schedule="steps",
            input_noise=0.0 if self._as_published else self.input_noise,
            weight_decay=0.0 if self._as_published else self.weight_decay,
            rate_decay=self.rate_decay,
        )
