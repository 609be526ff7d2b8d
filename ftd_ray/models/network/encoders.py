"""Paper A's four ways from the tokens of one text to 32 features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ftd_ray.models.network.gru import GRUStates
from ftd_ray.models.network.heads import Arrays, Weights, uniform
from ftd_ray.models.tokens import PADDING, pad

EMBEDDING, FEATURES = 64, 32
HIDDEN = FEATURES // 2
"""The size of the state in each direction."""
TOKENS_PER_BUCKET = 6144
PADDING_PER_CALL = 1000
LENGTH_STEP = 16
CELL_WEIGHTS = ("input", "state", "input_bias", "state_bias")


@dataclass(frozen=True)
class Encoder:
    """An embedding, then a bidirectional `cell`, or self-attention with `heads` heads, or both.

    `tokens` is (texts, length), with the padding last and no text empty.
    """

    cell: str | None = None
    heads: int = 0

    def initial(self, rng: np.random.Generator, words: int) -> Arrays:
        weights = {"embedding": rng.normal(0, 0.3, (words, EMBEDDING)).astype(np.float32)}
        if self.cell:
            gates = HIDDEN * (4 if self.cell == "lstm" else 3)
            shapes = [(gates, EMBEDDING), (gates, HIDDEN), (gates,), (gates,)]
            for name, shape in zip(CELL_WEIGHTS, shapes, strict=True):
                weights[name] = uniform(rng, HIDDEN, 2, *shape)
        if self.heads:
            width = FEATURES if self.cell else EMBEDDING
            weights["attention"] = uniform(rng, width, 3 * FEATURES, width)
            weights["mixing"] = uniform(rng, FEATURES, FEATURES, FEATURES)
        return weights

    def __call__(self, weights: Weights, tokens: Tensor) -> Tensor:
        """The features of each text (texts, FEATURES)."""
        real = tokens != PADDING
        if not self.heads:
            last = real.sum(1) - 1
            states = self.states(weights, tokens)[:, torch.arange(len(tokens)), last]
            return torch.cat(states.unbind(), dim=1)
        queries, keys, values = self.attention_inputs(weights, tokens)
        mask = real[:, None, None]
        attended = functional.scaled_dot_product_attention(queries, keys, values, mask)
        mixed = functional.linear(attended.transpose(1, 2).flatten(2), weights["mixing"])
        return mixed.masked_fill(~real[..., None], -math.inf).max(1).values

    def states(self, weights: Weights, tokens: Tensor) -> Tensor:
        """The states (2 directions, texts, length, HIDDEN), each in the order of its reading."""
        both_ways = torch.stack([tokens.T, tokens.gather(1, mirror(tokens)).T])
        read = _lstm if self.cell == "lstm" else _gru
        return read(weights, both_ways).transpose(1, 2)

    def attention_inputs(self, weights: Weights, tokens: Tensor) -> Sequence[Tensor]:
        """Queries, keys and values, each (texts, heads, length, FEATURES / heads)."""
        if self.cell:
            onward, back = self.states(weights, tokens)
            back = back.gather(1, mirror(tokens)[..., None].expand_as(back))
            words = torch.cat([onward, back], dim=2)
        else:
            words = functional.embedding(tokens, weights["embedding"])
        projected = functional.linear(words, weights["attention"])
        return projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()


ENCODERS = {
    "lstm": Encoder("lstm"),
    "gru": Encoder("gru"),
    "lstm-sa": Encoder("lstm", heads=1),
    "msa": Encoder(heads=4),
}


def _lstm(weights: Weights, both_ways: Tensor) -> Tensor:
    """Tokens (2, length, texts) to states (2, length, texts, HIDDEN)."""
    start = weights["state"].new_zeros(1, both_ways.shape[2], HIDDEN)
    states = []
    for side, tokens in enumerate(both_ways):
        words = functional.embedding(tokens, weights["embedding"])
        cell = [weights[name][side] for name in CELL_WEIGHTS]
        has_bias, layers, dropout, training, both, batch_first = True, 1, 0.0, True, False, False
        options = (has_bias, layers, dropout, training, both, batch_first)
        states.append(torch.lstm(words, (start, start), cell, *options)[0])
    return torch.stack(states)


def _gru(weights: Weights, both_ways: Tensor) -> Tensor:
    """States as from `_lstm`, with the input's part of the gates computed once per word."""
    present, places = both_ways.unique(return_inverse=True)
    words = functional.embedding(present, weights["embedding"])
    by_word = words @ weights["input"].mT + weights["input_bias"][:, None]
    driven = torch.stack([functional.embedding(places[side], by_word[side]) for side in (0, 1)], 1)
    return GRUStates.apply(driven, weights["state"], weights["state_bias"]).transpose(0, 1)


def mirror(tokens: Tensor) -> Tensor:
    """Positions that reverse each text and leave its padding last, where no state can see it."""
    lengths = (tokens != PADDING).sum(1, keepdim=True)
    positions = torch.arange(tokens.shape[1], device=tokens.device)
    return torch.where(positions < lengths, lengths - 1 - positions, positions)


def encode_texts(encoder: Encoder, weights: Weights, texts: Sequence[np.ndarray]) -> Tensor:
    """The features of each text (texts, FEATURES), which are zero for an empty one."""
    features = weights["embedding"].new_zeros(len(texts), FEATURES)
    for bucket, length in _buckets(np.array([len(text) for text in texts], int)):
        tokens = torch.from_numpy(pad([texts[text] for text in bucket], length))
        features[torch.from_numpy(bucket)] = encoder(weights, tokens.to(features.device))
    return features


def _buckets(lengths: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Batches of texts of like length, each with the length to pad them to.

    A batch is split where its padding would cost more than one more call of the encoder.
    """
    # Kernels are built once per shape, so let shapes recur.
    lengths = np.where(lengths > LENGTH_STEP, lengths + -lengths % LENGTH_STEP, lengths)
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        longest = lengths[order[0]]
        saved = (longest - lengths[order]) * np.arange(len(order), 0, -1)
        size = len(order) if saved.max() < PADDING_PER_CALL else saved.argmax()
        size = min(size, TOKENS_PER_BUCKET // longest)
        yield order[:size], longest
        order = order[size:]
