"""What a mix must do: requirements and grades, as limits on single values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pandas as pd

from ftd_ray.concrete.units import dimension
from ftd_ray.data import Finding, Remedy, Table, TableSpec, Target, UserError, cells, headers
from ftd_ray.data.errors import checked
from ftd_ray.design.factors import TOTALS, Factors
from ftd_ray.design.options import Requiring, Searching
from ftd_ray.durability.choosing import choose_standard
from ftd_ray.durability.curves import measure_of
from ftd_ray.durability.options import Limits
from ftd_ray.durability.requirements import Requirement, parse_requirements, refusal

_USUAL_MOMENT = {"cycles": 300.0, "age": 28.0}


@dataclass(frozen=True)
class Goal:
    """Each requirement's `subject` is a column's name, and its `value` is in that column's unit."""

    tested: tuple[Requirement, ...]
    """On targets, each with its `at` if the table has cycles."""
    known: tuple[Requirement, ...]
    """On inputs, `co2` and `cost`, which need no test."""
    at: float | None
    """The cycles or age at which an answer shows its predictions."""
    findings: tuple[Finding, ...]

    def __post_init__(self) -> None:
        for low, high in permutations((*self.tested, *self.known), 2):
            same = (low.subject, low.at) == (high.subject, high.at)
            if same and ">" in low.sign and "<" in high.sign and low.value > high.value:
                raise refusal(low.text, f"no mix can meet both this and {high.text!r}")

    def allows(self, mixes: pd.DataFrame, factors: Factors) -> np.ndarray:
        """Per mix, whether it meets the requirements that need no test."""
        allowed = np.ones(len(mixes), bool)
        for limit in self.known:
            allowed &= limit.holds(known_values(limit.subject, mixes, factors))
        return allowed


def known_values(name: str, mixes: pd.DataFrame, factors: Factors) -> np.ndarray:
    """Each mix's `co2`, `cost` or input of this name."""
    return factors.totals(mixes)[name] if name in factors.total_names else mixes[name].to_numpy()


def target_named(spec: TableSpec, name: str) -> Target:
    return spec.targets[spec.target_names.index(name)]


def better_side(target: Target, spec: TableSpec) -> int:
    """1 if sound concrete has more of a target, -1 if it has less, and 0 if the spec can't say."""
    quantity = target.quantity or {c.name: c.quantity for c in spec.columns}.get(target.name)
    if quantity in ("modulus", "strength") or dimension(target.unit) == "stress":
        return 1
    return -1 if target.quantity or quantity in ("scaling", "expansion") else 0


def find_objective(options: Searching, spec: TableSpec, factors: Factors) -> str | None:
    """The total, target or input to minimise or maximise, if there is one."""
    name = options.maximise or options.minimise
    return _subject(name, spec, factors, options.direction) if name else None


def _subject(name: str, spec: TableSpec, factors: Factors, option: str) -> str:
    """The total, target or numeric input that a user means by `name`."""
    total = cells.fold(name)
    if total in factors.total_names:
        return total
    numbers = [c.name for c in spec.inputs if c.kind == "number" and c.name != spec.cycles]
    names = [*spec.target_names, *numbers]
    if total in TOTALS and not headers.match(name, names):
        message = f"a mix's {total} comes from your own factor for each ingredient"
        raise UserError(message, Remedy("supply them", "factors"), kind="no-factors", option=option)
    return headers.require(name, names, option)


