"""A trained encoder at work on one text column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from ftd_ray.models.network.encoders import FEATURES, Encoder, encode_texts
from ftd_ray.models.network.heads import Arrays, Weights
from ftd_ray.models.network.texts import column_weights
from ftd_ray.models.network.token_weights import weigh_tokens
from ftd_ray.models.tokens import distinct_texts, number_text, token_numbers, tokenise

MOST_REMEMBERED = 1024


def tensors(arrays: Arrays) -> Weights:
    """Weights in double precision, where the rest of a batch cannot move a row's result."""
    return {name: torch.tensor(values, dtype=torch.float64) for name, values in arrays.items()}


class FittedEncoder:
    """One column's encoder. It keeps recent texts' features, as the same few recur in requests."""

    def __init__(
        self, encoder: Encoder, weights: Arrays, column: int, vocabulary: Sequence[str]
    ) -> None:
        self._encoder, self._weights = encoder, tensors(column_weights(weights, column))
        self._numbers = token_numbers(vocabulary)
        self._remembered: dict[str, np.ndarray] = {}

    def features(self, column: pd.Series) -> np.ndarray:
        """The features of each row's text (rows, FEATURES)."""
        codes, texts = distinct_texts(column)
        known = self._remembered  # replaced and never changed, so that threads may share an encoder
        if new := [text for text in texts if text not in known]:
            numbered = [number_text(text, self._numbers) for text in new]
            encoded = encode_texts(self._encoder, self._weights, numbered).numpy()
            known = known | dict(zip(new, encoded, strict=True))
            self._remembered = known if len(known) <= MOST_REMEMBERED else {}
        return np.array([known[text] for text in texts]).reshape(-1, FEATURES)[codes]

    def weigh(self, text: str) -> list[tuple[str, float]]:
        """Each token of a text, with its weight."""
        weights = weigh_tokens(self._encoder, self._weights, number_text(text, self._numbers))
        return list(zip(tokenise(text), weights.tolist(), strict=True))
