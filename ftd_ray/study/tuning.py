"""The search on Ray Tune: one Tuner, fed by every model's TPE study.

A Tune trial reserves no CPU. It hands its job to a Ray task, so that workers keep their libraries
loaded from job to job, and nodes that join later get work at once.
"""

import os
import tempfile
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from unittest import mock

from ray import tune
from ray.tune.execution import class_cache
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from ftd_ray.study.ledger import Job, Outcome
from ftd_ray.study.workers import Order, Workers

if TYPE_CHECKING:
    from ftd_ray.study.schedule import Schedule

_ENVIRONMENT = {
    # The ledger is the record: Tune's own logs and snapshots would only cost time.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000",
    "RAY_AIR_NEW_OUTPUT": "0",
}


def tune_search(schedule: "Schedule", workers: Workers, order: Callable[[Job], Order]) -> None:
    """Run the schedule's jobs until it has no more."""
    feed = _Feed(schedule, order)
    trainable = tune.with_parameters(_Supervisor, workers=workers)
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict(os.environ, _ENVIRONMENT),
        # Ray pools workers by environment. If trials had their own, their tasks would inherit it,
        # and the stages before and after would have to load every library again.
        mock.patch.multiple(class_cache, DEFAULT_ENV_VARS={}, ENV_VARS_TO_PROPAGATE=()),
    ):
        tuner = tune.Tuner(
            tune.with_resources(trainable, tune.PlacementGroupFactory([{"memory": 1e6}])),
            tune_config=tune.TuneConfig(
                search_alg=feed,
                scheduler=_Relay(feed),
                num_samples=-1,
                max_concurrent_trials=workers.at_once,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="search",
                storage_path=scratch,
                verbose=0,
                failure_config=tune.FailureConfig(max_failures=5),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except Exception as wrapped:  # Tune wraps what its callbacks raise, such as a full disk
            raise feed.error or wrapped from None


class _Supervisor(tune.Trainable):
    """Its first step runs the job. Later steps only wait for the actor to be needed again."""

    def setup(self, config: dict[str, Any], workers: Workers) -> None:  # type: ignore[override]
        self._workers = workers
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._order: Order | None = new_config["order"]
        return True

    def step(self) -> dict[str, Any]:
        order, self._order = self._order, None
        if order is None:
            time.sleep(min(0.02 * self.iteration, 1))
            return {"outcome": _Parcel(None)}
        return {"outcome": _Parcel(self._workers.outcome(order, self._workers.submit(order)))}


class _Parcel:
    """Tune keeps every result to the end; the driver takes the predictions out of this."""

    def __init__(self, outcome: Outcome | None) -> None:
        self.outcome = outcome


class _Unsaved:
    """Tune pickles its helpers for a restore that the ledger makes needless."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, path: str) -> None:
        pass


class _Feed(_Unsaved, Searcher):
    def __init__(self, schedule: "Schedule", order: Callable[[Job], Order]) -> None:
        super().__init__(metric="score", mode="min")
        self.schedule, self._order = schedule, order
        self.error: Exception | None = None
        self._jobs: dict[str, Job] = {}

    def suggest(self, trial_id: str) -> Any:
        if job := self.schedule.take():
            self._jobs[trial_id] = job
            return {"order": self._order(job)}
        return Searcher.FINISHED if self.schedule.finished else None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if error:
            self.record(trial_id, Outcome("failed", error="its worker was lost", lasting=False))

    def record(self, trial_id: str, outcome: Outcome) -> None:
        try:
            if job := self._jobs.pop(trial_id, None):
                self.schedule.record(job, outcome)
        except Exception as error:
            self.error = error
            raise


class _Relay(_Unsaved, FIFOScheduler):
    """Ends a trial only when its actor has a next job.

    Tune discards idle actors, and cancels one that is still starting as soon as another comes
    free. Either way short trials would end up running one at a time.
    """

    def __init__(self, feed: _Feed) -> None:
        super().__init__()
        self._feed = feed

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        parcel, schedule = result["outcome"], self._feed.schedule
        if parcel.outcome:
            self._feed.record(trial.trial_id, parcel.outcome)
            parcel.outcome = None
        starting = any(t.status == Trial.PENDING for t in tune_controller.get_live_trials())
        wanted = not starting and schedule.peek() is not None
        return self.STOP if wanted or schedule.finished else self.CONTINUE
