"""Where fits and actors run on a cluster that declares a GPU, and which fits use Ray Train."""

import json
import subprocess
import sys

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
    run = ftd_ray.run_study(table, out=sys.argv[1], models=models, trials=1, folds=2, report=False)
    assert run.predict(table, "mdl-msa")["RDME predicted"].notna().all()
    assert any("cannot use it" in note for note in run.run.summary.notes)
    with flock(4) as sparrows:
        actors = ray.get(sparrows.placer.actors.remote())
        where = lambda actor: ray.get_runtime_context().get_node_id()
        nodes = ray.get([actor.__ray_call__.remote(where) for actor in actors])
        assert sorted(node == gpu_node for node in nodes) == [False, False, True, True], nodes
    time.sleep(3)  # Ray reports tasks a moment after they end
    tasks = list_tasks(detail=True, limit=10_000)
    placed = {(t.name, t.node_id == gpu_node, t.required_resources.get("GPU", 0)) for t in tasks}
    workers = [a for a in list_actors(limit=10_000) if a.class_name == "RayTrainWorker"]
    print(json.dumps([sorted(placed), [a.node_id == gpu_node for a in workers]]))
finally:
    ray.shutdown()
    cluster.shutdown()
"""


def test_text_models_share_the_gpu_and_the_rest_stay_off_its_node(tmp_path, monkeypatch):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "http://127.0.0.1:9/")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path / "run"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    placed, train_workers = json.loads(done.stdout.splitlines()[-1])
    fits = [each for each in placed if each[0] in ("mean", "ridge", "svm", "mdl-msa")]
    assert fits == [
        ["mdl-msa", True, 0.25],
        *([name, False, 0] for name in ("mean", "ridge", "svm")),
    ]
    assert train_workers == [True], "the final text fit, and no short search fit, uses Ray Train"
