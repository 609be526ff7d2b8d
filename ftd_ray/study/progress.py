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
    from ftd_ray.study.monitor import RunMonitor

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
    """Shows a `Progress` while it is entered, and keeps it in the folder.

    A study of a sweep is shown `within` the sweep's display, which has no `monitor`.
    """

    def __init__(
        self,
        folder: Folder,
        monitor: "RunMonitor | None",
        shown: bool,
        on_progress: Callable[[Progress], None] | None = None,
        within: "Display | None" = None,
    ) -> None:
        self._monitor, self.folder, self._on_progress = monitor, folder, on_progress
        self._within, self._stage, self._lacking = within, "", ""
        self._said: set[str] = set()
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
            self._console.print("Finished work is saved. The same command continues it.")
            last = self._progress.ended("stopped")
        else:
            last = self._progress.ended("failed" if error else "finished", str(error or ""))
        if self._monitor:
            self._monitor.ended(last.state)
        with suppress(OSError):  # a full disk must not hide the first error
            self._publish(last)

    def say(self, text: str) -> None:
        if self._within:
            self._within.say(f"{self.folder.name}: {text}")
        self._console.print(text, soft_wrap=True)

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.say(text)

    def trial(self, model: str, state: str, seconds: float, score: float | None) -> None:
        if self._monitor:
            self._monitor.trial(model, state, seconds, score)

    def refitted(self) -> None:
        if self._monitor:
            self._monitor.stage("refit")  # which counts as progress

    def update(
        self, stage: str, text: str, seconds_left: float | None = None, lacking: str = ""
    ) -> None:
        """While the cluster is `lacking` workers or a GPU, nobody can say how long it will take."""
        if (stage, lacking) != (self._stage, self._lacking):
            self._printed_at = 0.0
        if self._monitor and stage != self._stage:
            self._monitor.stage(stage)
        self._stage, self._lacking = stage, lacking
        if lacking:
            text, seconds_left = f"Waiting: the cluster has no {lacking} yet. {text}", None
        share, line = self._progress.share, text
        if seconds_left is not None:
            seconds_left, spent = max(seconds_left, 1), time.time() - self._began
            share = max(share, spent / (spent + seconds_left))
            line += f", about {clock(seconds_left)} left"
        if self._monitor:
            self._monitor.progress(seconds_left)
        self._publish(Progress(stage=stage, text=text, share=share, seconds_left=seconds_left))
        self._bar.update(self._task, description=line, completed=share)
        if not self._console.is_terminal and time.time() > self._printed_at + _LINE_SECONDS:
            self._printed_at = time.time()
            self._console.print(line, soft_wrap=True)

    def _publish(self, progress: Progress) -> None:
        self._progress = progress
        self.folder.write(PROGRESS_FILE, progress.model_dump_json())
        if self._on_progress:
            self._on_progress(progress)
