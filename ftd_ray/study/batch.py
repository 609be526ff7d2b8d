"""Mapping over a stream with Ray Data, for predictions that are too many for one machine."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import ray
import ray.data
from ray import cloudpickle

_ITEMS_PER_CPU, _LEAST_ITEMS = 8, 32


def on_ray_data(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """`map` on the connected cluster, whose nodes need none of this machine's files.

    Each window of items is a dataset of its own, which bounds what is held here at once. A window
    has several items for each CPU, so an autoscaler always sees work waiting.
    """
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    stored, stream = ray.put(cloudpickle.dumps(function)), iter(items)
    while window := [{"item": pickle.dumps(item)} for item in islice(stream, _window_size())]:
        dataset = ray.data.from_items(window, override_num_blocks=len(window))
        window.clear()
        for row in dataset.map(partial(_call, stored)).iter_rows():
            yield pickle.loads(row["result"])


def _window_size() -> int:
    return max(_ITEMS_PER_CPU * int(ray.cluster_resources().get("CPU", 0)), _LEAST_ITEMS)


def _call(stored: ray.ObjectRef, row: dict[str, bytes]) -> dict[str, bytes]:
    return {"result": pickle.dumps(_fetch(stored)(pickle.loads(row["item"])))}


@lru_cache(maxsize=1)
def _fetch(stored: ray.ObjectRef) -> Callable[[Any], Any]:
    """A worker loads the function, with the models that it holds, only once."""
    return pickle.loads(ray.get(stored))
