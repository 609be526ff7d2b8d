"""A run's results, sliced as the sections need them."""

import numpy as np
import pandas as pd

from ftd_ray.data import Target
from ftd_ray.data.splits import sample_groups
from ftd_ray.evaluation.comparison import LEVEL, paired_tests
from ftd_ray.predictor import SOURCE_CONTROL, WINNER, Predictor, Run
from ftd_ray.report.wording import label, metric_label

METRICS = ("r2", "rmse", "mae", "mape")
MOST_TIED = 1.15
"""The largest ratio between the RMSEs of two models that are called tied."""


def ranked(run: Run, target: Target, holdout: str, inputs: str = "all") -> pd.DataFrame:
    """Scores by model: the winner, then the rest from the lowest error."""
    scores = _select(run.scores, target, holdout, inputs).sort_values(run.summary.objective)
    return scores.sort_values("model", key=lambda name: name != WINNER, kind="stable").set_index(
        "model"
    )


def predictions(run: Run, target: Target, holdout: str) -> pd.DataFrame:
    """The first repeat's scored rows. Columns: model, row, measured, predicted."""
    found = _select(run.scored, target, holdout, "all")
    return found.loc[found["repeat"] == 0, ["model", "row", "measured", "predicted"]]


def repeated(run: Run, target: Target, holdout: str) -> pd.DataFrame:
    """The scored rows of every repeat, each with its `group` for a paired test."""
    found = _select(run.scored, target, holdout, "all")
    return found.assign(group=run.table.groups(independent_unit(holdout))[found["row"]])


def independent_unit(holdout: str) -> str:
    """What errs independently. Rows that were split at random still err with their mix."""
    return "source" if holdout == "source" else "mix"


def against_winner(run: Run, target: Target) -> pd.DataFrame:
    """Each model's `paired_tests` against the winner and its `standing`, the best first.

    Two models of which one fails wildly on a few groups pass no test, but are not called tied.
    """
    holdout = run.summary.holdout
    rmse = ranked(run, target, holdout)["rmse"].drop(SOURCE_CONTROL, errors="ignore")
    pairs = [(model, WINNER) for model in rmse.index if model != WINNER]
    tests = paired_tests(repeated(run, target, holdout), pairs).set_index("model")
    differs, errors = tests["p_adjusted"] < LEVEL, rmse[tests.index]
    far = ~errors.between(rmse[WINNER] / MOST_TIED, rmse[WINNER] * MOST_TIED)
    cases = [differs & (tests["difference"] < 0), differs, far]
    return tests.assign(standing=np.select(cases, ["better", "worse", "unclear"], "tied"))


def first_trials(run: Run) -> pd.DataFrame:
    """The trials of the first repeat, from which the saved models come."""
    return run.trials[run.trials["repeat"] == 0] if run.summary.repeats > 1 else run.trials


def no_skill_note(predictor: Predictor, target: Target) -> str:
    """What must stand beside any explanation of a model that has no skill; otherwise nothing."""
    if predictor.verdicts[target.name].has_skill:
        return ""
    return " The model has no proven skill, so what it shows for the ingredients may be noise."


def explanation_title(what: str, predictor: Predictor, target: Target) -> str:
    """A figure's title, which carries the warning wherever the figure goes."""
    warning = "" if predictor.verdicts[target.name].has_skill else " (no proven skill)"
    return f"{what} for {label(target)}{warning}"


def sample_rows(predictor: Predictor, mixes: int, most_rows: int) -> pd.DataFrame:
    """Scored inputs to explain: whole mixes if the run predicts curves, or else `mixes` rows."""
    table, rows = predictor.run.table, np.unique(predictor.run.scored["row"])
    groups = table.groups("mix" if predictor.knots else "rows")[rows]
    size = min(int(mixes * len(groups) / len(np.unique(groups))), most_rows)
    return table.inputs.iloc[rows[sample_groups(groups, size, seed=0)]]


def titled(scores: pd.DataFrame, target: Target, suffix: str = "") -> pd.DataFrame:
    """The metrics among `scores`, under headings with units."""
    metrics = [name for name in scores.columns if name in METRICS]
    return scores[metrics].rename(columns=lambda name: metric_label(name, target) + suffix)


def _select(frame: pd.DataFrame, target: Target, holdout: str, inputs: str) -> pd.DataFrame:
    wanted = (frame["holdout"] == holdout) & (frame["inputs"] == inputs)
    return frame[wanted & (frame["target"] == target.name)]
