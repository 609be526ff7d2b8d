"""Dropout and input noise, cut from long random sequences that are drawn once.

For networks this small, fresh random numbers at every step would cost more than the layers.
"""

import numpy as np
from torch import Tensor

_OFFSETS = 2**16


class Noise:
    """Drops the share `dropout` of a layer's values, and adds noise of deviation `jitter`."""

    def __init__(self, dropout: float, jitter: float, seed: int) -> None:
        self._dropout, self._jitter, self._seed = dropout, jitter, seed
        self._masks: dict[int, Tensor] = {}
        self._errors: dict[int, Tensor] = {}

    def drop(self, values: Tensor, rng: np.random.Generator) -> Tensor:
        if not self._dropout:
            return values
        if (size := values.numel()) not in self._masks:
            kept = np.random.default_rng(self._seed).random(size + _OFFSETS) >= self._dropout
            self._masks[size] = values.new_tensor(kept / (1 - self._dropout))
        return values * _window(self._masks[size], values, rng)

    def jitter(self, values: Tensor, rng: np.random.Generator) -> Tensor:
        if not self._jitter:
            return values
        if (size := values.numel()) not in self._errors:
            errors = np.random.default_rng(self._seed).normal(0, self._jitter, size + _OFFSETS)
            self._errors[size] = values.new_tensor(errors)
        return values + _window(self._errors[size], values, rng)


def _window(sequence: Tensor, like: Tensor, rng: np.random.Generator) -> Tensor:
    return sequence.as_strided(like.shape, like.stride(), int(rng.random() * _OFFSETS))
