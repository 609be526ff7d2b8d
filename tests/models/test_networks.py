"""The training loop and the numeric networks."""

import gc
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from ftd_ray.data.storage import pack
from ftd_ray.models import DNNRegressor, LSTMRegressor, MDLRegressor
from ftd_ray.models.backend import Backend
from ftd_ray.models.dnn import PAPER_A
from ftd_ray.models.lstm import PAPER_B
from ftd_ray.models.network.fitted_encoder import tensors
from ftd_ray.models.network.heads import Recurrent
from ftd_ray.models.network.loop import train
from ftd_ray.models.network.noise import Noise
from ftd_ray.models.network.parameters import Parameters

CPU = torch.device("cpu")


def curves(mixes=40, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(mixes), 6)
    X = pd.DataFrame({"air": rng.uniform(0, 1, mixes)[groups], "n": np.tile(range(6), mixes) * 60})
    return X, (1 - np.exp(-X["n"] / 300 * (2 - 1.5 * X["air"]))).to_numpy(), groups


def test_the_flat_buffer_takes_the_steps_of_adamw():
    start = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    ours, theirs = Parameters({"w": start}, CPU), torch.tensor(start, requires_grad=True)
    reference = torch.optim.AdamW([theirs], lr=0.05, weight_decay=0.1)
    for _ in range(20):
        ours.weights["w"].sin().sum().backward()
        ours.step(ours.take_gradient(), 0.05, 0.1)
        reference.zero_grad()
        theirs.sin().sum().backward()
        reference.step()
    np.testing.assert_allclose(ours.arrays()["w"], theirs.detach(), atol=1e-5)


def test_dropout_keeps_the_mean_and_changes_its_mask():
    dropout, rng = Noise(0.3, 0, seed=0).drop, np.random.default_rng(0)
    first, second = (dropout(torch.ones(3, 64, 128), rng) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.09, abs=0.01)


def test_input_noise_has_its_deviation_and_changes():
    noise, rng = Noise(0, 0.2, seed=0), np.random.default_rng(0)
    first, second = (noise.jitter(torch.zeros(3, 64, 30), rng).ravel() for _ in range(2))
    assert first.std() == pytest.approx(0.2, abs=0.01)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05


def test_the_recurrent_head_is_an_lstm():
    weights = tensors(Recurrent(5).initial(np.random.default_rng(0), 1, 3, 2))
    inputs = torch.linspace(-2, 2, 7 * 4 * 3, dtype=torch.float64).reshape(1, 7, 4, 3)
    halve_candidate = torch.tensor([1, 1, 0.5, 1]).repeat_interleave(5)
    reference = torch.nn.LSTM(3, 5, batch_first=True).double()
    reference.load_state_dict(
        {
            "weight_ih_l0": (weights["input.weight"][0] * halve_candidate).T,
            "weight_hh_l0": (weights["state"][0] * halve_candidate).T,
            "bias_ih_l0": weights["input.bias"][0, 0] * halve_candidate,
            "bias_hh_l0": torch.zeros(20),
        }
    )
    expected = reference(inputs[0])[0][:, -1] @ weights["output.weight"] + weights["output.bias"]
    torch.testing.assert_close(Recurrent(5)(weights, inputs), expected)
    arrays = {name: values.numpy() for name, values in weights.items()}
    np.testing.assert_allclose(Recurrent(5)(arrays, inputs.numpy()), expected.detach())


@pytest.mark.parametrize(
    "model",
    [
        DNNRegressor(cycles="n", epochs=60),
        DNNRegressor(**PAPER_A, epochs=100),
        LSTMRegressor(cycles="n", epochs=60),
        LSTMRegressor(cycles="n", **PAPER_B | {"epochs": 60}),
    ],
)
def test_learns_a_known_damage_law(model):
    assert model.fit(*curves()).score(*curves(seed=1)[:2]) > 0.97


@pytest.mark.parametrize("kind", [DNNRegressor, LSTMRegressor])
def test_folds_trained_as_one_learn_nothing_from_each_other(kind):
    X, y, groups = curves()
    X["cement"] = np.where(groups < 20, "I", np.where(groups % 2, "II", "III"))
    halves = [np.flatnonzero(groups < 20), np.flatnonzero(groups >= 20)]
    model = kind(cycles="n", epochs=40)
    first, second = model.fit_each(X, y, groups, halves)
    X_other = X.assign(air=np.where(groups < 20, X["air"], 9.0))
    same, changed = model.fit_each(X_other, np.where(groups < 20, y, -y), groups, halves)

    np.testing.assert_array_equal(first.predict(X), same.predict(X))
    assert not np.allclose(second.predict(X), changed.predict(X))
    assert first.score(X.iloc[halves[0]], y[halves[0]]) > 0.9


