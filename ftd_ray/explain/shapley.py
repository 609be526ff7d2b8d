"""SHAP values of a run's final predictions, in the user's own columns.

The models are a black box, so the speed lies in asking them less. Against one background mix,
only the inputs that differ from it are players. The readings of one mix share their curves, which
makes the cycles a free player. A hybrid mix that comes up twice is evaluated once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.explain.background import Background
from ftd_ray.explain.coalitions import Design, design
from ftd_ray.predictor import WINNER, Predictor

BASE = "(base)"
MOST_EXACT = 12
"""With more inputs than this, coalitions are sampled."""
_EVALUATIONS = 24_000
"""The model evaluations that one sampled mix may take."""
_READINGS_AT_ONCE = 32
_ROWS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Explanation:
    """`base + values.sum(axis=1)` is the prediction, in the targets' units."""

    values: np.ndarray
    """(rows, features, targets)"""
    standard_errors: np.ndarray
    """Of each of `values`, from sampling coalitions."""
    base: np.ndarray
    """Per target, the mean prediction for `background`."""
    features: list[str]
    targets: list[str]
    background: pd.DataFrame

    @property
    def error(self) -> float:
        """The largest standard error; 0 when the values are exact."""
        return float(self.standard_errors.max(initial=0))

    def frame(self) -> pd.DataFrame:
        """Columns: row, target, feature, shap, and standard_error if any value was sampled."""
        levels = [range(len(self.values)), self.targets, [BASE, *self.features]]
        frame = pd.MultiIndex.from_product(levels).to_frame(False, ["row", "target", "feature"])
        frame["shap"] = np.insert(self.values, 0, self.base, axis=1).swapaxes(1, 2).ravel()
        if self.error:
            errors = np.insert(self.standard_errors, 0, 0, axis=1)
            frame["standard_error"] = errors.swapaxes(1, 2).ravel()
        return frame


def explain(
    predictor: Predictor, X: pd.DataFrame, model: str = WINNER, budget: int | None = None
) -> Explanation:
    """Explain checked inputs. A row's values do not depend on the other rows.

    `budget` caps the coalitions tried against each background mix, for speed; the least that is
    used is twice the number of inputs, and a few more.
    """
    background, spec = Background.of(predictor), predictor.spec
    features = spec.input_names
    base = background.base(predictor, model)
    if budget is None:
        affordable = _EVALUATIONS // (len(background.mixes) * max(len(predictor.knots), 1))
        budget = 2**MOST_EXACT if len(features) <= MOST_EXACT else affordable
    games = _Games(X, background, budget)
    values, variances = np.zeros((2, len(X), len(features), len(base)))
    for batch in games.batches():
        predicted = predictor.values(games.inputs(batch, features), model)
        ends = np.cumsum([mix.size for mix in batch])
        for mix, answers in zip(batch, np.split(predicted, ends[:-1]), strict=True):
            values[mix.rows], variances[mix.rows] = games.solve(mix, answers)
    order = [games.players.index(name) for name in features]
    errors = np.sqrt(variances[:, order])
    return Explanation(values[:, order], errors, base, features, spec.target_names, background.rows)


class _Game(NamedTuple):
    """One mix against one background mix."""

    players: np.ndarray
    design: Design
    hybrids: np.ndarray
    """Per coalition, which of the mix's hybrids it is."""


class _Mix(NamedTuple):
    rows: np.ndarray
    games: list[_Game]
    hybrids: np.ndarray
    """(distinct hybrids, inputs), as codes."""
    cycles: np.ndarray
    """Where each hybrid is read: the background's cycles, then the rows'. [0] without curves."""

    @property
    def size(self) -> int:
        return len(self.hybrids) * len(self.cycles)


