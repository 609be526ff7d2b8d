"""The Ray that a study starts for itself."""

import subprocess
import sys

import pytest

import ftd_ray
from ftd_ray.study.ownership import cancel, status

SCRIPT = """
from pathlib import Path
import ray
from ftd_ray.study.cluster import connect

for _ in range(2):
    with connect(cpus=1):
        read = ray.remote(lambda: (Path.home() / ".aws/credentials").read_text())
        assert ray.get(read.remote()) == "the user's own"
"""


def test_embedded_ray_starts_twice_in_a_process_and_sees_the_users_home(tmp_path, monkeypatch):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text("the user's own")
    monkeypatch.setenv("HOME", str(tmp_path))
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, timeout=300)
    assert (tmp_path / ".aws/credentials").exists()
    assert not (tmp_path / "ray_bootstrap_config.yaml").exists()


def test_a_search_on_ray_is_cancelled_from_outside(tmp_path):
    def cancel_at_first_trial(progress):
        if "trials" in progress.text:
            cancel(tmp_path)

    options = {"models": "ridge", "trials": 5000, "cpus": 1, "on_progress": cancel_at_first_trial}
    with pytest.raises(KeyboardInterrupt):
        ftd_ray.run_study(ftd_ray.simulate(mixes=9), out=tmp_path, **options)
    assert status(tmp_path).state == "stopped"
    assert list(tmp_path.glob("ledger/*.npz"))
