"""A study's settings. Flags, the study file, jobs and Python all fill this one model."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator

from ftd_ray.data import Roles, UserError
from ftd_ray.data.errors import checked
from ftd_ray.data.options import Names
from ftd_ray.models import REGISTRY

Preset = Literal["quick", "standard", "thorough", "paper-mdl", "paper-ssa"]
_MOST_FOLDS = 20
_RESERVED = ("winner", "source-id", *REGISTRY)


class Settings(Roles, frozen=True):
    """The options of a study, besides those that say what a table's columns mean."""

    out: str
    preset: Preset = Field("standard", title="Effort", description="How hard to search.")
    models: dict[str, Any] = Field({}, exclude=True)
    """Each name with None or, for a user's own, what `OwnModel.of` takes: never a request's."""
    holdout: Literal["mix", "source", "rows"] | None = Field(
        None, title="Hold out", description="What the scores treat as unseen."
    )
    folds: int | Literal["all"] | None = Field(
        None, title="Folds", description="How many; all leaves out one source or mix at a time."
    )
    repeats: int = Field(
        1, ge=1, le=20, title="Repeats", description="Whole searches, each on new folds."
    )
    trials: PositiveInt | None = Field(None, title="Trials", description="Per model.")
    time_limit: float | None = Field(
        None, gt=0, allow_inf_nan=False, title="Time limit", description="In seconds."
    )
    seed: int = Field(0, ge=0, lt=2**31, title="Seed", description="Fixes folds and search.")
    in_flight: PositiveInt | None = None
    """How many of a model's trials TPE proposes before it sees their results."""
    encoder_update: Literal["epoch", "step"] = "epoch"
    fewer_inputs: Names = ()
    """The inputs for the rerun on fewer; by default the top ones by LASSO."""

    in_process: bool = False
    """Whether to fit in this process, one fit at a time, without starting Ray."""
    address: str | None = None
    cpus: PositiveInt | None = None
    sparrow_actors: PositiveInt | None = None
    ray_train: Names = ()
    """Networks whose final fit runs under Ray Train even where that does not pay."""
    train_workers: PositiveInt = 1
    gpu_share: float | None = Field(None, ge=0, le=1)
    """Of a GPU, per text model fit. By default a quarter, if the cluster has a GPU at the start."""
    track: Literal["tensorboard", "mlflow"] | None = None
    metrics_port: int | None = Field(None, ge=1, le=65535)
    metrics_host: str = "127.0.0.1"
    report: bool = True
    progress: bool = True

    @field_validator("out", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("folds", mode="before")
    @classmethod
    def _count_or_all(cls, value: Any) -> Any:
        if value not in (None, "all") and str(value) not in map(str, range(2, _MOST_FOLDS + 1)):
            raise ValueError(f"give a number from 2 to {_MOST_FOLDS}, or all, not {value!r}")
        return value

    @field_validator("models", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, own in _named_models(given):
            if own is None and name not in REGISTRY:
                raise ValueError(
                    f"there is no model {name!r}; choose from {', '.join(REGISTRY)}, or name your "
                    "own as module:Class or file.py:Class"
                )
            if own is not None and (name in _RESERVED or found.get(name, own) is not own):
                raise ValueError(f"the name {name!r} is taken: give your model another")
            found[name] = own
        return found

    @field_validator("ray_train")
    @classmethod
    def _networks(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(name.strip() for each in given for name in each.split(","))
        networks = [name for name, model in REGISTRY.items() if model.network]
        if not set(names) <= set(networks):
            raise ValueError(f"choose among the networks: {', '.join(networks)}")
        return names

    @classmethod
    def gather(cls, source: Any, options: dict[str, Any]) -> tuple[Any, Self]:
        """The table and the settings, from a table or a study file and the options beside it."""
        if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".toml"):
            stored = _read_study_file(Path(source))
            source, options = stored.pop("table"), stored | options
        return source, checked(cls, options)


def _named_models(given: Any) -> Iterator[tuple[str, Any]]:
    """Names, references, estimators and dicts of them, in any list, as pairs for `models`."""
    if isinstance(given, Mapping):
        for name, own in given.items():
            yield str(name), None if own == name and name in REGISTRY else own
    elif isinstance(given, list | tuple | set):
        for each in given:
            yield from _named_models(each)
    elif isinstance(given, str):
        for name in dict.fromkeys(filter(None, map(str.strip, given.split(",")))):
            # A file's folder is left out of the name, which the run and its report show.
            yield (re.split(r"[/\\]", name)[-1], name) if ":" in name else (name.lower(), None)
    elif given is not None:
        yield getattr(given, "__name__", type(given).__name__), given


def _read_study_file(path: Path) -> dict[str, Any]:
    """Its options, with `table`, `out` and `spec` relative to the file's own folder."""
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read the study file {path}: {error}") from error
    if "table" not in stored:
        raise UserError(f'{path} names no table: add a line such as table = "mixes.csv"')
    for key in ("table", "out", "spec"):
        if key in stored and "://" not in str(stored[key]):
            stored[key] = str(path.parent / Path(str(stored[key])).expanduser())
    return {key.replace("-", "_"): value for key, value in stored.items()}
