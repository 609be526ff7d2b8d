"""Networks from numbers to targets.

Every weight has a leading member axis. Members share nothing, so that folds and bagged copies
train side by side in batched products.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Arrays = dict[str, np.ndarray]
Weights = dict[str, Tensor]
Drop = Callable[[Tensor], Tensor]


def keep_all(values: Tensor) -> Tensor:
    return values


def uniform(rng: np.random.Generator, fan_in: int, *shape: int) -> np.ndarray:
    """Torch's default initial weights, drawn without touching its global generator."""
    return rng.uniform(-1, 1, shape).astype(np.float32) / math.sqrt(max(fan_in, 1))


def tensors(arrays: Arrays) -> Weights:
    """For inference. In double precision, the rest of a batch cannot move a row's result."""
    return {name: torch.tensor(values, dtype=torch.float64) for name, values in arrays.items()}


class Head(Protocol):
    def initial(self, rng: np.random.Generator, members: int, width: int, targets: int) -> Arrays:
        """Untrained weights for rows of `width` numbers."""

    def __call__(self, weights: Weights, inputs: Tensor, drop: Drop = keep_all) -> Tensor:
        """(members, rows, ..., width) to (members, rows, targets)."""


@dataclass(frozen=True)
class Dense:
    """Fully connected layers. `smooth` swaps ReLU for SiLU."""

    layers: tuple[int, ...]
    smooth: bool

    def initial(self, rng: np.random.Generator, members: int, width: int, targets: int) -> Arrays:
        weights: Arrays = {}
        for depth, sizes in enumerate(itertools.pairwise([width, *self.layers, targets])):
            weights |= _linear_weights(rng, str(depth), members, *sizes)
        return weights

    def __call__(self, weights: Weights, inputs: Tensor, drop: Drop = keep_all) -> Tensor:
        activate = functional.silu if self.smooth else functional.relu
        for depth in range(len(self.layers)):
            inputs = drop(activate(_linear(weights, str(depth), inputs)))
        return _linear(weights, str(len(self.layers)), inputs)


@dataclass(frozen=True)
class Recurrent:
    """An LSTM over (members, rows, stages, width), read out after the last stage."""

    hidden: int

    def initial(self, rng: np.random.Generator, members: int, width: int, targets: int) -> Arrays:
        return {
            **_linear_weights(rng, "input", members, width, 4 * self.hidden),
            "state": uniform(rng, self.hidden, members, self.hidden, 4 * self.hidden),
            **_linear_weights(rng, "output", members, self.hidden, targets),
        }

    def __call__(self, weights: Weights, inputs: Tensor, drop: Drop = keep_all) -> Tensor:
        state = cell = inputs.new_zeros(*inputs.shape[:2], self.hidden)
        for number, stage in enumerate(inputs.unbind(2)):
            gates = _linear(weights, "input", stage)
            if number:
                gates = torch.baddbmm(gates, state, weights["state"])
            write, keep, candidate, show = gates.sigmoid().chunk(4, dim=2)
            # 2 sigmoid(x) - 1 = tanh(x / 2), so that one call serves all four gates.
            cell = torch.addcmul(keep * cell, write, 2 * candidate - 1)
            state = show * cell.tanh()
        return _linear(weights, "output", drop(state))


def _linear_weights(
    rng: np.random.Generator, name: str, members: int, inputs: int, outputs: int
) -> Arrays:
    return {
        f"{name}.weight": uniform(rng, inputs, members, inputs, outputs),
        f"{name}.bias": uniform(rng, inputs, members, 1, outputs),
    }


def _linear(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    return torch.baddbmm(weights[f"{name}.bias"], inputs, weights[f"{name}.weight"])
