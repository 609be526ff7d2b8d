import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftd_ray.data import Column, TableSpec, Target
from ftd_ray.predictor.curves import MOST_KNOTS, PhysicalCurves, choose_knots

KNOTS = [25.0, 50.0, 100.0, 200.0]
CYCLES = np.array([0, 1, 25, 30, 50, 99, 100, 150, 200, 201, 500, 1e4, 1e9])


class Answers:
    """A model that gives these values at the knots."""

    def __init__(self, values):
        self.values = values

    def predict(self, X):
        return np.interp(X["n"], KNOTS, self.values)


def curve(values, quantity, cycles=CYCLES):
    inputs = [Column(name=name, kind="number") for name in ("n", "air", "fibre")]
    targets = [Target(name="y", quantity=quantity, whole=100)]
    spec = TableSpec(inputs=inputs, targets=targets, cycles="n")
    X = pd.DataFrame({"n": cycles, "air": np.nan, "fibre": "steel"})
    return PhysicalCurves.through(X, spec, KNOTS).predict(Answers(values))[:, 0]


any_answers = st.lists(st.floats(-300, 300), min_size=4, max_size=4)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(any_answers, st.sampled_from(["modulus", "damage", "strength_loss"]))
def test_any_model_becomes_physical_row_by_row(values, quantity):
    found = curve(values, quantity)
    damage = 100 - found if quantity == "modulus" else found
    assert damage[0] == 0
    assert (np.diff(damage) >= -1e-9).all()
    assert damage.max() <= 100
    assert curve(values, quantity, CYCLES[[7]])[0] == found[7]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(any_answers)
def test_mass_loss_may_only_dip_below_zero_first(values):
    loss = curve(values, "mass_loss")
    lowest = loss.argmin()
    assert loss[0] == 0
    assert (np.diff(loss[: lowest + 1]) <= 1e-9).all()
    assert (np.diff(loss[lowest:]) >= -1e-9).all()


@pytest.mark.parametrize(
    ("values", "quantity"), [([95, 90, 70, 50], "modulus"), ([-0.2, -0.4, 1, 3], "mass_loss")]
)
def test_a_physical_curve_is_left_alone(values, quantity):
    np.testing.assert_allclose(curve(values, quantity, np.array(KNOTS)), values)


def test_damage_goes_on_past_the_data():
    at_end, just_after, long_after = curve([5, 10, 20, 40], "damage", np.array([200, 201, 1e5]))
    assert (just_after - at_end, long_after) == (pytest.approx(0.2, rel=0.01), pytest.approx(100))


def test_knots_span_the_readings():
    spec = TableSpec(inputs=(), targets=(Target(name="y", quantity="damage"),), cycles="n")
    assert choose_knots(spec, pd.DataFrame({"n": [0.0, 50, 25, 50]})) == [25, 50]
    many = choose_knots(spec, pd.DataFrame({"n": np.arange(301.0)}))
    assert (many[0], many[-1], len(many)) == (1, 300, MOST_KNOTS)
