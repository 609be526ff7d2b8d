"""Which tests promise most: expected improvement, weighted by what a test says of other mixes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.design.suggest.surrogate import Posterior, Surrogate

_ROWS_AT_ONCE = 5000
_SHORTLIST, _FINALISTS = 1000, 20


@dataclass
class Acquisition:
    """Chooses among mixes, which it names by their position in the surrogates' kernel."""

    limits: list[tuple[Requirement, Surrogate]]
    objective: Surrogate | np.ndarray | None
    """What is to be improved: measured, or known for every mix."""
    sign: int
    """1 to maximise it, -1 to minimise it."""
    best: float
    """`sign` times the best objective of a mix that met the limits; -inf if none has."""

    def __post_init__(self) -> None:
        self._expected_best = self.best
        """What `best` will be, if the running and the chosen tests turn out as expected."""

    def choose(self, candidates: np.ndarray, running: np.ndarray, count: int) -> np.ndarray:
        """`count` of the `candidates`, best first. Each allows for those before it."""
        rows = np.append(running, self._shortlist(candidates))
        posteriors, chosen = self._posteriors(rows), list(range(len(running)))
        at_first = posteriors[0].variance
        for place in chosen:
            self._expect_test(rows, posteriors, place)
        for turn in range(min(count, len(candidates))):
            if turn:
                self._expect_test(rows, posteriors, chosen[-1])
            # A mix is worth only that share of its test which the others do not already give.
            promise = self._promise(rows, posteriors) * posteriors[0].variance / at_first
            promise[chosen] = 0
            finalists = np.argsort(-promise, kind="stable")[
                : min(_FINALISTS, len(rows) - len(chosen))
            ]
            explained = posteriors[0].loadings(finalists) ** 2 / posteriors[0].variance
            scores = np.log(promise[finalists]) + np.log(explained @ promise + 1e-300)
            chosen.append(int(finalists[scores.argmax()]))
        return np.asarray(rows[chosen[len(running) :]])

    def can_improve(self, candidates: np.ndarray) -> bool:
        """False if the objective is known, and no candidate beats a mix that has passed."""
        if not isinstance(self.objective, np.ndarray):
            return True
        return bool((self.sign * self.objective[candidates] > self.best).any())

    def _shortlist(self, candidates: np.ndarray) -> np.ndarray:
        """The most promising of many, and some of the rest to keep a batch varied."""
        if len(candidates) <= 2 * _SHORTLIST:
            return candidates
        parts = np.array_split(candidates, -(-len(candidates) // _ROWS_AT_ONCE))
        promise = np.concatenate([self._promise(part, self._posteriors(part)) for part in parts])
        order = candidates[np.argsort(-promise)]
        later = np.geomspace(_SHORTLIST, len(order) - 1, _SHORTLIST).astype(int)
        return np.append(order[:_SHORTLIST], order[np.unique(later)])

    def _posteriors(self, rows: np.ndarray) -> list[Posterior]:
        """The objective's, if it is measured, and then each limit's."""
        own = [self.objective] if isinstance(self.objective, Surrogate) else []
        return [each.posterior(rows) for each in (*own, *(fit for _, fit in self.limits))]

    def _chance(self, posteriors: list[Posterior]) -> np.ndarray:
        """Each mix's chance of meeting every limit."""
        chance = np.ones(len(posteriors[0].mean))
        for (limit, _), found in zip(self.limits[::-1], posteriors[::-1], strict=False):
            margin = (found.mean - limit.value) / found.deviation
            chance *= ndtr(margin if limit.is_minimum else -margin)
        return chance

    def _promise(self, rows: np.ndarray, posteriors: list[Posterior]) -> np.ndarray:
        """Expected improvement times the chance to meet the limits; only that until one has."""
        if self.objective is None or self._expected_best == -np.inf:
            gain: np.ndarray | float = 1.0
        elif isinstance(self.objective, Surrogate):
            deviation = posteriors[0].deviation
            z = (self.sign * posteriors[0].mean - self._expected_best) / deviation
            gain = deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
        else:
            values = self.sign * self.objective[rows]
            gain = np.fmax(values - self._expected_best, np.where(values > self.best, 1e-20, 1e-40))
        return np.asarray(np.maximum(gain * self._chance(posteriors), 1e-300))

    def _expect_test(self, rows: np.ndarray, posteriors: list[Posterior], place: int) -> None:
        if self.objective is not None and self._chance(posteriors)[place] > 0.5:
            measured = isinstance(self.objective, Surrogate)
            values = posteriors[0].mean if measured else np.asarray(self.objective)[rows]
            self._expected_best = np.fmax(self._expected_best, self.sign * values[place])
        for found in posteriors:
            found.expect_test(place)
