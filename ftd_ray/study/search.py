"""One model's search. Its course depends on the ledger alone, never on what finished first."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import optuna
from ray.tune.search.optuna import OptunaSearch

from ftd_ray.models import entry
from ftd_ray.models.base import Params
from ftd_ray.study import presets
from ftd_ray.study.fits import FitResult, FitSpec
from ftd_ray.study.ledger import Ledger
from ftd_ray.study.plan import Plan
from ftd_ray.study.spaces import grid

RANDOM_TRIALS = 4
"""TPE steers once this many trials have ended. Until then, Optuna draws at random."""
COSTLY_SECONDS = 0.15
"""A model whose fit is estimated to take longer reports fold by fold, and can be pruned."""
COSTLY_NETWORK_SECONDS = 2.5  # below it, folds train several times faster as one network
_MOST_FOLDS_TOGETHER = 10

Parts = list[tuple[int, ...]]


@dataclass(eq=False)
class Trial:
    """One configuration on all folds of the search. `outcomes` grow in the order of `fits`."""

    fits: list[FitSpec]
    sampler: str
    """What chose the point: preset, random or tpe."""
    guess: float
    """The model's own estimate of the seconds per fold, which is the same on every machine."""
    outcomes: list[FitResult] = field(default_factory=list)
    state: str = "open"
    """Ends as complete, pruned, failed or timeout."""
    score: float | None = None
    early_score: float | None = None
    """On the first fifth of the folds, which decides on pruning."""

    @property
    def number(self) -> int:
        return self.fits[0].trial

    @property
    def point(self) -> Params:
        return self.fits[0].point

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for outcome in self.outcomes)

    @property
    def failure(self) -> FitResult | None:
        return next((outcome for outcome in self.outcomes if outcome.state != "complete"), None)

    @property
    def remaining(self) -> list[FitSpec]:
        """The fits that are still worth running."""
        return self.fits[len(self.outcomes) :] if self.state == "open" and not self.failure else []


