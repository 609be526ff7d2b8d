"""The contract that every model meets."""

import copy
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from ftd_ray.models.backend import IN_PROCESS, Backend

Params = dict[str, Any]
Value = TypeVar("Value")


class Range(NamedTuple):
    """A span to search; of whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False


Space = dict[str, Range | list[Any]]


class Sample(NamedTuple):
    """The training rows of one fit: inputs, scaled targets, and group numbers from 0."""

    X: pd.DataFrame
    Y: np.ndarray
    groups: np.ndarray


def derived(build: Callable[[Any], Value]) -> Value:
    """A property that is built from a model's learned attributes on first use, and never saved."""

    @wraps(build)
    def cached(model: "Model") -> Any:
        if build.__name__ not in model._derived:
            model._derived[build.__name__] = build(model)
        return model._derived[build.__name__]

    return property(cached)  # type: ignore[return-value]


class Model(RegressorMixin, BaseEstimator):
    """A scikit-learn regressor that a study can search, spread and save.

    `X` is an array or a DataFrame of numbers and strings. `y` has one column per target, with
    NaN where one was not measured. A row's prediction never depends on the other rows.

    A subclass writes `_fit` and `_predict`, which see targets scaled to mean 0 and spread 1. It
    keeps what it learns in attributes that end in "_" and hold only arrays and JSON values: those
    attributes are the saved format. Anything built from them is `derived`.

    A study fills the constructor arguments `cycles` (the exposure column's name), `ingredients`,
    `text_columns` and `random_state`, where the subclass has them.
    """

    space: ClassVar[Space] = {}
    """What TPE searches: a range or a list of choices per name."""
    first_trials: ClassVar[list[Params]] = [{}]
    """Whole points of `space` that are tried before TPE; a paper's sizes come first."""
    most_rows: ClassVar[int | None] = None
    """Past this many rows it learns from a sample of whole groups; the study says so."""

    allows_single_precision: ClassVar[bool] = False
    """Whether `_predict` computes in `_dtype`, and is both accurate and quicker in float32."""

    _derived: dict[str, Any]
    _dtype: type[np.floating] = np.float64

    @classmethod
    def arguments(cls, point: Params) -> Params:
        """Constructor arguments for a point of `space`; called before each trial."""
        return point

    def seconds(self, X: pd.DataFrame) -> float:
        """A rough guess at one fit on one core; called to order work and to meet time limits."""
        return 0.01

    def for_saving(self) -> Self:
        """This model, set up for the fit that is saved: it keeps no rows back."""
        return self

    def _fit(self, X: pd.DataFrame, Y: np.ndarray, groups: np.ndarray, backend: Backend) -> None:
        """Learn from `Y` (rows, targets). Any inner split must keep `groups` whole."""
        raise NotImplementedError

    def _predict(self, X: pd.DataFrame) -> np.ndarray:
        """Scaled predictions (rows, targets)."""
        raise NotImplementedError

    @classmethod
    def _fit_together(
        cls, models: Sequence[Self], samples: Sequence[Sample], backend: Backend
    ) -> None:
        """Fit equal models, each to its own sample. Override it in place of `_fit` to batch."""
        for model, sample in zip(models, samples, strict=True):
            backend.check_time()
            model._fit(*sample, backend)

    def fit(self, X: Any, y: Any, groups: Any = None, backend: Backend = IN_PROCESS) -> Self:
        """Learn from rows. Those that share a value of `groups` stay together in inner splits."""
        self._fit_together([self], [self._begin_fit(X, y, groups)], backend)
        return self

    def fit_each(
        self,
        X: pd.DataFrame,
        y: np.ndarray,
        groups: np.ndarray,
        subsets: Sequence[np.ndarray],
        backend: Backend = IN_PROCESS,
    ) -> list[Self]:
        """One fitted copy per subset of rows; called to cross-validate."""
        models = [clone(self) for _ in subsets]
        samples = [
            model._begin_fit(X.iloc[rows], y[rows], groups[rows])
            for model, rows in zip(models, subsets, strict=True)
        ]
        self._fit_together(models, samples, backend)
        return models

    def predict(self, X: Any) -> np.ndarray:
        """Predictions in the shape of `y`. Columns are matched by name, or else by position."""
        check_is_fitted(self)
        values = self._predict(self._fitted_columns(_as_frame(X))) * self.y_scale_ + self.y_mean_
        return np.asarray(values[:, 0] if self.y_is_flat_ else values)

    def single_precision(self) -> Self:
        """This fitted model, predicting to about five digits where that is quicker."""
        return self._in_single_precision if self.allows_single_precision else self

    @derived
    def _in_single_precision(self) -> Any:
        model = copy.copy(self)
        model._derived, model._dtype = {}, np.float32
        return model

    @property
    def n_features_in_(self) -> int:
        return len(self.columns_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if _are_positions(self.columns_):
            raise AttributeError("the model was fitted without column names")
        return np.array(self.columns_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.multi_output = True
        return tags

    def state(self) -> Params:
        """Arguments and all that was learned, as arrays and JSON values."""
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return {"params": self.get_params(), "learned": learned}

    @classmethod
    def from_state(cls, state: Params) -> Self:
        """The fitted model that `state` describes."""
        model = cls(**state["params"])
        model.__dict__ |= state["learned"] | {"_derived": {}}
        return model

    def _begin_fit(self, X: Any, y: Any, groups: Any) -> Sample:
        """Forget any earlier fit, and return the arguments of `_fit`."""
        for name in self.state()["learned"]:
            delattr(self, name)
        self._derived = {}
        if y is None:
            raise ValueError("a model requires y to be passed, but the target y is None")
        frame = _as_frame(X)
        values = check_array(y, dtype=float, ensure_2d=False, ensure_all_finite="allow-nan")
        if len(frame) != len(values):
            raise ValueError(f"X has {len(frame)} rows but y has {len(values)}")
        Y = values.reshape(len(values), -1)
        if np.isnan(Y).all(axis=0).any():
            raise ValueError("a target has no measured value among the training rows")
        spread = np.nanstd(Y, axis=0)
        self.columns_: list[str] = list(frame.columns)
        self.y_is_flat_ = values.ndim == 1
        self.y_mean_, self.y_scale_ = np.nanmean(Y, axis=0), np.where(spread > 0, spread, 1.0)
        codes = np.arange(len(Y)) if groups is None else pd.factorize(np.asarray(groups))[0]
        return Sample(frame, (Y - self.y_mean_) / self.y_scale_, codes)

    def _fitted_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        names = list(frame.columns)
        if names == self.columns_:
            return frame
        if not (_are_positions(names) or _are_positions(self.columns_)):
            if missing := [name for name in self.columns_ if name not in frame]:
                raise ValueError(f"the model was fitted with columns that X lacks: {missing}")
            return frame[self.columns_]
        if len(names) != len(self.columns_):
            raise ValueError(
                f"X has {len(names)} features, but {type(self).__name__} is expecting "
                f"{len(self.columns_)} features as input"
            )
        return frame.set_axis(self.columns_, axis=1)


def _are_positions(names: list[str]) -> bool:
    """Whether these are the names that an array's columns are given."""
    return names == [str(position) for position in range(len(names))]


def _as_frame(X: Any) -> pd.DataFrame:
    frame = X
    if not isinstance(X, pd.DataFrame):
        frame = pd.DataFrame(check_array(X, dtype=float, ensure_all_finite="allow-nan"))
    return frame if frame.columns.inferred_type == "string" else frame.rename(columns=str)
