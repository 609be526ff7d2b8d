"""Files, by path, by URI or held in memory."""

import os
from typing import NamedTuple
from urllib.parse import unquote

from ftd_ray.data import limits
from ftd_ray.data.errors import UserError
from ftd_ray.data.storage import Folder, Location


class Upload(NamedTuple):
    """A file held in memory."""

    name: str
    content: bytes
    most_rows: int | None = None
    """A limit below the usual one. A longer file is refused before its cells are loaded."""


def locate(location: Location) -> tuple[Folder, str]:
    """The folder and name of a file, given its path or URI."""
    text = os.fspath(location)
    path, mark, query = text.partition("?") if "://" in text else (text, "", "")
    parent, name = os.path.split(path)
    return Folder(parent + mark + query), unquote(name) if "://" in text else name


def fetch(location: Location) -> Upload:
    folder, name = locate(location)
    info = folder.filesystem.get_file_info(f"{folder.path}/{name}")
    if not info.is_file:
        raise UserError(f"there is no file {name!r} in {folder}", kind="no-file")
    limits.check_limit(info.size, limits.MOST_BYTES, "bytes")
    return Upload(name, folder.read(name))
