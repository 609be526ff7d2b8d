"""Tune callbacks that log a study's trials to TensorBoard or to MLflow."""

import logging
import math
import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.logger import LoggerCallback, TBXLoggerCallback

from ftd_ray.data import Folder, UserError
from ftd_ray.predictor.run import WINNER, Run

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run as MlflowRun

_STATUSES = {"complete": "FINISHED", "failed": "FAILED", "pruned": "KILLED", "timeout": "KILLED"}
"""MLflow's status for each state of a trial. The tag `state` tells pruned from timeout."""
_TRIAL_METRICS = ("score", "folds", "time_this_iter_s")
_ARTIFACTS = ("run.json", "leaderboard.csv", "trials.csv", "report.html")
_PARENT_FILE = "mlflow.json"
_PARENT_TAG = "mlflow.parentRunId"
_LONGEST_TAG = 5000


def tracker(name: str, folder: Folder, sweep: Folder | None = None) -> tune.Callback:
    """The callback that logs the trials of the run in `folder` to "tensorboard" or "mlflow".

    MLflow's is also a context manager, to be entered for as long as the study lasts. The runs of
    a `sweep` share one experiment.
    """
    if name == "tensorboard":
        return _TensorBoard(folder)
    if not find_spec("mlflow"):
        raise UserError('MLflow is not installed: pip install "ftd-ray[mlflow]"', option="track")
    if not os.environ.get("MLFLOW_TRACKING_URI") and not folder.is_local:
        raise UserError("a run in an object store needs MLFLOW_TRACKING_URI", option="track")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    return _Mlflow(folder, sweep or folder)


class _TensorBoard(TBXLoggerCallback):
    """Copies each trial's events to the run folder, away from the pickles that Tune writes."""

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._folder = folder

    def log_trial_end(self, trial: Trial, *arguments: Any, **options: Any) -> None:
        super().log_trial_end(trial, *arguments, **options)
        for events in Path(str(trial.local_path)).glob("events.*"):
            self._folder.write(f"tensorboard/{trial}/{events.name}", events.read_bytes())


