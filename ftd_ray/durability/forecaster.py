"""The rest of a test, from its readings so far and from a run, if there is one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ftd_ray.data import Finding, Remedy, Source, TableSpec, UserError
from ftd_ray.data.errors import checked
from ftd_ray.durability.forecast_mixes import ForecastMixes
from ftd_ray.durability.forecast_rows import ForecastRows
from ftd_ray.durability.options import Forecasting
from ftd_ray.durability.priors import Contradictions, RunPrior
from ftd_ray.durability.running import RunningTests, read_alone, read_for_run, with_cycles
from ftd_ray.durability.sampling import Sampler

if TYPE_CHECKING:
    from ftd_ray.predictor import Predictor

_NO_SUBSTITUTE = "A forecast does not replace the standard's full test."


@dataclass(frozen=True)
class Forecast:
    rows: pd.DataFrame
    """What `ftd forecast` writes."""
    mixes: pd.DataFrame
    """Per mix: the columns of `ftd grade`, basis, read_to, call, the chance and chance_at."""
    lines: list[str]
    """The same in words."""
    curves: pd.DataFrame
    """For drawing: mix, target, cycles, each specimen's measured, and their mean's predicted,
    lower and upper."""
    limits: dict[str, float]
    """Where each judged target fails, in its own units."""
    spec: TableSpec
    """The exposure and the targets, as the answer names them."""
    findings: list[Finding]
    simulated: bool


def forecast(table: Source, to: float | None = None, **options: Any) -> pd.DataFrame:
    """The table's rows and later ones, forecast from the readings alone.

    `options` are the fields of `Forecasting`.
    """
    return Forecaster().forecast(table, to, **options)


def grade_predicted(
    predictor: "Predictor", table: Source, model: str | None = None, **options: Any
) -> pd.DataFrame:
    """One row per mix, whether its test has ended, is running, or has not begun."""
    return Forecaster(predictor).graded(table, model=model, **options).mixes


class Forecaster:
    """Answers any number of tables. What it learns from a run, it learns once."""

    def __init__(self, predictor: "Predictor | None" = None) -> None:
        self.predictor = predictor
        self._priors: dict[str, RunPrior] = {}

    def forecast(self, table: Source, to: float | None = None, **options: Any) -> pd.DataFrame:
        """The table's rows with their forecasts, and then the rows that `to` adds."""
        return self.in_full(table, to=to, **options).rows

    def graded(self, table: Source, **options: Any) -> Forecast:
        """As `in_full`, for a table in which an untested mix needs no cycles."""
        settings = checked(Forecasting, options)
        if self.predictor:
            table, settings = with_cycles(self.predictor, table, settings)
        tests = self._read(table, settings)
        tests.check_limits()
        return self._answer(tests, settings)

    def in_full(self, table: Source, **options: Any) -> Forecast:
        """All that a forecast gives. `options` are the fields of `Forecasting`."""
        settings = checked(Forecasting, options)
        return self._answer(self._read(table, settings), settings)

    def _read(self, table: Source, settings: Forecasting) -> RunningTests:
        if self.predictor:
            return read_for_run(self.predictor, table, settings)
        if settings.model:
            raise UserError("there is no run to choose a model from", option="model")
        return read_alone(table, settings)

    def _prior(self, model: str) -> RunPrior | None:
        if self.predictor and model not in self._priors:
            self._priors[model] = RunPrior(self.predictor, model)
        return self._priors.get(model)

    def _answer(self, tests: RunningTests, settings: Forecasting) -> Forecast:
        prior = self._prior(settings.model or "winner")
        contradictions, widening = (
            prior.contradictions(tests) if prior else Contradictions.none(len(tests.mixes))
        )
        rows = ForecastRows(tests, prior, settings, widening)
        mixes = ForecastMixes(tests, rows, settings)
        sampler = Sampler(tests, prior, np.unique(tests.moment or rows.cycles), widening)
        for batch in sampler.batches([np.unique(rows.cycles[own]) for own in rows.of_mix]):
            rows.fill(batch)
            cautions = batch.outlook.cautions
            mixes.add(batch, [rows.flag(n, contradictions[n] + cautions) for n in batch.positions])

        findings = tests.findings + [
            Finding(level="warning", kind="contradiction", message=f"For {mix.name}, {phrase}.")
            for mix, phrases in zip(tests.mixes, contradictions, strict=True)
            for phrase in phrases
        ]
        if tests.is_judged and tests.standard.title:
            findings.append(_basis(tests))
        return Forecast(
            rows.frame(mixes.by_row()),
            mixes.frame(),
            mixes.lines(),
            rows.curves(),
            tests.limits,
            tests.spec,
            findings,
            tests.simulated,
        )


def _basis(tests: RunningTests) -> Finding:
    """What the chances are chances of."""
    standard = tests.standard
    titles = " and ".join(dict.fromkeys([standard.title, standard.grading.title]))
    needs = " and ".join(standard.require) or "no limit reached"
    mark = f"a pass is {needs}" if tests.has_pass_mark else "no pass mark is set"
    return Finding(
        level="note",
        kind="forecast",
        message=f"Judged by {titles} ({standard.name}); {mark}. {_NO_SUBSTITUTE}",
        remedies=() if tests.has_pass_mark else (Remedy("get a chance to pass", "require"),),
    )
