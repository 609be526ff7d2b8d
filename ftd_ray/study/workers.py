"""Fits as Ray tasks: what each one reserves, and what happens when it is lost or late."""

import gc
import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from ftd_ray.models import entry, model_class
from ftd_ray.study.fits import FINAL, TUNE_VARIABLES, FitResult, FitSpec
from ftd_ray.study.sparrows import Flock, flock

if TYPE_CHECKING:
    from ftd_ray.study.plan import Plan

GRACE_SECONDS = 1.0
"""How long after its deadline a fit is stopped by force."""
_APPLE_CHIP = re.compile(r"M\d(-\w+)?")  # Ray counts it as a GPU, but it has no CUDA
_TASK: dict[str, Any] = {
    "num_cpus": 1,
    "max_retries": 5,
    "scheduling_strategy": "DEFAULT",  # not within the placement group of the trial that waits
    "runtime_env": {"env_vars": TUNE_VARIABLES},
}


@dataclass(frozen=True)
class ClusterWorkers:
    """A cluster's workers, as the study and its trials use them."""

    plans: list[Any]
    """Each repeat's plan in the object store."""
    sparrows: Flock | None
    at_once: int
    capped: bool
    """Whether the user allows only `at_once` fits on a cluster that may have room for more."""
    gpu_share: float
    train_workers: int

    def submit(self, fit: FitSpec, deadline: float) -> Any:
        model = entry(fit.model)
        gpus = self.gpu_share if model.needs_text else 0
        options: dict[str, Any] = {"name": fit.model, "num_gpus": gpus}
        if model.network and fit.split == FINAL and self.train_workers > 1:
            largest = max((node["Resources"]["CPU"] for node in _nodes()), default=1)
            options["num_cpus"] = min(self.train_workers, largest)
        if self.gpu_share and not gpus:  # leave the GPU nodes' cores to the text models
            options |= _off_gpu_nodes()
        task = (_fit_on_gpu if gpus else _fit_on_cpu).options(**options)
        return task.remote(self.plans[fit.repeat], fit, deadline, gpus > 0, self.sparrows)

    def outcome(self, task: Any, deadline: float) -> FitResult:
        """Wait for a task, but not much past its deadline."""
        left = deadline + GRACE_SECONDS - time.time()
        try:
            found: FitResult = ray.get(task, timeout=max(left, 0) if left < math.inf else None)
        except GetTimeoutError:
            ray.cancel(task, force=True)
            return FitResult("timeout")
        except RayError as error:
            return FitResult("failed", error=f"its worker was lost: {error}")
        return found

    def cancel(self, task: Any) -> None:
        ray.cancel(task)

    def idle_cpus(self) -> int:
        return 0 if self.capped else int(ray.available_resources().get("CPU", 0))

    def outcomes(
        self, deadlines: list[tuple[FitSpec, float]], tick: Callable[[], None]
    ) -> Iterator[tuple[FitSpec, FitResult]]:
        """Run fits in the order given, `at_once` at a time, and yield each as it ends."""
        waiting = deadlines[::-1]
        running: dict[Any, tuple[FitSpec, float]] = {}
        while waiting or running:
            while waiting and len(running) < self.at_once:
                running[self.submit(*waiting[-1])] = waiting[-1]
                waiting.pop()
            tick()
            done = ray.wait(list(running), timeout=0.2)[0]
            late = [t for t, (_, end) in running.items() if end + GRACE_SECONDS < time.time()]
            for task in {*done, *late}:
                fit, deadline = running.pop(task)
                yield fit, self.outcome(task, deadline)

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        task = ray.remote(**_TASK)(function)
        return list(ray.get([task.remote(item) for item in items]))


@contextmanager
def start_workers(plans: list["Plan"], embedded: bool) -> Iterator[ClusterWorkers]:
    """The connected cluster's workers. One that is not `embedded` may grow when asked for more."""
    from ftd_ray.study import presets

    plan, settings = plans[0], plans[0].settings
    cpus = int(ray.cluster_resources().get("CPU", 0))
    gpu_share = settings.gpu_share
    if gpu_share is None:
        gpu_share = 0.25 if any(map(has_cuda, ray.nodes())) else 0
    if embedded:  # the workers load their libraries while Tune starts
        for _ in range(min(cpus, len(plan.models))):
            _warm_up.remote(plan.models)
    with ExitStack() as stack:
        actors = presets.sparrow_actors(settings, len(plan.table)) * ("ssa-elm" in plan.models)
        yield ClusterWorkers(
            plans=[ray.put(each) for each in plans],
            sparrows=stack.enter_context(flock(actors)) if actors else None,
            at_once=settings.cpus or max(cpus, 1 if embedded else presets.in_flight(settings)),
            capped=bool(settings.cpus) and not embedded,
            gpu_share=gpu_share,
            train_workers=settings.train_workers,
        )


def has_cuda(node: dict[str, Any]) -> bool:
    """Whether one of `ray.nodes()` is alive and has a GPU that the networks can use."""
    chip = node["Labels"].get("ray.io/accelerator-type", "")
    return bool(node["Alive"] and node["Resources"].get("GPU") and not _APPLE_CHIP.fullmatch(chip))


def _nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


def _off_gpu_nodes() -> dict[str, Any]:
    """Task options. Ray itself prefers CPU nodes, but spills onto GPU nodes when they are full."""
    nodes = _nodes()
    with_gpu = [node["NodeID"] for node in nodes if has_cuda(node)]
    if not 0 < len(with_gpu) < len(nodes):
        return {}
    return {"label_selector": {"ray.io/node-id": f"!in({','.join(with_gpu)})"}}


@ray.remote(**_TASK)
def _warm_up(models: tuple[str, ...]) -> None:
    gc.set_threshold(50_000)  # or collections walk the libraries' objects over and over
    import_module("ftd_ray.study.work")
    for model in models:
        model_class(model)
        if entry(model).network:
            import_module("ftd_ray.models.network.loop")
    gc.freeze()


def _fit(
    plan: "Plan", fit: FitSpec, deadline: float, gpu: bool, sparrows: Flock | None
) -> FitResult:
    # Imported here, so that a Tune trial can submit this task without loading scikit-learn.
    from ftd_ray.data import Folder
    from ftd_ray.models.backend import Backend
    from ftd_ray.study.work import wants_ray_train, work

    train = None
    if wants_ray_train(plan, fit, gpu):
        from ftd_ray.study.train import ray_train

        train = ray_train(Folder(plan.settings.out), fit.key, plan.settings.train_workers, gpu)
    spread = None
    # Unasked, the actors are used only if they have an idle core to work on.
    if sparrows and (plan.settings.sparrow_actors or ray.available_resources().get("CPU", 0) >= 1):
        spread = sparrows.spread
    return work(plan, fit, Backend(deadline, spread, train, "cuda" if gpu else "cpu"))


_fit_on_cpu = ray.remote(**_TASK)(_fit)
_fit_on_gpu = ray.remote(max_calls=1, **_TASK)(_fit)  # only a process's end frees GPU memory