class _Games:
    """Holds each input as whole-number codes, so that numbers, blanks and texts compare alike."""

    def __init__(self, X: pd.DataFrame, background: Background, budget: int) -> None:
        self._X, self._cycles, self._budget = X, background.cycles, budget
        pool = background.mixes
        codes, self._levels = np.empty((len(pool) + len(X), pool.shape[1]), np.int64), {}
        for at, (name, column) in enumerate(pool.items()):
            cells = np.concatenate([column.to_numpy(), X[name].to_numpy()])
            codes[:, at], self._levels[name] = pd.factorize(cells, use_na_sentinel=False)
        self._background, self._codes = np.split(codes, [len(background.mixes)])
        self.players = [*pool, *([] if self._cycles is None else [self._cycles.name])]

    def batches(self) -> Iterator[list[_Mix]]:
        batch: list[_Mix] = []
        mixes = _distinct(self._codes)[1]
        for rows in np.split(mixes.argsort(kind="stable"), np.bincount(mixes).cumsum()[:-1]):
            for start in range(0, len(rows), _READINGS_AT_ONCE):
                batch.append(self._plan(rows[start : start + _READINGS_AT_ONCE]))
                if sum(mix.size for mix in batch) >= _ROWS_AT_ONCE:
                    yield batch
                    batch = []
        if batch:
            yield batch

    def inputs(self, batch: list[_Mix], names: list[str]) -> pd.DataFrame:
        codes = np.vstack([mix.hybrids.repeat(len(mix.cycles), axis=0) for mix in batch])
        columns = {
            name: levels.take(codes[:, at])
            for at, (name, levels) in enumerate(self._levels.items())
        }
        if self._cycles is not None:
            cycles = [np.tile(mix.cycles, len(mix.hybrids)) for mix in batch]
            columns[self._cycles.name] = np.concatenate(cycles)
        return pd.DataFrame({name: columns[name] for name in names})

    def solve(self, mix: _Mix, predicted: np.ndarray) -> np.ndarray:
        """Values and variances (2, rows, players, targets), from the predictions for `mix`."""
        worth = predicted.reshape(len(mix.hybrids), len(mix.cycles), -1)
        if self._cycles is None:
            sides = worth[None]
        else:
            theirs, ours = np.split(worth, [len(self._cycles)], axis=1)
            sides = np.stack(np.broadcast_arrays(theirs.mean(axis=1, keepdims=True), ours))
        readings, targets = sides.shape[2:]
        total = np.zeros((2, len(self.players), readings * targets))
        for game in mix.games:
            total[:, game.players] += game.design.solve(
                sides[:, game.hybrids].reshape(-1, readings * targets)
            )
        total[0] /= len(mix.games)
        total[1] /= len(mix.games) ** 2
        return total.reshape(2, -1, readings, targets).swapaxes(1, 2)

    def _plan(self, rows: np.ndarray) -> _Mix:
        own, free = self._codes[rows[0]], self._cycles is not None
        games, hybrids, start = [], [], 0
        for seed, other in enumerate(self._background):
            differ = np.flatnonzero(own != other)
            chosen = design(len(differ), self._budget, seed, free)
            hybrids.append(np.tile(other, (len(chosen.masks), 1)))
            hybrids[-1][:, differ] = np.where(chosen.masks, own[differ], other[differ])
            players = np.append(differ, len(own)) if free else differ
            games.append(_Game(players, chosen, start + np.arange(len(chosen.masks))))
            start += len(chosen.masks)
        distinct, which = _distinct(np.vstack(hybrids))
        games = [game._replace(hybrids=which[game.hybrids]) for game in games]
        cycles = np.zeros(1)
        if self._cycles is not None:
            cycles = np.append(self._cycles, self._X[self._cycles.name].to_numpy()[rows])
        return _Mix(rows, games, distinct, cycles)


def _distinct(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(codes, axis=0, return_inverse=True)` by hashing, many times faster."""
    which = np.zeros(len(codes), np.int64)
    for column in codes.T:
        which = pd.factorize(which * (column.max(initial=0) + 1) + column)[0]
    return codes[np.unique(which, return_index=True)[1]], which
