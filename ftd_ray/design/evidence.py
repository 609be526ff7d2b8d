"""How much a run's evidence lets a design promise."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import ndtr, ndtri

from ftd_ray.data import Finding, UserError, headers
from ftd_ray.design.goal import Goal, in_words, target_named
from ftd_ray.design.results import Results
from ftd_ray.evaluation.spread import LEAST_GROUPS

if TYPE_CHECKING:
    from ftd_ray.predictor import Predictor

SEARCH_ALLOWANCE = 0.0
"""In standard normal scores. Of many mixes, a search picks those that the model overrates."""
_SAME_MIX = 0.25
"""A distance within which two mixes are the same for a lab: 6% of one input's range."""
_ASK_SUGGEST = "`ftd suggest` chooses the tests that would help most."


def after_search(chance: np.ndarray) -> np.ndarray:
    """The chance of mixes that a search picked, from that of mixes that were given."""
    return np.asarray(ndtr(ndtri(chance) - SEARCH_ALLOWANCE))


class Evidence:
    """Refuses what a run cannot answer, and limits the chance by its skill and its readings."""

    def __init__(
        self, predictor: "Predictor", goal: Goal, objective: str | None, model: str
    ) -> None:
        self._predictor = predictor
        names = {objective, *(limit.subject for limit in goal.tested)}
        _check_answerable(predictor, goal, names, model)
        self.results = Results(predictor.run.table)
        self.radius = predictor.neighbours.usual_gap()
        """How far from a tested mix a design may lie."""
        self.findings = [f for f in predictor.cautions() if f.column in (None, *names)]
        self._unskilled = {f.column for f in self.findings if f.kind == "no-skill"}
        self.has_skill = not self._unskilled
        if self._unskilled:
            message = (
                "So this run cannot design a mix. These are tested mixes that come closest, each "
                f"with no more chance than any tested mix. {_ASK_SUGGEST}"
            )
            self.findings.append(Finding(level="warning", kind="no-design", message=message))

        failed, passed = (
            np.zeros(len(self.results.rows), bool),
            np.ones(len(self.results.rows), bool),
        )
        for limit in goal.tested:
            target = target_named(predictor.spec, limit.subject)
            values, share = self.results.at(target, limit.at)
            # Damage past its upper limit stays so, however soon the test ended.
            final = (share == 1) | (
                (share > 0) & ((">" in limit.sign) == (target.quantity == "modulus"))
            )
            failed |= final & ~limit.holds(values)
            passed &= (share == 1) & limit.holds(values)
        self._failed = KDTree(predictor.neighbours.tested[self.results.rows[failed]])
        self._passed = KDTree(predictor.neighbours.tested[self.results.rows[passed]])
        if not failed.any() or not passed.any():
            which, asked = "No" if not passed.any() else "Every", in_words(goal.tested)
            message = (
                f"{which} mix that was tested so far has met {asked}: is that in the table's unit?"
            )
            self.findings.append(Finding(level="warning", kind="one-sided", message=message))
        self._share_passed = (passed.sum() + 0.5) / (passed.sum() + failed.sum() + 1)

    def ceiling(self, mixes: pd.DataFrame) -> np.ndarray:
        """The most chance that each mix may be given.

        A mix that is all but one that failed its test gets an even chance at most. With no skill,
        no mix is known to beat the tested ones, so it gets at most the share of them that passed.
        """
        points = self._predictor.neighbours.points(mixes)
        failure, success = self._failed.query(points)[0], self._passed.query(points)[0]
        ceiling = np.where(failure <= np.minimum(success, _SAME_MIX), 0.5, 1)
        return ceiling if self.has_skill else np.minimum(ceiling, self._share_passed)


def _check_answerable(
    predictor: "Predictor", goal: Goal, names: set[str | None], model: str
) -> None:
    spec, table = predictor.spec, predictor.run.table
    if after := [column.name for column in spec.inputs if column.after_test]:
        message = f"this run needs {headers.listed(after)}, which no untested mix has"
        raise UserError(message, kind="after-test")
    if not spec.design_names:
        raise UserError("this run has no input that describes a mix", kind="no-inputs")
    spreads = predictor.run.summary.intervals[model]
    if any(spreads.get(name) is None for name in spec.target_names if name in names):
        message = f"a chance takes {LEAST_GROUPS} mixes or sources to calibrate. {_ASK_SUGGEST}"
        raise UserError(message, kind="no-interval")
    for limit in goal.tested if spec.cycles else ():
        read = table.inputs[spec.cycles][table.targets[limit.subject].notna()]
        target = target_named(spec, limit.subject)
        first = 0 if target.quantity else read.min()
        if not first <= limit.at <= read.max() or (target.quantity and not limit.at):
            message = (
                f"{limit.text!r} is judged at {spec.cycles} = {limit.at:g}, but the run has seen "
                f"{read[read > 0].min():g} to {read.max():g}, so it can give no chance"
            )
            raise UserError(message, kind="untested-moment")
