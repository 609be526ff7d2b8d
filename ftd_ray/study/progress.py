"""Telling the terminal, Prometheus and other processes how far a study has come."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel
from rich import progress as bars
from rich.console import Console

from ftd_ray.data import Folder
from ftd_ray.wording import clock

if TYPE_CHECKING:
    from ftd_ray.study.monitor import Monitor

PROGRESS_FILE = "progress.json"
State = Literal["running", "finished", "stopped", "failed"]
_LINE_SECONDS = 10.0  # between lines, where there is no terminal to draw a bar on


class Progress(BaseModel, frozen=True):
    """Where a study stands."""

    state: State = "running"
    stage: str = "starting"
    """Then search, refit, results and report."""
    text: str = "Starting"
    """What is going on; after a failure, its cause."""
    share: float = 0.0
    """The share of the whole study that is done, from 0 to 1. It never falls."""
    seconds_left: float | None = None

    def ended(self, state: State, cause: str = "") -> Self:
        text, share = cause or state.capitalize(), 1.0 if state == "finished" else self.share
        changes = {"state": state, "text": text, "share": share, "seconds_left": None}
        return self.model_copy(update=changes)


class Display:
    """Shows a study's `Progress` while it is entered, and keeps it in the run folder."""

    def __init__(
        self,
        folder: Folder,
        monitor: "Monitor",
        shown: bool,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self.monitor, self._folder, self._on_progress = monitor, folder, on_progress
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._bar = bars.Progress(
            bars.TimeElapsedColumn(),
            bars.BarColumn(bar_width=20),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=1)
        self._progress, self._began, self._printed_at = Progress(), time.time(), 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        self._publish(self._progress)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()
        if isinstance(error, KeyboardInterrupt):
            self.say("Finished work is saved. The same command continues the study.")
            last = self._progress.ended("stopped")
        else:
            last = self._progress.ended("failed" if error else "finished", str(error or ""))
        with suppress(OSError):  # a full disk must not hide the first error
            self._publish(last)

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def stage(self, name: str, text: str, seconds_left: float | None = None) -> None:
        self.monitor.stage(name)
        self._progress, self._printed_at = self._progress.model_copy(update={"stage": name}), 0.0
        self.update(text, seconds_left)

    def update(self, text: str, seconds_left: float | None) -> None:
        share, line = self._progress.share, text
        if seconds_left is not None:
            seconds_left, spent = max(seconds_left, 1), time.time() - self._began
            share = max(share, spent / (spent + seconds_left))
            line += f", about {clock(seconds_left)} left"
        self.monitor.progress(seconds_left)
        stage = self._progress.stage
        self._publish(Progress(stage=stage, text=text, share=share, seconds_left=seconds_left))
        self._bar.update(self._task, description=line, completed=share)
        if not self._console.is_terminal and time.time() > self._printed_at + _LINE_SECONDS:
            self._printed_at = time.time()
            self.say(line)

    def _publish(self, progress: Progress) -> None:
        self._progress = progress
        self._folder.write(PROGRESS_FILE, progress.model_dump_json())
        if self._on_progress:
            self._on_progress(progress)
