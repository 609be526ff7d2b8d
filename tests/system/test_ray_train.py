"""The training loop on real Ray Train workers, on a cluster whose one CPU a trial holds."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np
import psutil
import pytest
from ray import tune

from ftd_ray.data import load_table, simulate
from ftd_ray.data.storage import Folder, unpack
from ftd_ray.models import MDLRegressor
from ftd_ray.models.backend import Backend, OutOfTimeError
from ftd_ray.study.cluster import connect
from ftd_ray.study.train import ray_train

TABLE = load_table(simulate("a", mixes=24, words=12))
X, Y = TABLE.inputs, TABLE.targets.to_numpy()


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with connect(cpus=1):
        yield


def fit(epochs, train=None, *, deadline=np.inf, **arguments):
    model = MDLRegressor(encoder="lstm", epochs=epochs, **arguments)
    return model.fit(X, Y, TABLE.groups("mix"), Backend(deadline, train=train))


def saved_history(run):
    """From a whole checkpoint in the run folder, if there is one yet."""
    for path in run.glob("checkpoints/fit/*/checkpoint_*/state.npz"):
        with suppress(OSError, EOFError, BadZipFile):
            return unpack(path.read_bytes())["history"]
    return None


def await_history(run, fitting):
    """The second checkpoint is written only once Ray Train has recorded the first."""
    while (history := saved_history(run)) is None or len(history["loss"]) < 3:
        assert not fitting.done(), fitting.result()
        time.sleep(0.02)
    return history


def own_processes(title):
    children = psutil.Process().children(recursive=True)
    return [child for child in children if child.name().startswith(title)]


def test_a_killed_worker_resumes_from_its_checkpoint(tmp_path):
    with ThreadPoolExecutor() as pool:
        fitting = pool.submit(fit, 16, ray_train(Folder(tmp_path), "fit", checkpoint_seconds=0))
        before = await_history(tmp_path, fitting)
        (worker,) = own_processes("ray::RayTrain")
        worker.kill()
        resumed = fitting.result()

    # A fit that started again would have timed its first epoch afresh.
    assert resumed.history_["seconds"][0] == before["seconds"][0]
    np.testing.assert_array_equal(resumed.predict(X), fit(16).predict(X))
    assert not list((tmp_path / "checkpoints").iterdir())


def test_a_fit_that_was_cut_short_resumes_under_the_same_name(tmp_path):
    train = ray_train(Folder(tmp_path), "fit", checkpoint_seconds=0)
    with ThreadPoolExecutor() as pool:
        fitting = pool.submit(fit, 16, train)
        before = await_history(tmp_path, fitting)
        own_processes("ray::TrainContr")[0].kill()
        assert fitting.exception()

    with pytest.raises(OutOfTimeError):
        fit(16, train, deadline=0)
    resumed = fit(16, train)
    assert resumed.history_["seconds"][0] == before["seconds"][0]
    np.testing.assert_array_equal(resumed.predict(X), fit(16).predict(X))


def test_two_workers_in_a_trial_train_as_well_as_one(tmp_path):
    def trial(_):
        train = ray_train(Folder(tmp_path), "fit", workers=2, gpu=True)
        model = MDLRegressor(encoder="lstm", epochs=30, dropout=0, input_noise=0)
        model.fit(inputs, targets, groups, Backend(train=train, device="cuda"))
        return {"predicted": model.predict(inputs).tolist()}

    inputs, targets, groups = X, Y, TABLE.groups("mix")
    settings = tune.RunConfig(storage_path=str(tmp_path / "tune"), verbose=0)
    (result,) = tune.Tuner(trial, run_config=settings).fit()

    # Without dropout and noise, whose draws differ, the summed gradients are those of one worker.
    alone = fit(30, dropout=0, input_noise=0)
    assert alone.score(X, Y) > 0.8
    difference = (np.array(result.metrics["predicted"]) - alone.predict(X)) / Y.std(axis=0)
    assert np.abs(difference).max() < 0.02
