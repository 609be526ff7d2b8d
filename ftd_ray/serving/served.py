"""A run as the server and its workers pass it to each other."""

from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ftd_ray.durability import Forecaster
    from ftd_ray.predictor import Predictor


class Served(NamedTuple):
    uri: str
    version: float = 0
    """Changes when the folder does, so that a run that was continued is read again."""

    @property
    def predictor(self) -> "Predictor":
        """The run's predictor, which is opened once in each process."""
        return _open(self)[0]

    @property
    def forecaster(self) -> "Forecaster":
        """The run's forecaster, which is kept since it learns from the run once."""
        return _open(self)[1]


@lru_cache(maxsize=4)
def _open(served: Served) -> "tuple[Predictor, Forecaster]":
    from ftd_ray.durability import Forecaster
    from ftd_ray.predictor import Predictor

    predictor = Predictor(served.uri)
    return predictor, Forecaster(predictor)


def warm_up(served: Served | None = None) -> None:
    """Load what a worker's first answer would otherwise wait for."""
    import_module("ftd_ray.serving.pages.predict")
    if served:
        served.predictor.preload().predict(served.predictor.run.table.inputs[:1])
