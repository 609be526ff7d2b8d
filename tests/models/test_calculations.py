"""Each classical model against an independent calculation."""

import catboost
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn import ensemble, linear_model, preprocessing, svm

from ftd_ray import models
from ftd_ray.models.features import added_inputs, encode, learn_recipe
from ftd_ray.models.gp import Likelihood

rng = np.random.default_rng(1)
X, NEW = rng.uniform(-1, 1, (150, 3)), rng.uniform(-1, 1, (60, 3))


def known(X):
    return 10 + 3 * np.sin(2 * X[:, 0]) + X[:, 1] ** 2


y = known(X)
scaled_y = (y - y.mean()) / y.std()
standard = preprocessing.StandardScaler().fit(X).transform
minmax = preprocessing.MinMaxScaler().fit(X).transform


def assert_predicts(model, scaled_expected, atol=1e-6):
    np.testing.assert_allclose(model.predict(NEW), y.mean() + y.std() * scaled_expected, atol=atol)


def test_ridge():
    expected = linear_model.Ridge(2).fit(standard(X), scaled_y).predict(standard(NEW))
    assert_predicts(models.RidgeRegressor(2, engineered=False).fit(X, y), expected)


def test_svm():
    expected = svm.SVR(C=0.8).fit(standard(X), scaled_y).predict(standard(NEW))
    assert_predicts(models.SVMRegressor(engineered=False).fit(X, y), expected, atol=1e-2)


@pytest.mark.parametrize("ridge", [0.0, 0.5])
def test_elm(ridge):
    model = models.ELMRegressor(12, ridge, engineered=False, random_state=0).fit(X, y)
    weights = model.fits_[0]["hidden"]
    H, new = (expit(standard(rows) @ weights[:-1] + weights[-1]) for rows in (X, NEW))
    solver = (
        linear_model.Ridge(ridge) if ridge else linear_model.LinearRegression(fit_intercept=False)
    )
    assert_predicts(model, solver.fit(H, scaled_y).predict(new))


def test_rbfnn():
    units, new = (2 ** -((cdist(minmax(rows), minmax(X)) / 0.7) ** 2) for rows in (X, NEW))
    expected = new @ np.linalg.solve(units + 0.01 * np.eye(len(X)), scaled_y)
    assert_predicts(models.RBFNNRegressor(0.7, 0.01, engineered=False).fit(X, y), expected)


def test_boosted_trees():
    options = {"depth": 5, "learning_rate": 0.08, "rsm": 0.4, "border_count": 48, "l2_leaf_reg": 3}
    direct = catboost.CatBoostRegressor(
        50, **options, random_seed=0, thread_count=1, silent=True, allow_writing_files=False
    )
    expected = direct.fit(standard(X), scaled_y).predict(standard(NEW))
    model = models.BoostedTreesRegressor(50, engineered=False, random_state=0)
    assert_predicts(model.fit(X, y), expected)


def test_extra_trees():
    model = models.ExtraTreesRegressor(300, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y)
    peer = ensemble.ExtraTreesRegressor(300, max_features=0.5, random_state=0).fit(X, y)
    assert np.mean((model.predict(NEW) - known(NEW)) ** 2) < 1.2 * np.mean(
        (peer.predict(NEW) - known(NEW)) ** 2
    )


def test_random_forest():
    model = models.RandomForestRegressor(100, random_state=0).fit(X, y)
    peer = ensemble.RandomForestRegressor(100, max_features=0.5, random_state=0).fit(X, y)
    assert np.std(model.predict(NEW) - peer.predict(NEW)) < 0.1 * y.std()


def test_random_forest_resamples_whole_groups():
    """A tree misses 37% of the groups. By rows it would see every group, and fit them all."""
    groups = np.repeat(np.arange(40), 10)
    level = np.random.default_rng(0).normal(size=40)[groups]
    tree = models.RandomForestRegressor(1, random_state=0).fit(groups[:, None], level, groups)
    assert 0.5 < np.isclose(tree.predict(groups[:, None]), level).mean() < 0.8


def test_gp_finds_the_function_and_the_idle_input():
    model = models.GPRegressor().fit(X, y)
    np.testing.assert_allclose(model.predict(NEW), known(NEW), atol=0.2)
    assert model.fits_[0]["lengths"][0].argmax() == 2


def test_gp_gradient_is_that_of_its_likelihood():
    likelihood = Likelihood(X[:40], scaled_y[:40], np.arange(40) // 4, 1.0)
    theta = np.random.default_rng(0).normal(-1, 0.5, 12)
    numeric = approx_fprime(theta, lambda at: likelihood.negative_log(at)[0], 1e-6)
    np.testing.assert_allclose(likelihood.negative_log(theta)[1], numeric, rtol=1e-3, atol=1e-3)


def test_engineered_ratios_are_an_engineers():
    mixes = pd.DataFrame(
        {"Water (kg/m3)": [160.0, 180, 150], "水泥": [300.0, 400, 350], "Fly ash": [100.0, 0, 20]}
    )
    kinds = dict(zip(mixes, ["water", "cement", "addition"], strict=True))
    Z = encode(learn_recipe(mixes, ingredients=kinds, engineered=True), mixes)
    water_to_binder = np.array([0.4, 0.45, 150 / 370])
    assert max(np.corrcoef(column, water_to_binder)[0, 1] for column in Z.T) > 0.99
    assert learn_recipe(mixes, engineered=True)["width"] == 3  # headers alone say nothing


def test_each_addition_gets_its_share_of_the_binder():
    mixes = pd.DataFrame({"w": [160.0, 180], "c": [300.0, 200], "ash": [100.0, 0], "slag": 0.0})
    kinds = {"w": "water", "c": "cement", "ash": "addition", "slag": "addition"}
    recipe = learn_recipe(mixes, ingredients=kinds, engineered=True)
    means = dict(zip(added_inputs(recipe), recipe["centre"][4:], strict=True))
    assert means["share of ash in the binder"] == 0.25 / 2
    assert means["total mass"] == (560 + 380) / 2


def test_unseen_category_is_none_of_the_seen():
    recipe = learn_recipe(pd.DataFrame({"fibre": ["steel", "None", "steel"]}))
    Z = encode(recipe, pd.DataFrame({"fibre": ["steel", "None", "hemp"]}))
    assert Z.tolist() == [[1, 0], [0, 1], [0, 0]]
