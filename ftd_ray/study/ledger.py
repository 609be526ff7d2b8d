"""The ledger of finished fits: a study's only state."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace

from ftd_ray.data import Folder, UserError
from ftd_ray.data.storage import pack, unpack
from ftd_ray.study.fits import FitResult, FitSpec

_ENTRY = re.compile(r"[\w-]+\.\d+\.[0-9a-f]{8}\.\w+\.\d+-\d+\.\w+\.npz")


class Ledger:
    """One file per complete fit, read on demand.

    A failure is never stored: its cause may have passed, so the next study tries again. A damaged
    file is reported through `warn` and counts as missing, so its fit is repeated.
    """

    def __init__(self, folder: Folder, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        self._names = set(folder.names("ledger"))
        for name in sorted(self._names):
            if not _ENTRY.fullmatch(name):
                warn(f"{folder}/ledger/{name} is not one of this study's files, and is ignored.")

    def get(self, fit: FitSpec) -> FitResult | None:
        if (name := f"{fit.key}.npz") not in self._names:
            return None
        try:
            return self._folder.load(f"ledger/{name}", lambda data: self._parse(fit, data))
        except UserError as error:
            self._warn(f"{error}. Its fit is repeated.")
            self._names.remove(name)
            return None

    def add(self, fit: FitSpec, outcome: FitResult) -> FitResult:
        """Store the outcome if it is complete, and return it without its model's bytes."""
        if outcome.state == "complete":
            entry = {"key": fit.key, "model": "", "outcome": vars(outcome) | {"model": None}}
            if outcome.model:
                self._folder.write(fit.model_file, outcome.model)
                entry["model"] = _digest(outcome.model)
            self._folder.write(f"ledger/{fit.key}.npz", pack(entry))
            self._names.add(f"{fit.key}.npz")
        return replace(outcome, model=b"")

    def _parse(self, fit: FitSpec, data: bytes) -> FitResult:
        entry = unpack(data)
        if entry["key"] != fit.key:
            raise ValueError("it holds another fit")
        if entry["model"] and self._folder.load(fit.model_file, _digest) != entry["model"]:
            raise self._folder.damaged(fit.model_file)
        return FitResult(**entry["outcome"] | {"model": b""})


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
