"""Paper A's networks as one would write them in plain torch: the baseline of two benchmarks.

Texts are padded to each field's longest, which on a CPU is faster than packing them, and every
row's texts are encoded at every step.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from ftd_ray.models.features import encode, learn_recipe
from ftd_ray.models.tokens import learn_vocabulary, number_text, token_numbers


class PlainEncoder(nn.Module):
    def __init__(self, kind: str, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 64, padding_idx=0)
        cell = nn.GRU if kind == "gru" else nn.LSTM
        self.cell = None if kind == "msa" else cell(64, 16, batch_first=True, bidirectional=True)
        self.heads = {"lstm-sa": 1, "msa": 4}.get(kind, 0)
        if self.heads:
            self.attention = nn.Linear(64 if kind == "msa" else 32, 3 * 32, bias=False)
            self.mixing = nn.Linear(32, 32, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        real = tokens > 0
        real[:, 0] = True
        words = self.embedding(tokens)
        if self.cell:
            words = self.cell(words)[0]
        if not self.heads:
            onward = words[torch.arange(len(tokens)), real.sum(1) - 1, :16]
            return torch.cat([onward, words[:, 0, 16:]], dim=1)
        parts = self.attention(words).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*parts, attn_mask=real[:, None, None])
        mixed = self.mixing(attended.transpose(1, 2).flatten(2))
        return mixed.masked_fill(~real[..., None], -torch.inf).max(1).values


class PlainNetwork:
    """128-64-32, dropout 0.2, Adam at 0.001, batches of 64 and the absolute error."""

    def __init__(
        self, epochs: int, seed: int = 0, encoder: str = "", texts: Sequence[str] = ()
    ) -> None:
        self.epochs, self.seed, self.encoder, self.texts = epochs, seed, encoder, texts

    def fit(self, X: pd.DataFrame, Y: np.ndarray) -> Self:
        torch.manual_seed(self.seed)
        self.recipe = learn_recipe(X, zero_blanks=True, skip=self.texts)
        self.numbers = [token_numbers(learn_vocabulary(set(X[name]))) for name in self.texts]
        self.encoders = nn.ModuleList(PlainEncoder(self.encoder, len(n) + 2) for n in self.numbers)
        self.head, width = nn.Sequential(), self.recipe["width"] + 32 * len(self.texts)
        for nodes in (128, 64, 32):
            self.head.extend([nn.Linear(width, nodes), nn.ReLU(), nn.Dropout(0.2)])
            width = nodes
        self.head.append(nn.Linear(width, Y.shape[1]))

        self.mean, self.spread = Y.mean(axis=0), Y.std(axis=0)
        inputs, targets = self._inputs(X), torch.tensor((Y - self.mean) / self.spread).float()
        optimiser = torch.optim.Adam([*self.head.parameters(), *self.encoders.parameters()], 0.001)
        for _ in range(self.epochs):
            for rows in torch.randperm(len(X)).split(64):
                optimiser.zero_grad()
                predicted = self._forward(*(part[rows] for part in inputs))
                nn.functional.l1_loss(predicted, targets[rows]).backward()
                optimiser.step()
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        self.head.eval()
        with torch.no_grad():
            return self._forward(*self._inputs(X)).numpy() * self.spread + self.mean

    def _inputs(self, X: pd.DataFrame) -> list[Tensor]:
        inputs = [torch.tensor(encode(self.recipe, X)).float()]
        for name, numbers in zip(self.texts, self.numbers, strict=True):
            known = {text: torch.tensor(number_text(text, numbers)) for text in set(X[name])}
            rows = [known[text].long() for text in X[name]]
            inputs.append(nn.utils.rnn.pad_sequence(rows, batch_first=True))
        return inputs

    def _forward(self, numbers: Tensor, *texts: Tensor) -> Tensor:
        features = [encoder(tokens) for encoder, tokens in zip(self.encoders, texts, strict=True)]
        return self.head(torch.cat([numbers, *features], dim=1))
