"""A run as the server and its workers pass it to each other."""

import hashlib
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ftd_ray.durability import Forecaster
    from ftd_ray.predictor import Predictor

_VERSION_DIGITS = 12


class RunIdentity(NamedTuple):
    """Which run gave an answer."""

    run: str
    """The name of its folder."""
    version: str
    """The start of the SHA-256 of its summary.json, which holds the digests of its models."""


class Served(NamedTuple):
    uri: str
    modified: float = 0
    """Changes when the folder does, so that a run that was continued is read again."""

    @property
    def predictor(self) -> "Predictor":
        """The run's predictor, which is opened once in each process."""
        return _open(self)[0]

    @property
    def forecaster(self) -> "Forecaster":
        """The run's forecaster, which is kept since it learns from the run once."""
        return _open(self)[1]

    @property
    def identity(self) -> RunIdentity:
        """The run as this process opened it, whatever has happened to its folder since."""
        return _open(self)[2]


@lru_cache(maxsize=4)
def _open(served: Served) -> "tuple[Predictor, Forecaster, RunIdentity]":
    from ftd_ray.durability import Forecaster
    from ftd_ray.predictor import Predictor

    predictor = Predictor(served.uri)
    folder = predictor.run.folder
    version = hashlib.sha256(folder.read("summary.json")).hexdigest()[:_VERSION_DIGITS]
    return predictor, Forecaster(predictor), RunIdentity(folder.name, version)


def warm_up(served: Served | None = None) -> None:
    """Load what a worker's first answer would otherwise wait for."""
    import_module("ftd_ray.serving.pages.predict")
    if served:
        served.predictor.preload().predict(served.predictor.run.table.inputs[:1])
