"""A time limit stops even a model that never returns."""

import subprocess
import sys
from pathlib import Path

import ftd_ray

HANGING = """
import threading
from sklearn.linear_model import Ridge

class Hangs(Ridge):
    space = {"alpha": (0.1, 10.0)}

    def fit(self, X, y):
        threading.Event().wait()
"""


def test_a_short_limit_stops_an_own_model_that_hangs(tmp_path):
    (tmp_path / "mine.py").write_text(HANGING)
    ftd_ray.simulate(mixes=12).to_csv(tmp_path / "mixes.csv", index=False)
    command = [Path(sys.executable).with_name("ftd"), "study", "mixes.csv", "--out=run"]
    command += ["--models=ridge,mine.py:Hangs", "--time-limit=25"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    run = ftd_ray.load(tmp_path / "run")
    assert "ridge" in run.names
    assert list(run.run.summary.skipped) == ["mine.py:Hangs"]
