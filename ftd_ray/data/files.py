import os

from ftd_ray.data.storage import Folder, Location


def locate(location: Location) -> tuple[Folder, str]:
    """The folder and name of a file, given its path or URI."""
    text = os.fspath(location)
    path, mark, query = text.partition("?") if "://" in text else (text, "", "")
    parent, name = os.path.split(path)
    return Folder(parent + mark + query), name
