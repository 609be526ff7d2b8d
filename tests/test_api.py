"""A run behaves as pandas, scikit-learn and shap users expect."""

import numpy as np
import pytest
from sklearn.inspection import partial_dependence, permutation_importance

import ftd_ray
from tests.refusals import refused


@pytest.fixture(scope="module")
def run(numeric_run):
    return ftd_ray.load(numeric_run)


@pytest.mark.parametrize("question", ["predict", "forecast"])
def test_answers_align_with_a_shuffled_frame(run, question):
    frame = ftd_ray.simulate("b", seed=3, mixes=4)
    in_order = getattr(run, question)(frame)["D_N predicted"]
    shuffled = frame.sample(frac=1, random_state=0)
    shuffled["p"] = getattr(run, question)(shuffled)["D_N predicted"]
    np.testing.assert_allclose(shuffled["p"].sort_index(), in_order)


def test_the_estimator_predicts_as_the_run_does_from_frames_and_arrays(run):
    estimator, X = run.as_estimator(), run.inputs[:20]
    expected = run.predict(X)["D_N predicted"]
    np.testing.assert_allclose(estimator.predict(X[X.columns[::-1]]), expected)
    np.testing.assert_allclose(estimator.predict(X.to_numpy()), expected)


def test_the_estimator_works_with_scikit_learns_inspection(run):
    estimator, X, cycles = run.as_estimator(), run.inputs[:45], run.spec.cycles
    curve = partial_dependence(estimator, X, [cycles], grid_resolution=4)["average"][0]
    assert (np.diff(curve) > 0).all()
    found = permutation_importance(estimator, X, estimator.predict(X), n_repeats=1, random_state=0)
    assert X.columns[found.importances_mean.argmax()] == cycles


def test_the_estimator_works_with_shap(run):
    import shap

    estimator, X = run.as_estimator("ridge"), run.inputs
    explainer = shap.KernelExplainer(estimator.predict, X[::50])
    values = explainer.shap_values(X[4:5], nsamples=60, silent=True)
    np.testing.assert_allclose(explainer.expected_value + values.sum(), estimator.predict(X[4:5]))


def test_the_estimator_takes_texts_and_gives_one_target_or_all(text_run):
    run = ftd_ray.load(text_run)
    both = run.as_estimator().predict(run.inputs[:5])
    np.testing.assert_allclose(run.as_estimator(target="rdme").predict(run.inputs[:5]), both[:, 1])
    with refused("no-model"):
        run.as_estimator("forest")


def test_a_notebook_shows_the_verdict_and_the_leaderboard(run):
    shown = run._repr_html_()
    assert shown.index("simulated") < shown.index("<td>winner</td>")
    assert {"ridge", "svm"} <= set(run.trials["model"])
