"""The networks' training loop under Ray Train, which checkpoints it and restarts lost workers."""

import os
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import joblib
import ray
import ray.train
import torch
from ray.train import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, TorchTrainer
from torch import Tensor, distributed

from ftd_ray.data.storage import Folder, pack, unpack
from ftd_ray.models.backend import OutOfTimeError
from ftd_ray.models.network.loop import train
from ftd_ray.models.network.training import Trained, Training
from ftd_ray.models.network.worker import Checkpoint, Trainer

CHECKPOINT_SECONDS = 20.0
MOST_RESTARTS = 3
STATE_FILE = "state.npz"
QUICK_START = {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",  # every report waits for the next check
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one more process, whose warnings go unused
}


def ray_train(
    storage: Folder,
    name: str,
    workers: int = 1,
    gpu: bool = False,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
) -> Callable[[Training], Trained]:
    """A `Backend.train` that keeps checkpoints in `storage`, under checkpoints/`name`.

    The workers run on the caller's node and borrow what the caller holds: ideally one CPU each,
    and with `gpu` its GPUs. As they ask Ray for nothing, they cannot deadlock with the
    trials that wait for them, and they need no disk that other nodes share. A fit that was cut
    short resumes when it is asked for again under the same name.
    """

    def run(training: Training) -> Trained:
        for variable, value in QUICK_START.items():
            os.environ.setdefault(variable, value)
        root = f"{_reachable_path(storage)}/checkpoints/{name}"
        # Ray Train resumes whatever it finds under a run's name, so the name must tell fits apart.
        digest = joblib.hash(replace(training, deadline=0, device=""))
        trainer = TorchTrainer(  # type checkers see the signatures of Ray Train's first version
            partial(_work, training, checkpoint_seconds),  # type: ignore[arg-type]
            torch_config=_SelfConnecting(),
            scaling_config=ScalingConfig(  # type: ignore[call-arg]
                num_workers=workers,
                resources_per_worker={"CPU": 0, "memory": 1e6},  # a bundle cannot be empty
                label_selector={"ray.io/node-id": ray.get_runtime_context().get_node_id()},
            ),
            run_config=RunConfig(  # type: ignore[call-arg]
                name=digest,
                storage_path=root,
                storage_filesystem=storage.filesystem,
                failure_config=FailureConfig(max_failures=MOST_RESTARTS),
                checkpoint_config=CheckpointConfig(num_to_keep=2),
                worker_runtime_env={"env_vars": _lend_gpus()} if gpu else None,
            ),
        )
        trained: Trained | None = trainer.fit().return_value  # type: ignore[attr-defined]
        if trained is None:
            raise OutOfTimeError
        storage.filesystem.delete_dir(f"{root}/{digest}")
        if storage.is_local:
            with suppress(OSError):  # another fit's checkpoints may wait there
                Path(root).rmdir()
        return trained

    return run


def _reachable_path(storage: Folder) -> str:
    """A local run folder exists only on the study's own node; the others use scratch space."""
    if storage.is_local and not Path(storage.path).is_dir():
        return f"{tempfile.gettempdir()}/ftd-ray-{joblib.hash(storage.path)}"
    return storage.path


def _lend_gpus() -> dict[str, str]:
    return {
        "CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0"),
        "RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1",
    }


def _work(training: Training, checkpoint_seconds: float) -> Trained | None:
    worker = _TrainWorker(checkpoint_seconds)
    if training.device == "cuda" and torch.cuda.is_available():
        torch.cuda.set_device(worker.rank % torch.cuda.device_count())
    try:
        return train(training, worker)
    except OutOfTimeError:
        return None  # an error would make Ray Train try again


class _SelfConnecting(TorchConfig):
    """Leaves the process group to the workers: Ray's own listens on every network interface."""

    @property
    def backend_cls(self) -> type[Backend]:
        return Backend


class _TrainWorker(Trainer):
    def __init__(self, checkpoint_seconds: float) -> None:
        context = ray.train.get_context()
        self.rank, self.count = context.get_world_rank(), context.get_world_size()
        self._interval, self._saved_at = checkpoint_seconds, time.monotonic()
        if self.count > 1:
            self._meet_on_loopback()

    def _meet_on_loopback(self) -> None:
        os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)
        # Ray Train has put this worker in a scratch folder of its own run.
        meeting = broadcast_from_rank_zero(Path(f"meeting-{time.time_ns()}").resolve().as_uri())
        distributed.init_process_group("gloo", meeting, world_size=self.count, rank=self.rank)

    def total(self, values: Tensor) -> Tensor:
        if self.count > 1:
            distributed.all_reduce(values)
        return values

    def last_checkpoint(self) -> Checkpoint | None:
        if not (saved := ray.train.get_checkpoint()):
            return None
        with saved.as_directory() as folder:
            return dict(unpack(Path(folder, STATE_FILE).read_bytes()))

    def end_epoch(self, checkpoint: Callable[[], Checkpoint]) -> None:
        if not self.any(time.monotonic() - self._saved_at >= self._interval):
            return
        state = checkpoint()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, STATE_FILE).write_bytes(pack(state))
            ray.train.report(
                {"epochs": len(state["history"]["loss"])},
                ray.train.Checkpoint.from_directory(folder) if self.rank == 0 else None,
            )
        self._saved_at = time.monotonic()
