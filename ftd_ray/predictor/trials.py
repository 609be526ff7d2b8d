"""A run's trials as an Optuna study, for Optuna's own plots and importances."""

import json
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from ftd_ray.data import UserError
from ftd_ray.predictor.run import Run

if TYPE_CHECKING:
    import optuna


def optuna_study(run: Run, model: str) -> "optuna.Study":
    """The search that chose a saved model. Values are the `score` of `trials.csv`."""
    import optuna
    from optuna.trial import TrialState

    searched = [name for name, search in run.summary.search.items() if search["space"]]
    if model not in searched:
        known = ", ".join(searched) or "none, as an earlier ftd-ray made it or nothing was tuned"
        raise UserError(f"this run has no search of {model!r}; it has {known}", option="model")
    space = {
        name: optuna.distributions.json_to_distribution(json.dumps(distribution))
        for name, distribution in run.summary.search[model]["space"].items()
    }
    states = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
    study = optuna.create_study(study_name=model, direction="minimize")
    for row in run.trials.query("model == @model and repeat == 0").itertuples():
        trial = optuna.trial.create_trial(
            state=states.get(row.state, TrialState.FAIL),
            value=row.score if row.state == "complete" else None,
            params=json.loads(row.params),
            distributions=space,
            user_attrs={"sampler": row.sampler},
        )
        trial.datetime_complete = datetime.fromisoformat(row.finished_at).replace(tzinfo=None)
        trial.datetime_start = trial.datetime_complete - timedelta(seconds=row.seconds)
        study.add_trial(trial)
    return study
