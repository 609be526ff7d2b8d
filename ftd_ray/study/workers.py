"""Jobs as Ray tasks: what each one reserves, and what happens when it is lost or late."""

import gc
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from ftd_ray.models import REGISTRY, model_class
from ftd_ray.study.ledger import FINAL, Job, Outcome
from ftd_ray.study.sparrows import Flock, flock

if TYPE_CHECKING:
    from ftd_ray.study.plan import Plan

CHECKPOINT_SECONDS = 120.0
"""A network fit that is thought to take longer runs under Ray Train."""
GRACE = 1.0
"""Seconds past its deadline after which a job is stopped by force."""


@dataclass(frozen=True)
class Order:
    """A job, and how to run it."""

    job: Job
    deadline: float
    gpu: float
    ray_train: bool


@dataclass(frozen=True)
class Workers:
    plan: list[Any]
    """The plan's one copy in the object store; a list keeps Ray from fetching it on the way."""
    sparrows: Flock
    at_once: int
    gpu_share: float

    def order(self, job: Job, deadline: float, fit_seconds: float) -> Order:
        entry = REGISTRY[job.model]
        long_fit = entry.network and fit_seconds > CHECKPOINT_SECONDS
        final_text = entry.needs_text and job.split == FINAL and deadline == math.inf
        gpu = self.gpu_share if entry.needs_text else 0
        return Order(job, deadline, gpu, long_fit or final_text)

    def submit(self, order: Order) -> Any:
        options = {"name": order.job.model, "num_gpus": order.gpu}
        if not order.gpu and self.gpu_share:  # leave the GPU nodes' cores to the text models
            options |= _off_gpu_nodes()
        return _task.options(**options).remote(self.plan[0], order, self.sparrows)

    def outcome(self, order: Order, task: Any) -> Outcome:
        """Wait for a task, but not much past its deadline."""
        left = order.deadline + GRACE - time.time()
        try:
            found: Outcome = ray.get(task, timeout=max(left, 0) if left < math.inf else None)
        except GetTimeoutError:
            ray.cancel(task, force=True)
            return Outcome("timeout", lasting=False)
        except RayError as error:
            return Outcome("failed", error=f"its worker was lost: {error}", lasting=False)
        return found

    def run_all(self, orders: list[Order], record: Callable[[Job, Outcome], None]) -> None:
        """In the order given, `at_once` at a time."""
        waiting = orders[::-1]
        running: dict[Any, Order] = {}
        while waiting or running:
            while waiting and len(running) < self.at_once:
                order = waiting.pop()
                running[self.submit(order)] = order
            done = ray.wait(list(running), timeout=0.2)[0]
            done += [t for t, o in running.items() if o.deadline + GRACE < time.time()]
            for task in set(done):
                order = running.pop(task)
                record(order.job, self.outcome(order, task))

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        task = ray.remote(function)
        return list(ray.get([task.remote(item) for item in items]))


@contextmanager
def hire(plan: "Plan", joined: bool) -> Iterator[Workers]:
    """`joined` says that the cluster is not our own, and so may grow when asked for more."""
    from ftd_ray.study import presets

    settings, resources = plan.settings, ray.cluster_resources()
    at_once = max(int(resources.get("CPU", 0)), presets.in_flight(settings) if joined else 1)
    gpu_share = settings.gpu_share
    if gpu_share is None:
        gpu_share = 0.25 if resources.get("GPU") else 0
    if not joined:  # the workers load their libraries while Tune starts
        for _ in range(min(at_once, len(plan.models))):
            _warm_up.remote(plan.models)
    with flock(presets.sparrow_actors(settings) if "ssa-elm" in plan.models else 0) as sparrows:
        yield Workers([ray.put(plan)], sparrows, settings.cpus or at_once, gpu_share)


def _off_gpu_nodes() -> dict[str, Any]:
    """Task options. Ray itself prefers CPU nodes, but spills onto GPU nodes when they are full."""
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    with_gpu = [node["NodeID"] for node in nodes if node["Resources"].get("GPU")]
    if not 0 < len(with_gpu) < len(nodes):
        return {}
    return {"label_selector": {"ray.io/node-id": f"!in({','.join(with_gpu)})"}}


@ray.remote
def _warm_up(models: tuple[str, ...]) -> None:
    gc.set_threshold(50_000)  # or collections walk the libraries' objects over and over
    import_module("ftd_ray.study.work")
    for model in models:
        model_class(model)
        if REGISTRY[model].network:
            import_module("ftd_ray.models.network.loop")


@ray.remote(max_calls=0, max_retries=5, scheduling_strategy="DEFAULT")
def _task(plan: "Plan", order: Order, sparrows: Flock) -> Outcome:
    # Imported here, so that a Tune trial can submit this task without loading scikit-learn.
    from ftd_ray.data import Folder
    from ftd_ray.models.backend import Backend
    from ftd_ray.study.work import work

    train = None
    if order.ray_train:
        from ftd_ray.study.train import ray_train

        settings = plan.settings
        train = ray_train(Folder(settings.out), order.job.key, settings.train_workers, order.gpu)
    backend = Backend(order.deadline, sparrows.spread, train, "cuda" if order.gpu else "cpu")
    return work(plan, order.job, backend)
