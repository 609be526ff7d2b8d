import numpy as np
import pytest

from ftd_ray.evaluation.blend import blend_weights
from ftd_ray.evaluation.selection import HeldOut


def held_out(measured):
    rows = np.arange(len(measured))
    return HeldOut(rows, rows * 5 // len(rows), rows, measured, np.ones(measured.shape[1]))


def test_best_of_many_guesses_is_not_reported():
    rng, picked, reported, typical = np.random.default_rng(0), [], [], []
    for _ in range(10):
        split = held_out(rng.normal(size=(50, 1)))
        trials = list(rng.normal(size=(200, 50, 1)))
        picked.append(split.score(trials[split.best(trials)]))
        reported.append(split.score(split.cross_fitted(trials)))
        typical.append(np.mean([split.score(trial) for trial in trials]))
    assert np.mean(picked) < 0.85 * np.mean(typical)
    assert np.mean(reported) == pytest.approx(np.mean(typical), rel=0.06)


def test_a_folds_own_measurements_cannot_change_its_blend():
    rng = np.random.default_rng(0)
    measured = rng.normal(size=(50, 2))
    models = {name: list(measured + rng.normal(size=(3, 50, 2))) for name in "abc"}
    altered = np.vstack([models["a"][0][:10], measured[10:]])
    before, after = (held_out(each).cross_fitted_blend(models) for each in (measured, altered))
    np.testing.assert_array_equal(before[:10], after[:10])
    assert not np.array_equal(before[10:], after[10:])


def test_score_weighs_targets_alike_and_skips_blanks():
    measured = np.array([[0, 0], [0, np.nan]])
    split = HeldOut(np.arange(2), np.arange(2), np.arange(2), measured, np.array([1, 100]))
    assert split.score(np.array([[1, 300], [1, 5]])) == 2


def test_blend_follows_the_evidence_and_favours_good_models_when_there_is_little():
    errors = np.random.default_rng(0).normal(size=(4000, 3)) * [1, 1.2, 1e9]
    many, few = (blend_weights(errors, np.arange(4000) % count) for count in (4000, 8))
    np.testing.assert_allclose(many, [0.59, 0.41, 0], atol=0.02)
    assert few.sum() == pytest.approx(1)
    assert few[2] == 0
    assert few[1] < many[1]  # a hedge with a worse model needs evidence


def test_blend_of_identical_or_perfect_models():
    same = np.tile(np.random.default_rng(0).normal(size=(30, 1)), 2)
    for errors in (same, np.zeros((30, 2))):
        np.testing.assert_allclose(blend_weights(errors, np.arange(30)), 0.5)
