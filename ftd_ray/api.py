"""A finished run, with all that can be asked of it."""

from functools import cached_property
from typing import Any

import pandas as pd

from ftd_ray import durability, explain
from ftd_ray.data import Folder, Source
from ftd_ray.data.storage import Location
from ftd_ray.predictor import WINNER, Predictor


class SavedRun(Predictor):
    """Each method takes the options of the command of its name, and returns what that writes.

    A `table` is a path, a URI or a DataFrame, and its columns are matched by name.
    """

    @property
    def leaderboard(self) -> pd.DataFrame:
        return self.run.leaderboard

    def explain(
        self, table: Source, model: str = WINNER, budget: int | None = None, **layout: Any
    ) -> pd.DataFrame:
        """SHAP values: row, target, feature, shap. A small `budget` samples them, for speed."""
        return explain.explain(self, self.read(table, **layout).inputs, model, budget).frame()

    def token_weights(self, table: Source, model: str = WINNER, **layout: Any) -> pd.DataFrame:
        """How much each word counts with a text model."""
        return explain.token_weights(self, self.read(table, **layout).inputs, model)

    def forecast(self, table: Source, **options: Any) -> pd.DataFrame:
        """The table with its blank targets predicted from the same mix's readings."""
        return self._forecaster.forecast(table, **options)

    def grade(self, table: Source, **options: Any) -> pd.DataFrame:
        """The grade of each mix's predicted curve."""
        return durability.grade_predicted(self, table, **options)

    def report(self) -> str:
        """Write `report.html` and its figures again, and say where it is."""
        from ftd_ray.report.build import write_report

        return write_report(self)

    @cached_property
    def _forecaster(self) -> "durability.Forecaster":
        return durability.Forecaster(self)


def load(run: Location | Folder) -> SavedRun:
    """Open a run folder, by path or URI. This does not start Ray."""
    return SavedRun(run)