class ModelSearch:
    """A model's `OptunaSearch`, asked for a round of trials at a time.

    It is told a round's results in the order of the trials' numbers, when all have ended. So it
    proposes the same points on any number of workers, and again when a study is resumed.
    """

    def __init__(self, plan: Plan, ledger: Ledger, model: str) -> None:
        self.plan, self.ledger, self.model = plan, ledger, model
        self.trials: list[Trial] = []
        self.round: list[Trial] = []
        self.held_out = plan.held_out(plan.search)
        space, (self.budget, self.presets) = plan.space(model), plan.trials(model)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS, seed=plan.seed(f"{model} search", 0)
        )
        self.optuna = None
        if not grid(space, self.budget):  # or every point is a preset
            self.optuna = OptunaSearch(space, "score", "min", self.presets, sampler)
        self._early = math.ceil(len(plan.splits[plan.search]) / 5)
        self.parts = self._divide_folds()
        self._leaders: dict[int | None, tuple[float, int, np.ndarray]] = {}
        self._timed: Trial | None = None

    @property
    def best(self) -> Trial | None:
        return self.trials[self._leaders[None][1]] if self._leaders else None

    @property
    def leading_predictions(self) -> list[np.ndarray]:
        """The held-out predictions of each trial that is best on all folds, or on all but one.

        No other trial can be chosen, so no other's predictions stay in memory.
        """
        leaders = {number: predicted for _, number, predicted in self._leaders.values()}
        return [leaders[number] for number in sorted(leaders)]

    def fold_seconds(self, trial: Trial) -> float:
        """What one fold of `trial` should take: its guess, corrected by this model's record."""
        like = trial if trial.outcomes and not trial.failure else self._timed
        if not like:
            return trial.guess
        folds = sum(len(fit.folds) for fit in like.fits[: len(like.outcomes)])
        return like.seconds / folds * trial.guess / like.guess

    def advance(self) -> list[Trial]:
        """End the trials whose outcomes allow it, begin any round that is due, return the ended."""
        ended = []
        while True:
            for trial in self.round:
                if trial.state == "open" and self._settle(trial):
                    ended.append(trial)
            if len(self.trials) >= self.budget or any(t.state == "open" for t in self.round):
                return ended
            self._begin_round()

    def _begin_round(self) -> None:
        if self.optuna:
            for trial in self.round:
                result = None if trial.score is None else {"score": trial.score}
                self.optuna.on_trial_complete(str(trial.number), result, bool(trial.failure))
        start = len(self.trials)
        informed = sum(not trial.failure for trial in self.trials) >= RANDOM_TRIALS
        numbers = range(start, min(start + presets.in_flight(self.plan.settings), self.budget))
        self.round = [self._propose(number, informed) for number in numbers]
        self.trials += self.round

    def _propose(self, number: int, informed: bool) -> Trial:
        plan = self.plan
        point = (self.optuna.suggest(str(number)) or {}) if self.optuna else self.presets[number]
        sampler = "preset" if number < len(self.presets) else "tpe" if informed else "random"
        guess = plan.estimator(self.model, number, point).seconds(plan.table.inputs)
        parts = self.parts[number >= len(self.presets)]
        trial = Trial([plan.fit(self.model, number, point, part) for part in parts], sampler, guess)
        while trial.remaining and (stored := self.ledger.get(trial.remaining[0])):
            trial.outcomes.append(stored)
        return trial

    def _divide_folds(self) -> tuple[Parts, Parts]:
        """Which folds are fitted together: in a preset trial, and in one that Optuna chose."""
        plan, network = self.plan, entry(self.model).network
        first = plan.estimator(self.model, 0, self.presets[0] if self.presets else {})
        seconds, folds = first.seconds(plan.table.inputs), range(len(plan.splits[plan.search]))
        if seconds > (COSTLY_NETWORK_SECONDS if network else COSTLY_SECONDS):
            return (chunks(folds, math.ceil(len(folds) / _MOST_FOLDS_TOGETHER)),) * 2
        together = chunks(folds, _MOST_FOLDS_TOGETHER)
        if not network or len(together) > 1:
            return together, together
        return together, [tuple(folds[: self._early]), tuple(folds[self._early :])]

    def _settle(self, trial: Trial) -> bool:
        """End the trial if that can be decided, and say whether it was."""
        folds = [fold for outcome in trial.outcomes for fold in outcome.predictions]
        if len(folds) >= self._early:
            predicted = np.vstack(folds[: self._early])
            trial.early_score = self.held_out.score(predicted, slice(len(predicted)))
            early = [fit for fit in trial.fits if fit.folds[0] < self._early]
            pruned = early != trial.fits and is_pruned(
                trial.early_score, self.trials[: trial.number]
            )
            if pruned is None:
                return False
            if pruned:
                trial.state, trial.outcomes = "pruned", trial.outcomes[: len(early)]
        if trial.remaining:
            return False
        if trial.state == "open":
            trial.state = trial.failure.state if trial.failure else "complete"
        if trial.state == "complete":
            self._rank(trial, np.vstack(folds))
        self._timed = self._timed if trial.failure else trial
        trial.outcomes = [replace(outcome, predictions=[]) for outcome in trial.outcomes]
        return True

    def _rank(self, trial: Trial, predicted: np.ndarray) -> None:
        fold = self.held_out.fold
        trial.score = self.held_out.score(predicted)
        for without in (None, *np.unique(fold).tolist()):
            rank = self.held_out.score(predicted, fold != without), trial.number
            if without not in self._leaders or rank < self._leaders[without][:2]:
                self._leaders[without] = *rank, predicted


def is_pruned(early_score: float, earlier: list[Trial]) -> bool | None:
    """Whether a trial began worse than the median earlier one; None until all those have begun.

    Tune's own median rule compares with whichever trials reported first, which varies with the
    workers. An undecided trial runs on, and what it adds is discarded if it is pruned after all.
    """
    if any(other.state == "open" and other.early_score is None for other in earlier):
        return None
    rivals = [other.early_score for other in earlier if other.early_score is not None]
    return bool(rivals and early_score > np.median(rivals))


def chunks(folds: range, size: int) -> Parts:
    return [tuple(folds[start : start + size]) for start in folds[::size]]
