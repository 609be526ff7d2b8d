"""What makes a mix one that a plant can batch: 1 m³, round amounts, ratios that agree."""

import numpy as np
import pandas as pd

from ftd_ray.concrete.ingredients import BINDERS
from ftd_ray.concrete.units import dimension
from ftd_ray.data import Column, Finding, TableSpec
from ftd_ray.design.recipes.derived import Identity, decimals, find_formulas
from ftd_ray.design.recipes.factors import Factors
from ftd_ray.design.recipes.holding import Held
from ftd_ray.design.recipes.volume import find_volume

Mixes = dict[str, np.ndarray]
_MOST_CODES = 6
"""A column of so few whole numbers, such as a sieve size, takes no values between them."""
_PASSES = 12
_TOLERANCE = 0.004
"""The share of the volume, or of a fixed ratio, that rounding the amounts can cost."""
_LEEWAY = 0.25
"""How far aggregates may leave their tested range, if 1 m³ cannot be filled within it."""


class Batching:
    """The rules that follow from `tested`, which has a row per mix, and from what is `held`.

    Inputs stay within their tested range. With `beyond`, the user's range replaces that.
    """

    def __init__(
        self, spec: TableSpec, tested: pd.DataFrame, held: Held, factors: Factors, beyond: bool
    ) -> None:
        self._held, self._spec = held, spec
        numbers = [c for c in spec.inputs if c.name in tested and c.kind == "number"]
        self._defined = [each.name for each in spec.formulas if each.name in tested]
        numbers = [c for c in numbers if not c.condition or c.name in self._defined]
        amounts = [column for column in numbers if _is_amount(column, factors)]
        self.tested = tested.fillna({c.name: _for_blank(c, tested[c.name]) for c in amounts})
        values = as_arrays(self.tested)

        self._formulas = find_formulas(
            self.tested, [c for c in numbers if c.name not in self._defined]
        )
        derived = {*self._formulas, *self._defined}
        amounts = [column for column in amounts if column.name not in derived]
        others = [column for column in numbers if column not in amounts]
        self._volume, self._yield, finding = find_volume(values, amounts, others, factors.density)
        self.findings = [finding, *_formula_notes(self._formulas)]
        self._water_ratio = _water_ratio(amounts, values, {*held.fixed, *held.ranges})

        codes = [c for c in others if c.name not in derived and _is_code(c, values[c.name])]
        self._steps = {c.name: _step(c, values[c.name]) for c in numbers if c not in codes}
        self.bounds = {name: self._bounds(name, values[name], beyond) for name in self._steps}
        """The bounds of each input that varies by degrees."""
        self.free = [n for n in self.bounds if n not in held.fixed and n not in derived]
        """The inputs that a search may set."""
        movable = [column for column in amounts if column.name in self.free]
        aggregates = [column for column in movable if column.ingredient == "aggregate"]
        self._fillers = [column.name for column in aggregates or movable]
        if len(self.settle(values)) < len(tested) / 4:
            for name in set(self._fillers) - set(held.ranges):
                low, high = self.bounds[name]
                self.bounds[name] = low * (1 - _LEEWAY), high * (1 + _LEEWAY)

    def settle(self, mixes: Mixes) -> pd.DataFrame:
        """Make `mixes` fit to batch, and drop those that cannot be."""
        count, fixed = len(next(iter(mixes.values()))), self._held.fixed
        mixes = mixes | {name: np.full(count, value) for name, value in fixed.items()}
        for _ in range(_PASSES):
            mixes |= {name: mixes[name].clip(*self.bounds[name]) for name in self.free}
            for name, formula in self._formulas.items():
                if name in fixed or name in self._held.ranges:
                    self._meet(mixes, formula, self.bounds[name])
            for name in self._defined:
                if name in fixed or name in self._held.ranges:
                    self._approach(mixes, name)
            self._fill(mixes)
        mixes |= {name: self._rounded(name, mixes[name]) for name in self.free}

        valid = np.ones(count, bool)
        for name, formula in self._formulas.items():
            exact, step = formula(mixes), self._steps[name] / (10 if formula.denominator else 1)
            if name in fixed:
                valid &= np.isclose(exact, fixed[name], _TOLERANCE, step)
            else:
                mixes[name] = _to_step(exact, step)
                valid &= (mixes[name] >= self.bounds[name][0]) & (
                    mixes[name] <= self.bounds[name][1]
                )
        defined = self._spec.worked_out(mixes)
        for name in self._defined:
            mixes[name], (low, high) = defined[name], self.bounds[name]
            slack = _TOLERANCE * abs(low) + 1e-9 if name in fixed else self._steps[name] / 2
            valid &= (mixes[name] >= low - slack) & (mixes[name] <= high + slack)
        for name, (low, high) in self._held.ranges.items():
            valid &= (mixes[name] >= low) & (mixes[name] <= high)
        if self._volume:
            valid &= np.abs(self._volume(mixes) / self._yield - 1) <= _TOLERANCE
        if self._water_ratio:
            formula, low, high = self._water_ratio
            valid &= (formula(mixes) >= low) & (formula(mixes) <= high)
        return pd.DataFrame(mixes)[valid].reset_index(drop=True)

    def _meet(self, mixes: Mixes, formula: Identity, bounds: tuple[float, float]) -> None:
        """Bring a derived input within `bounds`, by scaling the parts that are free."""
        value, wanted = (
            v - formula.constant for v in (formula(mixes), formula(mixes).clip(*bounds))
        )
        factor = np.divide(wanted, value, np.ones(len(value)), where=value != 0)
        above = [name for name in formula.numerator if name in self.free]
        below = [name for name in formula.denominator if name in self.free]
        for name in above or below:
            mixes[name] = mixes[name] * (factor if above else 1 / np.maximum(factor, 1e-9))

    def _approach(self, mixes: Mixes, name: str) -> None:
        """Bring a defined input toward its bounds, by one Newton step in a part that is free."""
        value = self._spec.worked_out(mixes)[name]
        for part in sorted(self.free, key=lambda part: part in self._fillers):
            step = self._steps[part]
            slope = (self._spec.worked_out(mixes | {part: mixes[part] + step})[name] - value) / step
            with np.errstate(divide="ignore", invalid="ignore"):
                moved = mixes[part] + (value.clip(*self.bounds[name]) - value) / slope
            if (movable := np.isfinite(moved)).any():
                mixes[part] = np.where(movable, moved.clip(*self.bounds[part]), mixes[part])
                value = self._spec.worked_out(mixes)[name]

    def _fill(self, mixes: Mixes) -> None:
        """Scale the aggregates to the volume that is left, as the absolute volume method does."""
        if self._volume and self._fillers:
            own = sum(self._volume.per_unit[name] * mixes[name] for name in self._fillers)
            factor = 1 + (self._yield - self._volume(mixes)) / np.maximum(own, 1e-9)
            mixes |= {name: mixes[name] * factor for name in self._fillers}

    def _bounds(self, name: str, tested: np.ndarray, beyond: bool) -> tuple[float, float]:
        if name in self._held.fixed:
            return (float(self._held.fixed[name]),) * 2
        slack = self._steps[name] if name in self._formulas else 0  # for tested values' rounding
        known = np.array([np.nanmin(tested) - slack, np.nanmax(tested) + slack])
        known = np.maximum(known, min(np.nanmin(tested), 0))
        asked = self._held.ranges.get(name, known)
        ends = known.clip(*asked)
        if beyond or ends[0] == ends[1]:
            ends = np.where(np.isfinite(asked), asked, ends)
        return float(ends[0]), float(ends[1])

    def _rounded(self, name: str, values: np.ndarray) -> np.ndarray:
        """The nearest round values within the bounds; if there is none, a bound."""
        (low, high), step = self.bounds[name], self._steps[name]
        rounded = _to_step(values.clip(low, high), step)
        inward = step * (1 * (rounded < low) - (rounded > high))
        return np.asarray(_to_step(rounded + inward, step).clip(low, high))


