"""The text side of a training job: which texts a round needs, and their features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from ftd_ray.models.network.encoders import FEATURES, Encoder, encode_texts
from ftd_ray.models.network.heads import Arrays, Weights
from ftd_ray.models.network.tokens import FIRST_WORD, UNKNOWN, Field

TOKENS_PER_ROUND = 200_000
"""A round keeps about 4 kB per token for its backward pass."""
BATCHES_WITHOUT_REPEATS = 4

Weight = TypeVar("Weight")


class Features(NamedTuple):
    """The encoded texts of one round, as (texts, FEATURES)."""

    own: Tensor
    """Attached to the encoders; zero for the texts that other workers encoded."""
    shared: Tensor
    """All of them, cut off from the encoders. The head's gradients add up here."""
    places: np.ndarray
    """(rows, fields): where each text of the round's rows is."""

    def of(self, rows: np.ndarray) -> Tensor:
        index = torch.from_numpy(self.places[rows].ravel()).to(self.shared.device)
        return (
            self.shared.index_select(0, index)
            .unflatten(0, (*rows.shape, len(self.places.T)))
            .flatten(2)
        )


@dataclass(frozen=True)
class Reading:
    encoder: Encoder
    fields: list[Field]
    every_step: bool
    word_dropout: float
    """The share of tokens read as unknown in training, which is how that token is learned."""
    most_rate: float = 0.01

    @property
    def width(self) -> int:
        return FEATURES * len(self.fields)

    def initial(self, rng: np.random.Generator) -> Arrays:
        return {
            f"{number}/{name}": values
            for number, field in enumerate(self.fields)
            for name, values in self.encoder.initial(
                rng, FIRST_WORD + len(field.vocabulary)
            ).items()
        }

    @cached_property
    def distinct_tokens(self) -> int:
        return sum(int(field.lengths.sum()) for field in self.fields)

    @cached_property
    def row_tokens(self) -> np.ndarray:
        return np.sum([field.lengths[field.text_of_row] for field in self.fields], axis=0)

    def batches_per_round(self, batch_size: int) -> int:
        """A whole epoch, unless that would save little or hold too much in memory."""
        if self.every_step:
            return 1
        affordable = max(1, int(TOKENS_PER_ROUND / (batch_size * self.row_tokens.mean() + 1)))
        if self.distinct_tokens > self.row_tokens.sum() / 2:
            return min(affordable, BATCHES_WITHOUT_REPEATS)
        return len(self.row_tokens) if self.distinct_tokens <= TOKENS_PER_ROUND else affordable

    def tokens_per_epoch(self, batch_size: int) -> int:
        return min(self._rounds(batch_size) * self.distinct_tokens, int(self.row_tokens.sum()))

    def seconds_per_epoch(self, batch_size: int) -> float:
        calls = self._rounds(batch_size) * len(self.fields)
        longest = max(field.lengths.max() for field in self.fields)
        per_token = 5e-6 * bool(self.encoder.cell) + 1e-8 * longest * self.encoder.heads
        return float(calls * 2e-3 + self.tokens_per_epoch(batch_size) * per_token)

    def _rounds(self, batch_size: int) -> int:
        return math.ceil(len(self.row_tokens) / batch_size / self.batches_per_round(batch_size))

    def encode(
        self, weights: Weights, rows: np.ndarray, share: slice, rng: np.random.Generator
    ) -> tuple[Tensor, np.ndarray]:
        """`Features.own` and `.places`, from a `share` of the distinct texts of `rows`."""
        blocks, places, start = [], np.zeros((len(self.row_tokens), len(self.fields)), int), 0
        for number, field in enumerate(self.fields):
            needed, inverse = np.unique(field.text_of_row[rows], return_inverse=True)
            places[rows, number] = start + inverse
            start += len(needed)
            texts = [self._blur(field.texts[text], rng) for text in needed]
            own = [text[:0] for text in texts]
            own[share] = texts[share]
            blocks.append(encode_texts(self.encoder, field_weights(weights, number), own))
        return torch.cat(blocks), places

    def _blur(self, text: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.where(rng.random(len(text)) < self.word_dropout, UNKNOWN, text)


def field_weights(weights: dict[str, Weight], field: int) -> dict[str, Weight]:
    prefix = f"{field}/"
    return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
