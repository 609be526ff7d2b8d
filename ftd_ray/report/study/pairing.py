"""Runs set against each other, on the held-out predictions of the rows that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ftd_ray.data import Target, UserError
from ftd_ray.evaluation.comparison import LEVEL, holm, paired_tests
from ftd_ray.predictor import Run
from ftd_ray.report.study.scores import ranked, repeated

Standing = Literal["reference", "better", "worse", "unclear", "not comparable", "unpaired"]
Caveat = Literal[
    "other-target",
    "other-holdout",
    "other-rows",
    "shared-rows",
    "other-folds",
    "other-fold-count",
    "other-groups",
    "few-groups",
]
_UNEQUAL_TASKS = {"other-fold-count", "other-groups"}
"""With one of these, a run may have the lower error only because its test was easier."""


@dataclass(frozen=True, eq=False)
class Entrant:
    """One model of one run, on one target."""

    name: str
    run: Run
    target: Target
    model: str

    @property
    def holdout(self) -> str:
        return self.run.summary.holdout

    @property
    def rmse(self) -> float:
        """The run's own headline score, on all of its rows."""
        return float(ranked(self.run, self.target, self.holdout).loc[self.model, "rmse"])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        found = repeated(self.run, self.target, self.holdout)
        if self.model not in (models := found["model"].unique()):
            message = f"{self.name} has no scores of {self.model!r}; it has {', '.join(models)}"
            raise UserError(message, kind="no-model", option="model")
        return found[found["model"] == self.model]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The `measured`, `fold` and `group` of each scored row in the first repeat, by row."""
        return self.predictions[self.predictions["repeat"] == 0].set_index("row").sort_index()


@dataclass(frozen=True)
class Pairing:
    """How an entrant stands against its reference. A negative `difference` favours the entrant."""

    entrant: Entrant
    standing: Standing
    reference: Entrant | None = None
    caveats: tuple[Caveat, ...] = ()
    shared_rows: int = 0
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan
    """Holm's p-value, adjusted for every test in the same comparison."""


def pair_runs(runs: Mapping[str, Run], model: str) -> list[Pairing]:
    """Each run on each of its targets, against the first run on the same rows.

    Failing that, it is set against the first run that shares some of its rows.
    """
    entrants = [
        Entrant(name, run, target, model)
        for name, run in runs.items()
        for target in run.table.spec.targets
    ]
    pairings = [_place(each, entrants[:at]) for at, each in enumerate(entrants)]
    tested = [at for at, each in enumerate(pairings) if not np.isnan(each.p)]
    for at, p in zip(tested, holm(np.array([pairings[at].p for at in tested])), strict=True):
        pairings[at] = _judged(replace(pairings[at], p=p))
    references = {each.reference for each in pairings}
    return [
        replace(each, standing="reference")
        if each.standing == "unpaired" and each.entrant in references
        else each
        for each in pairings
    ]


def _place(entrant: Entrant, earlier: list[Entrant]) -> Pairing:
    measured = entrant.rows["measured"].to_numpy()
    others = [each for each in earlier if each.name != entrant.name]
    if not others:
        return Pairing(entrant, "unpaired")
    if not (on_target := [each for each in others if each.target.name == entrant.target.name]):
        return Pairing(entrant, "unpaired", caveats=("other-target",))
    if not (alike := [each for each in on_target if each.holdout == entrant.holdout]):
        return Pairing(entrant, "unpaired", caveats=("other-holdout",))
    for reference in alike:
        if np.array_equal(measured, reference.rows["measured"]):
            return _pair(entrant, reference, entrant.rows.index, reference.rows.index)
    for reference in alike:
        own, theirs = _shared_rows(entrant, reference)
        if len(own):
            return _pair(entrant, reference, own, theirs)
    return Pairing(entrant, "unpaired", caveats=("other-rows",))


def _shared_rows(first: Entrant, second: Entrant) -> tuple[pd.Index, pd.Index]:
    """The rows, of each in turn, that agree in the measurement and in every input that both use."""
    ours, theirs = first.run.table.spec, second.run.table.spec
    kinds = {(column.name, column.kind) for column in theirs.inputs}
    common = [column.name for column in ours.inputs if (column.name, column.kind) in kinds]
    if not set(common) & set(ours.design_names):  # equal readings alone may be a coincidence
        return pd.Index([]), pd.Index([])

    def keyed(entrant: Entrant) -> pd.MultiIndex:
        cells = entrant.run.table.inputs.loc[entrant.rows.index, common]
        cells = pd.concat([cells, entrant.rows["measured"]], axis=1)
        key = pd.util.hash_pandas_object(cells, index=False)
        return pd.MultiIndex.from_arrays([key, key.groupby(key).cumcount()])

    places = keyed(second).get_indexer(keyed(first))
    return first.rows.index[places >= 0], second.rows.index[places[places >= 0]]


def _pair(entrant: Entrant, reference: Entrant, own: pd.Index, theirs: pd.Index) -> Pairing:
    """`own` and `theirs` are the same rows, as each of the two runs numbers them."""
    first, second = entrant.rows.loc[own], reference.rows.loc[theirs]
    caveats: list[Caveat] = []
    if len(own) < max(len(entrant.rows), len(reference.rows)):
        caveats.append("shared-rows")
    if not _split_alike(first["fold"], second["fold"]):
        caveats.append("other-folds")
        if entrant.rows["fold"].nunique() != reference.rows["fold"].nunique():
            caveats.append("other-fold-count")
        if entrant.holdout != "rows" and not _split_alike(first["group"], second["group"]):
            caveats.append("other-groups")
    groups = _joined(first["group"].to_numpy(), second["group"].to_numpy())

    def shared(each: Entrant, rows: pd.Index, role: str) -> pd.DataFrame:
        found = each.predictions[each.predictions["row"].isin(rows)]
        places = rows.get_indexer(found["row"])
        return found.assign(model=role, row=places, group=groups[places])

    both = [shared(entrant, own, "entrant"), shared(reference, theirs, "reference")]
    tests = paired_tests(pd.concat(both, ignore_index=True), [("entrant", "reference")])
    if tests.empty:
        return Pairing(entrant, "unclear", reference, (*caveats, "few-groups"), len(own))
    difference, low, high, p = tests.iloc[0][["difference", "low", "high", "p"]]
    found = Pairing(entrant, "unclear", reference, tuple(caveats), len(own), difference, low, high)
    if _UNEQUAL_TASKS.intersection(caveats):
        return replace(found, standing="not comparable")
    return replace(found, p=p)


def _judged(pairing: Pairing) -> Pairing:
    if pairing.p >= LEVEL:
        return pairing
    return replace(pairing, standing="better" if pairing.difference < 0 else "worse")


def _split_alike(first: pd.Series, second: pd.Series) -> bool:
    """Whether two labellings put the same rows together."""
    return np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Per row, a group that keeps the groups of both runs whole."""
    second = second + first.max() + 1
    links = coo_array((np.ones(len(first)), (first, second)), shape=(second.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][first])
