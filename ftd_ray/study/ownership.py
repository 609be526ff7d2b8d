"""A run folder belongs to one study: one set of data and settings, and one writer at a time."""

import platform
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from ftd_ray.data import Folder, Roles, Table, UserError
from ftd_ray.predictor.run import Manifest, Run
from ftd_ray.study import presets
from ftd_ray.study.plan import Plan
from ftd_ray.study.settings import SHAPES_RESULTS, Settings

HEARTBEAT = 2.0
_LOCK = ".lock"
_OURS = {
    "ledger",
    "models",
    "figures",
    "tables",
    "leaderboard.csv",
    "trials.csv",
    "report.html",
} | {
    f"{name}.{kind}"
    for name in ("table", "summary", "scores", "predictions", "histories")
    for kind in ("json", "parquet")
}
_LIBRARIES = "ftd-ray ray optuna torch scikit-learn catboost shap numpy scipy pandas"


@contextmanager
def claim(folder: Folder, plan: Plan) -> Iterator[None]:
    """Start a run in `folder`, or continue the one there; refuse if it is another study's."""
    with _file_lock(folder) if folder.is_local else _lease(folder):
        run = Run(folder)
        if folder.exists("run.json"):
            if differences := _differences(run, plan):
                raise UserError(
                    f"{folder} holds another study: {'; '.join(differences)}. Choose another --out"
                )
            versions = run.manifest.versions
        elif taken := sorted(_OURS.intersection(folder.names())):
            raise UserError(
                f"{folder} already has a {taken[0]} that is no study's: choose another --out"
            )
        else:
            versions = {"python": platform.python_version()}
            versions |= {name: version(name) for name in _LIBRARIES.split()}
        # Where the run lies and which cluster ran it may hold credentials, and change nothing.
        settings = plan.settings.model_dump(mode="json", exclude={"out", "address"})
        manifest = Manifest(
            settings=settings, fingerprint=plan.table.fingerprint, versions=versions
        )
        folder.write_json("run.json", manifest.model_dump())
        if not folder.exists("table.json"):
            run.write_table(plan.table)
        yield


def _differences(run: Run, plan: Plan) -> list[str]:
    now = plan.settings
    before = Settings(**run.manifest.settings, out=now.out)
    same_data = run.manifest.fingerprint == plan.table.fingerprint
    stored = run.table if run.folder.exists("table.json") else None
    same_roles = stored is None or stored.spec == plan.table.spec
    names = [*SHAPES_RESULTS, *([] if same_data and same_roles else Roles.model_fields)]
    found = [
        f"--{name.replace('_', '-')} was {_shown(old)} and is now {_shown(new)}"
        for name in names
        if (old := getattr(before, name)) != (new := getattr(now, name))
    ]
    if not found and not (same_data and same_roles):
        found.append(f"the data differs{_how(stored, plan.table) if stored else ''}")
    budgets = ((presets.trial_budget(before, m), presets.trial_budget(now, m)) for m in plan.models)
    if not found and (lowered := [old for old, new in budgets if new < old]):
        found.append(
            f"it has up to {max(lowered)} trials per model, and --trials can only be raised"
        )
    return found


def _shown(value: object) -> str:
    if value in (None, ()):
        return "not given"
    return ",".join(value) if isinstance(value, tuple) else str(value)


def _how(old: Table, new: Table) -> str:
    if len(old) != len(new):
        return f" ({len(old):,} rows then, {len(new):,} now)"
    before, now = ({**t.inputs, **t.targets, **t.identity} for t in (old, new))
    changed = [n for n in before | now if n not in before or not before[n].equals(now.get(n))]
    return f" (in {', '.join(map(repr, changed))})" if changed else ""


def _in_use(folder: Folder) -> UserError:
    return UserError(f"another study is writing to {folder}: wait for it, or choose another --out")


@contextmanager
def _file_lock(folder: Folder) -> Iterator[None]:
    """The system lifts this lock when its process dies."""
    try:
        held = FileLock(Path(folder.path, _LOCK)).acquire(blocking=False)
    except Timeout:
        raise _in_use(folder) from None
    with held:
        yield


@contextmanager
def _lease(folder: Folder) -> Iterator[None]:
    """An object store has no locks, so the writer keeps changing a file while it lives."""

    def read() -> bytes:
        return folder.read(_LOCK) if folder.exists(_LOCK) else b""

    if seen := read():
        time.sleep(4 * HEARTBEAT)
        if read() not in (seen, b""):
            raise _in_use(folder)
    folder.write(_LOCK, mine := uuid.uuid4().hex)
    time.sleep(HEARTBEAT / 2)  # of two that start together, the later write stands
    if read() != mine.encode():
        raise _in_use(folder)
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT):
            with suppress(OSError):
                folder.write(_LOCK, uuid.uuid4().hex)

    (heart := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        heart.join()
        folder.delete(_LOCK)
