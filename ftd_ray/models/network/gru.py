"""The recurrence of `torch.nn.GRU`, for both directions at once and with its own backward pass.

Torch has a fused CPU kernel for the LSTM but none for the GRU, where autograd then records a
dozen small operations per token and direction. This takes a quarter of the time.
"""

from typing import Any

import torch
from torch import Tensor


class GRUStates(torch.autograd.Function):
    """The states (length, directions, texts, hidden) that follow from a zero state.

    `driven` (length, directions, texts, 3 hidden) is the input's part of the reset gate, the update
    gate and the candidate. `weight` and `bias` are torch's `*_hh`, with a leading direction axis.
    """

    @staticmethod
    def forward(ctx: Any, driven: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        hidden = weight.shape[2]
        gates, candidates = (part.clone() for part in driven.split(2 * hidden, dim=3))
        recurrent = bias[:, None].expand_as(driven).contiguous()
        states = driven.new_zeros(len(driven) + 1, *driven.shape[1:3], hidden)
        transposed = weight.mT.contiguous()
        parts = (gates, *gates.chunk(2, dim=3), candidates, *recurrent.split(2 * hidden, dim=3))
        for before, after, fed_back, *step in zip(
            states[:-1], states[1:], recurrent, *parts, strict=True
        ):
            both, reset, update, candidate, to_gates, to_candidate = step
            fed_back.baddbmm_(before, transposed)
            both.add_(to_gates).sigmoid_()
            candidate.addcmul_(reset, to_candidate).tanh_()
            torch.lerp(candidate, before, update, out=after)
        ctx.save_for_backward(weight, states, gates, candidates, recurrent[..., 2 * hidden :])
        return states[1:].clone()

    @staticmethod
    def backward(ctx: Any, from_outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, states, gates, candidates, to_candidate = ctx.saved_tensors
        reset, update = gates.chunk(2, dim=3)
        # A new state's slopes against what feeds each gate are known for all tokens at once.
        by_candidate = (1 - update) * (1 - candidates * candidates)
        by_reset = by_candidate * to_candidate * reset * (1 - reset)
        by_update = (states[:-1] - candidates) * update * (1 - update)
        of_gates = torch.stack([by_reset, by_update, by_candidate * reset], dim=3)
        of_recurrent = of_gates.flatten(3)
        of_states = torch.cat([torch.zeros_like(states[:1]), from_outputs])
        parts = (of_states[:-1], of_states[1:], of_states[1:, :, :, None], update, of_gates)
        for before, after, spread, kept, of_gate, flat in reversed(
            list(zip(*parts, of_recurrent, strict=True))
        ):
            of_gate.mul_(spread)
            before.addcmul_(after, kept).baddbmm_(flat, weight)
        of_weight = torch.einsum("ldtg,ldth->dgh", of_recurrent, states[:-1])
        of_bias = of_recurrent.sum((0, 2))
        of_gates[:, :, :, 2] = of_states[1:] * by_candidate  # the input bypasses the reset gate
        return of_recurrent, of_weight, of_bias
