"""A table of running tests, read with or without a run."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ftd_ray.concrete.quantities import FORMS, MEASURANDS
from ftd_ray.data import (
    Column,
    Finding,
    Layout,
    Readings,
    Remedy,
    Source,
    TableSpec,
    UserError,
    headers,
    load_readings,
    load_rows,
    read_table,
)
from ftd_ray.data.cells import is_empty
from ftd_ray.data.echo import Echo
from ftd_ray.data.readings import standard_target
from ftd_ray.durability.choosing import choose_standard
from ftd_ray.durability.curves import MEASURES
from ftd_ray.durability.intake import read_test
from ftd_ray.durability.measured import CUBES, Mix, gather_mixes
from ftd_ray.durability.options import Forecasting
from ftd_ray.durability.outcomes import Outcome, outcomes_of
from ftd_ray.durability.standards import Standard
from ftd_ray.durability.weibull_plot import usual_failure

if TYPE_CHECKING:
    from ftd_ray.predictor import Predictor

_PLACING = ("sheet", "header_row", "header_rows", "encoding", "decimal", "wide")
"""The options that have done their work once a file is a frame."""


@dataclass(frozen=True)
class RunningTests:
    rows: Echo
    inputs: pd.DataFrame
    """Per row, a run's inputs; no columns without a run."""
    places: pd.DataFrame
    """Per row: mix, specimen and cycles."""
    mixes: list[Mix]
    readings: pd.DataFrame
    """As `Readings.frame`."""
    outcomes: dict[str, Outcome]
    judged: list[str]
    """The outcomes that decide a pass."""
    standard: Standard
    cycles: str
    """The header of the exposure."""
    moment: float | None
    """The end of the test. None if nothing says when that is: only frost has a usual length."""
    describing: list[str]
    """The headers that name or describe a mix or a specimen."""
    findings: list[Finding]
    simulated: bool

    @property
    def is_judged(self) -> bool:
        """Whether any limit applies. Those of a frost standard need the length of a test."""
        standard = self.standard
        return bool(standard.require or (self.moment if standard.measures else standard.limits))

    @property
    def has_pass_mark(self) -> bool:
        """A scaling test has none unless its standard, or the user, requires something."""
        return self.is_judged and bool(self.standard.require or self.limits)

    @property
    def seeks_threshold(self) -> bool:
        """Whether the limit is on something other than damage, so that to reach it may be good."""
        targets = (self.outcomes[key] for key in self.judged)
        plain = [o.shown.name for o in targets if not usual_failure(o.standard)]
        return not self.standard.require and any(name in self.standard.limits for name in plain)

    @property
    def limits(self) -> dict[str, float]:
        """By the name of each target as it is shown, and in its units."""
        limits, found = self.standard.grading.limits, {}
        for key in self.judged if self.is_judged else ():
            outcome = self.outcomes[key]
            if outcome.shown.name in limits:
                found[outcome.shown.name] = limits[outcome.shown.name]
            elif key in limits:
                limit = outcome.to_shown(np.array(limits[key]))
                found[outcome.shown.name] = float(limit.round(10))
        return found

    @property
    def spec(self) -> TableSpec:
        """The exposure and the targets, as an answer names them."""
        targets = tuple(outcome.shown for outcome in self.outcomes.values())
        axis = Column(name=self.cycles, kind="number")
        return TableSpec(inputs=(axis,), targets=targets, cycles=self.cycles)

    @cached_property
    def positions(self) -> pd.Index:
        """The mixes' names, to look up where each stands in `mixes`."""
        return pd.Index([mix.name for mix in self.mixes])

    @cached_property
    def designs(self) -> pd.DataFrame:
        """With a run: the inputs of each mix's last row."""
        last = self.places.sort_values("cycles", kind="stable").groupby("mix").tail(1)
        rows = pd.Series(last.index, last["mix"])[self.positions]
        return self.inputs.take(rows).reset_index(drop=True)

    def check_limits(self) -> None:
        if not self.is_judged:
            names = headers.listed([outcome.shown.name for outcome in self.outcomes.values()])
            remedy = Remedy("find the cycles at which it reaches a value", "threshold")
            raise UserError(f"no standard judges {names}", remedy, kind="no-standard")


def read_alone(table: Source, options: Forecasting) -> RunningTests:
    """Any table that can be graded, or one with a `target` that no standard judges."""
    try:
        readings, standard, _ = read_test(table, options)
    except UserError as error:
        if error.finding.kind != "no-standard":
            raise
        readings = load_readings(table, options, as_written=True)
        standard = choose_standard(options, readings.targets)
    if len(standard.classes) > 1 and not standard.require:
        standard = standard.replace(require=(f"class >= {list(standard.classes)[-2]}",))
    outcomes = _read_outcomes(readings)
    clock = next(column for column in readings.columns if column.role == "cycles")
    changing = ("cycles", "target", "reading", "ignored")
    fixed = [c.name for c in readings.columns if c.role not in changing and not c.after_test]
    read = set(readings.frame["column"].unique())
    return RunningTests(
        readings.rows,
        readings.places[[]],
        readings.places,
        gather_mixes(readings.frame, readings.mixes, readings.targets, standard),
        readings.frame,
        outcomes,
        list(outcomes),
        standard,
        clock.name,
        _moment(standard, options, clock.quantity == "cycles" or bool(standard.measures)),
        [name for name in fixed if name not in read],
        list(readings.findings),
        readings.simulated,
    )


