"""The mixes that a search may propose: variations on tested ones, made fit to batch."""

import numpy as np
import pandas as pd

from ftd_ray.data import Column, Finding, TableSpec, UserError
from ftd_ray.design.batching import find_volume, rounding_step
from ftd_ray.design.derived import BINDERS, Formula, find_formulas
from ftd_ray.design.factors import Factors
from ftd_ray.design.holding import Held, hold_conditions, matching

Mixes = dict[str, np.ndarray]
_MOST_CODES = 6
"""A column of so few whole numbers, such as a sieve size, takes no values between them."""
_PASSES = 12
_VOLUME_TOLERANCE = 0.004
_LEEWAY = 0.25
"""How far aggregates may leave their tested range, if 1 m³ cannot be filled within it."""


class Space:
    """`tested` has one row per mix. With `beyond`, a range may reach past the tested values."""

    def __init__(
        self, spec: TableSpec, tested: pd.DataFrame, held: Held, factors: Factors, beyond: bool
    ) -> None:
        conditions, self.findings = hold_conditions(held, tested, spec)
        self._fixed, self._ranges = held.fixed | conditions, held.ranges
        numbers = [c for c in spec.inputs if c.name in tested and c.kind == "number"]
        numbers = [column for column in numbers if not column.condition]
        amounts = [c for c in numbers if _is_amount(c, factors)]
        tested = tested.fillna({c.name: _for_blank(c, tested[c.name]) for c in amounts})
        values = {name: column.to_numpy() for name, column in tested.items()}
        self._formulas = find_formulas(tested, numbers)
        amounts = [column for column in amounts if column.name not in self._formulas]
        others = [column for column in numbers if column not in amounts]
        self._volume, self._fill, finding = find_volume(values, amounts, others, factors.density)
        self.findings += [finding, *self._formula_notes()]

        codes = [c.name for c in others if not c.proportion and _is_code(tested[c.name])]
        codes = [name for name in codes if name not in self._formulas]
        self._steps = {
            c.name: rounding_step(c, values[c.name]) for c in numbers if c.name not in codes
        }
        self._free = [n for n in self._steps if n not in self._fixed and n not in self._formulas]
        self._kinds = [n for n in tested if n not in self._steps and n not in conditions]
        self._doses = {
            n: values[n][values[n] > 0].min() for n in self._free if _optional(values[n])
        }
        self._bounds = {name: self._limits(name, values[name], beyond) for name in self._steps}
        movable = [column for column in amounts if column.name in self._free]
        self._fillers = [c.name for c in movable if c.ingredient == "aggregate"]
        self._fillers = self._fillers or [column.name for column in movable]
        self._water_ratio = _water_ratio(amounts, values, {*held.fixed, *held.ranges})

        self.parents = matching(tested, {n: v for n, v in held.fixed.items() if n in self._kinds})
        if len(self.settle(self.parents)) < len(self.parents) / 4:
            for name in set(self._fillers) - set(held.ranges):
                low, high = self._bounds[name]
                self._bounds[name] = low * (1 - _LEEWAY), high * (1 + _LEEWAY)

    def start(self, count: int, step: float, rng: np.random.Generator) -> pd.DataFrame:
        """The tested mixes made fit to batch, and up to `count` variations on them."""
        some = self.parents.take(rng.permutation(len(self.parents))[: count // 2])
        mixes = pd.concat([self.settle(some), self.vary(self.parents, count, step, rng)])
        if mixes.empty:
            raise UserError(
                "no mix can be batched with these fixed inputs and ranges: amounts must fill "
                "1 m³, ratios must agree with their parts, and the rest stay in the tested range",
                kind="no-mix",
            )
        return mixes.drop_duplicates(ignore_index=True)

    def vary(
        self, parents: pd.DataFrame, count: int, step: float, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Up to `count` mixes: blends of like parents, with some inputs moved.

        A move is about `step` of an input's range. It adds no ingredient that both parents lack.
        """
        first, second = rng.integers(len(parents), size=(2, count))
        values = {name: column.to_numpy() for name, column in parents.items()}
        mixes = {name: column[first] for name, column in values.items()}
        share = rng.uniform(-0.2, 0.6, count) * (rng.random(count) < 0.5)
        for name in self._kinds:
            share *= mixes[name] == values[name][second]
        for name in self._free:
            low, high = self._bounds[name]
            value = mixes[name] + share * np.nan_to_num(values[name][second] - mixes[name])
            move = rng.normal(0, step * (high - low), count) * (rng.random(count) < 0.6)
            if dose := self._doses.get(name):
                dose = min(dose, high / 4) if name in self._ranges else dose
                value = np.where(value < dose / 2, 0, np.maximum(value + move, dose))
            else:
                value = value + move
            if name in self._ranges:
                value = np.where(rng.random(count) < step, rng.uniform(low, high, count), value)
            mixes[name] = value
        return self._settled(mixes)

    def settle(self, mixes: pd.DataFrame) -> pd.DataFrame:
        """Those of `mixes` that can be made fit to batch, so made."""
        return self._settled({str(name): column.to_numpy() for name, column in mixes.items()})

    def _settled(self, mixes: Mixes) -> pd.DataFrame:
        count = len(next(iter(mixes.values())))
        mixes |= {name: np.full(count, value) for name, value in self._fixed.items()}
        for _ in range(_PASSES):
            mixes |= {name: mixes[name].clip(*self._bounds[name]) for name in self._free}
            for name in self._formulas.keys() & {*self._fixed, *self._ranges}:
                self._meet(mixes, self._formulas[name], self._bounds[name])
            self._fill_up(mixes)
        mixes |= {name: self._rounded(mixes[name], self._steps[name]) for name in self._free}

        valid = np.ones(count, bool)
        for name, formula in self._formulas.items():
            exact, step = formula(mixes), self._steps[name]
            if name in self._fixed:
                valid &= np.isclose(exact, self._fixed[name], 0.004, step / 10)
            else:
                mixes[name] = self._rounded(exact, step / 10 if formula.denominator else step)
        for name, (low, high) in (self._ranges | self._bounds).items():
            blank = np.isnan(mixes[name]) & (name not in self._ranges)
            valid &= blank | ((mixes[name] >= low) & (mixes[name] <= high))
        if self._volume:
            valid &= np.abs(self._volume(mixes) / self._fill - 1) <= _VOLUME_TOLERANCE
        if self._water_ratio:
            formula, low, high = self._water_ratio
            valid &= (formula(mixes) >= low) & (formula(mixes) <= high)
        return pd.DataFrame(mixes)[valid].reset_index(drop=True)

    def _meet(self, mixes: Mixes, formula: Formula, bounds: tuple[float, float]) -> None:
        """Bring a derived input within `bounds`, by scaling the parts that are free."""
        value = formula(mixes)
        factor = np.divide(value.clip(*bounds), value, np.ones(len(value)), where=value > 0)
        above = [name for name in formula.numerator if name in self._free]
        below = [name for name in formula.denominator if name in self._free]
        for name in above or below:
            mixes[name] = mixes[name] * (factor if above else 1 / np.maximum(factor, 1e-9))

    def _fill_up(self, mixes: Mixes) -> None:
        """Scale the aggregates to the volume that is left, as the absolute volume method does."""
        if self._volume and self._fillers:
            own = sum(self._volume.per_unit[name] * mixes[name] for name in self._fillers)
            factor = 1 + (self._fill - self._volume(mixes)) / np.maximum(own, 1e-9)
            mixes |= {name: mixes[name] * factor for name in self._fillers}

    def _limits(self, name: str, tested: np.ndarray, beyond: bool) -> tuple[float, float]:
        if name in self._fixed:
            return (float(self._fixed[name]),) * 2
        low, high = np.nanmin(tested), np.nanmax(tested)
        asked = self._ranges.get(name, (low, high))
        if beyond or asked[0] > high or asked[1] < low:
            low, high = np.where(np.isfinite(asked), asked, np.clip([low, high], *asked))
        elif name in self._formulas and name not in self._ranges:
            low, high = low - self._steps[name], high + self._steps[name]
            asked = low, high
        low, high = max(low, asked[0], 0 if np.nanmin(tested) >= 0 else low), min(high, asked[1])
        if name in self._free:
            step = self._steps[name]
            inner = round(np.ceil(low / step - 1e-9) * step, 9), round(high // step * step, 9)
            if inner[0] <= inner[1]:
                return inner[0], max(inner[1], round(np.floor(high / step + 1e-9) * step, 9))
            self._steps[name] = 1e-6  # no round amount lies in so narrow a range
        return float(low), float(high)

    @staticmethod
    def _rounded(values: np.ndarray, step: float) -> np.ndarray:
        return np.asarray((np.rint(values / step) * step).round(9) + 0)

    def _formula_notes(self) -> list[Finding]:
        words = "; ".join(f"{name} = {formula}" for name, formula in self._formulas.items())
        message = f"These inputs follow from others: {words}."
        return [Finding(level="note", kind="derived", message=message)] * bool(self._formulas)


def _is_amount(column: Column, factors: Factors) -> bool:
    if column.unit == "%":
        return False
    return bool(column.ingredient or column.name in factors.names or column.unit == "kg/m3")


def _for_blank(column: Column, tested: pd.Series) -> float:
    """No concrete lacks water or cement. Any other blank amount means none."""
    return float(tested.median()) if column.ingredient in ("water", "cement") else 0.0


def _is_code(tested: pd.Series) -> bool:
    values = tested.dropna()
    few = values.nunique() <= min(_MOST_CODES, len(values) / 2)
    return bool(few and (values % 1 == 0).all())


def _optional(values: np.ndarray) -> bool:
    return bool(np.nanmin(values) == 0 < np.nanmax(values))


def _water_ratio(
    amounts: list[Column], tested: Mixes, asked: set[str]
) -> tuple[Formula, float, float] | None:
    """Water over binder, and its tested range: outside it a mix may not even be placeable."""
    water = {column.name: 1.0 for column in amounts if column.ingredient == "water"}
    binder = tuple(column.name for column in amounts if column.ingredient in BINDERS)
    if not water or not binder or asked & {*water}:
        return None
    ratios = (formula := Formula(water, binder))(tested)
    return formula, 0.99 * ratios.min(), 1.01 * ratios.max()
