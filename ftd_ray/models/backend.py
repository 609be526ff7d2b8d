"""How a fit may spread its work. The defaults do everything in this process."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Fitness = Callable[[Sequence[np.ndarray]], np.ndarray]
"""Scores each search's positions (sparrows, dimensions), and gives all the scores end to end."""


class OutOfTimeError(Exception):
    """The deadline passed before the work was done."""


@dataclass(frozen=True)
class Backend:
    deadline: float = math.inf
    """When the fit must end, in seconds since the epoch."""
    spread: Callable[[Fitness], Fitness] | None = None
    """Returns a function with the same results that shares each population among actors."""
    train: Callable[[Any], Any] | None = None
    """Runs a network's training loop elsewhere and returns its result."""
    device: str = "cpu"

    def check_time(self) -> None:
        if time.time() > self.deadline:
            raise OutOfTimeError


IN_PROCESS = Backend()
