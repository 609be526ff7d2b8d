"""The one way into a study, for the command line, jobs and Python alike."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ftd_ray.api import SavedRun
from ftd_ray.data import Folder, Table, UserError, load_table, simulate
from ftd_ray.study.cluster import connect, is_embedded, start_embedded
from ftd_ray.study.manifest import as_first_read, begin_run, with_earlier_models
from ftd_ray.study.monitor import Monitor
from ftd_ray.study.ownership import own
from ftd_ray.study.plan import Plan
from ftd_ray.study.progress import Display, Progress
from ftd_ray.study.settings import StudyOptions

if TYPE_CHECKING:
    from ray import tune

_LEAST_SECONDS_FOR_RAY = 30.0
"""With a shorter time limit, starting Ray would cost more than its workers give back."""


def run_study(
    table: Any,
    *,
    callbacks: "Sequence[tune.Callback]" = (),
    on_table: Callable[[Table], None] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    **options: Any,
) -> SavedRun:
    """Compare models on a table, or continue doing so, and return the finished run.

    `table` is a path, a URI, a DataFrame or a study file. `options` are the fields of
    `StudyOptions`, and `out` is required. `callbacks` are given to Ray Tune. `on_table` is shown
    the table as it was understood, before any work; without it, its findings are printed.
    `started` is when the time limit began, if that was earlier.
    """
    started = started or time.time()
    source, settings = StudyOptions.gather(table, options)
    if settings.in_process and (callbacks or settings.track):
        raise UserError("callbacks and tracking need Ray Tune", option="in_process")
    if settings.preset == "paper-mdl":
        settings = settings.model_copy(update={"use_after_test": True})
    folder = Folder(_lasting(settings.out))
    settings = with_earlier_models(folder, settings).model_copy(update={"out": folder.uri})
    checked = as_first_read(folder, load_table(source, settings), settings)
    if on_table:
        on_table(checked)
    plan = Plan.of(checked, settings)
    if settings.track:
        from ftd_ray.study.tracking import tracker

        callbacks = [*callbacks, tracker(settings.track, folder)]
    with ExitStack() as stack:
        check = stack.enter_context(own(folder))
        monitor = stack.enter_context(Monitor(settings.metrics_port, settings.metrics_host))
        begin_run(folder, plan)
        display = stack.enter_context(Display(folder, monitor, settings.progress, on_progress))
        if not on_table:
            for finding in checked.findings:
                display.say(f"{finding.level.capitalize()}: {finding.worded()}")
        on_ray, embedded = _uses_ray(settings, callbacks), None
        if on_ray and is_embedded(settings.address) and not folder.names("ledger"):
            embedded = stack.enter_context(start_embedded(settings.cpus))  # while Tune is imported
        from ftd_ray.study.stages import Study

        cluster = connect(settings.address, settings.cpus, embedded) if on_ray else None
        Study(plan, folder, display, started, cluster, callbacks, check).run()
    return SavedRun(folder)


def run_demo(**options: Any) -> SavedRun:
    """A short study of every model, on a small simulated table in paper A's shape.

    It asks for Ray Train and Sparrow actors, to show them: a table this small would get neither.
    """
    table = simulate("a", mixes=60, sources=15, words=16, cycles=(0, 50, 100, 150, 200, 300))
    short = {"out": "runs/demo", "preset": "quick", "ray_train": "mdl-gru", "sparrow_actors": 2}
    return run_study(table, **short | options)  # type: ignore[arg-type]


def _uses_ray(settings: StudyOptions, callbacks: Sequence[object]) -> bool:
    short = (settings.time_limit or math.inf) < _LEAST_SECONDS_FOR_RAY
    return not (settings.in_process or (short and is_embedded(settings.address) and not callbacks))


def _lasting(out: str) -> str:
    """A job with `--working-dir` runs in a copy that Ray deletes, so its results go to home."""
    in_copy = "working_dir_files" in Path.cwd().parts
    return str(Path.home() / out) if in_copy and "://" not in out else out
