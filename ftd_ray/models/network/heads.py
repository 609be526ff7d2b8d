"""Networks from numbers to targets.

Every weight has a leading member axis. Members share nothing, so that folds and bagged copies
train side by side in batched products.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ftd_ray.models.network.operations import operations_on

Values = Any
"""A tensor in training, and an array in prediction."""
Arrays = dict[str, np.ndarray]
Weights = dict[str, Values]
Drop = Callable[[Values], Values]


def keep_all(values: Values) -> Values:
    return values


def uniform(rng: np.random.Generator, fan_in: int, *shape: int) -> np.ndarray:
    """Torch's default initial weights, drawn without touching its global generator."""
    return rng.uniform(-1, 1, shape).astype(np.float32) / math.sqrt(max(fan_in, 1))


class Head(Protocol):
    def initial(self, rng: np.random.Generator, members: int, width: int, targets: int) -> Arrays:
        """Untrained weights for rows of `width` numbers."""

    def __call__(self, weights: Weights, inputs: Values, drop: Drop = keep_all) -> Values:
        """Map inputs (members, rows, ..., width) to predictions (members, rows, targets)."""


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

    def __call__(self, weights: Weights, inputs: Values, drop: Drop = keep_all) -> Values:
        ops = operations_on(inputs)
        activate = ops.silu if self.smooth else ops.relu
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

    def __call__(self, weights: Weights, inputs: Values, drop: Drop = keep_all) -> Values:
        ops = operations_on(inputs)
        state: Values = None
        cell: Values = 0
        for stage in range(inputs.shape[2]):
            gates = _linear(weights, "input", inputs[:, :, stage])
            if stage:
                gates = ops.add_matrix_product(gates, state, weights["state"])
            write, keep, candidate, show = ops.split(ops.sigmoid(gates), 4, 2)
            # 2 sigmoid(x) - 1 = tanh(x / 2), so that one call serves all four gates.
            cell = ops.add_product(keep * cell, write, 2 * candidate - 1)
            state = show * ops.tanh(cell)
        return _linear(weights, "output", drop(state))


def _linear_weights(
    rng: np.random.Generator, name: str, members: int, inputs: int, outputs: int
) -> Arrays:
    return {
        f"{name}.weight": uniform(rng, inputs, members, inputs, outputs),
        f"{name}.bias": uniform(rng, inputs, members, 1, outputs),
    }


def _linear(weights: Weights, name: str, inputs: Values) -> Values:
    bias, weight = weights[f"{name}.bias"], weights[f"{name}.weight"]
    return operations_on(inputs).add_matrix_product(bias, inputs, weight)