class _Mlflow(LoggerCallback):
    """Logs a study as one parent run, also when it is resumed, and each trial as a child of it.

    Tune's own logger knows no parent, and calls every trial that did not crash FINISHED.
    """

    def __init__(self, folder: Folder, home: Folder) -> None:
        """`home` names the experiment, and holds the store unless the user has one."""
        self._folder, self._home = folder, home
        self._own_store = os.environ.get("MLFLOW_TRACKING_URI")
        self._reports: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._is_reachable = True

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, and a client cannot be pickled

    def __enter__(self) -> Self:
        try:
            self._client.update_run(self._parent.info.run_id, "RUNNING")
            self._end_open_trials()
        except Exception as error:  # each kind of store has errors of its own
            message = f"MLflow cannot log this study: {error}"
            raise UserError(message, kind="tracking", option="track") from error
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        parent, status = self._parent.info.run_id, "FINISHED"
        if error:
            status = "FAILED" if isinstance(error, Exception) else "KILLED"
        else:
            with self._sparing_the_study():
                self._log_results()
        with self._sparing_the_study():
            self._end_open_trials()
            if status == "FAILED":
                self._client.set_tag(parent, "error", str(error)[:_LONGEST_TAG])
            self._client.set_terminated(parent, status)

    def log_trial_result(self, iteration: int, trial: Trial, result: dict[str, Any]) -> None:
        self._reports[trial.trial_id].append(dict(result))

    def log_trial_end(self, trial: Trial, failed: bool = False) -> None:
        reports = self._reports.pop(trial.trial_id, [])
        if self._is_reachable:  # a lost server would make each trial wait for its retries
            with self._sparing_the_study():
                self._log_trial(trial, reports, failed)

    @cached_property
    def _client(self) -> "MlflowClient":
        from mlflow import MlflowClient

        return MlflowClient(self._own_store or f"sqlite:///{self._home.path}/mlflow.db")

    @cached_property
    def _parent(self) -> "MlflowRun":
        from mlflow import MlflowException
        from mlflow.entities import Param

        client, folder = self._client, self._folder
        if folder.exists(_PARENT_FILE):
            with suppress(MlflowException):  # the study was begun with another store
                earlier = client.get_run(folder.read_json(_PARENT_FILE)["run_id"])
                if earlier.info.lifecycle_stage == "active":
                    return earlier
        manifest, name = Run(folder).manifest, folder.name
        parent = client.create_run(self._experiment(), tags={"folder": str(folder)}, run_name=name)
        # MLflow lets no parameter change, so these are only what a resumed study must keep.
        fixed = {key: manifest.settings[key] for key in ("seed", "preset")}
        fixed["fingerprint"] = manifest.fingerprint
        client.log_batch(parent.info.run_id, params=[Param(k, str(v)) for k, v in fixed.items()])
        folder.write_json(_PARENT_FILE, {"run_id": parent.info.run_id})
        return parent

    def _experiment(self) -> str:
        name = self._home.name
        if known := self._client.get_experiment_by_name(name):
            return str(known.experiment_id)
        artifacts = None if self._own_store else Path(self._home.path, "mlartifacts").as_uri()
        return str(self._client.create_experiment(name, artifacts))

    def _log_trial(self, trial: Trial, reports: list[dict[str, Any]], crashed: bool) -> None:
        from mlflow.entities import Metric, Param

        last, parent, now = reports[-1] if reports else {}, self._parent.info, time.time()
        state = "failed" if crashed else last["state"]
        tags = {_PARENT_TAG: parent.run_id, "trial_name": str(trial), "state": state}
        if last.get("error"):
            tags["error"] = last["error"][:_LONGEST_TAG]
        began = now - sum(report["time_this_iter_s"] for report in reports)
        child = self._client.create_run(parent.experiment_id, int(1000 * began), tags, str(trial))
        metrics = [
            Metric(name, report[name], int(1000 * now), step)
            for step, report in enumerate(reports, 1)
            for name in _TRIAL_METRICS
            if math.isfinite(report[name])
        ]
        params = [Param(_key(name), str(value)) for name, value in trial.config.items()]
        self._client.log_batch(child.info.run_id, metrics, params)
        self._client.set_terminated(child.info.run_id, _STATUSES[state])

    def _log_results(self) -> None:
        """Log the winner's held-out scores, the leaderboard and the report."""
        run, parent = Run(self._folder), self._parent.info.run_id
        board = run.leaderboard
        winner = board[board["model"].eq(WINNER) & board["holdout"].eq(run.summary.holdout)]
        for scores in winner.to_dict("records"):
            for name in ("rmse", "mae", "r2", "skill"):
                if math.isfinite(scores[name]):
                    key = _key(f"{name} of {scores['target']}")
                    self._client.log_metric(parent, key, scores[name])
        self._client.set_tag(parent, "holdout", run.summary.holdout)
        self._client.set_tag(parent, "simulated", run.table.simulated)
        with tempfile.TemporaryDirectory() as scratch:
            for name in filter(self._folder.exists, _ARTIFACTS):
                Path(scratch, name).write_bytes(self._folder.read(name))
            self._client.log_artifacts(parent, scratch)

    def _end_open_trials(self) -> None:
        """End the trials whose logging was interrupted, in this process or in a killed one."""
        parent = self._parent.info
        wanted = f"tags.`{_PARENT_TAG}` = '{parent.run_id}' and attributes.status = 'RUNNING'"
        for child in self._client.search_runs([parent.experiment_id], wanted):
            self._client.set_terminated(child.info.run_id, "KILLED")

    @contextmanager
    def _sparing_the_study(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the run folder is the record, and must not be lost to a log
            self._is_reachable = False
            warning = "Warning: MLflow's log of %s is incomplete: %s"
            logging.getLogger(__name__).warning(warning, self._folder, error)


def _key(name: str) -> str:
    """A name in the characters that MLflow allows."""
    return " ".join(re.sub(r"[^\w.-]", " ", name).split())[:250]
