"""The workbench's folder loses no upload."""

from concurrent.futures import ThreadPoolExecutor

from ftd_ray.data import Upload
from ftd_ray.serving.workbench.workspace import Workspace


def test_uploads_of_one_name_at_once_each_keep_their_own_file(tmp_path):
    uploads = [Upload("log.csv", f"Mix,Cycles\n{number},0".encode()) for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        names = list(pool.map(Workspace(tmp_path).add, uploads))
    assert [(tmp_path / name).read_bytes() for name in names] == [u.content for u in uploads]
