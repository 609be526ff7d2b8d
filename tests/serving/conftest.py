import shutil

import pytest

from tests.serving.server import client_for, serving


@pytest.fixture(scope="session")
def folder(tmp_path_factory, text_run):
    folder = tmp_path_factory.mktemp("workbench") / "lab"
    shutil.copytree(text_run, folder / "runs" / "text")
    return folder


@pytest.fixture(scope="session")
def workbench(folder):
    """A client of one real `ftd app`, which starts no Ray."""
    with serving(folder, command="app") as (process, client):
        yield client
    assert process.returncode == 0


@pytest.fixture(scope="session")
def run_client(workbench):
    with client_for(workbench.base_url.port, path="/runs/text") as client:
        yield client
