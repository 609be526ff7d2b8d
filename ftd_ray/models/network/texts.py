"""The texts that encoders learn from: which of them to encode when, and their features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from ftd_ray.models.network.encoders import FEATURES, Encoder, encode_texts
from ftd_ray.models.network.heads import Arrays, Weights
from ftd_ray.models.tokens import FIRST_WORD, LONG_TEXT_TOKENS, UNKNOWN, TextColumn

TOKENS_PER_ROUND = 200_000
"""A round keeps about 4 kB per token for its backward pass."""
BATCHES_WITHOUT_REPEATS = 4
EPOCHS_PER_ENCODING = 4
"""Where texts hardly repeat, a long text of one row is encoded once in this many epochs."""

Weight = TypeVar("Weight")


class RoundFeatures(NamedTuple):
    """The features of the texts that one round's rows hold."""

    values: Tensor
    """The features (texts, FEATURES), cut off from the encoders, where gradients add up."""
    places: np.ndarray
    """Where in `values` each text of the round's rows is (rows, columns)."""
    encoded: Tensor
    """This round's features, attached to the encoders. They are zero for other workers' shares."""
    is_encoded: np.ndarray
    """Which of `values` they are."""

    def of(self, rows: np.ndarray) -> Tensor:
        """The features of these rows' texts, side by side (*rows.shape, columns * FEATURES)."""
        index = torch.from_numpy(self.places[rows].ravel()).to(self.values.device)
        shape = (*rows.shape, self.places.shape[1])
        return self.values.index_select(0, index).unflatten(0, shape).flatten(2)


@dataclass(frozen=True)
class TrainingTexts:
    """The text columns of the training rows. Distinct texts are numbered through all columns."""

    encoder: Encoder
    columns: list[TextColumn]
    every_step: bool
    word_dropout: float
    """The share of tokens read as unknown in training, which is how that token is learned."""
    rate_limit: float = 0.01

    @property
    def width(self) -> int:
        return FEATURES * len(self.columns)

    @property
    def count(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def numbers(self) -> np.ndarray:
        """The number of each row's texts (rows, columns)."""
        return np.column_stack([column.text_of_row for column in self.columns]) + self._starts[:-1]

    def initial(self, rng: np.random.Generator) -> Arrays:
        """Untrained weights of one encoder per column."""
        return {
            f"{number}/{name}": values
            for number, column in enumerate(self.columns)
            for name, values in self.encoder.initial(
                rng, FIRST_WORD + len(column.vocabulary)
            ).items()
        }

    def are_due(self, numbers: np.ndarray, epoch: int) -> np.ndarray:
        """Which of these texts are encoded in an epoch. The others keep their last features."""
        return np.asarray((numbers + epoch) % EPOCHS_PER_ENCODING < self._turns[numbers])

    def encode(
        self, weights: Weights, numbers: np.ndarray, share: slice, rng: np.random.Generator
    ) -> Tensor:
        """The features (texts, FEATURES) for sorted `numbers`; zero outside a worker's `share`."""
        blocks = []
        by_column = np.split(numbers, np.searchsorted(numbers, self._starts[1:-1]))
        for place, (column, wanted) in enumerate(zip(self.columns, by_column, strict=True)):
            texts = [self._drop_words(column.texts[n], rng) for n in wanted - self._starts[place]]
            own = [text[:0] for text in texts]
            own[share] = texts[share]
            blocks.append(encode_texts(self.encoder, column_weights(weights, place), own))
        return torch.cat(blocks)

    def batches_per_round(self, batch_size: int) -> int:
        """Batches between two updates of the encoders: an epoch's, if texts repeat and fit."""
        if self.every_step:
            return 1
        rows = len(self.numbers)
        affordable = max(1, int(TOKENS_PER_ROUND / (batch_size * self._row_tokens / rows + 1)))
        if self._hardly_repeat:
            return min(affordable, BATCHES_WITHOUT_REPEATS)
        return rows if self._lengths.sum() <= TOKENS_PER_ROUND else affordable

    def tokens_per_epoch(self, batch_size: int) -> float:
        """About how many tokens the encoders read in an epoch."""
        times = np.minimum(self._rounds(batch_size), self._rows_of_text)
        return float(self._lengths @ (times * self._turns) / EPOCHS_PER_ENCODING)

    def seconds_per_epoch(self, batch_size: int) -> float:
        calls = self._rounds(batch_size) * len(self.columns)
        recurrence = 5e-6 if self.encoder.cell else 0
        per_token = recurrence + 1e-8 * self._lengths.max() * self.encoder.heads
        return float(calls * 2e-3 + self.tokens_per_epoch(batch_size) * per_token)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(column.texts) for column in self.columns)])

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.array([len(text) for column in self.columns for text in column.texts])

    @cached_property
    def _rows_of_text(self) -> np.ndarray:
        return np.bincount(self.numbers.ravel())

    @cached_property
    def _row_tokens(self) -> int:
        return int(self._lengths @ self._rows_of_text)

    @cached_property
    def _hardly_repeat(self) -> bool:
        return bool(self._lengths.sum() > self._row_tokens / 2)

    @cached_property
    def _turns(self) -> np.ndarray:
        """How often each text is encoded in every `EPOCHS_PER_ENCODING` epochs."""
        waits = (self._lengths > LONG_TEXT_TOKENS) & (self._hardly_repeat and not self.every_step)
        turns = np.minimum(self._rows_of_text, EPOCHS_PER_ENCODING)
        return np.where(waits, turns, EPOCHS_PER_ENCODING)

    def _rounds(self, batch_size: int) -> int:
        return math.ceil(len(self.numbers) / batch_size / self.batches_per_round(batch_size))

    def _drop_words(self, text: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.where(rng.random(len(text)) < self.word_dropout, UNKNOWN, text)


def column_weights(weights: dict[str, Weight], column: int) -> dict[str, Weight]:
    """The weights of one text column's encoder."""
    prefix = f"{column}/"
    return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
