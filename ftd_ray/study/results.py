"""From finished searches to the further jobs that they call for, and then to predictions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ftd_ray.models import REGISTRY
from ftd_ray.predictor import SOURCE_CONTROL, WINNER
from ftd_ray.predictor.calibration import BASELINE
from ftd_ray.study.ledger import FINAL, PAPER, Job, Ledger
from ftd_ray.study.plan import Plan
from ftd_ray.study.search import ModelSearch
from ftd_ray.study.work import FEWER_INPUTS

_MOST_SOURCES = 500  # for the control, which takes an indicator for each


class Results:
    def __init__(self, plan: Plan, ledger: Ledger, searches: dict[str, ModelSearch]) -> None:
        self.plan, self.ledger, self.searches = plan, ledger, searches
        self.chosen = {model: best for model, search in searches.items() if (best := search.best)}
        self.folds = {split: len(folds) for split, folds in plan.splits.items()}
        """How many folds of each split are scored. A time limit lowers this for `rows`."""

    def jobs(self, model: str, split: str, inputs: str = "all") -> list[Job]:
        """The chosen configuration on another split, cut up as its trials were."""
        trial, folds = self.chosen[model], tuple(range(self.folds[split]))
        parts = [(k,) for k in folds] if len(trial.jobs) > 1 else [folds]
        like = trial.jobs[0]
        return [replace(like, split=split, folds=part, inputs=inputs) for part in parts]  # type: ignore[arg-type]

    def variants(self) -> list[tuple[str, str, str]]:
        """Each model, split and choice of inputs that is scored beside the searches themselves."""
        plan, table = self.plan, self.plan.table
        scored = [split for split in plan.splits if split != FINAL]
        found = [(m, split, "all") for m in self.chosen for split in scored if split != plan.search]
        readers = [model for model in self.chosen if REGISTRY[model].needs_text]
        sources = table.identity["source"].nunique()
        if readers and "dnn" in self.chosen and 1 < sources <= _MOST_SOURCES:
            found += [("dnn", split, "source") for split in scored if split != PAPER]
        others = [model for model in self.chosen if model not in (BASELINE, *readers)]
        if others and (plan.fewer_inputs or len(table.spec.inputs) > FEWER_INPUTS):
            if plan.settings.preset == "paper-ssa":
                found += [(m, split, "fewer") for m in others for split in (PAPER, plan.holdout)]
            elif plan.fewer_inputs or plan.settings.preset != "quick":
                best = min(others, key=lambda model: self.chosen[model].score or 0.0)
                found.append((best, plan.holdout, "fewer"))
        return found

    def saved(self) -> dict[str, str]:
        """The file of each model that has been refitted on all rows."""
        finals = (self.jobs(model, FINAL)[0] for model in self.chosen)
        return {job.model: job.model_file for job in finals if self.ledger.complete(job)}

    def candidates(self, split: str, among: list[str]) -> dict[str, list[np.ndarray]]:
        """The trials that the winner may be blended from."""
        found = {model: trials for model in among if (trials := self._trials(model, split))}
        if self.plan.knots and len(found) > 1:  # a constant is no physical curve
            found.pop(BASELINE, None)
        return found

    def weights(self, split: str, among: list[str]) -> pd.DataFrame:
        """Of the winner: a row for each candidate and a column for each target."""
        candidates = self.candidates(split, among)
        weights = self.plan.held_out(split).blend(candidates)[0]
        return pd.DataFrame(weights, list(candidates), self.plan.table.spec.target_names)

    def winner(self) -> pd.DataFrame:
        """The weights among all ranked models or, if a member could not be saved, the saved."""
        weights, saved = self.weights(self.plan.holdout, list(self.chosen)), list(self.saved())
        if weights.drop(index=saved, errors="ignore").any(axis=None):
            return self.weights(self.plan.holdout, saved)
        return weights

    def predictions(self, weights: pd.DataFrame) -> pd.DataFrame:
        """As `Run.predictions` describes them."""
        plan, found = self.plan, {}
        for model, split, inputs in [
            *((m, plan.search, "all") for m in self.chosen),
            *self.variants(),
        ]:
            if trials := self._trials(model, split, inputs):
                held_out = plan.held_out(split, self.folds[split])
                found[model, split, inputs] = held_out.cross_fitted(trials)
        members = weights[weights.any(axis=1)]
        for split in plan.splits:
            if split == plan.holdout:
                candidates = self.candidates(split, list(weights.index))
                found[WINNER, split, "all"] = plan.held_out(split).cross_fitted_blend(candidates)
            elif split != PAPER and all((m, split, "all") in found for m in members.index):
                shares = (found[m, split, "all"] * w.to_numpy() for m, w in members.iterrows())
                found[WINNER, split, "all"] = np.sum(list(shares), axis=0)
        frames = [frame for key, values in found.items() for frame in self._frames(*key, values)]
        return pd.concat(frames, ignore_index=True)

    def _trials(self, model: str, split: str, inputs: str = "all") -> list[np.ndarray]:
        """The predictions of each configuration that finished every fold of the split."""
        if (split, inputs) == (self.plan.search, "all"):
            return [trial.predictions for trial in self.searches[model].complete]
        outcomes = [self.ledger.complete(job) for job in self.jobs(model, split, inputs)]
        folds = [fold for outcome in outcomes if outcome for fold in outcome.predictions]
        return [np.vstack(folds)] if all(outcomes) else []

    def _frames(
        self, model: str, split: str, inputs: str, predicted: np.ndarray
    ) -> Iterator[pd.DataFrame]:
        table, held_out = self.plan.table, self.plan.held_out(split, self.folds[split])
        rows, fold, holdout = held_out.rows, held_out.fold, np.full(len(predicted), split)
        if split == PAPER:
            rows, fold = np.arange(len(table)), np.zeros(len(table), int)
            holdout = np.where(np.isin(rows, held_out.rows), "test", "train")
        if inputs == "source":
            model, inputs = SOURCE_CONTROL, "all"
        for t, (target, measured) in enumerate(table.targets.items()):
            columns = {"model": model, "inputs": inputs, "holdout": holdout, "fold": fold}
            values = {"measured": measured.to_numpy()[rows], "predicted": predicted[:, t]}
            yield pd.DataFrame(columns | {"row": rows, "target": target} | values).dropna()
