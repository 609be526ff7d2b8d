"""Inputs that follow from others, such as w/b or the total binder, found from their values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations, compress, product

import numpy as np
import pandas as pd

from ftd_ray.concrete.ingredients import BINDERS
from ftd_ray.data import Column

_MOST_MIXES, _MOST_SINGLES, _MOST_COMBINED = 100, 30, 6
_SLIPS = 0.1
"""The share of a column's values that may disagree with its formula; real tables have slips."""


@dataclass(frozen=True)
class Identity:
    """A weighted sum of inputs, over a plain sum of inputs if there is a denominator."""

    numerator: dict[str, float]
    denominator: tuple[str, ...] = ()
    constant: float = 0
    """A number that is added, such as the 100 that shares add up to."""

    @property
    def parts(self) -> set[str]:
        return {*self.numerator, *self.denominator}

    def __call__(self, mixes: Mapping[str, np.ndarray]) -> np.ndarray:
        above = sum(weight * mixes[name] for name, weight in self.numerator.items())
        below = sum(mixes[name] for name in self.denominator) if self.denominator else 1
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.constant + np.where(above == 0, 0, above / below))

    def __str__(self) -> str:
        terms = [f"{w:.3g} × {name}".removeprefix("1 × ") for name, w in self.numerator.items()]
        if self.constant:
            return " - ".join([f"{self.constant:g}", *self.numerator])
        if not self.denominator:
            return " + ".join(terms)
        sums = (terms, self.denominator)
        return " / ".join(f"({' + '.join(each)})" if len(each) > 1 else each[0] for each in sums)