def read_for_run(predictor: "Predictor", table: Source, options: Forecasting) -> RunningTests:
    """Rows with the run's inputs. Readings of damage that the run does not predict count too."""
    spec = predictor.spec
    if spec.cycles is None:
        raise UserError("this run has no curves: its table had no cycles", kind="no-cycles")
    rows = load_rows(table, spec, options, targets=True)
    places = pd.DataFrame({"mix": rows.mixes, "specimen": "", "cycles": rows.inputs[spec.cycles]})
    outcomes, frames = outcomes_of(spec.targets), []
    describing = [rows.headers.get(n or "") for n in (*spec.design_names, spec.mix, spec.source)]
    if readings := rows.readings:
        read = _read_outcomes(readings)
        outcomes |= {key: read[key] for key in read if key in MEASURES.keys() - {*outcomes, *CUBES}}
        kept = [*outcomes, *CUBES * ("strength_loss" in read)]
        frames.append(readings.frame[readings.frame["quantity"].isin(kept)])
        places["specimen"] = readings.places["specimen"]
        naming = ("mix", "specimen", "source", "label")
        describing += [column.name for column in readings.columns if column.role in naming]
    for key, outcome in outcomes.items():
        if not (frames and frames[0]["quantity"].eq(key).any()) and outcome.shown in spec.targets:
            values = outcome.to_standard(rows.targets[outcome.shown.name])
            frames.append(places.assign(quantity=key, value=values, row=places.index))
    frame = pd.concat(frames, ignore_index=True).dropna(subset="value")

    named = [headers.require(name, spec.target_names, "target") for name in options.target]
    judged = [key for key, each in outcomes.items() if each.shown.name in named or not named]
    names = [*judged, *(outcomes[key].shown.name for key in judged)]
    if options.threshold is not None:
        names = [outcomes[key].shown.name for key in judged if outcomes[key].shown in spec.targets]
    standard = choose_standard(options, names)
    targets = {key: outcome.standard for key, outcome in outcomes.items()}
    return RunningTests(
        rows,
        rows.inputs,
        places,
        gather_mixes(frame, list(places["mix"].unique()), targets, standard),
        frame,
        outcomes,
        judged,
        standard,
        rows.headers[spec.cycles],
        _moment(standard, options, spec.exposure == "cycles"),
        [name for name in describing if name],
        [*rows.findings, *predictor.cautions()],
        predictor.run.table.simulated,
    )


def with_cycles(
    predictor: "Predictor", table: Source, options: Forecasting
) -> tuple[Source, Forecasting]:
    """The table, in which untested mixes with no cycles get the study's last, and its options."""
    spec = predictor.spec
    if spec.cycles is None:
        return table, options
    cells = read_table(table, options)
    usual = headers.find(cells, "cycles") if spec.exposure == "cycles" else []
    header = headers.match(spec.cycles, cells) or next(iter(usual), spec.cycles)
    cycles = cells.get(header, pd.Series(None, cells.index, object))
    read = [name for name in cells if name in spec.target_names or headers.meaning(name) in FORMS]
    untested = cycles.map(is_empty) & cells[read].map(is_empty).all(axis=1)
    if not untested.any():
        return table, options
    last = predictor.run.table.inputs[spec.cycles].max()
    laid_out = {name: Layout.model_fields[name].default for name in _PLACING}
    cells[header] = cycles.mask(untested, last)
    return cells, options.model_copy(update=laid_out)


def _moment(standard: Standard, options: Forecasting, is_frost: bool) -> float | None:
    times = [each.at for each in standard.requirements]
    if times and all(times):
        return max(filter(None, times))
    return standard.last_cycle if is_frost or options.test_cycles or options.standard else None


def _read_outcomes(readings: Readings) -> dict[str, Outcome]:
    """What the readings measure. Frozen and control cubes give one loss of strength."""
    keys = list(readings.targets)
    if {*CUBES} <= {*keys}:
        keys = ["strength_loss", *(key for key in keys if key not in CUBES)]
    outcomes = {}
    for key in keys:
        standard = standard_target(key, key) if key in MEASURANDS else readings.targets[key]
        derived = standard_target(key, MEASURANDS[key].header) if key in MEASURANDS else standard
        outcomes[key] = Outcome(standard, readings.written.get(key, derived))
    return outcomes