def as_arrays(mixes: pd.DataFrame) -> Mixes:
    return {str(name): column.to_numpy() for name, column in mixes.items()}


def _to_step(values: np.ndarray, step: float) -> np.ndarray:
    return np.asarray((np.rint(values / step) * step).round(9) + 0)


def _step(column: Column, tested: np.ndarray) -> float:
    """5 kg of aggregate, 1 kg of binder or water, and otherwise two or three figures."""
    largest = np.nanmax(np.abs(tested), initial=0) or 1
    if column.ingredient == "aggregate" and largest >= 200:
        return 5
    if column.ingredient in ("water", *BINDERS) and largest >= 20:
        return 1
    third_figure = 10.0 ** (np.floor(np.log10(largest)) - 2)
    written = 10.0 ** -(decimals(tested) + (1 if column.ingredient else 0))
    return float(min(np.clip(written, third_figure, 10 * third_figure), 1))


def _is_amount(column: Column, factors: Factors) -> bool:
    unit = dimension(column.unit)
    return unit != "share" and bool(
        column.ingredient or column.name in factors.names or unit == "content"
    )


def _for_blank(column: Column, tested: pd.Series) -> float:
    """No concrete lacks water or cement. Any other blank amount means none."""
    return float(tested.median()) if column.ingredient in ("water", "cement") else 0.0


def _is_code(column: Column, tested: np.ndarray) -> bool:
    values = tested[~np.isnan(tested)]
    few = len(np.unique(values)) <= min(_MOST_CODES, len(values) / 2)
    return bool(few and not column.proportion and (values % 1 == 0).all())


def _water_ratio(
    amounts: list[Column], tested: Mixes, asked: set[str]
) -> tuple[Identity, float, float] | None:
    """Water over binder, and its tested range: outside it a mix may not even be placeable."""
    water = {column.name: 1.0 for column in amounts if column.ingredient == "water"}
    binder = tuple(column.name for column in amounts if column.ingredient in BINDERS)
    if not water or not binder or asked & {*water}:
        return None
    ratios = (formula := Identity(water, binder))(tested)
    return formula, 0.99 * ratios.min(), 1.01 * ratios.max()


def _formula_notes(formulas: dict[str, Identity]) -> list[Finding]:
    words = "; ".join(f"{name} = {formula}" for name, formula in formulas.items())
    message = f"These inputs follow from others: {words}."
    return [Finding(level="note", kind="derived", message=message)] if formulas else []
