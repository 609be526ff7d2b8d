"""Tune's own loggers for TensorBoard and MLflow, pointed at the run folder."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback
from ray.tune.experiment import Trial
from ray.tune.logger import TBXLoggerCallback

from ftd_ray.data import Folder, UserError


def tracker(name: str, folder: Folder) -> tune.Callback:
    """The callback that logs each trial to "tensorboard" or "mlflow"."""
    if name == "tensorboard":
        return _TensorBoard(folder)
    if not find_spec("mlflow"):
        raise UserError('MLflow is not installed: pip install "ftd-ray[mlflow]"', option="track")
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if not uri and not folder.is_local:
        raise UserError("a run in an object store needs MLFLOW_TRACKING_URI", option="track")
    uri = uri or f"sqlite:///{folder.path}/mlflow.db"
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    return MLflowLoggerCallback(uri, experiment_name=Path(folder.path).name)


class _TensorBoard(TBXLoggerCallback):
    """Copies each trial's events to the run folder, away from the pickles that Tune writes."""

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._folder = folder

    def log_trial_end(self, trial: Trial, *arguments: Any, **options: Any) -> None:
        super().log_trial_end(trial, *arguments, **options)
        for events in Path(str(trial.local_path)).glob("events.*"):
            self._folder.write(f"tensorboard/{trial}/{events.name}", events.read_bytes())