def read_goal(options: Requiring, table: Table, factors: Factors, at: float | None) -> Goal:
    """The requirements of `options`. Those that name no moment of their own are judged `at`."""
    spec = table.spec
    tested, known = [], []
    findings: list[Finding] = []
    for asked in parse_requirements(options.require):
        if asked.statistic or asked.subject == "class":
            raise refusal(asked.text, "a mix is judged as a whole here, by a value or a grade")
        column = headers.match(asked.written, spec.target_names) if asked.written else None
        if not column and asked.subject != asked.written:
            tested += _as_limits(asked, spec.targets, findings)
        elif (name := _subject(asked.written, spec, factors, "require")) in spec.target_names:
            _check_scale(asked, target_named(spec, name))
            tested.append(replace(asked, subject=name))
        else:
            known.append(replace(asked, subject=name))
    moments = [limit.at for limit in tested if limit.at is not None]
    if not spec.cycles:
        if moments or at is not None:
            raise UserError("the table has no cycles or ages to judge at", kind="no-cycles")
        return Goal(tuple(tested), tuple(known), None, tuple(findings))
    if at is None and moments and len(moments) == len(tested):
        at = max(moments)
    elif at is None:
        at = _usual_moment(table)
        message = f"Judged at {spec.cycles} = {at:g}."
        remedies = (Remedy("judge at another", "at"),)
        findings.append(Finding(level="note", kind="moment", message=message, remedies=remedies))
    tested = [limit if limit.at is not None else replace(limit, at=at) for limit in tested]
    return Goal(tuple(tested), tuple(known), at, tuple(findings))


def _usual_moment(table: Table) -> float:
    """28 days if they were tested, or the end of a frost test. Anything else is asked."""
    spec = table.spec
    read = table.inputs[spec.cycles].to_numpy()
    usual = _USUAL_MOMENT.get(spec.exposure or "")
    if spec.exposure == "cycles" or read.min() == read.max():
        return float(min(usual or np.inf, read.max()) if read.min() < read.max() else read[0])
    if usual and usual in read:
        return usual
    message = f"the answer depends on {spec.cycles!r}, tested from {read.min():g} to {read.max():g}"
    raise UserError(message, Remedy("say when it is judged", "at"), kind="which-moment")


def _as_limits(
    asked: Requirement, targets: Iterable[Target], findings: list[Finding]
) -> list[Requirement]:
    """A requirement in a standard's terms, as limits on the targets.

    Damage never heals, so a mix lasts n cycles if it is within every limit at n, and has a
    durability factor of v if its modulus is v at the end, or at the limit v / limit of the way.
    """
    measures = {measure: target for target in targets if (measure := measure_of(target))}
    standard = choose_standard(checked(Limits, {"require": asked.text}), measures)
    limits: Mapping[str, float] = standard.grading.limits
    if asked.subject in measures:
        return [_on_target(asked, measures[asked.subject], asked.sign, asked.value, asked.at)]
    if ">" not in asked.sign:
        raise refusal(asked.text, "ask for at least a value, with >=")
    if asked.subject == "durability_factor":
        modulus = max(asked.value, limits["modulus"])
        at = standard.cycles * asked.value / modulus
        return [_on_target(asked, measures["modulus"], asked.sign, modulus, at)]
    if lacking := [name for name in standard.grading.measures if name not in measures]:
        message = (
            f"{asked.text} also limits the {lacking[0].replace('_', ' ')}, which the table lacks: "
            "that limit is not judged."
        )
        findings.append(Finding(level="warning", kind="limit-not-judged", message=message))
    return [
        _on_target(asked, measures[name], ">=" if name == "modulus" else "<=", limit, asked.at)
        for name, limit in limits.items()
        if name in measures
    ]


def _on_target(
    asked: Requirement, target: Target, sign: str, percent: float, at: float | None
) -> Requirement:
    """A limit on a measure, in the unit and direction of the target that gives it."""
    damage = 1 - percent / 100 if measure_of(target) == "modulus" else percent / 100
    if target.quantity == "damage":
        sign = sign.translate(str.maketrans("<>", "><"))
    value = round(float(target.from_damage(np.array(damage))), 9)
    return replace(asked, subject=target.name, sign=sign, value=value, at=at)


def _check_scale(asked: Requirement, target: Target) -> None:
    """Refuse a percentage for a fraction, or the reverse, since every mix would then pass."""
    typed_percent = "%" in asked.text.partition(asked.sign)[2]
    if target.quantity and target.whole == 1 and (asked.value > 1 or typed_percent):
        raise refusal(asked.text, f"{target.name!r} is a fraction, from 0 to 1")
    if target.quantity == "modulus" and target.whole == 100 and 0 < asked.value <= 1:
        raise refusal(asked.text, f"{target.name!r} is in %, from 0 to 100")


def in_words(limits: Iterable[Requirement]) -> str:
    """The requirements as they were typed."""
    return " and ".join(dict.fromkeys(limit.text for limit in limits))
