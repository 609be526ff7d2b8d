import numpy as np
import pytest

from ftd_ray.evaluation.spread import INTERVAL_SCORE, Spread, calibrate


def draw(rng, count, skewed=False):
    groups = np.repeat(np.arange(count), 6)
    size, distance = rng.uniform(0, 1, len(groups)), rng.lognormal(0, 0.4, count)[groups]
    error = rng.normal(size=count)[groups] + 0.3 * rng.normal(size=len(size))
    error = np.expm1(0.5 * error) if skewed else error
    return size, distance, (0.1 + size) * (1 + distance) * error, groups


def covered(spread, size, distance, error, groups):
    return np.abs(spread.score(error / spread.half_width(size, distance))) <= INTERVAL_SCORE


@pytest.mark.parametrize("count", [15, 40])
def test_covers_new_groups_about_nine_times_in_ten(count):
    rng = np.random.default_rng(0)
    coverage = [covered(calibrate(*draw(rng, count)), *draw(rng, 200)).mean() for _ in range(100)]
    assert 0.87 < np.mean(coverage) < 0.93


def test_width_grows_with_size_and_distance_and_leans_with_the_errors():
    spread = calibrate(*draw(np.random.default_rng(0), 200, skewed=True))
    by_size = spread.half_width(np.array([0.0, 1.0]), np.ones(2))
    by_distance = spread.half_width(np.ones(3), np.array([0.5, 1.5, 10]))
    assert by_size[1] > 2 * by_size[0]
    assert by_distance[2] > 3 * by_distance[1] > 3.5 * by_distance[0]
    assert spread.error(INTERVAL_SCORE) > -1.2 * spread.error(-INTERVAL_SCORE)


def test_score_undoes_error():
    spread, scores = Spread(1, 1, skew=0.4), np.linspace(-4, 4, 9)
    np.testing.assert_allclose(spread.score(spread.error(scores)), scores, atol=1e-12)


def test_too_few_groups_give_no_spread():
    rng = np.random.default_rng(0)
    assert calibrate(*draw(rng, 8)) is None
    assert calibrate(*draw(rng, 9)) is not None
