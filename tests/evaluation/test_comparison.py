import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ftd_ray.evaluation.comparison import holm, paired_tests


def frame(errors, folds=5, readings=1):
    """`errors` gives each model's error per group, as (repeats, groups)."""
    return pd.DataFrame(
        {"model": model, "repeat": repeat, "fold": group % folds, "group": group}
        | {"measured": 0.0, "predicted": error}
        for model, each in errors.items()
        for (repeat, group), error in np.ndenumerate(np.atleast_2d(each))
        for _ in range(readings)
    )


@pytest.fixture
def errors():
    rng = np.random.default_rng(0)
    return {"a": rng.uniform(1, 3, 20), "b": rng.uniform(1.5, 3.5, 20)}


def test_close_errors_get_the_paired_t_test_with_a_wider_variance(errors):
    errors = {model: 1000 + each for model, each in errors.items()}
    found = paired_tests(frame(errors), [("a", "b")]).iloc[0]
    t = stats.ttest_rel(errors["a"], errors["b"]).statistic / np.sqrt(1 + 5 / 4)
    assert found["p"] == pytest.approx(2 * stats.t.sf(abs(t), 19), rel=0.01)
    assert (found["high"] < 0) == (found["p"] < 0.05)


def test_a_model_that_wins_most_groups_but_ranks_lower_is_not_better():
    errors = {"a": np.append(np.full(99, 1.0), 18), "b": np.full(100, 2.0)}
    found = paired_tests(frame(errors), [("a", "b")]).iloc[0]
    assert found["difference"] == pytest.approx(np.sqrt(np.mean(errors["a"] ** 2)) - 2)
    assert found["difference"] > 0 and found["p"] > 0.5


@pytest.mark.parametrize("groups", [6, 30])
def test_equal_models_are_told_apart_less_than_once_in_twenty(groups):
    """Groups differ in size, errors have heavy tails, and the readings of a group err together."""
    rng, models = np.random.default_rng(0), 400
    group = np.repeat(np.arange(groups), rng.geometric(0.2, groups))
    errors = rng.standard_t(4, (models, groups))[:, group] + rng.normal(size=(models, len(group)))
    rows = {"model": np.repeat(range(models), len(group)), "group": np.tile(group, models)}
    rows |= {"repeat": 0, "fold": rows["group"] % 5, "measured": 0.0, "predicted": errors.ravel()}
    tests = paired_tests(pd.DataFrame(rows), np.arange(models).reshape(-1, 2))
    assert len(tests) == 200 and (tests["p"] < 0.05).mean() < 0.05
    assert (tests["p"] < 0.5).mean() > 0.15, "the test is cautious, but not blind"


def test_more_readings_of_the_same_groups_add_no_evidence(errors):
    once, often = (paired_tests(frame(errors, readings=n), [("a", "b")]) for n in (1, 30))
    pd.testing.assert_frame_equal(once, often)


def test_no_number_of_repeats_is_surer_than_independent_folds_would_be(errors):
    repeated = {model: np.tile(each, (50, 1)) for model, each in errors.items()}
    found = paired_tests(frame(repeated), [("a", "b")])
    assert found["p"][0] > stats.ttest_rel(errors["a"], errors["b"]).pvalue


def test_equally_good_models_are_rarely_told_apart_and_a_worse_one_is():
    rng, false_findings, true_findings = np.random.default_rng(1), 0, 0
    for _ in range(40):
        errors = {model: rng.gamma(2, 1, 25) for model in "abcde"} | {"bad": rng.gamma(9, 1, 25)}
        tests = paired_tests(frame(errors), [(model, "a") for model in errors if model != "a"])
        found = tests.set_index("model")["p_adjusted"] < 0.05
        false_findings += found.drop("bad").any()
        true_findings += found["bad"]
    assert false_findings <= 2
    assert true_findings == 40


def test_identical_models_tie_and_four_groups_give_no_test(errors):
    same = frame({"a": errors["a"], "b": errors["a"] * (1 + 1e-15)})
    assert paired_tests(same, [("a", "b")])["p"][0] > 0.99
    assert paired_tests(same[same["group"] < 4], [("a", "b")]).empty


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.01, 0.04, 0.03, 0.6])), [0.04, 0.09, 0.09, 0.6])
