"""Search spaces, from the ways in which they are written to Optuna's distributions."""

import math
import warnings
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ftd_ray.models.base import Params, Range

Distributions = dict[str, BaseDistribution]


def distributions(space: Mapping[str, Any]) -> Distributions:
    """Each value is a list of choices, a `Range` or its fields, or Optuna's or Tune's own kind."""
    return {name: _distribution(name, values) for name, values in space.items()}


def categorical(choices: Sequence[Any]) -> CategoricalDistribution:
    """Optuna warns of choices that its databases could not store, but a study uses none."""
    with warnings.catch_warnings(action="ignore"):
        return CategoricalDistribution(choices)


def grid(space: Distributions, most: int) -> list[Params]:
    """Every point of a space that has at most `most`; of a larger one, none."""
    choices = [
        range(each.low, each.high + 1, each.step)
        if isinstance(each, IntDistribution)
        else getattr(each, "choices", ())
        for each in space.values()
    ]
    if math.prod(map(len, choices)) > most:
        return []
    return [dict(zip(space, values, strict=True)) for values in product(*choices)]


def _distribution(name: str, values: Any) -> BaseDistribution:
    if isinstance(values, BaseDistribution):
        return values
    if isinstance(values, list | range):
        return categorical(values)
    if isinstance(values, tuple):
        low, high, log = Range(*values)
        if isinstance(low, int) and isinstance(high, int):
            return IntDistribution(low, high, log=bool(log))
        return FloatDistribution(low, high, log=bool(log))
    from ray.tune.search.optuna import OptunaSearch

    if not (converted := OptunaSearch.convert_search_space({name: values})):
        raise TypeError(f"give a list or (low, high) to search {name!r}, not {values!r}")
    found: BaseDistribution = converted[name]
    return found
