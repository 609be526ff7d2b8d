"""The standard to judge by: the one named or the one that suits, with the user's limits."""

from collections.abc import Collection, Sequence

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.quantities import QUANTITIES
from ftd_ray.data import Remedy, UserError, headers
from ftd_ray.data.scope import Scope, refusal
from ftd_ray.durability.options import LimitOptions
from ftd_ray.durability.standards.standard import STANDARDS, Standard, load_standard

_NO_LIMITS = Standard(name="", title="", measures=(), cycles=300)


def choose_standard(
    options: LimitOptions, names: Collection[str], asked: Sequence[Requirement], scope: Scope
) -> Standard:
    """The standard for curves of these `names`, with the requirements that the user `asked` for.

    A name is a key of `QUANTITIES`, or a column in its own unit. Where no standard suits them, the
    result has no name, and no limits but those in `options`.
    """
    if options.threshold is not None and options.standard:
        raise UserError("a threshold replaces the standard: give only one", option="threshold")
    if options.threshold is not None:
        limits = {_only_column(options, names): options.threshold}
        standard = _NO_LIMITS.replace(name="threshold", limits=limits)
    else:
        standard = load_standard(options.standard) if options.standard else _suited(names, asked)
        standard = standard.replace(limits=standard.limits | options.own_limits)
    replaced = {(each.subject, each.statistic, each.at) for each in asked}
    own = standard.own_requirements(scope)
    kept = [each for each in own if (each.subject, each.statistic, each.at) not in replaced]
    standard = standard.replace(
        cycles=options.test_cycles or standard.cycles, requirements=(*kept, *asked)
    )
    if standard.measures and {*standard.measures, *standard.grading.measures}.isdisjoint(names):
        needs = " and ".join(standard.measures).replace("_", " ")
        message = f"{standard.name} judges {needs}, and there are no such readings"
        raise UserError(message, kind="wrong-standard", option="standard")
    for requirement in asked:
        _check(requirement, standard, names)
    return standard


def _suited(names: Collection[str], asked: Collection[Requirement]) -> Standard:
    letters = {each.label for each in asked if each.subject == "frost_grade"}
    if "scaling" in names and "modulus" not in names:
        return STANDARDS["slab"]
    if "strength_loss" in names and ("modulus" not in names or "D" in letters):
        return STANDARDS["gb-slow"]
    if "modulus" in names and "F" not in letters:
        return STANDARDS["c666"]
    return STANDARDS["gb-rapid"] if {"modulus", "mass_loss"} & {*names} else _NO_LIMITS


def _only_column(options: LimitOptions, names: Collection[str]) -> str:
    columns = [name for name in names if name not in QUANTITIES] or list(names)
    named = [found for name in options.target if (found := headers.match(name, names))]
    if len(chosen := named or columns) != 1:
        remedy = Remedy("name the column", "target", choices=tuple(columns))
        message = f"a threshold applies to one column, among {headers.listed(columns)}"
        raise UserError(message, remedy, kind="which-target")
    return chosen[0]


def _check(requirement: Requirement, standard: Standard, names: Collection[str]) -> None:
    """Refuse a requirement that no reading of these quantities could settle."""
    subject, limits = requirement.subject, standard.grading.limits
    if subject == "frost_grade" and requirement.label != standard.grading.grade_letter:
        cause = f"{standard.title or 'a table of these readings'} has no {requirement.label} grades"
    elif subject == "durability_factor" and not ("modulus" in names and "modulus" in limits):
        cause = "a durability factor needs the relative modulus, and a standard with a limit on it"
    elif subject == "cycles_to_failure" and limits.keys().isdisjoint(names):
        cause = "no limit says what failure is for these readings"
    else:
        return
    raise refusal(requirement.text, cause)
