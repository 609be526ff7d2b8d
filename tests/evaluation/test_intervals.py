import numpy as np

from ftd_ray.evaluation.intervals import calibrate


def draw(rng, count):
    groups = np.repeat(np.arange(count), 6)
    size = rng.uniform(0, 1, len(groups))
    return (
        size,
        (0.1 + size) * (rng.normal(size=count)[groups] + 0.3 * rng.normal(size=len(size))),
        groups,
    )


def test_covers_new_groups_nine_times_in_ten_and_widens():
    rng, coverage = np.random.default_rng(0), []
    for _ in range(100):
        interval = calibrate(*draw(rng, 40))
        size, error, _ = draw(rng, 200)
        coverage.append(np.mean(np.abs(error) <= interval.half_width(size)))
        assert interval.half_width(1) > 2 * interval.half_width(0)
    assert 0.89 < np.mean(coverage) < 0.93


def test_too_few_groups_give_no_interval():
    rng = np.random.default_rng(0)
    assert calibrate(*draw(rng, 8)) is None
    assert calibrate(*draw(rng, 9)) is not None
