import numpy as np
import pandas as pd
import pytest

import ftd_ray


@pytest.fixture(scope="module")
def run(numeric_run):
    return ftd_ray.load(numeric_run)


@pytest.fixture(scope="module")
def X(run):
    return run.read(ftd_ray.simulate(seed=5, mixes=12)).inputs


def test_samples_intervals_and_chances_agree(run, X):
    found = run.distribution(X[X["NFTC"] == 300])
    samples, middle = found.samples(4000), found.quantile(0.7)
    np.testing.assert_allclose(found.chance_below(middle), 0.7)
    np.testing.assert_allclose((samples < middle).mean(axis=0), 0.7, atol=0.03)
    np.testing.assert_allclose(found.interval()[1], found.quantile(0.95))
    np.testing.assert_allclose(np.median(samples, axis=0), found.predicted, atol=0.005)


def test_nothing_about_a_row_depends_on_the_other_rows(run, X):
    whole, alone = run.distribution(X), run.distribution(X.iloc[[50, 7]])
    np.testing.assert_allclose(alone.samples(50), whole.samples(50)[:, [50, 7]], atol=1e-5)
    np.testing.assert_allclose(alone.half_width, whole.half_width[[50, 7]])


def test_errors_go_together_along_a_curve_and_between_similar_mixes(run, X):
    end = X.iloc[[8]]
    rows = pd.concat([end, end.assign(NFTC=250), end.assign(W=end["W"] + 1), end.assign(C=2000)])
    draws = pd.DataFrame(run.distribution(rows).samples(2000)[..., 0])
    _, earlier, similar, distant = draws.corr("spearman")[0]
    assert min(earlier, similar) > 0.45 > 0.25 > abs(distant)


def test_the_spread_grows_with_distance_whatever_is_predicted(run):
    rows = run.run.table.inputs.iloc[[8] * 3].reset_index(drop=True)
    rows["FA"] += [0, 200, 3000]
    widths = run.distribution(rows, "cycles-only").half_width[:, 0]
    assert widths[0] < widths[1] < widths[2] / 3


def test_an_after_test_input_of_one_row_changes_no_other(study_in_process, tmp_path):
    table = ftd_ray.simulate(mixes=10)
    table["Cracks"] = (10 * table["D_N"] + np.random.default_rng(0).normal(size=90)).round(1)
    options = {"after_test": "Cracks", "use_after_test": True, "models": "ridge", "trials": 1}
    run = study_in_process(table, tmp_path, **options)
    together = run.predict(table[:9], "ridge")["D_N predicted"]
    assert run.predict(table[8:9], "ridge")["D_N predicted"][8] == pytest.approx(together[8])


def test_one_outlying_mix_does_not_get_an_absurd_interval(study_in_process, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(40, 2)), columns=["Porosity", "Chloride"])
    table["Charge"] = 500 * table["Porosity"] * rng.lognormal(0, 0.3, 40)
    run = study_in_process(table, tmp_path, target="Charge", models="ridge", trials=1)
    rows = pd.DataFrame({"Porosity": 1.0, "Chloride": [1.0, 3000.0]})
    near, outlying = run.distribution(rows).half_width[:, 0]
    assert 3 * near < outlying < 1.5 * np.ptp(table["Charge"])
