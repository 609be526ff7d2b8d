"""A network's trainable weights, in one buffer that torch's fused AdamW updates."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adamw import adamw

from ftd_ray.models.network.heads import Arrays, Weights

_ADAM: dict[str, Any] = {
    "fused": True,
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
}


class Parameters:
    """Named weights that are views of one vector, so that workers sum gradients in one call.

    It calls AdamW as a function: the class of that name imports torch's compiler, which would
    cost each worker a second.
    """

    def __init__(self, initial: Arrays, device: torch.device) -> None:
        flat = np.concatenate([values.ravel() for values in initial.values()])
        self._flat = torch.tensor(flat, device=device)
        self._mean, self._square = torch.zeros_like(self._flat), torch.zeros_like(self._flat)
        self._steps = self._flat.new_zeros(())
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
        tensors = [self._flat], [gradient], [self._mean], [self._square]
        adamw(*tensors, [], [self._steps], lr=rate, weight_decay=decay, **_ADAM)

    def arrays(self) -> Arrays:
        return {name: weight.numpy(force=True).copy() for name, weight in self.weights.items()}

    def state(self) -> dict[str, Any]:
        buffers = torch.stack([self._flat, self._mean, self._square])
        return {"buffers": buffers.numpy(force=True), "steps": int(self._steps)}

    def restore(self, state: dict[str, Any]) -> None:
        self._steps.fill_(state["steps"])
        buffers = self._flat, self._mean, self._square
        for buffer, saved in zip(buffers, state["buffers"], strict=True):
            buffer.copy_(torch.tensor(saved))
