"""One model's search. Its course depends on the ledger alone, never on what finished first."""

import math
from bisect import insort
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np
import optuna
from ray.tune.search.optuna import OptunaSearch

from ftd_ray.models import entry, model_class
from ftd_ray.models.base import Model, Params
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
_ONE_BY_ONE = Model._fit_together.__code__

Parts = list[tuple[int, ...]]


@dataclass(eq=False)
class Trial:
    """One configuration on all folds of the search. `outcomes` grow in the order of `fits`."""

    fits: list[FitSpec]
    sampler: str
    """What chose the point: preset, random or tpe."""
    guess: float
    """The model's own estimate of the seconds per fold, which is the same on every machine."""
    needed: int
    """How many of the fits are sure to be needed. It is all of them, once pruning is ruled out."""
    outcomes: list[FitResult] = field(default_factory=list)
    ahead: dict[int, FitResult] = field(default_factory=dict)
    """The outcomes that came before their turn, by their position in `fits`."""
    scores: list[float] = field(default_factory=list)
    """After each complete outcome, the score on the folds so far."""
    state: str = "open"
    """Ends as complete, pruned, failed or timeout."""
    score: float | None = None
    early_score: float | None = None
    """The score on the first fifth of the folds, which decides on pruning."""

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
    def missing(self) -> list[int]:
        """The positions of the fits that are still worth running."""
        if self.state != "open" or self.failure:
            return []
        return [n for n in range(len(self.outcomes), len(self.fits)) if n not in self.ahead]


