"""AdamW and dropout for small networks, whose time goes on the number of calls into torch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ftd_ray.models.network.heads import Arrays, Weights

MOMENTUM, SMOOTHING, EPSILON = 0.9, 0.999, 1e-8
MASK_OFFSETS = 2**16


class AdamW:
    """Holds all the weights in one buffer: a step is a few calls, however many layers there are.

    `torch.optim` also imports the compiler on first use, which costs each worker over a second.
    """

    def __init__(self, initial: Arrays, device: torch.device) -> None:
        flat = np.concatenate([values.ravel() for values in initial.values()])
        self._flat = torch.tensor(flat, device=device)
        self._mean, self._square = torch.zeros_like(self._flat), torch.zeros_like(self._flat)
        self._steps = 0
        parts = self._flat.split([values.size for values in initial.values()])
        self.weights: Weights = {
            name: part.view(values.shape).detach().requires_grad_()
            for (name, values), part in zip(initial.items(), parts, strict=True)
        }

    def take_gradient(self) -> Tensor:
        """What backward passes have left on the weights since the last call, as one vector."""
        parts = []
        for weight in self.weights.values():
            parts.append((torch.zeros_like(weight) if weight.grad is None else weight.grad).ravel())
            weight.grad = None
        return torch.cat(parts)

    def step(self, gradient: Tensor, rate: float, decay: float) -> None:
        self._steps += 1
        self._mean.lerp_(gradient, 1 - MOMENTUM)
        self._square.lerp_(gradient.square_(), 1 - SMOOTHING)
        correction = math.sqrt(1 - SMOOTHING**self._steps)
        spread = torch.sqrt(self._square, out=gradient).add_(EPSILON * correction)
        if decay:
            self._flat.mul_(1 - rate * decay)
        size = rate * correction / (1 - MOMENTUM**self._steps)
        self._flat.addcdiv_(self._mean, spread, value=-size)

    def arrays(self) -> Arrays:
        return {name: weight.numpy(force=True).copy() for name, weight in self.weights.items()}

    def state(self) -> dict[str, Any]:
        buffers = torch.stack([self._flat, self._mean, self._square])
        return {"buffers": buffers.numpy(force=True), "steps": self._steps}

    def restore(self, state: dict[str, Any]) -> None:
        self._steps = state["steps"]
        buffers: Sequence[Tensor] = (self._flat, self._mean, self._square)
        for buffer, saved in zip(buffers, state["buffers"], strict=True):
            buffer.copy_(torch.tensor(saved))


class Dropout:
    """Cuts each mask from one long random one: drawing them afresh costs more than the layers."""

    def __init__(self, rate: float, seed: int) -> None:
        self._rate, self._seed = rate, seed
        self._masks: dict[int, Tensor] = {}

    def __call__(self, values: Tensor, rng: np.random.Generator) -> Tensor:
        if not self._rate:
            return values
        size = values.numel()
        if size not in self._masks:
            kept = np.random.default_rng(self._seed).random(size + MASK_OFFSETS) >= self._rate
            self._masks[size] = values.new_tensor(kept / (1 - self._rate))
        return values * self._masks[size].as_strided(
            values.shape, values.stride(), int(rng.random() * MASK_OFFSETS)
        )
