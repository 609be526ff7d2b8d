"""A run's model as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

from ftd_ray.predictor.predictor import Predictor


class RunEstimator(RegressorMixin, BaseEstimator):
    """Predicts as `ftd predict` does. It is frozen: `fit` and `clone` leave it as it is.

    `X` is a DataFrame, or an array with the columns `feature_names_in_`.
    """

    def __init__(self, predictor: Predictor, model: str, targets: list[str]) -> None:
        self.predictor, self.model, self.targets = predictor, model, targets
        self.feature_names_in_ = np.array(predictor.spec.input_names, object)
        self.n_features_in_ = len(self.feature_names_in_)

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predictions: (rows,) for one target, and (rows, targets) for several."""
        names = self.predictor.spec.input_names
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=names)
        values = self.predictor.values(self.predictor.read(frame).inputs, self.model)
        chosen = values[:, [self.predictor.spec.target_names.index(name) for name in self.targets]]
        return chosen[:, 0] if len(self.targets) == 1 else chosen

    __call__ = predict  # shap's explainers take any callable

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self
