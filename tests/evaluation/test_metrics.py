import numpy as np
import pytest
from sklearn import metrics as reference

from ftd_ray.evaluation.metrics import bootstrap_ranges, metrics


def test_metrics_agree_with_scikit_learn_and_mape_skips_zeros():
    measured, predicted = np.array([0, 2, 4, 9.0]), np.array([1, 1, 5, 7.0])
    found = metrics(measured, predicted)
    assert found["rmse"] == pytest.approx(reference.root_mean_squared_error(measured, predicted))
    assert found["mae"] == pytest.approx(reference.mean_absolute_error(measured, predicted))
    assert found["r2"] == pytest.approx(reference.r2_score(measured, predicted))
    assert (found["mape"], found["mape_skipped"]) == (pytest.approx(100 * (0.75 + 2 / 9) / 3), 1)


def test_range_is_wider_when_rows_err_together():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 20)
    measured = rng.normal(size=400) * 3
    predicted = measured + rng.normal(size=20)[groups]
    by_group, by_row = (bootstrap_ranges(measured, predicted, g) for g in (groups, np.arange(400)))
    assert by_group["rmse_low"] < by_row["rmse_low"] < metrics(measured, predicted)["rmse"]
    assert by_group["r2_low"] < metrics(measured, predicted)["r2"] < by_group["r2_high"]
    width = [each["rmse_high"] - each["rmse_low"] for each in (by_group, by_row)]
    assert width[0] > 3 * width[1]
