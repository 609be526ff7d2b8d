"""Splits that keep groups of rows whole."""

from typing import NamedTuple

import numpy as np

from ftd_ray.data.errors import UserError


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def grouped_folds(
    groups: np.ndarray, count: int, seed: int, strata: np.ndarray | None = None
) -> list[Fold]:
    """`count` folds of similar size that test every row once, each with a share of each stratum."""
    _, first, codes, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    if not 2 <= count <= len(sizes):
        raise UserError(f"{count} folds need at least {count} groups, but there are {len(sizes)}")
    order = np.random.default_rng(seed).permutation(len(sizes))
    if strata is not None:
        order = order[np.argsort(strata[first][order], kind="stable")]
    # Groups that would fill much of a fold go first, while the rest can still even things out.
    order = order[np.argsort(sizes[order] <= len(groups) / count / 4, kind="stable")]
    fold_of, filled = np.empty(len(sizes), int), np.zeros(count)
    for group in order:
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return [
        Fold(np.flatnonzero(fold_of[codes] != k), np.flatnonzero(fold_of[codes] == k))
        for k in range(count)
    ]


def inner_folds(groups: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds within a model's training rows. A lone group is split by rows."""
    distinct = len(np.unique(groups))
    if distinct < 2:
        groups, distinct = np.arange(len(groups)), len(groups)
    return grouped_folds(groups, min(count, distinct), seed)


def sample_groups(groups: np.ndarray, most_rows: int, seed: int) -> np.ndarray:
    """At most `most_rows` row numbers, in order, drawn a whole group at a time."""
    codes = np.unique(groups, return_inverse=True)[1]
    rank = np.random.default_rng(seed).permutation(codes.max() + 1)[codes]
    return np.sort(np.argsort(rank, kind="stable")[:most_rows])
