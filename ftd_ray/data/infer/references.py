"""What a reading is set against, such as a test area, an initial mass or a gauge length."""

import numpy as np
import pandas as pd

from ftd_ray.concrete.units import convert, convertible, dimension
from ftd_ray.data import headers
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.values import fact_amount

_OPTION_UNITS = {"area": "mm2", "initial_mass": "g", "gauge_length": "mm", "coupling_time": "µs"}


def reference(draft: Draft, quantity: str, unit: str) -> np.ndarray | None:
    """Per row, one of `REFERENCES` in `unit`: from an option, a column or a fact."""
    if (given := getattr(draft.options, quantity, None)) is not None:
        return _in_unit(np.full(len(draft.sheet), given), _OPTION_UNITS[quantity], unit)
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
        stated = [name for name in facts if _states(name, facts[name], quantity)]
        for name in stated if len(stated) == 1 else headers.find(stated, quantity):
            if amount := fact_amount(name, facts[name]):
                by_mix[mix] = _in_unit(np.array(amount[0]), amount[1], unit)
    if not by_mix:
        return None
    return np.array([by_mix.get(mix, by_mix.get("", np.nan)) for mix in draft.rows["mix"]])


def _states(name: str, text: str, quantity: str) -> bool:
    """Whether a fact is this reference. An area is known by its unit, in any language."""
    if quantity == "area" and not headers.meaning(name) and (amount := fact_amount(name, text)):
        return dimension(amount[1]) == "area"
    return headers.meaning(name) == quantity


def _in_unit(values: np.ndarray, own: str, unit: str) -> np.ndarray:
    """Values with no unit of their own are taken to be in `unit`."""
    return convert(values, own, unit) if convertible(own, unit) else values
