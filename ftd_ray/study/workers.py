"""Where fits run: here, or as Ray tasks that reserve what they use and may be lost or late."""

import gc
import math
import pickle
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from queue import Empty, SimpleQueue
from typing import Any

import ray
from ray.exceptions import RayError

from ftd_ray.data import Folder, UserError
from ftd_ray.models import entry
from ftd_ray.models.backend import Backend
from ftd_ray.study import presets
from ftd_ray.study.fits import FINAL, FitResult, FitSpec
from ftd_ray.study.plan import Plan
from ftd_ray.study.sparrows import Flock, flock
from ftd_ray.study.work import load_libraries, wants_ray_train, work

GRACE_SECONDS = 1.0
"""How long after its deadline a fit is stopped by force."""
SECONDS_PER_NEW_CPU = 10.0
"""A cluster that can grow is asked for one CPU for this much work that is left."""
_USUAL_GPU_SHARE = 0.25
_PROBE_SECONDS = 60.0
_WORTH_CANCELLING_SECONDS = 10.0  # a shorter fit might be interrupted while it loads a library
_APPLE_CHIP = re.compile(r"M\d(-\w+)?")  # Ray counts it as a GPU, but it has no CUDA
_TASK: dict[str, Any] = {"num_cpus": 1, "max_retries": 5}


@dataclass(eq=False)
class Order:
    """A fit for the workers to do, and whom to tell of its outcome."""

    plan: Plan
    fit: FitSpec
    deadline: float
    is_essential: bool
    """Whether it must be done even after its deadline."""
    seconds: float
    is_split: bool
    """Whether each fold is a task of its own."""
    is_wanted: Callable[[], bool]
    on_outcome: Callable[[FitResult], None]

    def fit_here(self) -> FitResult:
        return work(self.plan, self.fit, Backend(math.inf if self.is_essential else self.deadline))


class Workers:
    """This process, as a study's one worker."""

    cpus = 1
    at_once = 1
    """How many tasks may be running or queued."""
    lacking = ""
    """What the queued fits wait for, if the cluster has none of it."""

    def __init__(self) -> None:
        self._orders: list[Order] = []

    @property
    def tasks(self) -> int:
        return len(self._orders)

    def submit(self, order: Order) -> None:
        self._orders.append(order)

    def outcomes(self, timeout: float) -> Iterator[tuple[Order, FitResult]]:
        """The fits that have ended. If there are none, it waits up to `timeout` for one."""
        if self._orders:
            order = self._orders.pop(0)
            yield order, order.fit_here()

    def review(self, work_left: float) -> None:
        """Look at the cluster again. `work_left` is in processor seconds."""

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        return list(map(function, items))


