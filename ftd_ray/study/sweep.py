"""A sweep: every combination of some study options, each an ordinary run, on one cluster."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import pandas as pd

from ftd_ray.api import SavedRun
from ftd_ray.data import Folder, UserError, csv_bytes
from ftd_ray.data.errors import as_flag, checked
from ftd_ray.data.storage import Location
from ftd_ray.study.api import lasting, plan_study
from ftd_ray.study.compare import compare
from ftd_ray.study.ownership import ANOTHER_FOLDER, own
from ftd_ray.study.progress import Display, Progress
from ftd_ray.study.settings import ClusterOptions, StudyOptions, located, read_study_file
from ftd_ray.study.sitting import Sitting
from ftd_ray.wording import count

if TYPE_CHECKING:
    from ray import tune

    from ftd_ray.study.stages import Study
    from ftd_ray.study.workers import Workers
    from ftd_ray.study.workload import Workload

_SHARED = {"out", "time_limit", *ClusterOptions.model_fields}
_LONGEST_WORD = 40


class Combination(NamedTuple):
    """One study of a sweep."""

    varied: dict[str, Any]
    """Its value of each option in the matrix."""
    source: str
    settings: StudyOptions


@dataclass(frozen=True)
class SweepResult:
    """A sweep's runs, by the names of their subfolders."""

    folder: Folder
    runs: dict[str, SavedRun]
    failures: dict[str, Exception]
    comparison: pd.DataFrame
    """What `compare` gives for the finished runs."""


@overload
def run_sweep(file: Location, *, dry_run: Literal[True], **options: Any) -> "Workload": ...
@overload
def run_sweep(file: Location, **options: Any) -> SweepResult: ...
def run_sweep(
    file: Location,
    *,
    dry_run: bool = False,
    callbacks: "Sequence[tune.Callback]" = (),
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    **options: Any,
) -> "SweepResult | Workload":
    """Run the studies of a sweep file, or continue them. One that fails does not stop the rest.

    `options` are those of a study, and win over the file's. `out` gets a subfolder for each run.
    The other arguments are as in `run_study`.
    """
    started = started or time.time()
    folder, combinations = read_sweep(Path(file), options)
    if dry_run:
        return _estimate(combinations)
    settings = next(iter(combinations.values())).settings
    failures: dict[str, Exception] = {}
    with ExitStack() as stack:
        sitting = stack.enter_context(Sitting(settings, started, callbacks))
        check = stack.enter_context(own(folder))
        display = stack.enter_context(Display(folder, None, settings.progress, on_progress))
        added = []
        for number, (name, (_, source, own_settings)) in enumerate(combinations.items()):
            check()
            display.update("starting", f"Reading the tables: {number}/{len(combinations)}")
            try:
                sitting.add(plan := plan_study(source, own_settings), within=display)
            except Exception as error:
                failures[name] = error
                sitting.monitor.run(name).ended("failed")
                display.say(f"{name} cannot be run: {cause(error)}")
                continue
            added.append(name)
            for finding in plan.table.findings:
                display.say_once(f"{finding.level.capitalize()}: {finding.worded(as_flag)}")

        def watch(studies: list["Study"], workers: "Workers") -> None:
            check()
            _show(display, studies, workers, len(failures))

        _write_runs(folder, combinations, failures, "unfinished")
        studies = sitting.run(folder, display, watch) if added else []
        failures |= {name: s.error for name, s in zip(added, studies, strict=True) if s.error}
        _write_runs(folder, combinations, failures, "finished")
        if len(failures) == len(combinations):
            name, first = next(iter(failures.items()))
            raise UserError(f"every study failed. {name}: {cause(first)}", kind="sweep-failed")
        finished = (name for name in combinations if name not in failures)
        runs = {name: SavedRun(Folder(combinations[name].settings.out)) for name in finished}
        comparison = compare(runs.values())
        folder.write("comparison.csv", csv_bytes(comparison))
    return SweepResult(folder, runs, failures, comparison)


def cause(error: Exception) -> str:
    """Why a study failed, in one line."""
    if isinstance(error, UserError):
        return error.finding.worded(as_flag)
    return f"{type(error).__name__}: {error}"


