"""The further fits that finished searches call for, and the predictions that they give."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ftd_ray.data.storage import unpack
from ftd_ray.evaluation.scores import BASELINES
from ftd_ray.models import entry
from ftd_ray.models.own import trust
from ftd_ray.predictor import SOURCE_CONTROL, WINNER
from ftd_ray.study.fits import FINAL, PAPER, FitResult, FitSpec
from ftd_ray.study.plan import Plan
from ftd_ray.study.schedule import Schedule
from ftd_ray.study.search import chunks
from ftd_ray.study.work import FEWER_INPUTS, wants_ray_train

_MOST_SOURCES = 500  # for the control, which takes an indicator for each
_RAY_TRAIN_START_SECONDS = 15.0


class RepeatResults:
    """One repeat's chosen trials, and their fits on the other splits."""

    def __init__(self, plan: Plan, schedule: Schedule) -> None:
        self.plan, self._schedule = plan, schedule
        self.searches = {model: schedule.searches[model, plan.repeat] for model in plan.models}
        self.chosen = {model: best for model, s in self.searches.items() if (best := s.best)}
        self.folds = {split: len(folds) for split, folds in plan.splits.items()}
        """How many folds of each split are scored. A time limit lowers this for `rows`."""
        self._outcomes: dict[str, FitResult | None] = {}

    def fits(self, model: str, split: str, inputs: str = "all") -> list[FitSpec]:
        """The chosen configuration on another split, cut up as its first trial was."""
        like, folds = self.chosen[model].fits[0], range(self.folds[split])
        parts = chunks(folds, len(self.searches[model].parts[0][0]))
        return [replace(like, split=split, folds=part, inputs=inputs) for part in parts]

    def outcome(self, fit: FitSpec) -> FitResult | None:
        if fit.key not in self._outcomes:
            self._outcomes[fit.key] = self._schedule.ledger.get(fit)
        return self._outcomes[fit.key]

    def final(self, model: str) -> FitResult:
        """The outcome of a chosen model's fit on all rows."""
        return self.outcome(self.fits(model, FINAL)[0]) or FitResult("timeout")

    def record(self, fit: FitSpec, outcome: FitResult) -> None:
        if outcome.model and fit.model in self.plan.own:  # fresh from code that the user named
            trust(unpack(outcome.model))
        self._outcomes[fit.key] = self._schedule.ledger.add(fit, outcome)

    def error(self, model: str) -> str:
        """Why a model has no score or is not saved; "" if it is saved, or time was the cause."""
        if model in self.chosen:
            return self.final(model).error
        errors = (each.error for trial in self.searches[model].trials for each in trial.outcomes)
        return next(filter(None, errors), "")

    def seconds(self, fit: FitSpec) -> float:
        """An estimate for a finishing fit."""
        on_ray_train = not self.plan.settings.in_process and wants_ray_train(self.plan, fit)
        return self._schedule.seconds(fit) + _RAY_TRAIN_START_SECONDS * on_ray_train

    def finishing_fits(self) -> list[FitSpec]:
        """The fits not yet done: longest first or, against the clock, most needed first."""
        plan, schedule = self.plan, self._schedule

        def undone() -> list[FitSpec]:
            variants = [*((model, FINAL, "all") for model in self.chosen), *self.variants()]
            return [fit for each in variants for fit in self.fits(*each) if not self.outcome(fit)]

        if schedule.deadline == math.inf:
            return sorted(undone(), key=self.seconds, reverse=True)
        if plan.search == plan.holdout != "rows":
            spare = (schedule.deadline - time.time()) * schedule.cpus
            while self.folds["rows"] > 1 and spare < 1.3 * sum(
                schedule.seconds(fit) for fit in undone() if fit.inputs == "all"
            ):
                self.folds["rows"] -= 1
        weights = self.weights(plan.search, list(self.chosen))
        members = weights.index[weights.any(axis=1)]

        def need(fit: FitSpec) -> tuple[bool, bool, bool, float]:
            optional = fit.inputs != "all", fit.model not in members
            return *optional, fit.split != FINAL, -schedule.seconds(fit)

        return sorted(undone(), key=need)

    def variants(self) -> list[tuple[str, str, str]]:
        """Each model, split and choice of inputs that is scored beside the searches themselves."""
        plan, table = self.plan, self.plan.table
        if plan.repeat:
            return []
        scored = [split for split in plan.splits if split != FINAL]
        found = [(m, split, "all") for m in self.chosen for split in scored if split != plan.search]
        readers = [model for model in self.chosen if entry(model).needs_text]
        sources = table.identity["source"].nunique()
        if readers and "dnn" in self.chosen and 1 < sources <= _MOST_SOURCES:
            found += [("dnn", split, "source") for split in scored if split != PAPER]
        others = [model for model in self.chosen if model not in (*BASELINES, *readers)]
        if others and (plan.fewer_inputs or len(table.spec.inputs) > FEWER_INPUTS):
            if plan.settings.preset == "paper-ssa":
                found += [(m, split, "fewer") for m in others for split in (PAPER, plan.holdout)]
            elif plan.fewer_inputs or plan.settings.preset != "quick":
                best = min(others, key=lambda model: self.chosen[model].score or 0.0)
                found.append((best, plan.holdout, "fewer"))
        return found

    def saved(self) -> dict[str, str]:
        """The file of each model that has been refitted on all rows."""
        refitted = (model for model in self.chosen if self.final(model).state == "complete")
        return {model: self.fits(model, FINAL)[0].model_file for model in refitted}

    def candidates(self, split: str, among: list[str]) -> dict[str, list[np.ndarray]]:
        """The trials that the winner may be blended from."""
        found = {model: trials for model in among if (trials := self._trials(model, split))}
        if self.plan.knots and len(found) > 1:  # a constant is no physical curve
            found.pop("mean", None)
        return found

    def weights(self, split: str, among: list[str]) -> pd.DataFrame:
        """The winner's weights, with a row for each candidate and a column for each target."""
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
        """This repeat's rows of `Run.predictions`."""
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
        """The predictions of each configuration that could be chosen, on every fold of a split."""
        if (split, inputs) == (self.plan.search, "all"):
            return self.searches[model].leading_predictions
        outcomes = [self.outcome(fit) for fit in self.fits(model, split, inputs)]
        folds = [fold for outcome in outcomes if outcome for fold in outcome.predictions]
        return [np.vstack(folds)] if len(folds) == self.folds[split] else []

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
        about = {"model": model, "inputs": inputs, "holdout": holdout}
        for t, (target, measured) in enumerate(table.targets.items()):
            values = {"measured": measured.to_numpy()[rows], "predicted": predicted[:, t]}
            where = {"fold": fold, "row": rows, "target": target}
            yield pd.DataFrame(about | where | values).dropna()
