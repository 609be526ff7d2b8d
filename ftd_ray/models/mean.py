"""The baseline that every model has to beat."""

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Model


class MeanRegressor(Model):
    """Predicts the training mean, whatever the inputs."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags

    def _fit(self, X: pd.DataFrame, Y: np.ndarray, groups: np.ndarray, backend: Backend) -> None:
        """Scaling the targets has already found their means."""

    def _predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.zeros((len(X), len(self.y_mean_)))
