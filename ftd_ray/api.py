"""A finished run, with all that can be asked of it."""

from typing import Any

import pandas as pd

from ftd_ray.data import Folder, Layout, load_rows
from ftd_ray.data.storage import Location
from ftd_ray.predictor import WINNER, Predictor


class SavedRun(Predictor):
    """Each `table` is a path, a URI or a DataFrame, and its columns are matched by name."""

    @property
    def leaderboard(self) -> pd.DataFrame:
        return self.run.leaderboard

    def report(self) -> str:
        """Write `report.html` and its figures again, and say where it is."""
        from ftd_ray.report.build import write_report

        return write_report(self)


def load(run: Location | Folder) -> SavedRun:
    """Open a run folder, by path or URI. This does not start Ray."""
    return SavedRun(run)
