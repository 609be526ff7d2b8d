"""The one training loop, for every network, in this process or on the workers of Ray Train.

Rows far outnumber distinct texts. So an epoch is cut into rounds, usually just one: a round
encodes each of its texts once, trains the head batch by batch on those features, and then sends
the summed gradient back through the encoders once.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ftd_ray.models.backend import OutOfTimeError
from ftd_ray.models.network.heads import Drop, keep_all
from ftd_ray.models.network.job import Job, Trained
from ftd_ray.models.network.optimiser import AdamW, Dropout
from ftd_ray.models.network.reading import Features
from ftd_ray.models.network.worker import Checkpoint, Worker


def train(job: Job, worker: Worker | None = None) -> Trained:
    """Every epoch draws from its own seed, so a resumed fit ends where an unbroken one does."""
    worker = worker or Worker()
    with _small_network_settings():
        loop = _Loop(job, worker)
        if checkpoint := worker.last_checkpoint():
            loop.restore(checkpoint)
        for epoch in range(len(loop.history["loss"]), job.training.epochs):
            loop.run_epoch(epoch)
            if epoch + 1 < job.training.epochs:
                worker.end_epoch(loop.checkpoint)
    encoders = loop.encoders.arrays() if loop.encoders else {}
    return Trained(loop.head.arrays(), encoders, loop.checkpoint()["history"])


@contextmanager
def _small_network_settings() -> Iterator[None]:
    """More threads only contend, and gradients that fade along a text become slow denormals."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


class _Loop:
    def __init__(self, job: Job, worker: Worker) -> None:
        self.job, self.worker, self.training = job, worker, job.training
        # A cluster may declare GPUs that this process cannot use.
        self.device = torch.device(job.device if torch.cuda.is_available() else "cpu")
        self.inputs = self._tensor(job.inputs)
        self.targets = self._tensor(np.nan_to_num(job.targets))
        self.measured = self._tensor(~np.isnan(job.targets))

        rng = np.random.default_rng(job.seed)
        width = job.inputs.shape[-1] + (job.reading.width if job.reading else 0)
        members, targets = len(job.train_rows), job.targets.shape[1]
        self.head = AdamW(job.head.initial(rng, members, width, targets), self.device)
        self.encoders = AdamW(job.reading.initial(rng), self.device) if job.reading else None
        self.dropout = Dropout(self.training.dropout, job.seed)

        most = max(map(len, job.train_rows))
        self.batches = math.ceil(most / self.training.batch_size)
        self.batch_size = math.ceil(most / self.batches)
        self.validation = _side_by_side(job.validation_rows, max(map(len, job.validation_rows)))
        self.history: dict[str, list] = {"loss": [], "validation_loss": [], "seconds": []}

    def checkpoint(self) -> Checkpoint:
        return {
            "head": self.head.state(),
            "encoders": self.encoders.state() if self.encoders else None,
            "history": {name: np.array(values) for name, values in self.history.items()},
        }

    def restore(self, checkpoint: Checkpoint) -> None:
        self.head.restore(checkpoint["head"])
        if self.encoders:
            self.encoders.restore(checkpoint["encoders"])
        self.history = {name: list(values) for name, values in checkpoint["history"].items()}

    def run_epoch(self, epoch: int) -> None:
        started = time.perf_counter()
        rng = np.random.default_rng([self.job.seed, epoch])
        shuffled = [rng.permutation(rows) for rows in self.job.train_rows]
        order = _side_by_side(shuffled, self.batches * self.batch_size)
        batches = order.reshape(len(order), self.batches, -1).swapaxes(0, 1)
        reading = self.job.reading
        per_round = reading.batches_per_round(self.batch_size) if reading else self.batches

        loss = self._tensor(np.zeros(len(order)))
        for first in range(0, self.batches, per_round):
            if self.worker.any(time.time() > self.job.deadline):
                raise OutOfTimeError
            last = first + per_round >= self.batches
            in_round = batches[first : first + per_round]
            features = self._encode([in_round, self.validation] if last else [in_round], rng)
            for step, rows in enumerate(in_round, epoch * self.batches + first):
                pace = self.training.pace((step + 0.5) / (self.training.epochs * self.batches))
                loss += self._train_head(rows, features, pace, rng)
            if last:
                self.history["validation_loss"].append(self._validate(features))
            if features:
                self._train_encoders(features, pace, len(in_round))
        self.history["loss"].append(self.worker.total(loss).numpy(force=True) / self.batches)
        self.history["seconds"].append(time.perf_counter() - started)

    def _encode(self, parts: list[np.ndarray], rng: np.random.Generator) -> Features | None:
        if not (self.job.reading and self.encoders):
            return None
        rows = np.concatenate([part.ravel() for part in parts])
        share = slice(self.worker.rank, None, self.worker.count)
        own, places = self.job.reading.encode(self.encoders.weights, rows, share, rng)
        return Features(own, self.worker.total(own.detach().clone()).requires_grad_(), places)

    def _train_head(
        self, rows: np.ndarray, features: Features | None, pace: float, rng: np.random.Generator
    ) -> Tensor:
        """One step on `rows` (members, batch); returns this worker's part of each member's loss."""
        share = rows[:, self.worker.rank :: self.worker.count]
        errors = self._errors(share, features, partial(self.dropout, rng=rng))
        loss = errors / (self.batch_size * self.targets.shape[1])
        loss.backward(torch.ones_like(loss))
        gradient = self.worker.total(self.head.take_gradient())
        self.head.step(gradient, self.training.rate * pace, self.training.weight_decay)
        return loss.detach()

    def _train_encoders(self, features: Features, pace: float, batches: int) -> None:
        assert self.job.reading and self.encoders and features.shared.grad is not None
        summed = self.worker.total(features.shared.grad)
        if features.own.requires_grad:  # not when all of this worker's texts are empty
            features.own.backward(summed)
        gradient = self.worker.total(self.encoders.take_gradient())
        # A gradient summed over n batches is root n times surer, and earns a step that much longer.
        rate = min(self.training.rate * math.sqrt(batches), self.job.reading.most_rate)
        self.encoders.step(gradient, rate * pace, self.training.weight_decay)

    def _validate(self, features: Features | None) -> np.ndarray:
        members, rows = self.validation.shape
        if not rows:
            return np.full(members, np.nan)
        with torch.no_grad():
            errors = self._errors(self.validation, features, keep_all)
        return errors.numpy(force=True) / (rows * self.targets.shape[1])

    def _errors(self, rows: np.ndarray, features: Features | None, drop: Drop) -> Tensor:
        """Each member's summed error on its own `rows`."""
        index = torch.from_numpy(rows.ravel()).to(self.device)
        inputs, targets, measured = (
            values.index_select(0, index).unflatten(0, rows.shape)
            for values in (self.inputs, self.targets, self.measured)
        )
        if features:
            inputs = torch.cat([inputs, features.of(rows)], dim=2)
        misses = (self.job.head(self.head.weights, inputs, drop) - targets) * measured
        return (misses.abs() if self.training.loss == "mae" else misses * misses).sum((1, 2))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)


def _side_by_side(rows: list[np.ndarray], length: int) -> np.ndarray:
    """(members, length): a member that runs out of rows starts them again."""
    return np.stack([np.resize(own, length) for own in rows])
