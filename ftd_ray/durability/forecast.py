"""The rest of a mix's curve, from what a study learned and from the mix's own early readings."""

from dataclasses import dataclass
from math import ceil, erfc, sqrt
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.concrete.damage import bounded
from ftd_ray.data import Rows, Source, Target, UserError, headers, load_rows
from ftd_ray.data.errors import checked
from ftd_ray.data.limits import MOST_ROWS, check_limit
from ftd_ray.durability.continuation import SIGMAS, Continuation
from ftd_ray.durability.criteria import Criterion, run_criteria
from ftd_ray.durability.held_out import held_out_curves, reach
from ftd_ray.durability.options import Forecasting
from ftd_ray.durability.predicted import cycles_column
from ftd_ray.predictor import Predictor

_MOST_POINTS = 500
"""Different cycle counts in one mix; the work grows with their cube."""
_USUAL_POINTS = 60


@dataclass(frozen=True)
class Forecast:
    rows: pd.DataFrame
    """What `ftd forecast` writes."""
    curves: pd.DataFrame
    """For drawing: mix, target, cycles, measured, predicted, lower and upper."""
    chances: pd.Series
    """By mix name; empty if no limit applies."""
    limits: dict[str, float]
    """Where each judged target fails, in its own units."""


class Forecaster:
    """Learns from a run's out-of-fold curves once, then answers any number of tables."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._continuations: dict[str, Continuation | None] = {}
        self._usual_step = 1.0
        if (axis := predictor.spec.cycles) is not None:
            for target in predictor.spec.targets:
                learned = Continuation.learn(target, held_out_curves(predictor, target))
                self._continuations[target.name] = learned
            table = predictor.run.table
            gaps = table.inputs[axis].sort_values().groupby(table.curves).diff()
            self._usual_step = float(next(iter(gaps[gaps > 0].mode()), 1.0))

    def forecast(self, table: Source, to: float | None = None, **options: Any) -> pd.DataFrame:
        """`predict`'s answer, updated by each mix's readings, and then the rows that `to` adds.

        `options` are the fields of `Forecasting`.
        """
        return self.in_full(table, to=to, **options).rows

    def in_full(self, table: Source, **options: Any) -> Forecast:
        settings, axis = checked(Forecasting, options), cycles_column(self.predictor)
        criteria = run_criteria(self.predictor.run.table, settings)
        rows = load_rows(table, self.predictor.spec, settings, targets=True)
        mix, names = pd.factorize(rows.mixes)
        points = self._points(mix, rows.inputs[axis].to_numpy(), settings)
        written = points["written"].to_numpy()
        X = rows.inputs.take(points["row"]).reset_index(drop=True)
        X[axis] = points["cycles"]
        answer = self.predictor.columns(X)

        curves, chance = [], np.ones(len(names))
        for target in self.predictor.spec.targets:
            measured = rows.targets[target.name].reindex(points.index)
            curve = self._update(target, points.assign(measured=measured), answer)
            for criterion in criteria:
                if criterion.target == target:
                    chance *= _chance_within(criterion, curve, settings.test_cycles)
            curves.append(curve[curve["written"]].assign(target=target.name))

        added = {name: np.asarray(column)[written] for name, column in answer.items()}
        chances = pd.Series(chance, pd.Index(names, name="mix"), name="chance_to_pass").round(3)
        if not criteria:
            chances = chances[:0]
        else:
            if criteria[0].target.quantity is None:  # reaching it may be good, as for strength
                chances = (1 - chances).round(3).rename("chance_to_reach")
            added[str(chances.name)] = chances.to_numpy()[points["mix"][written]]
        cells = self._cells(rows, points[written]).drop(columns=list(added), errors="ignore")
        drawn = pd.concat(curves, ignore_index=True).drop(columns=["written", "reach"])
        return Forecast(
            pd.concat([cells, pd.DataFrame(added)], axis=1),
            drawn.assign(mix=names[drawn["mix"]]),
            chances,
            {criterion.target.name: criterion.limit for criterion in criteria},
        )

    def _points(self, mix: np.ndarray, cycles: np.ndarray, settings: Forecasting) -> pd.DataFrame:
        """The user's rows, then those added, then unwritten ones: mix, cycles, row and written.

        `row` is where a point's inputs come from. The unwritten points span the whole test, so
        that keeping a curve from healing has the same effect whichever rows are asked for.
        """
        given = pd.DataFrame({"mix": mix, "cycles": cycles, "row": range(len(mix))})
        last = given.sort_values(["mix", "cycles"]).drop_duplicates("mix", keep="last")
        later, support = self._steps(settings), [*self.predictor.knots, settings.test_cycles]
        check_limit(len(last) * (len(later) + len(support)), 2 * MOST_ROWS, "points to forecast")
        extra = last.take(np.arange(len(last)).repeat(len(later) + len(support)))
        at = np.tile([*later, *support], len(last))
        asked = np.tile(np.arange(len(later) + len(support)) < len(later), len(last))
        extra = extra.assign(cycles=at, written=asked & (at > extra["cycles"]))
        points = pd.concat(
            [given.assign(written=True), extra[extra["written"]], extra[~asked]], ignore_index=True
        )
        most = points[points["written"]].groupby("mix")["cycles"].nunique().max()
        check_limit(most, _MOST_POINTS, "different cycle counts in one mix")
        return points

    def _steps(self, settings: Forecasting) -> np.ndarray:
        if settings.to is None:
            return np.empty(0)
        usual = self._usual_step * ceil(settings.to / self._usual_step / _USUAL_POINTS)
        step = settings.step or usual
        if (count := ceil(settings.to / step - 1e-9)) > _MOST_POINTS:
            raise UserError(f"--step {step:g} would add over {_MOST_POINTS} rows a mix: raise it")
        return np.append(step * np.arange(1, count), settings.to).round(9)

    def _cells(self, rows: Rows, points: pd.DataFrame) -> pd.DataFrame:
        """The user's rows, and added ones that repeat only what describes the mix."""
        spec, added = self.predictor.spec, points.iloc[len(rows.cells) :]
        if added.empty:
            return rows.cells
        given = list(rows.cells.columns)
        names = [*spec.design_names, spec.mix, spec.source, spec.label]
        kept = {headers.match(name, given) for name in names if name}
        kept |= {*headers.find(given, "mix"), *headers.find(given, "source")}
        first = np.unique(points["mix"], return_index=True)[1]
        new = rows.cells.take(first[added["mix"]]).loc[:, rows.cells.columns.isin(kept)]
        axis = headers.match(str(spec.cycles), given) or headers.find(given, "cycles")[0]
        new[axis] = added["cycles"].to_numpy(int if (added["cycles"] % 1 == 0).all() else float)
        return pd.concat([rows.cells, new], ignore_index=True)

    def _update(self, target: Target, points: pd.DataFrame, answer: dict[str, Any]) -> pd.DataFrame:
        """Put the target's forecast in `answer`, and return it with one row per mix and cycles."""
        columns = {end: f"{target.name} {end}" for end in ("predicted", "lower", "upper")}
        predicted, lower, upper = (answer[name] for name in columns.values())
        points = points.assign(predicted=predicted, lower=lower, upper=upper)
        groups = points.assign(reach=reach(predicted, lower, upper)).groupby(["mix", "cycles"])
        before = groups.mean().drop(columns="row").astype({"written": bool}).reset_index()
        continuation = self._continuations[target.name]
        curve = continuation(before) if continuation else before
        changed = curve["predicted"].ne(before["predicted"]) | curve["reach"].lt(before["reach"])
        for end, sign in (("lower", -1), ("upper", 1)):
            bound = bounded(target, (curve["predicted"] + sign * curve["reach"]).to_numpy())
            curve[end] = np.where(changed, _not_healing(target, bound, curve["mix"]), curve[end])
        at = groups.ngroup().to_numpy()
        for end, name in columns.items():
            answer[name] = np.where(changed.to_numpy()[at], curve[end].to_numpy()[at], answer[name])
        return curve


def _not_healing(target: Target, bound: np.ndarray, mix: pd.Series) -> np.ndarray:
    """A widening interval must not promise that damage already done will go away."""
    if target.quantity in (None, "mass_loss"):
        return bound
    by_mix = pd.Series(bound).groupby(mix)
    return np.asarray(by_mix.cummin() if target.quantity == "modulus" else by_mix.cummax())


def _chance_within(criterion: Criterion, curve: pd.DataFrame, test_cycles: float) -> np.ndarray:
    """Per mix, the chance that the limit is not reached in a full test. Readings overrule it."""
    end = curve[curve["cycles"] == test_cycles]
    sigmas = criterion.margin(end["predicted"].to_numpy()) / (end["reach"] / SIGMAS + 1e-12)
    chance = np.array([erfc(-z / sqrt(2)) / 2 for z in sigmas])
    margin, mix = criterion.margin(curve["measured"].to_numpy()), curve["mix"].to_numpy()
    chance[mix[(margin > 0) & (curve["cycles"] >= test_cycles)]] = 1
    chance[mix[(margin <= 0) & (curve["cycles"] <= test_cycles)]] = 0
    return chance
