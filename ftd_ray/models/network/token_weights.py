"""How much each token of a text moves its encoder, as paper A defines it."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ftd_ray.models.network.encoders import Encoder
from ftd_ray.models.network.heads import Weights


def weigh_tokens(encoder: Encoder, weights: Weights, text: np.ndarray) -> np.ndarray:
    """One weight per token: from 0 to 4 for a recurrent encoder; summing to 1 with attention."""
    if not len(text):
        return np.empty(0)
    tokens = torch.from_numpy(text).long()[None]
    if encoder.heads:
        queries, keys, _ = encoder.attention_inputs(weights, tokens)
        attention = (queries @ keys.mT / math.sqrt(keys.shape[-1])).softmax(-1)
        return attention.mean((0, 1, 2)).numpy()
    onward, back = encoder.states(weights, tokens)[:, 0]
    return (_state_changes(onward) + _state_changes(back).flip(0)).numpy()


def _state_changes(states: Tensor) -> Tensor:
    """Manhattan plus cosine distance (eq. 5 and 6) from the state before each token."""
    before = functional.pad(states, (0, 0, 1, -1))
    manhattan = (states - before).abs().sum(1)
    cosine = 1 - functional.cosine_similarity(states, before, dim=1, eps=1e-30)
    cosine[0] = 0  # the zero starting state has no direction to turn from
    return _to_unit_range(manhattan) + _to_unit_range(cosine)


def _to_unit_range(values: Tensor) -> Tensor:
    """The paper standardises first, which this scaling would undo."""
    return (values - values.min()) / (values.max() - values.min()).clamp(min=1e-30)
