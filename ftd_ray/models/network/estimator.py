"""The estimator around the training loop: it prepares a `Training`, and predicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from ftd_ray.data.splits import inner_folds
from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Model, Sample, derived
from ftd_ray.models.features import Ingredients, Recipe, encode
from ftd_ray.models.network.heads import Arrays, Head
from ftd_ray.models.network.training import Hyperparameters, Training

if TYPE_CHECKING:
    from ftd_ray.models.network.texts import TrainingTexts

VALIDATION_FOLDS = 10
MOST_VALIDATION_ROWS = 256
ROWS_AT_ONCE = 128  # keeps a layer's values in the processor's cache


@dataclass(eq=False, repr=False, kw_only=True)
class Network(Model):
    """`copies` networks, averaged. Each leaves out its own tenth of the groups, if `validate`.

    `history_` holds `loss`, `validation_loss` (NaN without validation) and `seconds` per epoch.
    """

    batch_size: int = 64
    epochs: int | None = None
    copies: int = 3
    recipe: str = "fast"
    validate: bool = True
    cycles: str | None = None
    ingredients: Ingredients | None = None
    random_state: int | None = 0

    allows_single_precision = True

    features_: Recipe = field(init=False)
    width_: int = field(init=False)
    weights_: Arrays = field(init=False)
    encoders_: Arrays = field(init=False)
    history_: Arrays = field(init=False)

    def for_saving(self) -> Self:
        return self.set_params(validate=False)

    def _head(self) -> Head:
        raise NotImplementedError

    def _hyperparameters(self, X: pd.DataFrame) -> Hyperparameters:
        raise NotImplementedError

    def _learn_features(self, X: pd.DataFrame) -> Recipe:
        raise NotImplementedError

    def _learn_texts(self, X: pd.DataFrame, groups: np.ndarray) -> "TrainingTexts | None":
        """The texts that encoders are to learn from, if the network has any."""
        return None

    def _inputs(self, X: pd.DataFrame) -> np.ndarray:
        """The inputs as the head takes them (rows, ..., `width_`)."""
        values = encode(self.features_, X)
        return np.hstack([values, np.zeros((len(X), self.width_ - values.shape[1]))])

    @property
    def _as_published(self) -> bool:
        if self.recipe not in ("fast", "paper"):
            raise ValueError(f"recipe must be 'fast' or 'paper', not {self.recipe!r}")
        return self.recipe == "paper"

    @classmethod
    def _fit_together(
        cls, models: Sequence[Self], samples: Sequence[Sample], backend: Backend
    ) -> None:
        """Train equal models as one, each with its own rows and scalers."""
        from ftd_ray.models.network.loop import train  # predicting needs no torch

        for model, sample in zip(models, samples, strict=True):
            model.features_ = model._learn_features(sample.X)
        width = max(1, *(model.features_["width"] for model in models))
        for model in models:
            model.width_ = width

        trained = (backend.train or train)(_training(models, samples, backend))
        for number, model in enumerate(models):
            own = slice(number * model.copies, (number + 1) * model.copies)
            model.weights_ = {name: values[own] for name, values in trained.head.items()}
            model.encoders_ = trained.encoders
            model.history_ = {
                "loss": trained.history["loss"][:, own].mean(axis=1),
                "validation_loss": trained.history["validation_loss"][:, own].mean(axis=1),
                "seconds": trained.history["seconds"] / len(models),
            }

    def _predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._average(self._inputs(X))

    def _average(self, inputs: np.ndarray) -> np.ndarray:
        inputs = inputs.astype(self._dtype, copy=False)
        head, parts = self._head(), np.split(inputs, range(ROWS_AT_ONCE, len(inputs), ROWS_AT_ONCE))
        return np.concatenate([head(self._weights, part[None]).mean(axis=0) for part in parts])

    @derived
    def _weights(self) -> Arrays:
        """The weights in double precision, where other rows cannot move a row's result."""
        return {name: values.astype(self._dtype) for name, values in self.weights_.items()}


def affordable_epochs(rows: int, on_1000_rows: float) -> int:
    """A number of epochs at which a fit's cost grows with the root of the table's size."""
    return max(1, round(on_1000_rows * math.sqrt(1000 / max(rows, 100))))


def _training(models: Sequence[Network], samples: Sequence[Sample], backend: Backend) -> Training:
    first = models[0]
    settings = first._hyperparameters(max((sample.X for sample in samples), key=len))
    if min(settings.epochs, settings.batch_size, first.copies) < 1:
        raise ValueError("epochs, batch_size and copies must each be at least 1")
    seed = int(np.random.default_rng(first.random_state).integers(2**31))
    texts = first._learn_texts(samples[0].X, samples[0].groups)
    validate = first.validate and all(s.groups.max() + 1 >= VALIDATION_FOLDS for s in samples)

    train_rows, validation_rows, start = [], [], 0
    for sample in samples:
        splits = _splits(sample.groups, seed, validate)
        for copy in range(first.copies):
            # Copies share their encoders, which must not learn from any copy's validation rows.
            kept, left_out = splits[0 if texts else copy % len(splits)]
            train_rows.append(start + kept)
            validation_rows.append(start + left_out)
        start += len(sample.Y)
    inputs = [model._inputs(sample.X) for model, sample in zip(models, samples, strict=True)]
    return Training(
        head=first._head(),
        hyperparameters=settings,
        inputs=np.concatenate(inputs, dtype=np.float32),
        targets=np.concatenate([sample.Y for sample in samples]),
        train_rows=train_rows,
        validation_rows=validation_rows,
        texts=texts,
        seed=seed,
        device=backend.device,
        deadline=backend.deadline,
    )


def _splits(groups: np.ndarray, seed: int, validate: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows to train on and rows to validate on; the splits that leave out least come first."""
    if not validate:
        return [(np.arange(len(groups)), np.arange(0))]
    folds = sorted(inner_folds(groups, VALIDATION_FOLDS, seed), key=lambda fold: len(fold.test))
    return [(kept, out[:: math.ceil(len(out) / MOST_VALIDATION_ROWS)]) for kept, out in folds]
