"""One study at a time writes to a run folder. Other processes can watch it, and cancel it."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ftd_ray.data import Folder, Remedy, UserError
from ftd_ray.data.storage import Location
from ftd_ray.study.progress import PROGRESS_FILE, Display, Progress

HEARTBEAT_SECONDS = 2.0
ANOTHER_FOLDER = Remedy("use another folder", "out")
_LOCK, _CANCEL = ".lock", ".cancel"
_CHECK_SECONDS = 0.5


class Place(NamedTuple):
    """A run folder that is ready for its study."""

    folder: Folder
    display: Display
    check: Callable[[], None]
    """Raises once the study must stop."""
    held: ExitStack
    """The folder's lock, its display and its tracker, which are let go when the study ends."""


def status(run: Location) -> Progress | None:
    """How far the study in a run folder has come; None if none has begun there.

    For a run in an object store, this takes some seconds to tell a live study from a killed one.
    """
    folder = Folder(run)
    alive = _is_held(folder)  # asked first: a study writes its last progress, then lets go
    if not folder.exists(PROGRESS_FILE):
        return Progress() if alive else None
    progress = folder.load(PROGRESS_FILE, Progress.model_validate_json)
    if alive != (progress.state == "running"):
        return Progress() if alive else progress.ended("stopped")
    return progress


def cancel(run: Location) -> None:
    """Ask the study in a run folder to stop, as Ctrl-C does. Its finished fits are kept."""
    Folder(run).write(_CANCEL, "")


@contextmanager
def own(folder: Folder) -> Iterator[Callable[[], None]]:
    """Be the folder's only writer. Yields a check that raises once the study must stop."""
    checked_at = -math.inf

    def check() -> None:
        nonlocal checked_at
        if lost.is_set():
            raise UserError(f"another study took over {folder} while this one was held up")
        if time.monotonic() > checked_at + _CHECK_SECONDS:
            checked_at = time.monotonic()
            if folder.exists(_CANCEL):
                raise KeyboardInterrupt

    with (_file_lock if folder.is_local else _lease)(folder) as lost:
        folder.delete(_CANCEL)
        yield check


def _in_use(folder: Folder) -> UserError:
    return UserError(f"another study is writing to {folder}", ANOTHER_FOLDER, kind="run-in-use")


def _is_held(folder: Folder) -> bool:
    if not folder.exists(_LOCK):
        return False
    if not folder.is_local:
        seen = _read_lease(folder)
        time.sleep(4 * HEARTBEAT_SECONDS)
        return _read_lease(folder) not in (seen, "")
    try:
        with FileLock(Path(folder.path, _LOCK), blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def _file_lock(folder: Folder) -> Iterator[threading.Event]:
    """A lock that cannot be lost, and that the system lifts when its process dies."""
    try:  # `status` holds it for a moment
        held = FileLock(Path(folder.path, _LOCK)).acquire(timeout=_CHECK_SECONDS)
    except Timeout:
        raise _in_use(folder) from None
    with held:
        yield threading.Event()


@contextmanager
def _lease(folder: Folder) -> Iterator[threading.Event]:
    """A file that its writer keeps changing, as an object store has no locks.

    The event is set if another study, which took this one for dead, has put its own name there.
    """
    name, ended, lost = uuid.uuid4().hex, threading.Event(), threading.Event()
    if _is_held(folder):
        raise _in_use(folder)
    folder.write(_LOCK, name)
    time.sleep(HEARTBEAT_SECONDS / 2)  # of two that start together, the later write stands
    if _read_lease(folder) != name:
        raise _in_use(folder)

    def renew() -> None:
        while not lost.is_set() and not ended.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                if _read_lease(folder).startswith(name):
                    folder.write(_LOCK, f"{name} {time.time()}")
                else:
                    lost.set()

    (heart := threading.Thread(target=renew, daemon=True)).start()
    try:
        yield lost
    finally:
        ended.set()
        heart.join()
        if _read_lease(folder).startswith(name):
            folder.delete(_LOCK)


def _read_lease(folder: Folder) -> str:
    return folder.read(_LOCK).decode(errors="replace") if folder.exists(_LOCK) else ""
