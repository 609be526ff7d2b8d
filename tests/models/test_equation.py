import numpy as np
import pandas as pd
import pytest

from ftd_ray.models import EquationRegressor
from ftd_ray.models.formula import parts

CYCLES = [0, 25, 50, 100, 200, 300]


def mixes(rng, count, spread=1):
    design = pd.DataFrame(rng.normal(0, spread, (count, 4)), columns=list("pqrs"))
    return design.merge(pd.Series(CYCLES, name="n"), how="cross"), np.arange(count).repeat(6)


def test_it_recovers_a_weibull_law_and_leaves_idle_inputs_out():
    rng = np.random.default_rng(0)
    X, groups = mixes(rng, 80)
    modulus = 100 * np.exp(-np.exp(-2 + 0.6 * X["p"]) * (X["n"] / 100) ** 1.5)
    model = EquationRegressor(cycles="n", quantities=[("modulus", 100)])
    model.fit(X, modulus + rng.normal(0, 0.5, len(X)), groups)
    assert np.abs(model.predict(X) - modulus).max() < 1
    assert {part[1] for part in parts(model.formulas_[0], ("input",))} == {"p", "n"}


@pytest.mark.parametrize("seed", range(6))
def test_damage_starts_at_zero_and_never_heals_whatever_it_learned_from(seed):
    rng = np.random.default_rng(seed)
    X, groups = mixes(rng, 40)
    healing = 30 + 20 * np.tanh(X["p"]) * (X["n"] / 150 - 1) - seed * X["n"] / 100
    model = EquationRegressor(cycles="n", quantities=[("strength_loss", 100)], products=seed > 2)
    model.fit(X, healing + rng.normal(0, 2, len(X)), groups)
    curves = model.predict(mixes(rng, 200, spread=30)[0]).reshape(-1, len(CYCLES))
    assert (curves[:, 0] == 0).all()
    assert (np.diff(curves) >= 0).all()
    assert curves.max() <= 100


@pytest.mark.parametrize("direction", [1, -1])
def test_another_target_moves_one_way_for_every_mix_and_stays_positive(direction):
    rng = np.random.default_rng(0)
    X, groups = mixes(rng, 60)
    y = 40 + 5 * X["q"] + direction * (2 + X["p"]) * np.log1p(X["n"])
    model = EquationRegressor(cycles="n").fit(X, y, groups)
    assert model.score(X, y) > 0.95
    curves = model.predict(mixes(rng, 200, spread=10)[0]).reshape(-1, len(CYCLES))
    assert (direction * np.diff(curves) >= 0).all()
    assert curves.min() >= 0


def test_it_finds_the_binder_to_water_ratio():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform([140, 200, 0], [220, 500, 200], (150, 3)), columns=list("WCS"))
    y = 20 * (X["C"] + X["S"]) / X["W"] - 60
    kinds = {"W": "water", "C": "cement", "S": "addition"}
    model = EquationRegressor(ingredients=kinds, most_terms=1).fit(X, y)
    assert model.score(X, y) > 0.9999
