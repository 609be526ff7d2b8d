"""What a reading is divided by: a test area, an initial mass or an initial frequency."""

import numpy as np
import pandas as pd

from ftd_ray.concrete.units import convert, convertible, dimension
from ftd_ray.data import headers
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.values import fact_amount


def reference(draft: Draft, quantity: str, unit: str) -> np.ndarray | None:
    """Per row, one of `REFERENCES` in `unit`: from an option, a column or a fact."""
    if given := getattr(draft.options, quantity, None):
        own = "mm2" if quantity == "area" else "g"
        return _in_unit(np.full(len(draft.sheet), given), own, unit)
    specimens = [draft.rows["curve"], draft.rows["specimen"]]
    for name in draft.holding(quantity):
        values = pd.Series(_in_unit(*draft.measured(name), unit))
        values = values.fillna(values.groupby(specimens).transform("first"))
        return np.asarray(values.fillna(values.groupby(specimens[0]).transform("first")))
    weighed = draft.holding("mass") if quantity == "initial_mass" else []
    for name in weighed:
        values = pd.Series(_in_unit(*draft.measured(name), unit)).where(draft.cycles == 0)
        if values.notna().any() and dimension(draft.columns[name].unit) == "mass":
            return np.asarray(values.groupby(specimens).transform("mean"))
    return _from_facts(draft, quantity, unit)


def _from_facts(draft: Draft, quantity: str, unit: str) -> np.ndarray | None:
    """Per row, what a line above the table states, such as "Test area: 22,500 mm²"."""
    by_mix = {}
    for mix, facts in draft.sheet.facts.items():
        for name in headers.find(facts, quantity):
            if amount := fact_amount(name, facts[name]):
                by_mix[mix] = _in_unit(np.array(amount[0]), amount[1], unit)
    if not by_mix:
        return None
    return np.array([by_mix.get(mix, by_mix.get("", np.nan)) for mix in draft.rows["mix"]])


def _in_unit(values: np.ndarray, own: str, unit: str) -> np.ndarray:
    """Values with no unit of their own are taken to be in `unit`."""
    return convert(values, own, unit) if convertible(own, unit) else values
