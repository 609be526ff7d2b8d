"""Studies as child processes. Each has a file of instructions until it has finished."""

import json
import os
import shutil
import signal
import threading
from itertools import chain, count
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from ftd_ray.data import Folder, UserError
from ftd_ray.serving.workbench.workspace import Workspace, safe_name
from ftd_ray.serving.workers import SPAWN

_PATIENCE = 30.0
"""Seconds that a study gets to stop by itself."""


class Order(BaseModel):
    """What to study, and how far that has come."""

    table: str
    options: dict[str, Any]
    state: Literal["running", "stopped", "failed"] = "running"
    text: str = "starting"
    share: float = 0
    seconds_left: float | None = None


class _Child(NamedTuple):
    process: BaseProcess
    lifeline: Connection
    """The study stops when this closes, as it does when the workbench dies."""


class Studies:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._folder = workspace, workspace.state / "studies"
        self._children: dict[str, _Child] = {}

    def unfinished(self) -> dict[str, Order]:
        names = [path.parent.name for path in self._folder.glob("*/order.json")]
        return {name: order for name in sorted(names) if (order := self._order(name))}

    def order(self, name: str) -> Order:
        if not (order := self.unfinished().get(name)):
            raise HTTPException(404, f"there is no unfinished study called {name!r}")
        return order

    def add(self, table: str, options: dict[str, Any], wanted_name: str) -> str:
        """Start a study of a copy of the table, so that editing it cannot block a resume."""
        stem, root = safe_name(wanted_name), self._workspace.root
        places = (self._folder, root, root / "runs")
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        name = next(n for n in names if not any((place / n).exists() for place in places))
        folder = Folder(self._folder / name)
        folder.write(f"table/{table}", self._workspace.table(table).read_bytes())
        self._start(name, Order(table=table, options=options))
        return name

    def resume(self, name: str) -> None:
        if (order := self.order(name)).state != "running":
            self._start(name, order)

    def resume_interrupted(self) -> None:
        """Go on with the studies that were running when the workbench last ended."""
        for name, order in self.unfinished().items():
            if order.state == "running":
                self._start(name, order)

    def cancel(self, name: str) -> None:
        """Stop a study, and wait until it has."""
        self._stop(name)
        if order := self.unfinished().get(name):
            _save(self._folder / name, order, state="stopped")

    def dismiss(self, name: str) -> None:
        """Forget a study that is not running. Its run folder stays."""
        if self.order(name).state != "running":
            shutil.rmtree(self._folder / name)

    def close(self) -> None:
        for child in self._children.values():
            child.lifeline.close()
        for name in list(self._children):
            self._stop(name)

    def _start(self, name: str, order: Order) -> None:
        place, out = self._folder / name, self._workspace.root / "runs" / name
        _save(place, order, state="running", text="starting", share=0, seconds_left=None)
        theirs, ours = SPAWN.Pipe(duplex=False)
        process = SPAWN.Process(target=_run, args=(place, out, theirs))
        process.start()
        self._children[name] = _Child(process, ours)

    def _stop(self, name: str) -> None:
        if child := self._children.get(name):
            child.lifeline.close()
            child.process.join(_PATIENCE)
            child.process.kill()
            self._children.pop(name, None)

    def _order(self, name: str) -> Order | None:
        child = self._children.get(name)
        died = child and not child.lifeline.closed and not child.process.is_alive()
        try:
            order = _load(self._folder / name)
        except FileNotFoundError:  # it has just finished
            return None
        if died and order.state == "running":
            cause = "its process ended unexpectedly, perhaps for lack of memory"
            return order.model_copy(update={"state": "failed", "text": cause})
        return order


def _load(place: Path) -> Order:
    return Order(**json.loads((place / "order.json").read_bytes()))


def _save(place: Path, order: Order, **changes: Any) -> None:
    Folder(place).write("order.json", order.model_copy(update=changes).model_dump_json())


def _run(place: Path, out: Path, lifeline: Connection) -> None:
    """The child process. Studies take turns, since each uses every core."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the workbench, which stops this
    order, begun = _load(place), threading.Event()
    threading.Thread(target=_watch, args=(lifeline, begun, out), daemon=True).start()

    def report(progress: Any) -> None:
        begun.set()
        if progress.state == "running":
            _save(place, order, **progress.model_dump(exclude={"stage"}))

    turn = FileLock(place.parent / "turn.lock")
    _save(place, order, text="waiting for another study to finish")
    with turn:
        _save(place, order, text="reading the table, and starting Ray")
        from ftd_ray.study.api import run_study

        table = place / "table" / order.table
        try:
            run_study(table, out=out, on_progress=report, progress=False, **order.options)
        except KeyboardInterrupt:
            return
        except Exception as error:
            cause = error.finding.message if isinstance(error, UserError) else repr(error)
            _save(place, order, state="failed", text=cause)
            return
        shutil.rmtree(place)


def _watch(lifeline: Connection, begun: threading.Event, out: Path) -> None:
    """Stop this process's study once the workbench lets go of the `lifeline`."""
    wait([lifeline])
    if not begun.is_set():
        os._exit(0)
    from ftd_ray.study.ownership import cancel

    cancel(out)
