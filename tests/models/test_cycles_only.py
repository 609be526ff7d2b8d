import numpy as np
import pandas as pd
import pytest

from ftd_ray.models import CyclesOnlyRegressor

CYCLES = np.tile([0.0, 25, 50, 100, 200, 300], 20)
GROUPS = np.repeat(np.arange(20), 6)
SEVERITY = np.random.default_rng(0).lognormal(0, 0.1, 20)[GROUPS]
X = pd.DataFrame({"severity": SEVERITY, "n": CYCLES})


def fitted(y, rows=slice(None)):
    return CyclesOnlyRegressor("n").fit(X[rows], y[rows], GROUPS[rows])


@pytest.mark.parametrize("shape", [np.log1p, np.sqrt, np.positive, np.square])
def test_finds_the_mean_curve_whatever_its_shape(shape):
    curve = shape(CYCLES) / shape(300)
    predicted = fitted(1 - SEVERITY * curve).predict(X)
    np.testing.assert_allclose(predicted, 1 - SEVERITY.mean() * curve, atol=0.04)


def test_the_mix_plays_no_part():
    model = fitted(SEVERITY * CYCLES)
    np.testing.assert_array_equal(model.predict(X.assign(severity=9)), model.predict(X))


@pytest.mark.parametrize("seed", range(5))
def test_starts_from_the_common_first_reading_and_never_turns(seed):
    y = 100 - np.random.default_rng(seed).uniform(0, 40, len(X)) * (CYCLES > 0)
    curve = fitted(y).predict(X[:1].loc[[0] * 50].assign(n=np.linspace(0, 1000, 50)))
    assert curve[0] == pytest.approx(100)
    assert (np.diff(curve) < 0).all()


def test_finds_its_own_start_when_there_is_no_reading_at_0():
    y = 20 + 5 * np.log1p(CYCLES)
    np.testing.assert_allclose(fitted(y, CYCLES > 0).predict(X), y)


def test_is_the_mean_when_the_cycles_never_vary_or_are_not_named():
    np.testing.assert_allclose(fitted(SEVERITY, CYCLES == 300).predict(X), SEVERITY.mean())
    np.testing.assert_allclose(CyclesOnlyRegressor().fit(X, SEVERITY).predict(X), SEVERITY.mean())
