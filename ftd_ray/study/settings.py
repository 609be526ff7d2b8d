"""A study's settings. Flags, the study file, jobs and Python all fill this one model."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator

from ftd_ray.data import Roles, UserError
from ftd_ray.data.errors import checked
from ftd_ray.data.options import Names
from ftd_ray.models import REGISTRY

Preset = Literal["quick", "standard", "thorough", "paper-mdl", "paper-ssa"]

SHAPES_RESULTS = ("preset", "models", "holdout", "folds", "seed", "in_flight", "encoder_update")
"""A run continues only with the same values of these."""


class Settings(Roles, frozen=True):
    out: str
    preset: Preset = "standard"
    models: Names = ()
    holdout: Literal["mix", "source", "rows"] | None = None
    folds: int | None = Field(None, ge=2, le=20)
    trials: PositiveInt | None = None
    time_limit: float | None = Field(None, gt=0, allow_inf_nan=False)
    seed: int = Field(0, ge=0, lt=2**32)
    in_flight: PositiveInt | None = None
    """How many of a model's trials TPE proposes before it sees their results."""
    encoder_update: Literal["epoch", "step"] = "epoch"
    fewer_inputs: Names = ()
    """The inputs for the rerun on fewer; by default the top ones by LASSO."""

    address: str | None = None
    cpus: PositiveInt | None = None
    sparrow_actors: PositiveInt | None = None
    train_workers: PositiveInt = 1
    gpu_share: float | None = Field(None, ge=0, le=1)
    """Of a GPU, per text model fit. By default a quarter, if the cluster has a GPU at the start."""
    metrics_port: int | None = Field(None, ge=1, le=65535)
    metrics_host: str = "127.0.0.1"
    report: bool = True
    progress: bool = True

    @field_validator("out", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("models")
    @classmethod
    def _known_models(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        names = {name.strip().lower() for each in given for name in each.split(",")} - {""}
        if unknown := sorted(names - set(REGISTRY)):
            raise ValueError(f"there is no model {unknown[0]!r}; choose from {', '.join(REGISTRY)}")
        return tuple(name for name in REGISTRY if name in names)

    @classmethod
    def gather(cls, source: Any, options: dict[str, Any]) -> tuple[Any, Self]:
        """The table and the settings, from a table or a study file and the options beside it."""
        if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".toml"):
            stored = _read_study_file(Path(source))
            source, options = stored.pop("table"), stored | options
        return source, checked(cls, options)


def _read_study_file(path: Path) -> dict[str, Any]:
    """Its options, with `table` and `out` relative to the file's own folder."""
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read the study file {path}: {error}") from error
    if "table" not in stored:
        raise UserError(f'{path} names no table: add a line such as table = "mixes.csv"')
    for key in ("table", "out"):
        if key in stored and "://" not in str(stored[key]):
            stored[key] = str(path.parent / Path(str(stored[key])).expanduser())
    return {key.replace("-", "_"): value for key, value in stored.items()}