class ModelSearch:
    """A model's `OptunaSearch`, with a window of open trials that slides over its budget.

    Before it proposes a trial it is told the results of exactly the first `seen` trials, in order.
    So it proposes the same points on any number of workers, and again when a study is resumed.
    """

    def __init__(self, plan: Plan, ledger: Ledger, model: str) -> None:
        self.plan, self.ledger, self.model = plan, ledger, model
        self.trials: list[Trial] = []
        self.waiting: deque[Trial] = deque()
        """The proposed trials that have fits to run, and that the schedule has not yet started."""
        self.held_out = plan.held_out(plan.search)
        space, (self.budget, self.presets) = plan.space(model), plan.trials(model)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS, seed=plan.seed(f"{model} search", 0)
        )
        self.optuna = None
        if not grid(space, self.budget):  # or every point is a preset
            self.optuna = OptunaSearch(space, "score", "min", self.presets, sampler)
        self.early_folds = math.ceil(len(plan.splits[plan.search]) / 5)
        self.parts = self._divide_folds()
        self.fits_folds_apart = model_class(model)._fit_together.__code__ is _ONE_BY_ONE
        """Whether each fold of a fit may be a task of its own, at no cost and to the same end."""
        self.timed: Trial | None = None
        """The latest trial that shows how long this model takes."""
        self._leaders: dict[int | None, tuple[float, int, np.ndarray]] = {}
        self._early_scores: list[float] = []
        self._judged = self._ended = self._told = self._informative = 0

    @property
    def open(self) -> list[Trial]:
        return [trial for trial in self.trials[self._ended :] if trial.state == "open"]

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
        like = trial if trial.outcomes and not trial.failure else self.timed
        if not like:
            return trial.guess
        folds = sum(len(fit.folds) for fit in like.fits[: len(like.outcomes)])
        return like.seconds / folds * trial.guess / like.guess

    def record(self, trial: Trial, position: int, outcome: FitResult) -> list[Trial]:
        """Take in the outcome of one of an open trial's fits, and return the trials that end."""
        self._take_in(trial, {position: outcome})
        return self._settle(trial) + self.advance()

    def advance(self) -> list[Trial]:
        """Propose the trials that the window has room for, and return those that end at once."""
        ended: list[Trial] = []
        while True:
            while self._ended < len(self.trials) and self.trials[self._ended].state != "open":
                self._ended += 1
            number = len(self.trials)
            if number == self.budget or self._ended < seen(number, self.plan):
                return ended
            self.trials.append(trial := self._propose(number))
            ended += self._settle(trial)
            if trial.missing:
                self.waiting.append(trial)

    def _propose(self, number: int) -> Trial:
        plan = self.plan
        for told in self.trials[self._told : seen(number, plan)]:
            self._told += 1
            self._informative += not told.failure
            if self.optuna:
                result = None if told.score is None else {"score": told.score}
                self.optuna.on_trial_complete(str(told.number), result, bool(told.failure))
        point = (self.optuna.suggest(str(number)) or {}) if self.optuna else self.presets[number]
        sampler = "tpe" if self._informative >= RANDOM_TRIALS else "random"
        trial = Trial(
            fits=[
                plan.fit(self.model, number, point, part)
                for part in self.parts[number >= len(self.presets)]
            ],
            sampler="preset" if number < len(self.presets) else sampler,
            guess=plan.estimator(self.model, number, point).seconds(plan.table.inputs),
            needed=sum(
                part[0] < self.early_folds for part in self.parts[number >= len(self.presets)]
            ),
        )
        stored = enumerate(map(self.ledger.get, trial.fits))
        self._take_in(trial, {position: outcome for position, outcome in stored if outcome})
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
        return together, [tuple(folds[: self.early_folds]), tuple(folds[self.early_folds :])]

    def _take_in(self, trial: Trial, outcomes: dict[int, FitResult]) -> None:
        trial.ahead |= outcomes
        while len(trial.outcomes) in trial.ahead and not trial.failure:
            trial.outcomes.append(trial.ahead.pop(len(trial.outcomes)))
            if not trial.failure:
                trial.scores.append(self._score(folds := _predictions(trial)))
                if trial.early_score is None and len(folds) >= self.early_folds:
                    trial.early_score = self._score(folds[: self.early_folds])

    def _score(self, folds: list[np.ndarray]) -> float:
        predicted = np.vstack(folds)
        return self.held_out.score(predicted, slice(len(predicted)))

    def _settle(self, changed: Trial) -> list[Trial]:
        """End each trial whose fate is decided, now that more is known of `changed`."""
        ended = []
        for trial in dict.fromkeys([*self._judge(), changed]):
            is_undecided = trial.early_score is not None and trial.needed < len(trial.fits)
            if trial.state == "open" and not is_undecided:
                if trial.failure:
                    trial.state = trial.failure.state
                elif len(trial.outcomes) == len(trial.fits):
                    trial.state = "complete"
                    self._rank(trial)
            if trial.state != "open":
                self.timed = self.timed if trial.failure else trial
                trial.outcomes = [replace(outcome, predictions=[]) for outcome in trial.outcomes]
                trial.ahead.clear()
                ended.append(trial)
        return ended

    def _judge(self) -> list[Trial]:
        """Prune trials that began worse than the median earlier one, and return those judged.

        Tune's own median rule compares with whichever trials reported first, which varies with the
        workers. Here a trial is judged once all earlier ones have been. What it has fitted in the
        meantime is discarded if it is pruned.
        """
        judged, rivals = [], self._early_scores
        while self._judged < len(self.trials):
            trial = self.trials[self._judged]
            if trial.early_score is None and not trial.failure:
                break
            self._judged += 1
            if trial.early_score is None:
                continue
            if trial.needed < len(trial.fits):
                judged.append(trial)
                if rivals and trial.early_score > _median(rivals):
                    trial.state = "pruned"
                    del trial.outcomes[trial.needed :], trial.scores[trial.needed :]
                else:
                    trial.needed = len(trial.fits)
            insort(rivals, trial.early_score)
        return judged

    def _rank(self, trial: Trial) -> None:
        predicted, fold = np.vstack(_predictions(trial)), self.held_out.fold
        trial.score = trial.scores[-1]
        for without in (None, *np.unique(fold).tolist()):
            rank = self.held_out.score(predicted, fold != without), trial.number
            if without not in self._leaders or rank < self._leaders[without][:2]:
                self._leaders[without] = *rank, predicted


def seen(number: int, plan: Plan) -> int:
    """How many of a model's trials have ended, and are known to TPE, when it proposes `number`.

    The window starts narrow, so that TPE steers even a short search, and widens to `in_flight`.
    It never depends on the budget, so a search that is extended keeps its trials.
    """
    widest = presets.in_flight(plan.settings)
    if plan.in_rounds:
        return number - number % widest
    narrowest = min(widest, max(RANDOM_TRIALS, widest // 3))
    if number < narrowest:
        return 0
    width = min(widest, max(narrowest, number // 2))
    return max(number - width + 1, min(number, RANDOM_TRIALS))


def _predictions(trial: Trial) -> list[np.ndarray]:
    return [fold for outcome in trial.outcomes for fold in outcome.predictions]


def _median(ordered: list[float]) -> float:
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def chunks(folds: range, size: int) -> Parts:
    return [tuple(folds[start : start + size]) for start in folds[::size]]
