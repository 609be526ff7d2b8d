"""Which rows are readings of the same mix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from ftd_ray.data import cells
from ftd_ray.data.read.sheet import Columns


def block_names(columns: Columns, name: str | None, rows: int) -> list[str]:
    """A column of names, filled in where each is written on its block's first row only.

    Where names are written on every row, a blank is filled only between two of the same.
    """
    if name is None:
        return [""] * rows
    names = cells.categories(columns[name])
    in_blocks = 2 * names.count("") >= rows or not any(a and a == b for a, b in pairwise(names))
    written = [row for row, text in enumerate(names) if text]
    for start, end in pairwise([*written, rows]):
        if in_blocks or (end < rows and names[end] == names[start]):
            names[start:end] = [names[start]] * (end - start)
    return names


def fill_blocks(columns: Columns, design: Sequence[str], mix: str | None) -> Columns:
    """Those of the `design` columns that are written on each mix's first row only, filled down.

    A row carries on the mix above if its name is blank; or else if its design is, and it has no
    other name.
    """
    if mix is None and len(design) < 2:
        return {}
    keys = [columns[name] for name in ([mix] if mix else design)]
    follows = [all(map(cells.is_empty, row)) for row in zip(*keys, strict=True)]
    if mix and not any(follows):
        follows = _repeats_name_only(columns, design, cells.strings(columns[mix]))
    if follows[0] or not any(follows):
        return {}
    heads = np.maximum.accumulate(np.where(follows, 0, np.arange(len(follows))))
    return {
        name: [columns[name][head] for head in heads]
        for name in design
        if all(cells.is_empty(columns[name][row]) for row in np.flatnonzero(follows))
    }


def _repeats_name_only(columns: Columns, design: Sequence[str], names: list[str]) -> list[bool]:
    """The rows under one name in which most of the design is blank, always the same part."""
    repeats = [False] + [above == name for above, name in pairwise(names)]
    gappy = [columns[n] for n in design if any(map(cells.is_empty, compress(columns[n], repeats)))]
    if len(gappy) <= max(len(design) / 2, 1):
        return [False]
    return [
        same and all(map(cells.is_empty, row)) for same, *row in zip(repeats, *gappy, strict=True)
    ]


def equal_rows(frame: pd.DataFrame) -> np.ndarray:
    """A number per row, from 0 in order of appearance, shared by rows with equal cells."""
    return pd.factorize(_cell_hashes(frame).sum(axis=1))[0]


def name_mixes(design: pd.DataFrame, given: list[str], sources: list[str]) -> list[str]:
    """A name per row: the `given` one, or else one shared by the rows with equal `design`."""
    homes = Counter(mix for mix, _ in set(zip(given, sources, strict=True)))
    names = [
        f"{source}: {mix}" if mix and source and homes[mix] > 1 else mix
        for mix, source in zip(given, sources, strict=True)
    ]
    if all(names):
        return names
    codes = equal_rows(design).tolist()
    by_design = {code: name for code, name in zip(codes, names, strict=True) if name}
    word = "unnamed mix" if by_design else "mix"
    for code, source in zip(codes, sources, strict=True):
        by_design.setdefault(code, f"{source}: " * bool(source) + f"{word} {code + 1}")
    return [name or by_design[code] for code, name in zip(codes, names, strict=True)]


def drifting_inputs(design: pd.DataFrame, cycles: np.ndarray) -> list[str]:
    """Inputs that change along a mix's curve, and so cut it into several apparent mixes.

    Without such an input, pieces of a curve join up. Without a true ingredient, whole curves
    fall on top of each other instead, with several readings at the same cycles.
    """
    hashes = _cell_hashes(design)
    whole = hashes.sum(axis=1)
    pieces = pd.factorize(whole)[0]
    for suspects in _suspects(hashes, cycles):
        joined = pd.factorize(whole - hashes[:, suspects].sum(axis=1))[0]
        if joined.max() < pieces.max() and _rejoins_curves(joined, pieces, cycles):
            found = design.columns[suspects].tolist()
            return found + drifting_inputs(design.drop(columns=found), cycles)
    return []


def _cell_hashes(frame: pd.DataFrame) -> np.ndarray:
    """(rows, columns) random integers, so that a row's sum stands for any choice of its cells."""
    rng = np.random.default_rng(0)
    hashes = np.empty(frame.shape, np.uint64, order="F")
    for position, (_, column) in enumerate(frame.items()):
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        hashes[:, position] = rng.integers(2**64, size=len(distinct), dtype=np.uint64)[codes]
    return hashes


def _suspects(hashes: np.ndarray, cycles: np.ndarray) -> Iterator[list[int]]:
    """Each column alone, then those that change down the file, then those that seldom repeat."""
    distinct = np.array([len(pd.unique(column)) for column in hashes.T])
    yield from ([position] for position in np.argsort(-distinct, kind="stable").tolist())
    steps = np.flatnonzero(np.diff(cycles) > 0)
    if len(steps) > 0.6 * len(cycles):  # the rows run along the curves
        changes = (hashes[steps] != hashes[steps + 1]).sum(axis=0)
        yield np.flatnonzero(changes > 0.05 * len(steps)).tolist()
    yield np.flatnonzero(2 * distinct > len(cycles)).tolist()


def _rejoins_curves(joined: np.ndarray, pieces: np.ndarray, cycles: np.ndarray) -> bool:
    """Whether a good share of the rows now lie in curves that had been in pieces."""
    rows = pd.DataFrame({"curve": joined, "piece": pieces, "cycles": cycles})
    points = rows.groupby(["curve", "cycles"])["piece"].agg(["size", "nunique"])
    curves = points.groupby("curve").agg(
        rows=("size", "sum"),
        points=("size", "size"),
        fewest=("size", "min"),
        most=("size", "max"),
        overlap=("nunique", "max"),
    )
    count = rows.groupby("curve")["piece"].nunique()
    end_to_end = curves["overlap"] == 1
    replicates = curves["fewest"].eq(curves["most"]) & curves["most"].le(6)
    weighed_singly = replicates & (count >= 0.7 * curves["rows"])
    rejoined = curves["rows"][(count > 1) & (curves["points"] >= 3) & (end_to_end | weighed_singly)]
    return bool(len(rejoined) >= 2 and rejoined.sum() >= 0.15 * len(rows))
