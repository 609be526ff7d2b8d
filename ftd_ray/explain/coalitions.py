"""Shapley values as a weighted regression on coalitions, worked out once per size of game.

With every coalition the regression is exact. With fewer, they come in complementary pairs and
evenly across sizes, which stays exact for a game whose players interact only two at a time.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import comb

_SPARE_PAIRS = 3
"""Beyond the pairs that the regression needs, so that its residuals can tell the error."""


@dataclass(frozen=True)
class Design:
    masks: np.ndarray
    """(coalitions, players): who is in each. Row `i` and row `-1 - i` are complements."""
    members: np.ndarray
    """`masks`; or with a free player, who comes last, `masks` without it and then with it."""
    operator: np.ndarray
    """(players, len(members)): from the coalitions' worths to the Shapley values."""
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


@lru_cache(maxsize=512)
def design(players: int, most: int, seed: int, free: bool) -> Design:
    """About `most` coalitions. `free` adds a player whose part in each costs nothing to learn."""
    if 2**players <= max(most, 2 * (players + _SPARE_PAIRS)):
        return _complete(players, free)
    return _regress(_sample(players, max(most // 2, players + _SPARE_PAIRS), seed), free)


@lru_cache(maxsize=32)
def _complete(players: int, free: bool) -> Design:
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


def _regress(masks: np.ndarray, free: bool) -> Design:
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
    return Design(masks, members, operator, 1 - seen[: len(masks) // 2])
