import numpy as np
import pandas as pd
import pytest

from ftd_ray.data import Target
from ftd_ray.durability.continuation import Continuation, cut_short
from ftd_ray.durability.laws import apply_laws
from ftd_ray.durability.skill import score_methods

DAMAGE = Target(name="D", quantity="damage")
CYCLES = np.arange(0, 301, 25.0)
SHAPES = {
    "accelerating": lambda n: 0.35 * (n / 300) ** 2.2,
    "levelling": lambda n: 0.35 * -np.expm1(-n / 110),
}


def curves(shape, seed, mixes=40, cycles=CYCLES):
    """Readings that scale `shape`, beside a straight prediction that half knows the scale."""
    rng = np.random.default_rng(seed)
    known, unknown = rng.lognormal(0, 0.25, (2, mixes)).repeat(len(cycles), axis=1)
    n = np.tile(cycles, mixes)
    measured = known * unknown * shape(n) + rng.normal(0, 0.005, len(n)) * (n > 0)
    mix = np.arange(mixes).repeat(len(cycles))
    columns = {"measured": measured, "predicted": known * 0.35 * n / 300, "reach": 0.4}
    return pd.DataFrame({"mix": mix, "cycles": n, **columns})


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_learned_shape_beats_every_simple_rule_with_honest_intervals(shape):
    trial = cut_short(curves(shape, seed=1, mixes=200), 1 / 2)
    found = Continuation.learn(DAMAGE, curves(shape, seed=0))(trial)
    ours, *others = (score["rmse"] for score in score_methods(DAMAGE, trial, found["predicted"]))
    assert ours < 0.8 * min(others)
    hidden = found[found["measured"].isna()]
    assert 0.8 <= (hidden["predicted"] - hidden["actual"]).abs().le(hidden["reach"]).mean() <= 0.99


def test_intervals_narrow_as_readings_arrive():
    continuation = Continuation.learn(DAMAGE, curves(SHAPES["accelerating"], seed=0))
    new = curves(SHAPES["accelerating"], seed=1, mixes=10)
    reaches = [
        continuation(new.assign(measured=new["measured"].where(new["cycles"] <= last)))
        .query("cycles == 300")["reach"]
        .to_numpy()
        for last in (0, 75, 150, 275)
    ]
    assert (np.diff(reaches, axis=0) < 0).all()


def test_wild_readings_give_a_curve_within_bounds_that_never_heals():
    continuation = Continuation.learn(DAMAGE, curves(SHAPES["accelerating"], seed=0))
    new = curves(SHAPES["accelerating"], seed=1, mixes=30)
    wild = np.random.default_rng(0).uniform(-0.1, 1, len(new))
    found = continuation(new.assign(measured=np.where(new["cycles"] <= 100, wild, np.nan)))
    assert found["predicted"].between(0, 1).all()
    assert found.groupby("mix")["predicted"].diff().min() >= 0


def test_a_reading_unlike_any_learned_widens_the_interval():
    continuation = Continuation.learn(DAMAGE, curves(SHAPES["accelerating"], seed=0))
    new = curves(SHAPES["accelerating"], seed=1, mixes=1).assign(measured=np.nan)
    usual, unusual = (
        continuation(new.assign(measured=np.where(new["cycles"] == 50, reading, np.nan))).iloc[-1]
        for reading in (0.007, 0.2)
    )
    assert unusual["reach"] > 2 * usual["reach"]


def test_mass_may_first_be_gained():
    def uptake(n):
        return 0.05 * (n / 300) ** 2 + 0.02 * np.expm1(-n / 20)

    target, known = Target(name="MLR", quantity="mass_loss"), curves(uptake, seed=0)
    known["predicted"] = uptake(known["cycles"])
    mean = Continuation.learn(target, known)(cut_short(known, 1 / 2)).groupby("cycles")["predicted"]
    assert mean.mean()[50] < mean.mean()[25] < 0 < mean.mean()[300]


@pytest.mark.parametrize("target", [DAMAGE, Target(name="Other")], ids=["damage", "unknown"])
@pytest.mark.parametrize(
    "known",
    [
        curves(SHAPES["levelling"], 0, mixes=1),
        curves(SHAPES["levelling"], 0, cycles=[100]),
        curves(SHAPES["levelling"], 0, mixes=3, cycles=np.arange(200)),
        curves(SHAPES["levelling"], 0).assign(measured=0.0, predicted=0.0),
        curves(SHAPES["levelling"], 0).eval("predicted = measured"),
    ],
    ids=["one mix", "one reading each", "many readings", "all zero", "no error"],
)
def test_degenerate_tables_still_give_finite_forecasts(target, known):
    found = Continuation.learn(target, known)(cut_short(curves(SHAPES["levelling"], 1), 1 / 2))
    assert np.isfinite(found[["predicted", "reach"]]).all(axis=None)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("exponential", lambda n, k: 0.02 * np.exp(0.004 * k * n) - 0.01),
        ("exponential", lambda n, k: 0.001 * k * n),
        ("Weibull", lambda n, k: -np.expm1(-((n / (200 * k)) ** k))),
    ],
)
def test_a_law_recovers_the_hidden_end_of_its_own_curves(name, law):
    curve, cycles = np.repeat([1, 2, 3], len(CYCLES)), np.tile(CYCLES, 3)
    damage = law(cycles, curve)
    fitted = apply_laws(curve, cycles, np.where(cycles <= 200, damage, np.nan))[name]
    np.testing.assert_allclose(fitted, damage, atol=0.005)