@pytest.mark.parametrize(("kind", "distinct_splits"), [(DNNRegressor, 3), (MDLRegressor, 1)])
def test_validation_rows_are_whole_groups_that_nothing_trains_on(kind, distinct_splits):
    X, y, groups = curves()
    jobs = []
    backend = Backend(train=lambda job: jobs.append(job) or train(job))
    model = kind(epochs=5, copies=3, text_columns=["note"])
    model.fit(X.assign(note="wet"), y, groups, backend)

    for kept, left_out in zip(jobs[0].train_rows, jobs[0].validation_rows, strict=True):
        assert len(left_out) == 24
        assert not set(groups[kept]) & set(groups[left_out])
    assert len({tuple(rows) for rows in jobs[0].validation_rows}) == distinct_splits
    assert set(model.history_) == {"loss", "validation_loss", "seconds"}
    assert all(curve.shape == (5,) and (curve > 0).all() for curve in model.history_.values())


@pytest.mark.parametrize("kind", [DNNRegressor, MDLRegressor])
def test_a_network_that_is_saved_trains_on_every_row(kind):
    X, y, groups = curves()
    trainings = []
    backend = Backend(train=lambda training: trainings.append(training) or train(training))
    kind(epochs=1, text_columns=["note"]).for_saving().fit(X.assign(note="wet"), y, groups, backend)
    assert all(len(set(rows)) == len(X) for rows in trainings[0].train_rows)


def test_gpu_memory_is_given_back_once_no_tensor_of_the_fit_is_left(monkeypatch):
    alive = []
    monkeypatch.setattr(
        torch.cuda,
        "empty_cache",
        lambda: alive.append(sum(type(each) is Parameters for each in gc.get_objects())),
    )
    gc.collect()
    DNNRegressor(epochs=1).fit(*curves())
    assert alive == [0]


def test_a_row_with_one_target_still_trains_it():
    X, y, groups = curves()
    Y = np.column_stack([np.where(groups % 2, y, np.nan), np.where(groups % 2, np.nan, -y)])
    predicted = DNNRegressor(epochs=60).fit(X, Y, groups).predict(X)
    assert np.abs(predicted - np.column_stack([y, -y])).mean() < 0.03


def test_dnn_ignores_text_and_needs_no_gpu_when_given_one():
    X, y, groups = curves()
    noted = X.assign(note=[f"mix {group}" for group in groups])
    on_gpu = DNNRegressor(epochs=3, text_columns=["note"])
    on_gpu.fit(noted, y, groups, Backend(device="cuda"))
    plain = DNNRegressor(epochs=3).fit(X, y, groups)
    np.testing.assert_allclose(on_gpu.predict(noted), plain.predict(X), atol=1e-3)


def test_fitting_leaves_the_settings_of_torch_alone():
    X, y, groups = curves()
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    MDLRegressor("lstm-sa", epochs=2).fit(X.assign(note="wet cured"), y, groups)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads
    assert np.float32(1e-30) * np.float32(1e-10) > 0  # denormals are back


def test_predicting_imports_no_compiler(tmp_path):
    X, y, groups = curves()
    model = MDLRegressor("lstm-sa", epochs=1).fit(X.assign(note="wet"), y, groups)
    (tmp_path / "model").write_bytes(pack(model.state()))
    script = """
import pathlib, sys, pandas
from ftd_ray.data.storage import unpack
from ftd_ray.models import MDLRegressor
model = MDLRegressor.from_state(unpack(pathlib.Path("model").read_bytes()))
model.predict(pandas.DataFrame({"air": [0.5], "n": [60], "note": ["wet"]}))
assert not {"torch._dynamo", "sympy", "ray"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "wrong", [{"recipe": "slow"}, {"epochs": 0}, {"encoder": "bert"}, {"encoder_update": "never"}]
)
def test_a_wrong_argument_is_named(wrong):
    X, y, _ = curves()
    with pytest.raises(ValueError, match=next(iter(wrong))):
        MDLRegressor(**wrong).fit(X.assign(note="wet"), y)
