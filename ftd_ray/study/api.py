"""The one way into a study, for the command line, jobs and Python alike."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ftd_ray.api import SavedRun
from ftd_ray.data import Folder, Table, load_table, simulate
from ftd_ray.study.monitor import Monitor
from ftd_ray.study.ownership import claim
from ftd_ray.study.plan import Plan
from ftd_ray.study.progress import Display
from ftd_ray.study.settings import Settings


def run_study(
    table: Any,
    *,
    on_table: Callable[[Table], None] | None = None,
    started: float | None = None,
    **options: Any,
) -> SavedRun:
    """Compare models on a table, or continue doing so, and return the finished run.

    `table` is a path, a URI, a DataFrame or a study file. `options` are the fields of `Settings`,
    and `out` is required. `on_table` is shown the table as it was understood, before any work.
    `started` is when the time limit began, if that was before this call.
    """
    started = started or time.time()
    source, settings = Settings.gather(table, options)
    if settings.preset == "paper-mdl":
        settings = settings.model_copy(update={"use_after_test": True})
    folder = Folder(_lasting(settings.out))
    settings = settings.model_copy(update={"out": folder.uri})
    checked = load_table(source, settings)
    if on_table:
        on_table(checked)
    plan = Plan.of(checked, settings)
    with (
        claim(folder, plan),
        Monitor(settings.metrics_port, settings.metrics_host) as monitor,
        Display(monitor, settings.progress) as display,
    ):
        from ftd_ray.study.stages import Study  # Ray loads only once the input is known to be good

        Study(plan, folder, display, started).run()
    return SavedRun(folder)


def run_demo(**options: Any) -> SavedRun:
    """A short study of every model, on a small simulated table in paper A's shape."""
    table = simulate("a", mixes=60, sources=15, words=16, cycles=(0, 50, 100, 150, 200, 300))
    short: dict[str, Any] = {"out": "runs/demo", "preset": "quick"}
    return run_study(table, **short | options)


def _lasting(out: str) -> str:
    """A job with `--working-dir` runs in a copy that Ray deletes, so its results go to home."""
    in_copy = "working_dir_files" in Path.cwd().parts
    return str(Path.home() / out) if in_copy and "://" not in out else out
