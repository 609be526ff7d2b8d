"""Shapley values as a weighted regression on coalitions, worked out once per size of game.

With every coalition the regression is exact. With fewer, they come in complementary pairs and
evenly across sizes, which stays exact for a game whose players interact only two at a time.
Many players would make the regression large, so they join one by one in random orders instead.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import comb

_SPARE_PAIRS = 3
"""Beyond the pairs that the regression needs, so that its residuals can tell the error."""
_MOST_REGRESSED = 64


@dataclass(frozen=True)
class Regression:
    masks: np.ndarray
    """Who is in each coalition (coalitions, players). Rows `i` and `-1 - i` are complements."""
    members: np.ndarray
    """`masks`; or with a free player, who comes last, `masks` without it and then with it."""
    operator: np.ndarray
    """The matrix (players, len(members)) that turns the coalitions' worths into Shapley values."""
    unseen: np.ndarray
    """Per pair of `masks`, the share of the coalitions of its size that were left out."""

    def solve(self, worth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values and their variances (players, games), from `worth` (len(members), games)."""
        worth = worth - worth[0]
        values = self.operator @ worth
        if not self.unseen.any():
            return values, np.zeros_like(values)
        players, pairs = len(values), len(self.unseen)
        pull = self.operator[:, :, None] * (worth - self.members @ values)
        pull = pull.reshape(players, -1, 2 * pairs, worth.shape[1]).sum(axis=1)
        pull = (pull + pull[:, ::-1])[:, :pairs]
        return values, self.unseen @ pull**2 * pairs / (pairs - self.masks.shape[1])


@dataclass(frozen=True)
class Permutations:
    """The players join in some orders, each followed by its reverse."""

    turns: np.ndarray
    """How many players have joined before each (orders, players)."""
    free_turns: np.ndarray | None
    """Per order, how many have joined before the free player, if there is one."""

    @property
    def masks(self) -> np.ndarray:
        players = self.turns.shape[1]
        return (self.turns[:, None] < np.arange(players + 1)[:, None]).reshape(-1, players)

    def solve(self, worth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Shapley values, with variances that ignore the pairing and so err high."""
        orders, players = self.turns.shape
        sides = worth.reshape(-1, orders, players + 1, worth.shape[1])
        order, side = np.arange(orders)[:, None], np.zeros_like(self.turns)
        if self.free_turns is not None:
            side = (self.turns >= self.free_turns[:, None]).astype(int)
        gains = np.diff(sides, axis=2)[side, order, self.turns]
        if self.free_turns is not None:
            gains = np.hstack([gains, (sides[1] - sides[0])[order, self.free_turns[:, None]]])
        return gains.mean(axis=0), gains.var(axis=0, ddof=1) / orders


Coalitions = Regression | Permutations


@lru_cache(maxsize=512)
def coalitions(players: int, most: int, seed: int, free: bool) -> Coalitions:
    """About `most` coalitions. `free` adds a player whose part in each costs nothing to learn."""
    if 2**players <= max(most, 2 * (players + _SPARE_PAIRS)):
        return _complete(players, free)
    if players <= _MOST_REGRESSED:
        return _regress(_sample(players, max(most // 2, players + _SPARE_PAIRS), seed), free)
    random, pairs = np.random.default_rng([players, seed]), max(most // (2 * players), 1)
    turns = np.array([random.permutation(players) for _ in range(pairs)])
    free_turns = random.integers(players + 1, size=pairs)
    return Permutations(
        np.vstack([turns, players - 1 - turns]),
        np.append(free_turns, players - free_turns) if free else None,
    )


@lru_cache(maxsize=32)
def _complete(players: int, free: bool) -> Regression:
    return _regress(np.arange(2**players)[:, None] >> np.arange(players) & 1 == 1, free)


def _sample(players: int, pairs: int, seed: int) -> np.ndarray:
    """The prefixes of random orders. The first order alone tells every player apart."""
    random = np.random.default_rng([players, seed])
    found: dict[bytes, np.ndarray] = {}
    while len(found) < pairs:
        prefixes = random.permutation(players) < np.arange(players)[:, None]
        for mask in prefixes[[0, *1 + random.permutation(players - 1)]]:
            without_first = mask ^ mask[0]
            found[without_first.tobytes()] = without_first
    half = np.array(list(found.values())[:pairs])
    return np.vstack([half, ~half[::-1]])


def _regress(masks: np.ndarray, free: bool) -> Regression:
    sizes = masks.sum(axis=1)
    seen = np.bincount(sizes)[sizes] / comb(masks.shape[1], sizes).round()
    members = masks
    if free:
        members = np.column_stack([np.tile(masks, (2, 1)), np.repeat([False, True], len(masks))])
    players, inside = members.shape[1], members.sum(axis=1)
    kernel = comb(players, inside) * inside * (players - inside) * np.tile(seen, 1 + free)
    weights = np.divide(1, kernel, out=np.zeros(len(kernel)), where=kernel > 0)
    # Centring each row keeps the solution on the plane where values add up to the whole.
    centred = members - inside[:, None] / max(players, 1)
    operator = np.linalg.solve(centred.T * weights @ centred + 1, centred.T * weights)
    operator[:, -1] = (1 - operator @ inside) / max(players, 1)
    return Regression(masks, members, operator, 1 - seen[: len(masks) // 2])