class ClusterWorkers(Workers):
    """The connected cluster's workers. One that is not `embedded` may grow when asked for more."""

    def __init__(
        self, plans: Sequence[Plan], embedded: bool, stack: ExitStack, warn: Callable[[str], None]
    ) -> None:
        self._settings, self._embedded, self._warn = plans[0].settings, embedded, warn
        self._parts: dict[Order, dict[Any, FitResult | None]] = {}
        self._ended: SimpleQueue[tuple[Order, Any]] = SimpleQueue()
        self._tasks: set[Any] = set()
        self._stored: dict[int, Any] = {}
        self._window = max(presets.in_flight(plan.settings) for plan in plans)
        self._nodes: list[dict[str, Any]] = []
        self._functions: dict[tuple[str, bool], Any] = {}
        self._has_text = any(entry(model).needs_text for plan in plans for model in plan.models)
        sizes = [_flock_size(plan) for plan in plans]
        self._sparrows = stack.enter_context(flock(max(sizes))) if any(sizes) else None
        stack.callback(self._cancel_all)
        self.review(0)
        if embedded and self._has_text and self._settings.gpu_share and not self._gpu_nodes:
            raise UserError("this machine has no GPU to share", option="gpu_share", kind="no-gpu")

    @property
    def tasks(self) -> int:
        return len(self._tasks)

    def submit(self, order: Order) -> None:
        plan, fit = order.plan, order.fit
        if id(plan) not in self._stored:
            self._stored[id(plan)] = ray.put(ray.cloudpickle.dumps(plan))
        deadline = math.inf if order.is_essential else order.deadline
        gpu, sparrows = self._gpus(fit.model) > 0, self._sparrows if _flock_size(plan) else None
        function = self._function(fit.model, fit.split == FINAL)
        parts = [replace(fit, folds=(fold,)) for fold in fit.folds] if order.is_split else [fit]
        if deadline < time.time():
            parts = []  # it is given up with the other late fits, and no worker need be stopped
        tasks = [function.remote(self._stored[id(plan)], p, deadline, gpu, sparrows) for p in parts]
        self._parts[order] = dict.fromkeys(tasks)
        self._tasks.update(tasks)
        for task in tasks:  # `ray.wait` would look at every task each time
            task.future().add_done_callback(
                lambda done, t=task: self._ended.put((order, (t, done)))
            )

    def outcomes(self, timeout: float) -> Iterator[tuple[Order, FitResult]]:
        with suppress(Empty):
            while True:
                order, (task, future) = self._ended.get(timeout=timeout)
                timeout = 0
                self._tasks.discard(task)
                if (parts := self._parts.get(order)) is None:
                    continue
                try:
                    parts[task] = future.result()
                except RayError as error:
                    parts[task] = FitResult("failed", error=f"its worker was lost: {error}")
                if all(parts.values()):
                    done = [part for part in self._parts.pop(order).values() if part]
                    yield order, FitResult.joined(done)
                    break
        if self._settings.time_limit:
            for order in [o for o in self._parts if o.deadline + GRACE_SECONDS < time.time()]:
                self._cancel(order, force=not order.is_essential)
                yield order, order.fit_here() if order.is_essential else FitResult("timeout")

    def review(self, work_left: float) -> None:
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if [node["NodeID"] for node in nodes] != [node["NodeID"] for node in self._nodes]:
            self._nodes, self._functions = nodes, {}
        settings = self._settings
        self.cpus = int(sum(node["Resources"]["CPU"] for node in nodes))
        if settings.cpus and not self._embedded:
            self.cpus, self.at_once = min(self.cpus, settings.cpus), settings.cpus
        elif settings.time_limit:  # a long queue would keep more urgent fits waiting
            self.at_once = self.cpus if self._embedded else max(2 * self.cpus, self._window)
        else:  # the queue keeps workers fed, and is the demand that an autoscaler sees
            demand = 0 if self._embedded else max(int(work_left / SECONDS_PER_NEW_CPU), 4)
            self.at_once = max(2 * self.cpus, demand)
        for order in [order for order in self._parts if not order.is_wanted()]:
            if order.seconds > _WORTH_CANCELLING_SECONDS:
                self._cancel(order, force=False)
        self.lacking = "" if nodes else "workers"
        on_gpu = [self._gpus(order.fit.model) > 0 for order in self._parts]
        if on_gpu and all(on_gpu) and not self._gpu_nodes:
            self.lacking = "GPU"

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        if not self.cpus:
            return super().map(function, items)
        task = ray.remote(**_TASK)(function)
        return list(ray.get([task.remote(item) for item in items]))

    @property
    def _gpu_nodes(self) -> list[dict[str, Any]]:
        return list(filter(has_cuda, self._nodes))

    @cached_property
    def _gpu_share(self) -> float:
        """What the user asked for; or else a share, if the text models can use a GPU now."""
        if self._settings.gpu_share is not None or not (self._has_text and self._gpu_nodes):
            return self._settings.gpu_share or 0
        with suppress(RayError):  # a GPU that is too busy to ask is taken to work
            if not ray.get(_torch_has_cuda.remote(), timeout=_PROBE_SECONDS):
                self._warn("There is a GPU, but torch cannot use it, so text models use the CPUs.")
                return 0
        return _USUAL_GPU_SHARE

    def _gpus(self, model: str) -> float:
        return self._gpu_share if entry(model).needs_text else 0

    def _function(self, model: str, is_final: bool) -> Any:
        """The remote function for a model's fits, which asks for no more than some node has."""
        if (model, is_final) not in self._functions:
            gpus, nodes = self._gpus(model), self._nodes
            options: dict[str, Any] = {"name": model, "num_gpus": gpus}
            if gpus:
                nodes = self._gpu_nodes
            elif self._gpu_share and 0 < len(self._gpu_nodes) < len(nodes):
                # Ray prefers CPU nodes, but would spill onto the cores that the text models need.
                taken = ",".join(node["NodeID"] for node in self._gpu_nodes)
                options["label_selector"] = {"ray.io/node-id": f"!in({taken})"}
                nodes = [node for node in nodes if not has_cuda(node)]
            if is_final and entry(model).network:
                largest = max((node["Resources"]["CPU"] for node in nodes), default=1)
                options["num_cpus"] = min(self._settings.train_workers, largest)
            self._functions[model, is_final] = (_on_gpu if gpus else _on_cpu).options(**options)
        return self._functions[model, is_final]

    def _cancel(self, order: Order, force: bool) -> None:
        for task, outcome in self._parts.pop(order).items():
            if not outcome:
                ray.cancel(task, force=force)
                self._tasks.discard(task)

    def _cancel_all(self) -> None:
        """A Ray that the caller started outlives the study, and must not go on fitting for it."""
        if not self._embedded:
            for order in list(self._parts):
                self._cancel(order, force=True)


def has_cuda(node: dict[str, Any]) -> bool:
    """Whether one of `ray.nodes()` is alive and has a GPU that the networks can use."""
    chip = node["Labels"].get("ray.io/accelerator-type", "")
    return bool(node["Alive"] and node["Resources"].get("GPU") and not _APPLE_CHIP.fullmatch(chip))


def _flock_size(plan: Plan) -> int:
    return presets.sparrow_actors(plan.settings, len(plan.table)) if "ssa-elm" in plan.models else 0


@ray.remote(num_cpus=0, num_gpus=0.01, max_calls=1)
def _torch_has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


@lru_cache(maxsize=8)
def _unpickled(pickled: bytes) -> Plan:
    plan: Plan = pickle.loads(pickled)
    for own in plan.own.values():
        own.helpers.make_importable()
    return plan


@cache
def _load(model: str) -> None:
    gc.set_threshold(50_000)  # or collections walk the libraries' objects over and over
    load_libraries(model)
    gc.freeze()


def _fit(
    pickled: bytes, fit: FitSpec, deadline: float, gpu: bool, sparrows: Flock | None
) -> FitResult:
    plan = _unpickled(pickled)
    _load(fit.model)
    train = None
    if wants_ray_train(plan, fit, gpu):
        from ftd_ray.study.train import ray_train

        train = ray_train(Folder(plan.settings.out), fit.key, plan.settings.train_workers, gpu)
    spread = None
    # Unasked, the actors are used only if they have an idle core to work on.
    if sparrows and (plan.settings.sparrow_actors or ray.available_resources().get("CPU", 0) >= 1):
        spread = sparrows.spread
    return work(plan, fit, Backend(deadline, spread, train, "cuda" if gpu else "cpu"))


_on_cpu = ray.remote(**_TASK)(_fit)
_on_gpu = ray.remote(max_calls=1, **_TASK)(_fit)  # only a process's end frees GPU memory
