"""The modules that a user's own model imports and that other machines lack."""

import ast
import atexit
import shutil
import sys
import tempfile
import tokenize
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Helpers:
    """Source files by their paths below an entry of `sys.path`."""

    files: dict[str, str]

    @classmethod
    def imported_by(cls, sources: Iterable[str], packages: Iterable[str]) -> Self:
        """The whole of these packages, what they and the sources import anywhere, and so on."""
        files, seen = {}, set()
        waiting = [name for source in sources for name in _imports(source)]
        waiting += [package.partition(".")[0] for package in packages]
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            if spec := PathFinder.find_spec(name):
                for path, text in _files(spec):
                    files[path] = text
                    waiting += _imports(text)
        return cls(dict(sorted(files.items())))

    def make_importable(self) -> None:
        """Let this process import the modules, unless it finds them elsewhere."""
        for path, text in self.files.items():
            Path(_scratch_folder(), path).parent.mkdir(parents=True, exist_ok=True)
            Path(_scratch_folder(), path).write_text(text, "utf-8")
        invalidate_caches()


@cache
def _scratch_folder() -> str:
    """A folder of this process's own, at the end of its `sys.path`."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="ftd-ray-"), True)
    sys.path.append(folder)
    return folder


def is_installed(name: str, location: str | None) -> bool:
    """Whether a module, whose file or folder is at `location`, can be expected on every node."""
    if name.partition(".")[0] in (*sys.stdlib_module_names, "ftd_ray"):
        return True
    return bool({"site-packages", "dist-packages"} & set(Path(location or "").parts))


def _imports(source: str) -> Iterator[str]:
    """The top-level names that a file imports. One that does not parse imports none."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _files(spec: ModuleSpec) -> Iterator[tuple[str, str]]:
    for location in spec.submodule_search_locations or [str(spec.origin)]:
        if is_installed(spec.name, location):
            continue
        root = Path(location)
        for path in root.rglob("*.py") if root.is_dir() else [root]:
            if path.suffix == ".py":
                with tokenize.open(path) as file:
                    yield path.relative_to(root.parent).as_posix(), file.read()
