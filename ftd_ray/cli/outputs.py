"""A command's output files may not replace its inputs, each other, or the files of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ftd_ray.data.errors import UserError
from ftd_ray.data.files import locate
from ftd_ray.data.storage import Folder

_INPUTS = ("table", "factors", "candidates", "spec", "standard")
_OUTPUTS = ("out", "report", "specimens", "grades", "plot", "tokens", "save")
_RUN_FILES = (
    *("table.parquet", "predictions.parquet", "scores.parquet", "histories.parquet"),
    *("leaderboard.csv", "trials.csv", "report.html"),
    *("run.json", "table.json", "summary.json", "spec.toml"),
)
_RUN_FOLDERS = ("ledger", "models", "figures", "tables")


def check_outputs(options: Mapping[str, Any]) -> None:
    paths = {name: value for name, value in options.items() if value and isinstance(value, str)}
    outputs = [option for option in _OUTPUTS if option in paths]
    taken = [paths[option] for option in _INPUTS if option in paths]
    for option in outputs:
        if clash := next((other for other in taken if _same_file(paths[option], other)), None):
            raise UserError(f"this would replace {clash}: name another file", option=option)
        if _belongs_to_run(*locate(paths[option])):
            message = f"{paths[option]} is one of a run's own files: name another"
            raise UserError(message, option=option)
        taken.append(paths[option])


def _same_file(*locations: str) -> bool:
    first, second = (f"{folder}/{name}" for folder, name in map(locate, locations))
    both_local = Path(first).is_file() and Path(second).is_file()
    return first == second or (both_local and Path(first).samefile(second))


def _belongs_to_run(folder: Folder, name: str) -> bool:
    if folder.is_local:  # a link may lead into a run
        folder, name = locate(Path(folder.path, name).resolve())
    parent, subfolder = locate(folder.uri)
    if subfolder.casefold() in _RUN_FOLDERS and parent.exists("run.json"):
        return True
    return name.casefold() in _RUN_FILES and folder.exists("run.json")
