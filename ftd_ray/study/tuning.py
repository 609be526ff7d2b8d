"""The search on Ray Tune: one Tuner, fed by the `OptunaSearch` of each model of each study.

A trial that Tune has been given stays paused, and so holds no process, while its folds run as Ray
tasks. When they have decided its fate the scheduler runs it, and it reports them.
"""

import math
import tempfile
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from ftd_ray.study.cluster import environment
from ftd_ray.study.fit_queue import POLL_SECONDS, FitQueue
from ftd_ray.study.fits import FitResult, file_stem
from ftd_ray.study.search import Trial
from ftd_ray.study.stages import Study
from ftd_ray.study.trainable import REPORTS, CrossValidation

_ENVIRONMENT = {
    # The ledger is the record: Tune's own logs and snapshots would only cost time.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000",
    "TUNE_RESULT_BUFFER_LENGTH": "1000",  # a trial's reports come in one message
    "TUNE_RESULT_BUFFER_MIN_TIME_S": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}
_HEAD = "node:__internal_head__"


def tune_search(
    queue: FitQueue, callbacks: Sequence[tune.Callback], names: Mapping[Study, str]
) -> None:
    """Run the studies' trials until there are no more. `names` are those of a sweep's runs."""
    router = Router(queue, names)
    # A bundle cannot be empty. On the head, the trials' process keeps no worker node alive.
    bundle = {_HEAD: 0.001} if _HEAD in ray.cluster_resources() else {"memory": 1e6}
    with tempfile.TemporaryDirectory() as scratch, environment(_ENVIRONMENT):
        tuner = tune.Tuner(
            tune.with_resources(CrossValidation, tune.PlacementGroupFactory([bundle])),
            tune_config=tune.TuneConfig(
                metric="score",
                mode="min",
                search_alg=router,
                scheduler=FoldScheduler(router),
                num_samples=-1,
                reuse_actors=True,
                trial_name_creator=_trial_name,
                trial_dirname_creator=_trial_name,
            ),
            run_config=tune.RunConfig(
                name="search",
                storage_path=scratch,
                verbose=0,
                # Given any callback, Tune takes a second to import every tracker that it knows.
                callbacks=[_HideReports(), *callbacks] if callbacks else None,
                failure_config=tune.FailureConfig(max_failures=5),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except tune.TuneError as error:  # Tune wraps what a callback raises
            raise _first_cause(error) from None


class _Unsaved:
    """Keeps a study's state out of Tune's snapshots, which the ledger makes needless."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, path: str) -> None:
        pass


class Router(_Unsaved, Searcher):
    """Gives Tune the next suggestion of the `OptunaSearch` whose model is due."""

    def __init__(self, queue: FitQueue, names: Mapping[Study, str]) -> None:
        super().__init__(metric="score", mode="min")
        self.queue, self._names = queue, names
        self.trials: dict[str, tuple[Study, Trial]] = {}
        """The trials that Tune has not yet completed, by their ids."""

    def suggest(self, trial_id: str) -> Any:
        # With no trial of its own to wait for, Tune would ask only once a second.
        while not (started := self.queue.start_trial()):
            if self.trials:
                return None
            if not self.queue.is_searching:
                return Searcher.FINISHED
            self.queue.step(POLL_SECONDS)
        study, trial = self.trials[trial_id] = started
        fit = trial.fits[0]
        config = {"model": fit.model, "trial": fit.trial, "repeat": fit.repeat} | fit.point
        return config | ({"run": self._names[study]} if self._names else {})

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        del self.trials[trial_id]


class FoldScheduler(_Unsaved, FIFOScheduler):
    """Keeps each trial paused while the queue works through its folds, and then runs it."""

    def __init__(self, router: Router) -> None:
        super().__init__()
        self._router, self._queue = router, router.queue
        self._paused: dict[Trial, TuneTrial] = {}
        self._ready: deque[TuneTrial] = deque()
        self._reporting: TuneTrial | None = None
        self._searching = list(self._queue.studies)
        for study in self._searching:
            study.on_trial = self._release

    def on_trial_add(self, tune_controller: Any, trial: TuneTrial) -> None:
        own = self._router.trials[trial.trial_id][1]
        if trial is self._reporting:  # its process was lost, and it starts over
            trial.config[REPORTS] = reports(own)
        else:
            trial.set_status(TuneTrial.PAUSED)
            trial.get_json_state = _no_snapshot  # type: ignore[method-assign]
            self._paused[own] = trial

    def choose_trial_to_run(self, tune_controller: Any) -> TuneTrial | None:
        if self._reporting and self._reporting.is_finished():
            self._reporting = None
        self._queue.step(0 if self._reporting or self._ready else POLL_SECONDS)
        for study in [study for study in self._searching if study.stage != "search"]:
            self._searching.remove(study)
            for trial in study.schedule.running:  # it has some only if it has failed
                self._release(trial)
        if self._reporting or not self._ready:
            return None
        self._reporting = chosen = self._ready.popleft()
        chosen.config[REPORTS] = reports(self._router.trials[chosen.trial_id][1])
        return chosen

    def _release(self, trial: Trial) -> None:
        if trial in self._paused:
            self._ready.append(self._paused.pop(trial))


def reports(trial: Trial) -> list[dict[str, Any]]:
    """A trial's score after each fit. The last report also says how the trial ended."""
    found: list[dict[str, Any]] = [
        {"folds": fit.folds[-1] + 1, "score": score, "time_this_iter_s": outcome.seconds}
        for fit, score, outcome in zip(trial.fits, trial.scores, trial.outcomes, strict=False)
    ]
    state = trial.state
    if state not in ("complete", "pruned"):
        failure = trial.failure or FitResult("failed", error="its study ended")
        state, folds = failure.state, found[-1]["folds"] if found else 0
        found.append({"folds": folds, "score": math.nan, "error": failure.error or state})
    found[-1] |= {"state": state, "done": True}
    return found


class _HideReports(_Unsaved, tune.Callback):
    def on_trial_start(self, *_: Any, **info: Any) -> None:
        info["trial"].config.pop(REPORTS, None)


class OneRun(_Unsaved, tune.Callback):
    """Shows a callback only the trials of one run of a sweep."""

    def __init__(self, callback: tune.Callback, run: str) -> None:
        self._callback, self._run = callback, run

    def setup(self, *arguments: Any, **info: Any) -> None:
        self._callback.setup(*arguments, **info)

    def on_trial_start(self, *_: Any, **info: Any) -> None:
        self._pass_on("on_trial_start", info)

    def on_trial_result(self, *_: Any, **info: Any) -> None:
        self._pass_on("on_trial_result", info)

    def on_trial_complete(self, *_: Any, **info: Any) -> None:
        self._pass_on("on_trial_complete", info)

    def on_trial_error(self, *_: Any, **info: Any) -> None:
        self._pass_on("on_trial_error", info)

    def _pass_on(self, hook: str, info: dict[str, Any]) -> None:
        if info["trial"].config["run"] == self._run:
            getattr(self._callback, hook)(**info)


def _no_snapshot() -> tuple[str, str]:
    """Tune saves every trial when it ends, which would add a fifth to what a trial costs."""
    return "{}", "{}"


def _trial_name(trial: TuneTrial) -> str:
    return "{}_{trial}_{}".format(file_stem(trial.config["model"]), trial.trial_id, **trial.config)


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, tune.TuneError) and error.__context__:
        error = error.__context__
    return error
