"""The few operations that a head is made of, on arrays and on tensors.

A head is written once, over these. It trains on tensors and predicts on arrays, because loading
torch would double the time that one prediction takes from the command line.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ftd_ray.models.linalg import sigmoid_from_half


class Operations(NamedTuple):
    add_matrix_product: Callable[[Any, Any, Any], Any]
    add_product: Callable[[Any, Any, Any], Any]
    split: Callable[[Any, int, int], Any]
    """Into so many equal parts, along an axis."""
    relu: Callable[[Any], Any]
    silu: Callable[[Any], Any]
    sigmoid: Callable[[Any], Any]
    tanh: Callable[[Any], Any]


def operations_on(values: Any) -> Operations:
    return _ON_ARRAYS if isinstance(values, np.ndarray) else _on_tensors()


_ON_ARRAYS = Operations(
    add_matrix_product=lambda start, a, b: a @ b + start,
    add_product=lambda start, a, b: a * b + start,
    split=np.split,
    relu=lambda x: np.maximum(x, 0),
    silu=lambda x: x * sigmoid_from_half(0.5 * x),
    sigmoid=lambda x: sigmoid_from_half(0.5 * x),
    tanh=np.tanh,
)


@cache
def _on_tensors() -> Operations:
    import torch
    from torch.nn.functional import relu, silu

    return Operations(
        torch.baddbmm, torch.addcmul, torch.chunk, relu, silu, torch.sigmoid, torch.tanh
    )
