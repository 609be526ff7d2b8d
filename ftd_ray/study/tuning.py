"""The search on Ray Tune: one Tuner, fed by each model's `OptunaSearch`."""

import math
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from ftd_ray.study.cluster import environment
from ftd_ray.study.fits import FitResult, file_stem
from ftd_ray.study.schedule import Schedule
from ftd_ray.study.search import Trial
from ftd_ray.study.trainable import CrossValidation, Folds
from ftd_ray.study.workers import ClusterWorkers

_ENVIRONMENT = {
    # The ledger is the record: Tune's own logs and snapshots would only cost time.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000",
    "RAY_AIR_NEW_OUTPUT": "0",
}


def tune_search(
    schedule: Schedule,
    workers: ClusterWorkers,
    callbacks: Sequence[tune.Callback],
    tick: Callable[[], None],
) -> None:
    """Run the schedule's trials until it has no more. `tick` is called often, and may raise."""
    folds = {
        key: Folds(
            search.trials[0].fits[0],
            search.parts,
            len(search.presets),
            search.held_out,
            {trial.number: list(trial.outcomes) for trial in search.round if trial.remaining},
        )
        for key, search in schedule.searches.items()
    }
    trainable = tune.with_parameters(CrossValidation, workers=workers, folds=folds)
    router = Router(schedule)
    with tempfile.TemporaryDirectory() as scratch, environment(_ENVIRONMENT):
        tuner = tune.Tuner(
            # A trial only waits for its tasks, but a bundle cannot be empty.
            tune.with_resources(trainable, tune.PlacementGroupFactory([{"memory": 1e6}])),
            tune_config=tune.TuneConfig(
                metric="score",
                mode="min",
                search_alg=router,
                scheduler=MedianPruner(router),
                num_samples=-1,
                max_concurrent_trials=workers.at_once,
                reuse_actors=True,
                trial_name_creator=_trial_name,
                trial_dirname_creator=_trial_name,
            ),
            run_config=tune.RunConfig(
                name="search",
                storage_path=scratch,
                verbose=0,
                callbacks=[_Housekeeping(tick), *callbacks],
                failure_config=tune.FailureConfig(max_failures=5),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except tune.TuneError as error:  # Tune wraps what a scheduler raises, such as a full disk
            raise _first_cause(error) from None


class _Unsaved:
    """Keeps a study's state out of Tune's snapshots, which the ledger makes needless."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, path: str) -> None:
        pass


class Router(_Unsaved, Searcher):
    """Gives Tune the next suggestion of the `OptunaSearch` whose model is due."""

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(metric="score", mode="min")
        self.schedule = schedule
        self.trials: dict[str, Trial] = {}

    def suggest(self, trial_id: str) -> Any:
        if not (trial := self.schedule.take()):
            return Searcher.FINISHED if self.schedule.finished else None
        self.trials[trial_id] = trial
        fit, deadline = trial.fits[0], self.schedule.trial_deadline(trial)
        config = {"model": fit.model, "trial": fit.trial, "repeat": fit.repeat} | fit.point
        return config | ({"deadline": deadline} if deadline < math.inf else {})

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        trial = self.trials.pop(trial_id)
        if error:
            self.schedule.record(trial, FitResult("failed", error="its worker was lost"))


class MedianPruner(_Unsaved, FIFOScheduler):
    """Records each report, and stops a trial that is done or that `search.is_pruned` rejects.

    A stop is put off until there is a next trial for the same actor. Tune discards idle actors,
    and cancels one that is still starting as soon as another comes free: either way, short trials
    would end up running one at a time.
    """

    def __init__(self, router: Router) -> None:
        super().__init__()
        self._router, self._schedule = router, router.schedule
        self._ended: list[TuneTrial] = []
        self._starting: list[TuneTrial] = []
        self._actor_is_free = False

    def on_trial_add(self, tune_controller: Any, trial: TuneTrial) -> None:
        self._starting += [] if self._actor_is_free else [trial]
        self._actor_is_free = False

    def on_trial_result(
        self, tune_controller: Any, trial: TuneTrial, result: dict[str, Any]
    ) -> str:
        own = self._router.trials[trial.trial_id]
        # A trial whose actor was lost starts over, and reports folds that are recorded already.
        if result["position"] >= len(own.outcomes) or not own.remaining:
            self._schedule.record(own, result["outcome"])
        if own.remaining:
            return self.CONTINUE
        if self._release_actor():
            return self.STOP
        self._ended.append(trial)
        return self.NOOP

    def choose_trial_to_run(self, tune_controller: Any) -> TuneTrial | None:
        live = tune_controller.get_live_trials()
        pending = next((trial for trial in live if trial.status == TuneTrial.PENDING), None)
        while self._ended and not pending and self._release_actor():
            tune_controller.stop_trial(self._ended.pop())
        return pending

    def _release_actor(self) -> bool:
        """Whether a trial may stop now. If so, its actor counts as free until the next is added."""
        self._starting = [trial for trial in self._starting if trial.status == TuneTrial.PENDING]
        wanted = not (self._starting or self._actor_is_free) and self._schedule.peek() is not None
        self._actor_is_free |= wanted
        return wanted or self._schedule.finished


class _Housekeeping(_Unsaved, tune.Callback):
    def __init__(self, tick: Callable[[], None]) -> None:
        self._tick = tick

    def on_step_end(self, *_: Any, **info: Any) -> None:
        self._tick()

    def on_trial_result(self, *_: Any, **info: Any) -> None:
        """Tune keeps each trial's last result to the end, so the predictions are taken out."""
        del info["result"]["outcome"], info["result"]["position"]


def _trial_name(trial: TuneTrial) -> str:
    return "{}_{trial}_{}".format(file_stem(trial.config["model"]), trial.trial_id, **trial.config)


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, tune.TuneError) and error.__context__:
        error = error.__context__
    return error
