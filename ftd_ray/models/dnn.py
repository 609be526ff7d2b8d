"""Paper A's dense network, which is also its text models without their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from ftd_ray.models.base import Params, Space
from ftd_ray.models.features import Recipe, learn_recipe
from ftd_ray.models.network.estimator import Network, affordable_epochs
from ftd_ray.models.network.heads import Dense
from ftd_ray.models.network.training import Hyperparameters

PAPER_EPOCHS = 700
PAPER_A: Params = {"recipe": "paper", "copies": 1}
"""Arguments of `DNNRegressor` and `MDLRegressor` for the paper's own training."""

_NODES = [16, 32, 64, 128]
_PAPER_SIZES: Params = {
    "depth": 3,
    "nodes_1": 128,
    "nodes_2": 64,
    "nodes_3": 32,
    "nodes_4": 16,
    "dropout": 0.2,
    "batch_size": 64,
    "epochs": PAPER_EPOCHS,
    "learning_rate": 0.001,
}


@dataclass(eq=False, repr=False, kw_only=True)
class DNNRegressor(Network):
    """Dense layers on the numbers and categories; `text_columns` are left out.

    `recipe="paper"` trains ReLU layers on the absolute error with Adam at `learning_rate`, for 700
    epochs, with blanks as 0. `recipe="fast"` trains SiLU layers on the squared error with weight
    decay and `input_noise`, for as many epochs as the table's size warrants, on a schedule that
    peaks at ten times `learning_rate` (at most 0.02). `effort` multiplies either number of epochs;
    `epochs` sets it.
    """

    layers: Sequence[int] = (128, 64, 32)
    dropout: float = 0.2
    input_noise: float = 0.2
    learning_rate: float = 0.001
    effort: float = 1.0
    weight_decay: float = 0.1
    text_columns: Sequence[str] | None = None

    space: ClassVar[Space] = {
        "depth": [3, 4],
        **{f"nodes_{layer}": _NODES for layer in (1, 2, 3, 4)},
        "dropout": [0.2, 0.3, 0.4],
        "batch_size": [64, 128],
        "epochs": [500, 700, 900],
        "learning_rate": [0.01, 0.001, 0.0005],
    }
    first_trials: ClassVar[list[Params]] = [_PAPER_SIZES]
    _epochs_on_1000_rows: ClassVar[int] = 90

    @classmethod
    def arguments(cls, point: Params) -> Params:
        return {
            "layers": [point[f"nodes_{layer + 1}"] for layer in range(point["depth"])],
            "effort": point["epochs"] / PAPER_EPOCHS,
            **{name: point[name] for name in ("dropout", "batch_size", "learning_rate")},
        }

    def seconds(self, X: pd.DataFrame) -> float:
        return self._epochs(X) * self._head_seconds(X)

    def _head_seconds(self, X: pd.DataFrame, text_features: int = 0) -> float:
        """The seconds of one epoch: a fixed cost per step, and a cost per row and weight."""
        rows, width = len(X), 3 * X.shape[1] + text_features
        weights = sum(a * b for a, b in zip([width, *self.layers], self.layers, strict=False))
        return (rows // self.batch_size + 1) * 3e-4 + rows * self.copies * weights * 2e-10

    def _head(self) -> Dense:
        return Dense(tuple(self.layers), smooth=not self._as_published)

    def _text_names(self, X: pd.DataFrame) -> list[str]:
        return list(self.text_columns or ())

    def _learn_features(self, X: pd.DataFrame) -> Recipe:
        paper = self._as_published
        return learn_recipe(
            X,
            cycles=self.cycles,
            ingredients=self.ingredients,
            engineered=not paper,
            periodic=not paper,
            zero_blanks=paper,
            skip=self._text_names(X),
        )

    def _epochs(self, X: pd.DataFrame) -> int:
        if self.epochs is not None:
            return self.epochs
        if self._as_published:
            return round(PAPER_EPOCHS * self.effort)
        return affordable_epochs(len(X), self._epochs_on_1000_rows * self.effort)

    def _hyperparameters(self, X: pd.DataFrame) -> Hyperparameters:
        epochs, rate = self._epochs(X), self.learning_rate
        if self._as_published:
            return Hyperparameters(epochs, self.batch_size, rate, "constant", "mae", self.dropout)
        return Hyperparameters(
            epochs=epochs,
            batch_size=self.batch_size,
            rate=min(10 * rate, 0.02),
            schedule="cosine",
            dropout=self.dropout,
            input_noise=self.input_noise,
            weight_decay=self.weight_decay,
        )
