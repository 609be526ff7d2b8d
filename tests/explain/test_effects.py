import numpy as np
import pandas as pd
import pytest

from ftd_ray.explain.effects import (
    accumulated_local_effects,
    influence,
    interactions,
    partial_dependence,
)


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 1, 2000)
    return pd.DataFrame({"a": a, "twin": a, "b": rng.normal(size=2000), "c": rng.normal(size=2000)})


def test_both_curves_recover_an_additive_effect_despite_blanks(X):
    X.loc[::10, "a"] = np.nan

    def predict(rows):
        return np.column_stack([3 * rows["a"].fillna(9) + rows["b"], rows["c"]])

    for curve in (
        accumulated_local_effects(predict, X, "a"),
        partial_dependence(predict, X, X["a"]),
    ):
        np.testing.assert_allclose(curve[0], 3 * (curve.index - X["a"].mean()), atol=1e-9)
        np.testing.assert_allclose(curve[1], 0, atol=1e-9)


def test_only_partial_dependence_is_misled_by_mixes_that_do_not_occur(X):
    def predict(rows):
        return (rows["a"] + 100 * ((rows["a"] - rows["twin"]).abs() > 0.4)).to_numpy()[:, None]

    assert np.ptp(accumulated_local_effects(predict, X, "a")) == pytest.approx(1, abs=0.01)
    assert np.ptp(partial_dependence(predict, X, X["a"])) > 20


def test_a_product_is_the_only_interaction(X):
    def predict(rows):
        return (5 * rows["a"] ** 2 + 2 * rows["b"] * rows["c"]).to_numpy()[:, None]

    found = interactions(predict, X, ["a", "b", "c"])[0]
    assert found["b", "c"] == pytest.approx(2, rel=0.1)
    assert found.drop(("b", "c")).max() < 1e-9
    assert influence(predict, X, ["twin", "b"])[0].tolist() == pytest.approx([0, 2], rel=0.1)
