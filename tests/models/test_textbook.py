"""The textbook laws: what they know before any data, and that the data outrank them."""

import numpy as np
import pandas as pd
import pytest

import ftd_ray
from ftd_ray.models import GPRegressor, TextbookRegressor
from ftd_ray.study.plan import Plan
from ftd_ray.study.settings import StudyOptions
from tests.refusals import refused

KINDS = {"Water": "water", "Cement": "cement", "Fly ash": "addition"}


def strengths(count, rng):
    """Mixes that follow Bolomey's law and ACI 209's growth, which are not the model's own forms."""
    amounts = rng.uniform([150, 250, 0], [200, 450, 120], (count, 3))
    X = pd.DataFrame(amounts, columns=list(KINDS)).merge(pd.Series([7, 28], name="Age"), "cross")
    y = 24 * ((X["Cement"] + 0.3 * X["Fly ash"]) / X["Water"] - 0.5) * X["Age"]
    return X, y / (4 + 0.85 * X["Age"]) * rng.lognormal(0, 0.05, len(X)), X.index // 2


def plan(rows, **options):
    settings = StudyOptions(out="unused", **options)
    return Plan.of(ftd_ray.load_table(rows, settings), settings)


def test_four_mixes_teach_it_more_than_they_teach_a_process_alone():
    rng, squares = np.random.default_rng(0), np.zeros(2)
    X, y, _ = strengths(100, rng)
    roles = {"cycles": "Age", "ingredients": KINDS}
    for _ in range(8):
        few = strengths(4, rng)
        models = TextbookRegressor(days=1, **roles), GPRegressor(**roles)
        squares += [np.mean((model.fit(*few).predict(X) - y) ** 2) for model in models]
    assert squares[0] < 0.5 * squares[1]


def test_it_knows_that_air_and_a_low_ratio_protect_from_a_single_mix():
    X = pd.DataFrame({"w/b": 0.45, "air": 4.0, "n": [0, 100, 200, 300]})
    roles = {"water_ratio": "w/b", "air": "air", "cycles": "n", "quantities": [["modulus", 100]]}
    model = TextbookRegressor(**roles).fit(X, [100, 93, 85, 76])
    new = pd.DataFrame({"w/b": [0.45, 0.55, 0.45], "air": [4, 4, 2], "n": 300})
    same, wetter, less_air = model.predict(new)
    assert same == pytest.approx(76, abs=1)
    assert max(wetter, less_air) < same - 5


def test_measurements_that_contradict_the_law_outrank_it():
    X = pd.DataFrame({"w/b": np.linspace(0.3, 0.6, 30)})
    slump = 400 * X["w/b"] - 60
    model = TextbookRegressor(water_ratio="w/b").fit(X[::2], slump[::2])
    assert model.score(X[1::2], slump[1::2]) > 0.95


def test_any_row_gets_a_finite_answer():
    X, y, groups = strengths(6, np.random.default_rng(0))
    model = TextbookRegressor(days=1, cycles="Age", ingredients=KINDS).fit(X, y, groups)
    strange = pd.DataFrame(np.repeat([[0], [-5], [np.nan], [1e12]], 4, axis=1), columns=X.columns)
    assert np.isfinite(model.predict(strange)).all()


def test_a_study_tells_it_the_unit_of_age():
    X, y, _ = strengths(6, np.random.default_rng(0))
    rows = X.assign(Age=24 * X["Age"], Strength=y).rename(columns={"Age": "Age (h)"})
    model = plan(rows, target="Strength").estimator("textbook", 0, {})
    assert model.days == pytest.approx(1 / 24) and model.ingredients == KINDS


def test_it_joins_a_study_only_where_the_columns_allow():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(0.3, 0.6, (12, 3)), columns=["w/b", "Porosity", "Strength"])
    assert "textbook" in plan(rows, target="Strength").models
    assert "textbook" not in plan(rows, target="Strength", ignore="w/b").models
    with refused("no-proportions"):
        plan(rows, target="Strength", ignore="w/b", models="textbook")
