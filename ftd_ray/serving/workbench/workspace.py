"""The folder that the workbench shows. A name from a browser is looked up, never joined to it."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from starlette.exceptions import HTTPException

from ftd_ray.data import Folder, Upload, UserError
from ftd_ray.serving.served import Served
from ftd_ray.serving.workbench.settings import TableSettings

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv", ".txt", ".parquet")
LETTERHEAD = ".docx"
_UNSAFE = re.compile(r'[\x00-\x1f<>:"|?*%#\ud800-\udfff]')
_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
_COPY_NUMBER = re.compile(r" \(\d+\)(?=\.\w+$)")
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def state(self) -> Path:
        """Where the workbench keeps its own files."""
        return self.root / ".ftd"

    def tables(self) -> dict[str, Path]:
        """The folder's tables by name, the newest first."""
        found = (path for path in self.root.iterdir() if path.suffix.lower() in SUFFIXES)
        return self._listed([path for path in found if path.is_file()])

    def letterheads(self) -> dict[str, Path]:
        """The folder's Word files by name, on which a test report can be set."""
        found = (path for path in self.root.iterdir() if path.suffix.lower() == LETTERHEAD)
        return self._listed([path for path in found if path.is_file()])

    def runs(self) -> dict[str, Path]:
        """The finished runs in the folder and under `runs`, by name, the newest first."""
        found = [*self.root.glob("*/summary.json"), *self.root.glob("runs/*/summary.json")]
        return self._listed([path.parent for path in found if path.with_name("run.json").exists()])

    def table(self, name: str) -> Path:
        return _found(self.tables(), name, "table")

    def run(self, name: str) -> Served:
        path = _found(self.runs(), name, "finished run")
        return Served(str(path), (path / "summary.json").stat().st_mtime)

    def add(self, upload: Upload) -> str:
        """Keep a file under a safe name that replaces no other file, and return that name."""
        given = Path(upload.name.replace("\\", "/"))
        if given.suffix.lower() not in (*SUFFIXES, LETTERHEAD):
            raise UserError(f"{given.name} is not a table: choose an Excel, CSV or Parquet file")
        stem, tables = safe_name(given.stem), self.tables() | self.letterheads()
        for number in count(1):
            name = (stem if number == 1 else f"{stem} ({number})") + given.suffix.lower()
            if name in tables and tables[name].read_bytes() == upload.content:
                break
            if self._create(name, upload.content):
                if not (left := self.settings(name)).is_empty:  # by a table that was deleted
                    self.keep(name, left.set_aside())
                break
        return name

    def earlier_copy(self, name: str) -> str:
        """The newest other table that was uploaded under the same name, if there is one."""
        original = _COPY_NUMBER.sub("", name)
        copies = (each for each in self.tables() if _COPY_NUMBER.sub("", each) == original)
        return next((each for each in copies if each != name), "")

    def settings(self, table: str) -> TableSettings:
        """What was said about a table of this name. `OpenTable` checks that it is this table."""
        folder, name = Folder(self.state), f"tables/{table}.json"
        saved = folder.read_json(name) if folder.exists(name) else {}
        return TableSettings(**saved) if "roles" in saved else TableSettings(roles=saved)

    def keep(self, table: str, settings: TableSettings) -> None:
        Folder(self.state).write_json(f"tables/{table}.json", settings.model_dump(mode="json"))

    def _create(self, name: str, content: bytes) -> bool:
        """Write a file unless its name is taken, even by an upload that is still arriving."""
        try:
            (self.root / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        try:
            Folder(self.root).write(name, content)
        except OSError:
            (self.root / name).unlink()
            raise
        return True

    def _listed(self, paths: list[Path]) -> dict[str, Path]:
        """The paths by name, but for hidden files, lock files and links that leave the folder."""
        shown = [
            path
            for path in paths
            if not path.name.startswith((".", "~$")) and path.resolve().is_relative_to(self.root)
        ]
        shown.sort(key=lambda path: -path.stat().st_mtime)
        names: dict[str, Path] = {}
        for path in shown:
            names.setdefault(path.name, path)
        return names


def safe_name(text: str) -> str:
    """`text` as the name of one file or folder, on any system."""
    name = _UNSAFE.sub("_", text).replace("/", "_").replace("\\", "_")
    name = name[:_LONGEST_NAME].strip(". ~") or "table"
    return f"_{name}" if _DEVICES.match(name) else name


def _found(paths: dict[str, Path], name: str, what: str) -> Path:
    if name not in paths:
        raise HTTPException(404, f"the folder has no {what} called {name!r}")
    return paths[name]
