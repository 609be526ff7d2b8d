"""Comparing finished runs, such as those of a sweep. This starts no Ray."""

import io
import os
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any, TypeAlias

import pandas as pd

from ftd_ray.data import Folder, UserError
from ftd_ray.data.storage import Location
from ftd_ray.predictor import WINNER, Predictor, Run
from ftd_ray.report.study.compare import RunComparison
from ftd_ray.report.study.pairing import pair_runs
from ftd_ray.study.settings import ClusterOptions, StudyOptions

GivenRun: TypeAlias = Location | Folder | Predictor
_NOT_SHOWN = {"report", "target", *ClusterOptions.model_fields}
"""These options change no result, or have a column already."""


def compare(
    *runs: GivenRun | Iterable[GivenRun], model: str = WINNER, out: Location | None = None
) -> pd.DataFrame:
    """A row per run and target, with its paired difference from the first run on the same rows.

    Runs are given one by one or as a list, and a sweep's folder stands for its finished runs.
    `model` is compared in place of each run's winner. `out` is a file to write as well: a table,
    a figure, or a .docx or .tex document.
    """
    given: list[Any] = []
    for each in runs:
        given += [each] if isinstance(each, str | os.PathLike | Folder | Predictor) else each
    comparison = compare_runs(given, model)
    if out:
        comparison.save(out)
    return comparison.frame


def compare_runs(given: Iterable[GivenRun], model: str = WINNER) -> RunComparison:
    opened = [run for each in given for run in _open(each)]
    if not opened:
        raise UserError("there are no runs to compare", kind="no-run")
    runs = dict(zip(_names(opened), opened, strict=True))
    return RunComparison(pair_runs(runs, model), _differing_options(runs))


def _open(given: GivenRun) -> list[Run]:
    run = given.run if isinstance(given, Predictor) else Run(given)
    folder = run.folder
    if folder.exists("run.json") or not folder.exists("runs.csv"):
        _ = run.summary  # refuses what is no finished run
        return [run]
    listed = folder.load("runs.csv", lambda text: pd.read_csv(io.BytesIO(text), dtype=str)["run"])
    names = [name for name in listed if folder.exists(f"{name}/summary.json")]
    return [run for name in names for run in _open(folder.uri_of(name))]


def _names(runs: list[Run]) -> list[str]:
    """The last parts of the runs' paths, as many as tell them all apart."""
    paths = [PurePath(str(run.folder)).parts for run in runs]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(parts[-depth:]) for parts in paths]
        if len(set(names)) == len(names):
            return names
    twice = next(run for run, parts in zip(runs, paths, strict=True) if paths.count(parts) > 1)
    raise UserError(f"{twice.folder} is given twice", kind="repeated-run")


def _differing_options(runs: dict[str, Run]) -> dict[str, dict[str, Any]]:
    values = {name: _options(run) for name, run in runs.items()}
    first = next(iter(values.values()))
    differing = [key for key in first if any(own[key] != first[key] for own in values.values())]
    return {name: {key: own[key] for key in differing} for name, own in values.items()}


def _options(run: Run) -> dict[str, Any]:
    """A run's options as cells. One that an earlier release lacked has its default."""
    stored = run.manifest.settings | {"holdout": run.summary.holdout}
    return {
        name: _cell(stored.get(name, None if field.is_required() else field.default))
        for name, field in StudyOptions.model_fields.items()
        if name not in _NOT_SHOWN
    }


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return ", ".join(map(str, value))
    return "" if value is None else value
