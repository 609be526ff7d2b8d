"""The next mixes to test, from the results so far and with no study."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.concrete.damage import bounded
from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.expressions.tree import evaluate
from ftd_ray.data import Finding, Remedy, Source, Table, TableSpec, UserError, headers
from ftd_ray.data.errors import checked
from ftd_ray.data.mixes import equal_rows
from ftd_ray.design.advice import Advice, beside, notes
from ftd_ray.design.goal import (
    Goal,
    better_side,
    find_objective,
    read_goal,
    target_named,
)
from ftd_ray.design.options import SuggestOptions
from ftd_ray.design.recipes.derived import total_of
from ftd_ray.design.recipes.factors import read_factors
from ftd_ray.design.recipes.holding import check_varies, read_held
from ftd_ray.design.recipes.space import Space
from ftd_ray.design.suggest.acquisition import Acquisition
from ftd_ray.design.suggest.campaign import read_campaign
from ftd_ray.design.suggest.surrogate import Kernel, Surrogate, midranks
from ftd_ray.design.tested import TestedMixes

LEAST_RESULTS, MOST_RESULTS = 4, 3000
_DRAWN = 2000
_WATER_RATIO_TREND = 0.4
"""The correlation that is expected, before any test, between a low w/b and a good result."""
_LEAST_PROGRESS = 0.25
"""A frost test that has run a smaller share of the way says too little about its end."""


def suggest(table: Source | Table, **options: Any) -> pd.DataFrame:
    """The next mixes to test, best first. `options` are the fields of `SuggestOptions`."""
    return next_tests(table, **options).rows


def next_tests(table: Source | Table, **options: Any) -> Advice:
    """The rows that `suggest` gives, with their findings."""
    settings = checked(SuggestOptions, options)
    campaign = read_campaign(table, settings)
    spec, listed, results = campaign.table.spec, campaign.candidates, TestedMixes(campaign.table)
    held, factors = (
        read_held(settings, spec, listed and listed.inputs),
        read_factors(settings.factors, spec),
    )
    goal = read_goal(settings, campaign.table, factors, campaign.at if held.at is None else held.at)
    objective = find_objective(settings, goal)
    if not goal.tested and objective not in spec.target_names:
        message = f"say what {spec.target_names[0]!r} must reach"
        raise UserError(message, kind="no-requirement", option="require")

    if listed:
        pool, fixed = listed.inputs[spec.design_names], held.fixed
        whole, findings = _whole_recipes(pool, spec)
    else:
        space = Space(spec, results.mixes, held, factors, beyond=True)
        pool, fixed = space.draw(_DRAWN, 0.35, np.random.default_rng(settings.seed)), space.fixed
        whole, findings = np.ones(len(pool), bool), space.findings
    check_varies(objective, settings, fixed)
    mixes = pd.concat([results.mixes, campaign.planned[spec.design_names], pool], ignore_index=True)
    offset = len(mixes) - len(pool)
    new = ~pd.Series(equal_rows(mixes)).duplicated().to_numpy()
    allowed = goal.allows(mixes)
    candidates = offset + np.flatnonzero((new & allowed)[offset:] & held.allows(pool) & whole)
    if not len(candidates):
        raise UserError("every mix is tested, being tested or ruled out", kind="no-mix")
    fits = _Fits(results, mixes, goal)
    acquisition = fits.acquisition(objective, -1 if settings.minimise else 1, allowed)
    running = np.flatnonzero(new[:offset] & ~fits.used[:offset])
    if not acquisition.can_improve(candidates):
        message = f"No untested mix has a better {objective} than one that has already passed."
        remedies = () if listed else (Remedy("look beyond the tested amounts", "range"),)
        findings.append(
            Finding(level="warning", kind="no-gain", message=message, remedies=remedies)
        )
    chosen = acquisition.choose(candidates, running, settings.count)

    findings = [*campaign.findings, _advice(fits, len(running)), *findings]
    findings += [*goal.findings, *factors.findings]
    columns = fits.predictions(chosen, goal.at) | factors.totals(mixes.take(chosen))
    columns["notes"] = notes(findings)
    if listed:
        own = {name: [cells[i] for i in chosen - offset] for name, cells in listed.columns.items()}
        steps = np.diff(listed.lines, prepend=listed.lines[0] - 1).clip(1)  # blank rows count
        answers = pd.DataFrame({"candidate": steps.cumsum()[chosen - offset] - 1} | columns)
        rows = replace(listed, columns=own, index=None).beside(answers)
    else:
        shown = mixes.take(chosen).assign(**{spec.cycles: goal.at} if spec.cycles else {})
        rows = beside(spec.completed(shown)[spec.input_names], columns)
    return Advice(rows, tuple(findings))


def _whole_recipes(candidates: pd.DataFrame, spec: TableSpec) -> tuple[np.ndarray, list[Finding]]:
    """Per candidate, whether it states its water and cement, if every tested mix does."""
    always = [column for column in spec.inputs if column.low and not column.has_blanks]
    needed = [column.name for column in always if column.ingredient in ("water", "cement")]
    whole = candidates[needed].notna().all(axis=1).to_numpy()
    message = f"Candidates passed over for a blank in {headers.listed(needed)}: {(~whole).sum():,}."
    finding = Finding(level="warning", kind="blank-candidates", message=message)
    return whole, [] if whole.all() else [finding]


def _advice(fits: "_Fits", running: int) -> Finding:
    tests = f"{fits.used.sum():,} tested mixes"
    if running:
        tests += f" and {running:,} still in test"
    message = f"These are mixes to test, not to use: rough guesses from {tests}."
    return Finding(level="warning", kind="untested", message=message)


class _Fits:
    """A surrogate per target and moment. `mixes` starts with those of the `results`."""

    def __init__(self, results: TestedMixes, mixes: pd.DataFrame, goal: Goal) -> None:
        self._goal, self._known = goal, goal.known_values(mixes)
        self._results, self._mixes, self._spec = results, mixes, results.table.spec
        self._kernel, self._trend = Kernel(mixes), _water_ratio_trend(mixes, self._spec)
        self._fits: dict[tuple[str, float | None], tuple[Surrogate, np.ndarray]] = {}
        self.used = np.zeros(len(mixes), bool)
        """Per mix, whether a surrogate has learnt from it."""

    def acquisition(self, objective: str | None, sign: int, allowed: np.ndarray) -> Acquisition:
        limits, met = [], allowed[: len(self._results.rows)].copy()
        for limit in self._goal.tested:
            fit, values = (
                self._fit(limit.name, limit.at) if limit.name else self._fit_formula(limit)
            )
            limits.append((limit, fit))
            met &= limit.holds(values)
        if objective is None:
            return Acquisition(limits, None, sign, -np.inf)
        improved: Surrogate | np.ndarray
        if objective in self._spec.target_names:
            improved, values = self._fit(objective, self._goal.at)
        else:
            improved = values = self._known[objective]
        best = np.fmax.reduce(sign * values[: len(met)][met], initial=-np.inf)
        return Acquisition(limits, improved, sign, best)

    def predictions(self, rows: np.ndarray, at: float | None) -> dict[str, Any]:
        """The columns that `predict` would add, with the moment in a name if it is not `at`."""
        columns = {}
        for (name, moment), (fit, _) in self._fits.items():
            target = target_named(self._spec, name)
            least = 0 if better_side(target, self._spec) > 0 else -np.inf  # a strength or modulus
            label = name if moment == at else f"{name} at {moment:g}"
            for end, values in zip(
                ("predicted", "lower", "upper"), fit.interval(rows), strict=True
            ):
                columns[f"{label} {end}"] = np.maximum(bounded(target, values), least)
        return columns

    def _fit_formula(self, limit: Requirement) -> tuple[Surrogate, np.ndarray]:
        """A surrogate of a formula of results, and each tested mix's value of it."""
        count = len(self._results.rows)
        values = {name: own[:count] for name, own in self._known.items()}
        targets = [name for name in limit.names if name in self._spec.target_names]
        values |= {name: self._fit(name, limit.at)[1] for name in targets}
        found = evaluate(limit.subject, values)
        if len(rows := np.flatnonzero(~np.isnan(found))) < LEAST_RESULTS:
            message = f"{limit.text!r} has a value for {len(rows)} mixes, and needs {LEAST_RESULTS}"
            raise UserError(message, kind="result-count")
        no_noise, no_trend = np.zeros(len(rows)), np.zeros(len(self._mixes))
        return Surrogate(self._kernel, rows, found[rows], no_noise, no_trend), found

    def _fit(self, name: str, at: float | None) -> tuple[Surrogate, np.ndarray]:
        """The surrogate, and each tested mix's value."""
        if (name, at) in self._fits:
            return self._fits[name, at]
        target = target_named(self._spec, name)
        values, share = self._results.at(target, at)
        if target.quantity:  # a test that is running, or ended early, goes on at its rate so far
            intact = 1 - target.to_damage(values)
            projected = np.clip(intact, 0, 1) ** (1 / np.maximum(share, _LEAST_PROGRESS))
            values = np.where(share < 1, target.from_damage(1 - projected), values)
            share = np.where(intact <= 0.8, np.maximum(share, _LEAST_PROGRESS), share)
        rows = np.flatnonzero(share >= _LEAST_PROGRESS)
        if not LEAST_RESULTS <= len(rows) <= MOST_RESULTS:
            moment = "" if at is None else f" at {self._spec.cycles} = {at:g}"
            message = (
                f"suggesting takes results of {name!r}{moment} for {LEAST_RESULTS} to "
                f"{MOST_RESULTS:,} different mixes, and the table has {len(rows):,}"
            )
            raise UserError(message, kind="result-count")
        trend = better_side(target, self._spec) * self._trend
        fit = Surrogate(self._kernel, rows, values[rows], 1 - share[rows], trend)
        self.used[rows] = True
        self._fits[name, at] = fit, np.where(share >= _LEAST_PROGRESS, values, np.nan)
        return self._fits[name, at]


def _water_ratio_trend(mixes: pd.DataFrame, spec: TableSpec) -> np.ndarray:
    """Abrams' law, in standard deviations: less water per cement makes stronger, tighter concrete.

    An addition counts as half its mass of cement. Alkali-activated binders have no such law.
    """
    total = partial(total_of, mixes=mixes, ingredients=spec.ingredients)
    stated = [column.name for column in spec.inputs if column.proportion == "water_ratio"]
    if any(c.ingredient == "activator" for c in spec.inputs) or not (spec.ingredients or stated):
        return np.zeros(len(mixes))
    if spec.ingredients:
        ratio = total("water") / np.maximum(total("cement") + total("addition") / 2, 1e-9)
    else:
        ratio = mixes[stated[0]].to_numpy()
    return np.where(ratio > 0, _WATER_RATIO_TREND * np.sqrt(12) * (0.5 - midranks(ratio)), 0)
