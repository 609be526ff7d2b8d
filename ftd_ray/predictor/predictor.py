"""The saved models of a run, ready to answer."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ftd_ray.concrete.damage import bounded
from ftd_ray.data import Folder, Layout, Rows, Source, UserError, load_rows
from ftd_ray.data.errors import checked
from ftd_ray.data.storage import Location, unpack
from ftd_ray.evaluation.intervals import LEAST_GROUPS
from ftd_ray.evaluation.metrics import score_table
from ftd_ray.models import model_class
from ftd_ray.predictor.calibration import BASELINE, prediction_size
from ftd_ray.predictor.curves import Curves
from ftd_ray.predictor.flags import Flagger
from ftd_ray.predictor.run import WINNER, Run

if TYPE_CHECKING:
    from ftd_ray.models.base import Model

_ROWS_AT_ONCE = 4096


class Predictor:
    """`model` is always `winner` or one of `names`; `X` is checked inputs, as in `Table`."""

    def __init__(self, run: Location | Folder) -> None:
        self.run = Run(run)
        self.names = [WINNER, *self.run.summary.files]
        self.spec = self.run.table.spec
        self.knots = self.run.summary.knots
        self._estimators: dict[str, Model] = {}

    def predict(self, table: Source, model: str = WINNER, **layout: Any) -> pd.DataFrame:
        """The rows of a file or DataFrame, each with predictions, 90% intervals and flags."""
        return self.answer(self.read(table, **layout), model)

    def score(self, table: Source, **layout: Any) -> pd.DataFrame:
        """Every saved model's errors, and its intervals' coverage, on new measurements."""
        rows = self.read(table, targets=True, **layout)
        if rows.targets.isna().all(axis=None):
            raise UserError(f"there is no measured value of {self.spec.target_names} to score")
        scores = []
        for model in self.names:
            predicted = self.values(rows.inputs, model)
            bounds = self.interval(rows.inputs, predicted, model)
            scores.append(score_table(rows.targets, predicted, *bounds).assign(model=model))
        return pd.concat(scores).set_index("model").reset_index()

    def read(self, table: Source, *, targets: bool = False, **layout: Any) -> Rows:
        """A table's rows, checked against this run's columns."""
        return load_rows(table, self.spec, checked(Layout, layout), targets=targets)

    def answer(self, rows: Rows, model: str = WINNER) -> pd.DataFrame:
        added = pd.DataFrame(self.columns(rows.inputs, model), index=rows.cells.index)
        return pd.concat([rows.cells.drop(columns=added.columns, errors="ignore"), added], axis=1)

    def columns(self, X: pd.DataFrame, model: str = WINNER) -> dict[str, Any]:
        """The columns that `predict` adds, by name."""
        predicted = self.values(X, model)
        lower, upper = self.interval(X, predicted, model)
        added: dict[str, Any] = {}
        for t, name in enumerate(self.spec.target_names):
            added[f"{name} predicted"] = predicted[:, t]
            added[f"{name} lower"], added[f"{name} upper"] = lower[:, t], upper[:, t]
        everywhere = []
        if np.isnan(lower).any():
            everywhere = [f"no interval: calibrating one takes {LEAST_GROUPS} mixes or sources"]
        return added | {"flags": ["; ".join(flags + everywhere) for flags in self._flagger(X)]}

    def values(self, X: pd.DataFrame, model: str = WINNER) -> np.ndarray:
        """Final predictions (rows, targets), in the targets' units."""
        members = self.members(model)
        weights = np.array(list(members.values()))
        result = np.zeros((len(X), len(self.spec.targets)))
        for start in range(0, len(X), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            rows = X if len(X) <= _ROWS_AT_ONCE else X.iloc[part]
            curves = Curves.through(rows, self.spec, [] if BASELINE in members else self.knots)
            each = np.array([curves.predict(self.estimator(name)) for name in members])
            # Taken from the first member, so that rounding cannot move a value that all agree on.
            result[part] = each[0] + np.einsum("mrt,mt->rt", each - each[0], weights)
        return result

    def interval(
        self, X: pd.DataFrame, predicted: np.ndarray, model: str = WINNER
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper 90% bounds (rows, targets); NaN where none could be calibrated."""
        lower, upper = np.full((2, *predicted.shape), np.nan)
        for t, target in enumerate(self.spec.targets):
            if interval := self.run.summary.intervals[model].get(target.name):
                half = interval.half_width(prediction_size(target, predicted[:, t]))
                lower[:, t], upper[:, t] = predicted[:, t] - half, predicted[:, t] + half
                if self.knots and target.quantity and BASELINE not in self.members(model):
                    untested = X[self.spec.cycles].to_numpy() <= 0
                    for bound in (lower[:, t], upper[:, t]):
                        bound[:] = np.where(untested, predicted[:, t], bounded(target, bound))
        return lower, upper

    def members(self, model: str = WINNER) -> dict[str, np.ndarray]:
        """The estimators behind `model`, each with its weight per target."""
        if model not in self.names:
            raise UserError(f"this run has no model {model!r}; it has {', '.join(self.names)}")
        if model != WINNER:
            return {model: np.ones(len(self.spec.targets))}
        weights = [self.run.summary.weights[name] for name in self.spec.target_names]
        used = [name for name in self.names if any(name in each for each in weights)]
        return {name: np.array([each.get(name, 0.0) for each in weights]) for name in used}

    def estimator(self, name: str) -> "Model":
        if name not in self._estimators:
            state = unpack(self.run.folder.read(self.run.summary.files[name]))
            self._estimators[name] = model_class(name).from_state(state)
        return self._estimators[name]

    def preload(self) -> Self:
        """Read every model now, so that no later answer waits for the run folder or needs it."""
        for name in self.run.summary.files:
            self.estimator(name)
        return self

    @cached_property
    def _flagger(self) -> Flagger:
        return Flagger(self.run.table)
