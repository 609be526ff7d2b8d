"""The estimators among scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ftd_ray.models import REGISTRY, RidgeRegressor, model_class
from ftd_ray.models.own import OwnRegressor

SMALL = {"trees": 5, "learning_rate": 0.5, "iterations": 1, "most_terms": 2, "hidden": 20}
SMALL_NETWORK = {"epochs": 3, "copies": 1, "layers": (16,), "learning_rate": 0.02, "batch_size": 16}


def small(kind):
    wanted = SMALL_NETWORK if "epochs" in (own := kind().get_params()) else SMALL
    return kind(**{name: value for name, value in wanted.items() if name in own})


ESTIMATORS = [
    *map(small, dict.fromkeys(map(model_class, REGISTRY))),
    OwnRegressor(Ridge()),
]


@parametrize_with_checks(ESTIMATORS)
def test_passes_every_check_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_a_pipeline_predicts_as_its_steps_do(estimator):
    X = np.random.default_rng(0).normal(5, 2, (40, 3))
    y, groups = X[:, 0] - X[:, 1], np.arange(40) // 2
    pipeline = make_pipeline(StandardScaler(), estimator)
    pipeline.fit(X, y, **{f"{pipeline.steps[1][0]}__groups": groups})
    np.testing.assert_array_equal(pipeline.predict(X), estimator.predict(pipeline[0].transform(X)))


def test_a_grid_search_tunes_on_a_frame_with_categories():
    X = pd.DataFrame({"air": np.linspace(1, 6, 30), "fibre": ["steel", "none", "glass"] * 10})
    y = X["air"] + 3 * (X["fibre"] == "steel")
    X = X.astype({"air": "Float64", "fibre": "category"})
    X.iloc[0] = None
    search = GridSearchCV(RidgeRegressor(), {"alpha": [1e-3, 100]}, cv=GroupKFold(3))
    search.fit(X, y, groups=np.arange(30) // 3)
    assert search.best_params_ == {"alpha": 1e-3}
    assert list(search.feature_names_in_) == ["air", "fibre"]


def test_an_array_stands_for_the_fitted_columns_in_order():
    X = pd.DataFrame({"air": [1.0, 2, 4, 6], "w/b": [0.5, 0.3, 0.4, 0.6]})
    model = RidgeRegressor().fit(X, X["air"])
    np.testing.assert_array_equal(model.predict(X.to_numpy()), model.predict(X))