def find_formulas(mixes: pd.DataFrame, columns: list[Column]) -> dict[str, Identity]:
    """The formula of each of the numeric `columns` that the others determine in `mixes`."""
    sample = mixes.iloc[:: -(-len(mixes) // _MOST_MIXES)]
    values = {column.name: sample[column.name].to_numpy() for column in columns}
    varying = [c for c in columns if sample[c.name].nunique() > 2 and c.proportion != "air"]
    # A total of ingredients may itself be taken for one, and must not count in a later sum.
    varying.sort(key=lambda c: (not c.ingredient, np.nanmedian(values[c.name])))
    formulas: dict[str, Identity] = {}
    sums, ratios = (partial(_exact, ratio=ratio) for ratio in (False, True))
    ways: list[Callable[..., Identity | None]] = [sums, ratios, _fitted, _remainder]
    for way, column in product(ways, varying[: 2 * _MOST_SINGLES]):
        if column.name in formulas or any(column.name in f.parts for f in formulas.values()):
            continue
        others = [c for c in columns if c is not column and c.name not in formulas]
        if found := way(column, others, values):
            formulas[column.name] = found
    return formulas


def _exact(
    column: Column, others: list[Column], values: dict[str, np.ndarray], ratio: bool
) -> Identity | None:
    """The sum or the `ratio` of sums, as a fraction or in %, that agrees best with the column."""
    known = ~np.isnan(wanted := values[column.name])
    groups = _groups(others)
    if not groups or (ratio and column.ingredient) or np.count_nonzero(wanted[known]) < 3:
        return None
    sums = np.array([sum(values[name][known] for name in group) for group in groups])
    below = sums if ratio else np.ones((1, known.sum()))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.nan_to_num(sums / below[:, None], posinf=0, neginf=0)
    best, least = None, np.inf
    for scale in (1.0, 100.0):
        errors = np.abs(scale * ratios - wanted[known])
        wrong = (errors > _tolerance(wanted[known])).sum(axis=2)
        agree = wrong <= _SLIPS * np.count_nonzero(wanted[known])
        typical = np.where(agree, errors.mean(axis=2), np.inf)
        under, over = np.unravel_index(typical.argmin(), typical.shape)
        if typical[under, over] < least and (len(groups[over]) > 1 or not column.ingredient):
            least = typical[under, over]
            best = Identity(dict.fromkeys(groups[over], scale), groups[under] if ratio else ())
    return best


def _fitted(column: Column, others: list[Column], values: dict[str, np.ndarray]) -> Identity | None:
    """A water ratio by the table's own reckoning, or a weighted sum such as a CO2 column."""
    wanted, amounts = values[column.name], [c for c in others if c.ingredient]
    known = ~np.isnan(wanted)
    if column.proportion == "water_ratio":
        water, cement = (_of_kind(amounts, kind) for kind in ("water", "cement"))
        if not water or not cement:
            return None
        ratios = [
            Identity(dict.fromkeys(water, 1), b) for b in (cement, _of_kind(amounts, *BINDERS))
        ]
        ratio = min(ratios, key=lambda ratio: np.nanmedian(np.abs(ratio(values) - wanted)))
        scale = float(np.nanmedian(wanted / np.maximum(ratio(values), 1e-9)))
        return Identity(dict.fromkeys(water, scale), ratio.denominator)
    if column.ingredient or not amounts or np.count_nonzero(wanted[known]) < 2 * len(amounts) + 2:
        return None
    parts = np.column_stack([values[c.name][known] for c in amounts])
    weights = np.linalg.lstsq(parts, wanted[known])[0]
    if np.std(parts @ weights - wanted[known]) > 0.03 * np.std(wanted[known]):
        return None
    return Identity({c.name: float(w) for c, w in zip(amounts, weights, strict=True)})


def _remainder(
    column: Column, others: list[Column], values: dict[str, np.ndarray]
) -> Identity | None:
    """What the other shares leave of a whole, as when the binders are given in %."""
    wanted = values[column.name]
    names = [c.name for c in others if c.unit == column.unit and np.ptp(values[c.name]) > 0]
    if column.ingredient or not names or len(wanted) < len(names) + 3 or np.isnan(wanted).any():
        return None
    parts = np.column_stack([values[name] for name in names])
    shares = np.linalg.lstsq(parts - parts.mean(axis=0), wanted.mean() - wanted)[0] > 0.5
    total = wanted + parts[:, shares].sum(axis=1)
    whole = next((whole for whole in (1, 100) if np.allclose(total, whole, 0.011)), None)
    if not whole or not shares.any():
        return None
    return Identity(dict.fromkeys(compress(names, shares), -1.0), constant=whole)


def _groups(columns: list[Column]) -> list[tuple[str, ...]]:
    """The sums that engineers form, the simplest first."""
    plain = sorted((c for c in columns if not c.proportion), key=lambda c: not c.ingredient)
    groups: list[tuple[str, ...]] = [(column.name,) for column in plain[:_MOST_SINGLES]]
    for kinds in (BINDERS, ("addition",), ("aggregate",), ("water", "plasticiser", "activator")):
        names = _of_kind(plain, *kinds)
        sizes = range(2, len(names)) if len(names) <= _MOST_COMBINED else ()
        groups += [*(group for size in sizes for group in combinations(names, size)), names]
    groups += [_of_kind(plain, "water", *BINDERS), tuple(c.name for c in plain if c.ingredient)]
    return [group for group in dict.fromkeys(groups) if group]


def total_of(kind: str, mixes: pd.DataFrame, ingredients: dict[str, str]) -> np.ndarray:
    """Each mix's amount of one kind of ingredient. A blank counts as 0."""
    names = [name for name, each in ingredients.items() if each == kind]
    return np.asarray(np.nansum(mixes[names].to_numpy(float), axis=1))


def _of_kind(columns: list[Column], *kinds: str) -> tuple[str, ...]:
    return tuple(column.name for column in columns if column.ingredient in kinds)


def _tolerance(values: np.ndarray) -> np.ndarray:
    """What rounding explains, but never so much that any formula would do."""
    rounding = 0.51 * 10.0 ** -decimals(values) + 0.005 * np.abs(values)
    return np.asarray(np.minimum(rounding, 0.4 * values.std()))


def decimals(values: np.ndarray) -> int:
    """How many decimals the values were written with, up to 6."""
    written = (d for d in range(6) if np.allclose(values.round(d), values, 0, 1e-9, equal_nan=True))
    return next(written, 6)
