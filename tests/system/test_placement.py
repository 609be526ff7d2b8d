"""Where fits and actors run on a cluster that declares a GPU, and which fits use Ray Train."""

import json
import subprocess
import sys

import pytest

SCRIPT = """
import json, sys, time
import ray, ftd_ray
from ftd_ray.study.sparrows import flock
from ray.cluster_utils import Cluster
from ray.util.state import list_actors, list_tasks

cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": True})
gpu_node = cluster.add_node(num_cpus=2, num_gpus=1).node_id
try:
    ray.init(cluster.address)
    table = ftd_ray.simulate("a", mixes=9, sources=3, words=6, cycles=(0, 150, 300))
    models = "ridge,svm,mdl-msa"
    options = {"trials": 1, "folds": 2, "report": False, "gpu_share": 0.25}
    run = ftd_ray.run_study(table, out=sys.argv[1], models=models, **options)
    assert run.predict(table, "mdl-msa")["RDME predicted"].notna().all()
    assert any("cannot use it" in note for note in run.run.summary.notes)
    with flock(4) as sparrows:
        actors = ray.get(sparrows.placer.actors.remote())
        where = lambda actor: ray.get_runtime_context().get_node_id()
        nodes = ray.get([actor.__ray_call__.remote(where) for actor in actors])
        assert sorted(node == gpu_node for node in nodes) == [False, False, True, True], nodes
    time.sleep(3)  # Ray reports tasks a moment after they end
    tasks = list_tasks(cluster.address, detail=True, limit=10_000)
    placed = {(t.name, t.node_id == gpu_node, t.required_resources.get("GPU", 0)) for t in tasks}
    workers = [a for a in list_actors(cluster.address) if a.class_name == "RayTrainWorker"]
    print(json.dumps([sorted(placed), [a.node_id == gpu_node for a in workers]]))
finally:
    ray.shutdown()
    cluster.shutdown()
"""
LATE_WORKERS = """
import json, shutil, sys, threading
from pathlib import Path
import ray, ftd_ray
from ray.cluster_utils import Cluster
from ray.util.state import list_tasks

folder = Path(sys.argv[1])
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": True})
(code := folder / "code").mkdir()
(code / "shift.py").write_text("SHIFT = 0.0")
(code / "levels.py").write_text("def level(y):\\n    import shift\\n    return y + shift.SHIFT")
(code / "mine.py").write_text('''
from sklearn.dummy import DummyRegressor
import levels

class Mine(DummyRegressor):
    def fit(self, X, y):
        return super().fit(X, levels.level(y))
''')
waits = []

def add_a_node(progress):
    if "no workers" in progress.text and not waits:
        waits.append(progress.seconds_left)
        shutil.rmtree(code)  # so that no node can read it
        cluster.add_node(num_cpus=1, num_gpus=1)

try:
    ray.init(cluster.address)
    sys.path.append(str(code))
    table = ftd_ray.simulate("a", mixes=9, sources=3, words=6, cycles=(0, 150, 300))
    options = {"trials": 1, "folds": 2, "report": False}
    alone = ftd_ray.run_study(table, out=folder / "alone", models="ridge", time_limit=8, **options)
    assert "ridge" in alone.names, "with no workers at all, the time limit still leaves a model"
    own = {"models": f"{code}/mine.py:Mine", "on_progress": add_a_node}
    run = ftd_ray.run_study(table, out=folder / "own", **own, **options)
    assert waits == [None] and "mine.py:Mine" in run.names, run.run.summary.skipped
    ftd_ray.run_study(table, out=folder / "text", models="mdl-msa", **options)
    fits = list_tasks(cluster.address, filters=[("name", "=", "mdl-msa")], detail=True)
    print(json.dumps([[t.worker_pid, t.required_resources.get("GPU", 0)] for t in fits]))
finally:
    ray.shutdown()
    cluster.shutdown()
"""


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    """Runs a script that starts a private cluster, and gives the JSON that it prints last."""
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "http://127.0.0.1:9/")

    def run(script, folder):
        done = subprocess.run(
            [sys.executable, "-c", script, folder], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run


def test_a_late_node_gets_the_helper_modules_and_a_gpu_that_torch_cannot_use_is_left_alone(
    run_script, tmp_path
):
    pids, gpus = zip(*run_script(LATE_WORKERS, tmp_path), strict=True)
    assert (len(set(pids)), set(gpus)) == (1, {0})


def test_text_models_share_the_gpu_and_the_rest_stay_off_its_node(run_script, tmp_path):
    placed, train_workers = run_script(SCRIPT, tmp_path / "run")
    fits = [each for each in placed if each[0] in ("mean", "ridge", "svm", "mdl-msa")]
    assert fits == [
        ["mdl-msa", True, 0.25],
        *([name, False, 0] for name in ("mean", "ridge", "svm")),
    ]
    assert train_workers == [True], "the final text fit, and no short search fit, uses Ray Train"
