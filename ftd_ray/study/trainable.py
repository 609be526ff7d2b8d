"""A trial's process in Ray Tune. It loads none of the models' libraries."""

from typing import Any

from ray import tune

REPORTS = "__reports__"
"""Where a trial's reports ride in its config, on the way to its process. No callback sees it."""


class CrossValidation(tune.Trainable):
    """Gives Tune a report for each of a trial's fits.

    The fits themselves are Ray tasks. So one process of this kind serves every trial, a trial's
    folds run side by side, and a worker loads torch once for the search, the refits and the report.
    """

    def setup(self, config: dict[str, Any]) -> None:
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._reports = iter(new_config[REPORTS])
        self.config = {name: value for name, value in new_config.items() if name != REPORTS}
        return True

    def step(self) -> dict[str, Any]:
        return dict(next(self._reports))