def read_sweep(file: Path, options: Mapping[str, Any]) -> tuple[Folder, dict[str, Combination]]:
    """The sweep's folder, and its studies by name. A bad option in any of them is an error."""
    common = read_study_file(file)
    matrix = _checked_matrix(common.pop("matrix", None), options, file)
    combinations: dict[str, Combination] = {}
    for values in product(*matrix.values()):
        varied = dict(zip(matrix, values, strict=True))
        given = located(common | varied, file) | dict(options)
        source, settings = given.pop("table"), checked(StudyOptions, given)
        folder = Folder(lasting(settings.out))
        name = "_".join(f"{key}-{_word(varied[key])}" for key in sorted(varied))
        if name.casefold() in map(str.casefold, combinations):
            raise _bad_matrix(f"two of its studies would both be {name}")
        settings = settings.model_copy(update={"out": folder.uri_of(name)})
        combinations[name] = Combination(varied, source, settings)
    if folder.exists("run.json"):
        raise UserError(f"{folder} holds a single run", ANOTHER_FOLDER, kind="another-study")
    return folder, combinations


def _checked_matrix(matrix: Any, options: Mapping[str, Any], file: Path) -> dict[str, list[Any]]:
    if not matrix or not isinstance(matrix, dict):
        raise _bad_matrix(f"{file} has none. Add [matrix], and under it a line like seed = [0, 1]")
    matrix = {key.replace("-", "_"): values for key, values in matrix.items()}
    for key, values in matrix.items():
        if key in _SHARED:
            raise _bad_matrix(f"{key} holds for the whole sweep, so write it above [matrix]")
        if key in options:
            raise _bad_matrix(f"it varies {key}, which is also given beside the file")
        if not isinstance(values, list) or not values:
            raise _bad_matrix(f"{key} must be a list of the values to try, not {values!r}")
    return matrix


def _bad_matrix(message: str) -> UserError:
    return UserError(f"the sweep's matrix: {message}", kind="bad-matrix")


def _word(value: Any) -> str:
    """A value as part of a folder's name. A digest stands in for whatever has to be left out."""
    text = "+".join(map(str, value)) or "none" if isinstance(value, list) else str(value)
    word = re.sub(r"[^A-Za-z0-9+.-]+", "-", text)[-_LONGEST_WORD:].strip("-.")
    if word == text:
        return word
    return f"{word}-{hashlib.sha256(text.encode()).hexdigest()[:6]}".lstrip("-")


def _estimate(combinations: Mapping[str, Combination]) -> "Workload":
    from ftd_ray.study.workload import Timings, Workload, estimate

    timings: Timings = {}
    parts = {}
    for name, (_, source, settings) in combinations.items():
        try:
            parts[name] = estimate(plan_study(source, settings), timings)
        except UserError as error:
            message = f"{name}: {error.finding.message}"
            raise UserError.of(error.finding.model_copy(update={"message": message})) from None
    return Workload.of_parts(parts)


def _show(display: Display, studies: list["Study"], workers: "Workers", unplanned: int) -> None:
    """Publish the one status of all the studies."""
    failed = unplanned + sum(bool(study.error) for study in studies)
    done = sum(not study.needs_fits and not study.error for study in studies)
    ended, planned = map(sum, zip(*(study.trial_counts for study in studies), strict=True))
    text = f"{done}/{count(len(studies) + unplanned, 'study', 'studies')} fitted"
    text += f", {failed} failed" if failed else ""
    stage = next((s.stage for s in studies if s.needs_fits), "report")
    fitting = sum(study.work_left for study in studies) / max(workers.cpus, 1)
    seconds = max(min(fitting, studies[0].deadline - time.time()), 0)
    seconds += sum(study.seconds_after_fits for study in studies)
    display.update(stage, f"{text}, {ended}/{planned} trials", seconds, workers.lacking)


def _write_runs(
    folder: Folder,
    combinations: Mapping[str, Combination],
    failures: Mapping[str, Exception],
    state: str,
) -> None:
    """List the runs. Those that have not failed have this `state`."""
    rows = []
    for name, (varied, *_) in combinations.items():
        error = failures.get(name)
        values = {key: json.dumps(v) if isinstance(v, list) else v for key, v in varied.items()}
        ending = {"state": "failed", "error": cause(error)} if error else {"state": state}
        rows.append({"run": name, **values, "state": "", "error": ""} | ending)
    folder.write("runs.csv", csv_bytes(pd.DataFrame(rows)))
