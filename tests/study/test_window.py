"""The sliding window of trials, and what the workers are asked for."""

from contextlib import ExitStack
from unittest import mock

import pytest
import ray

import ftd_ray
from ftd_ray.models import REGISTRY
from ftd_ray.study import presets, schedule, workers
from ftd_ray.study.api import plan_study
from ftd_ray.study.cluster import connect
from ftd_ray.study.search import RANDOM_TRIALS, seen
from ftd_ray.study.settings import StudyOptions
from tests.refusals import refused

TABLE = ftd_ray.simulate("b", mixes=12, cycles=(0, 100, 200, 300))
TEXTS = ftd_ray.simulate("a", mixes=9, sources=3, words=6, cycles=(0, 150, 300))


def plan_of(table=TABLE, **options):
    return plan_study(table, StudyOptions(out="unused", **options))


@pytest.mark.parametrize("in_flight", [1, 2, 4, 5, 32, 100])
def test_the_window_never_slides_back_nor_holds_more_than_in_flight(in_flight):
    plan = plan_of(in_flight=in_flight)
    known = [seen(number, plan) for number in range(400)]
    assert known == sorted(known)
    assert all(0 <= number - told < in_flight for number, told in enumerate(known))
    assert known[-1] == 400 - in_flight


def test_tpe_steers_most_trials_of_every_model_in_thorough(study_in_process, tmp_path):
    plan = plan_of(preset="thorough")
    for model in REGISTRY:
        budget = presets.trial_budget(plan.settings, model)
        assert sum(seen(number, plan) >= RANDOM_TRIALS for number in range(budget)) > budget / 2
    options = {"preset": "thorough", "models": "ridge", "trials": 16, "folds": 2}
    assert study_in_process(TABLE, tmp_path, **options).run.summary.search["ridge"]["tpe"] == 6


def test_folds_that_are_fitted_apart_give_the_same_outcome():
    plan = plan_of(models="svm", folds=3)
    fits = [plan.fit("svm", 0, {}, folds) for folds in [(0, 1, 2), (0,), (1,), (2,)]]
    whole, *parts = (workers.work(plan, fit, workers.Backend()) for fit in fits)
    joined = schedule.FitResult.joined(parts)
    assert [p.tolist() for p in joined.predictions] == [p.tolist() for p in whole.predictions]
    assert schedule.FitResult.joined([parts[0], schedule.FitResult("timeout")]).state == "timeout"


def node(name, cpus, gpus=0):
    return {"NodeID": name, "Alive": True, "Resources": {"CPU": cpus, "GPU": gpus}, "Labels": {}}


def workers_on(nodes, plan, embedded=False):
    with mock.patch.object(ray, "nodes", return_value=nodes):
        return workers.ClusterWorkers([plan], embedded, ExitStack(), print)


def test_a_gpu_share_with_no_gpu_is_refused_unless_the_cluster_may_grow():
    plan = plan_of(TEXTS, gpu_share=0.25)
    with refused("no-gpu"):
        workers_on([node("a", 2)], plan, embedded=True)
    assert workers_on([node("a", 2)], plan).cpus == 2


@pytest.mark.parametrize(
    ("nodes", "cpus"), [([node("a", 16), node("b", 4, gpus=1)], 4), ([node("a", 16)], 1)]
)
def test_a_gpu_fit_asks_for_no_more_cpus_than_a_gpu_node_has(nodes, cpus):
    cluster = workers_on(nodes, plan_of(TEXTS, gpu_share=0.25, train_workers=5))
    with mock.patch.object(workers._on_gpu, "options", dict):
        assert cluster._function("mdl-gru", is_final=True)["num_cpus"] == cpus


@pytest.mark.parametrize(("options", "demand"), [({}, 360), ({"cpus": 8}, 8)])
def test_an_empty_cluster_is_asked_for_cpus_by_the_work_that_waits(options, demand):
    cluster = workers_on([], plan_of(**options))
    with mock.patch.object(ray, "nodes", return_value=[]):
        cluster.review(work_left=3600)
    assert (cluster.at_once, cluster.lacking) == (demand, "workers")


def test_ray_client_is_refused():
    with refused("ray-client"), connect("ray://127.0.0.1:9"):
        pass
