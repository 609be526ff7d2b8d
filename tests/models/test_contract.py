"""What every registered model must do."""

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from ftd_ray.data.storage import pack, unpack
from ftd_ray.models import REGISTRY, model_class
from ftd_ray.models.backend import Backend, OutOfTimeError
from ftd_ray.study.spaces import distributions

NOTE, CYCLES = '备注 "$x"', "cycles [n]"


def build(name, point=None, **overrides):
    kind = model_class(name)
    model = kind(**dict(REGISTRY[name].fixed), **kind.arguments(point or kind.first_trials[0]))
    small = {"cycles": CYCLES, "text_columns": [NOTE], "random_state": 0, "epochs": 40, "trees": 60}
    wanted = small | overrides
    return model.set_params(**{k: wanted[k] for k in model.get_params() if k in wanted})


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 4)
    X = pd.DataFrame(
        {
            "w/b": rng.uniform(0.3, 0.6, 40)[groups],
            CYCLES: np.tile([0.0, 50, 100, 200], 40),
            "air {%}": np.where(rng.random(40) < 0.2, np.nan, rng.uniform(1, 6, 40))[groups],
            "constant": 0.1,
            "fibre": rng.choice(["None", "steel", ""], 40)[groups],
            NOTE: rng.choice(["frozen in water", "frozen in salt water", ""], 40)[groups],
        }
    )
    y = 40 * X["w/b"] + X[CYCLES] / 10 + 4 * (X["fibre"] == "steel")
    Y = np.column_stack([y, -y / 100])
    Y[::7, 1] = np.nan
    return X, Y, groups


@pytest.fixture(scope="module", params=REGISTRY)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(name, data):
    X, Y, groups = data
    return build(name).fit(X[:120], Y[:120], groups[:120])


def test_learns_both_targets_on_unseen_groups(name, fitted, data):
    X, Y, _ = data
    unexplained = np.nanmean((fitted.predict(X[120:]) - Y[120:]) ** 2, 0) / np.nanvar(Y[120:], 0)
    least, most = {"mean": (0.99, 1.2), "cycles-only": (0.1, 0.3)}.get(name, (0, 0.35))
    assert ((least < unexplained) & (unexplained < most)).all()


def test_same_seed_same_model_even_after_another_fit(fitted, data):
    X, Y, groups = data
    again = clone(fitted).fit(X[:40], Y[:40, 0], groups[:40])
    assert again.predict(X).shape == (160,)
    again.fit(X[:120], Y[:120], groups[:120])
    np.testing.assert_array_equal(again.predict(X), fitted.predict(X))


def test_saved_without_pickle_and_loaded(fitted, data):
    loaded = type(fitted).from_state(unpack(pack(fitted.state())))
    np.testing.assert_array_equal(loaded.predict(data[0]), fitted.predict(data[0]))


def test_single_precision_agrees_and_leaves_the_model_alone(fitted, data):
    before, state = fitted.predict(data[0]), pack(fitted.state())
    np.testing.assert_allclose(fitted.single_precision().predict(data[0]), before, atol=2e-3)
    np.testing.assert_array_equal(fitted.predict(data[0]), before)
    assert len(pack(fitted.state())) == len(state)


def test_row_is_independent_of_other_rows_and_of_column_order(fitted, data):
    X = data[0]
    alone = [fitted.predict(X.iloc[[row], ::-1])[0] for row in (3, 77, 150)]
    np.testing.assert_allclose(alone, fitted.predict(X)[[3, 77, 150]], atol=1e-4)


def test_strange_rows_get_finite_answers(fitted, data):
    strange = data[0][:2].assign(fibre="hemp", constant=7.0, **{"w/b": [np.nan, 1e12], NOTE: "新"})
    assert np.isfinite(fitted.predict(strange)).all()


def test_constant_column_is_ignored(fitted, data):
    np.testing.assert_allclose(fitted.predict(data[0].assign(constant=9)), fitted.predict(data[0]))


def test_refuses_unfitted_or_missing_columns(fitted, data):
    with pytest.raises(NotFittedError):
        clone(fitted).predict(data[0])
    with pytest.raises(ValueError, match="fibre"):
        fitted.predict(data[0].drop(columns="fibre"))


def test_fits_a_tiny_table_with_a_constant_target(name, data):
    X, _, groups = data
    model = build(name, epochs=100).fit(X[:8], np.full(8, 3.0), groups[:8])
    np.testing.assert_allclose(model.predict(X[:8]), 3, atol=0.3)


def test_points_of_its_space_fit(name, data):
    kind = model_class(name)
    assert all(point.keys() == kind.space.keys() for point in kind.first_trials)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for point in [study.ask(distributions(kind.space)).params for _ in range(2) if kind.space]:
        assert np.isfinite(build(name, point, epochs=2).fit(*data).predict(data[0])).all()


def test_stops_at_the_deadline(name, data):
    with pytest.raises(OutOfTimeError):
        build(name).fit_each(*data, [np.arange(80)], Backend(deadline=0))
