"""A study's settings. Flags, the study file, jobs and Python all fill this one model."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, field_validator

from ftd_ray.data import TableOptions, UserError
from ftd_ray.data.errors import checked
from ftd_ray.data.options import ColumnNames, Names, Placeholder
from ftd_ray.models import REGISTRY

Preset = Literal["quick", "standard", "thorough", "paper-mdl", "paper-ssa"]
_MOST_FOLDS = 20
_RESERVED = ("winner", "source-id", *REGISTRY)


class ClusterOptions(BaseModel, frozen=True, extra="forbid"):
    """Where the study runs, and how it is watched.

    None of these changes a result.
    """

    in_process: bool = Field(False, description="Fit on one core, without starting Ray.")
    address: Annotated[str | None, Placeholder("RAY")] = Field(
        None, description="A Ray cluster to run on."
    )
    cpus: PositiveInt | None = Field(None, description="How many fits run at once.")
    sparrow_actors: PositiveInt | None = Field(None, description="Actors for Sparrow Search.")
    ray_train: Annotated[Names, Placeholder("A,B")] = Field(
        (), description="Networks to refit under Ray Train, even where that does not pay."
    )
    train_workers: PositiveInt = Field(1, description="Workers per Ray Train fit.")
    gpu_share: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Of a GPU, per text model fit. By default a quarter, if there is a GPU.",
    )
    track: Literal["tensorboard", "mlflow"] | None = Field(None, description="Log the trials.")
    metrics_port: int | None = Field(
        None, ge=1, le=65535, description="Serve Prometheus metrics on this port."
    )
    metrics_host: Annotated[str, Placeholder("HOST")] = Field(
        "127.0.0.1", description="The address for the metrics."
    )
    progress: bool = Field(True, description="Show how far the study has come.")


class StudyOptions(ClusterOptions, TableOptions, frozen=True):
    """The study."""

    out: Annotated[str, Placeholder("RUN")] = Field(
        description="The run folder, a path or URI. Reuse it to resume."
    )
    preset: Preset = Field("standard", title="Effort", description="How hard to search.")
    models: Annotated[dict[str, Any], Placeholder("A,B")] = Field(
        {}, exclude=True, description="Only these models; your own as file.py:Class."
    )
    """Each name with None or, for a user's own, what `OwnModel.of` takes: never a request's."""
    holdout: Literal["mix", "source", "rows"] | None = Field(
        None, title="Hold out", description="What the scores treat as unseen."
    )
    folds: Annotated[int | Literal["all"] | None, Placeholder("N|all")] = Field(
        None, title="Folds", description="How many; all leaves out one source or mix at a time."
    )
    folds_from: Annotated[str | None, Placeholder("RUN|COLUMN")] = Field(
        None, description="Take the folds of a run on the same rows, or from a column."
    )
    repeats: int = Field(
        1, ge=1, le=20, title="Repeats", description="Whole searches, each on new folds."
    )
    trials: PositiveInt | None = Field(None, title="Trials", description="Trials per model.")
    time_limit: Annotated[float | None, Placeholder("SECONDS")] = Field(
        None, gt=0, allow_inf_nan=False, title="Time limit", description="In seconds, for it all."
    )
    seed: int = Field(0, ge=0, lt=2**31, title="Seed", description="Fixes folds and search.")
    in_flight: PositiveInt | None = Field(
        None, description="The most trials of one model that may be under way at once."
    )
    encoder_update: Literal["epoch", "step"] = Field(
        "epoch", description="How often text encoders learn. The paper's every step takes hours."
    )
    fewer_inputs: ColumnNames = Field(
        (), description="The inputs of the rerun on fewer; by default the top ones by LASSO."
    )
    report: bool = Field(True, description="Write report.html.")

    @field_validator("out", "folds_from", mode="before")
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
            stored = located(read_study_file(Path(source)), Path(source))
            if "matrix" in stored:
                raise UserError(f"{source} has a [matrix]: run it with `ftd sweep`", kind="sweep")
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


def read_study_file(path: Path) -> dict[str, Any]:
    """The options in a study file or a sweep file, as they are written there."""
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read the study file {path}: {error}") from error
    return {key.replace("-", "_"): value for key, value in stored.items()}


def located(options: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """The options of a study `file`, with their paths taken to be relative to its folder."""
    if "table" not in options and "matrix" not in options:
        raise UserError(f'{file} names no table: add a line such as table = "mixes.csv"')
    found = dict(options)
    for key in ("table", "out", "spec", "folds_from"):
        if key in found and "://" not in str(found[key]):
            path = file.parent / Path(str(found[key])).expanduser()
            if key != "folds_from" or path.is_dir():  # or else it names a column
                found[key] = str(path)
    return found
