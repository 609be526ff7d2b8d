"""Telling the user, and Prometheus, how far a study has come."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from ftd_ray.study.monitor import Monitor

_LINE_EVERY = 10.0  # seconds, where there is no terminal to draw a bar on


class Display:
    def __init__(self, monitor: Monitor, shown: bool) -> None:
        self.monitor = monitor
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._bar = Progress(
            TimeElapsedColumn(),
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=None)
        self._printed_at = 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()
        if kind is KeyboardInterrupt:
            self.say("Finished work is saved. The same command continues the study.")

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def stage(self, name: str, text: str) -> None:
        self.monitor.stage(name)
        self._bar.update(self._task, description=text, completed=0)
        if not self._console.is_terminal:
            self.say(text)

    def update(self, text: str, share: float, seconds_left: float) -> None:
        self.monitor.progress(seconds_left := max(seconds_left, 0))
        minutes, seconds = divmod(round(seconds_left), 60)
        text = f"{text}, about {minutes}:{seconds:02} left"
        self._bar.update(self._task, description=text, completed=share, total=1)
        if not self._console.is_terminal and time.time() > self._printed_at + _LINE_EVERY:
            self._printed_at = time.time()
            self.say(text)
