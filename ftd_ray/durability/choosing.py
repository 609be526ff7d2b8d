"""The standard to judge by: the one named or the one that suits, with the user's limits."""

from collections.abc import Collection

from ftd_ray.data import Remedy, UserError, headers
from ftd_ray.durability.curves import MEASURES
from ftd_ray.durability.options import Limits
from ftd_ray.durability.requirements import INDICES, Requirement, parse_requirements, refusal
from ftd_ray.durability.standards import STANDARDS, Standard, load_standard

_NO_LIMITS = Standard(name="", title="", measures=(), cycles=300)


def choose_standard(options: Limits, names: Collection[str]) -> Standard:
    """The standard for curves of these `names`: measures, and columns in their own units.

    Where no standard suits them, it has no name, and no limits but those in `options`.
    """
    asked = parse_requirements(options.require)
    if options.threshold is not None and options.standard:
        raise UserError("a threshold replaces the standard: give only one", option="threshold")
    if options.threshold is not None:
        limits = {_only_column(options, names): options.threshold}
        standard = _NO_LIMITS.replace(name="threshold", limits=limits)
    else:
        standard = load_standard(options.standard) if options.standard else _suited(names, asked)
        standard = standard.replace(limits=standard.limits | options.own_limits)
    replaced = {(each.subject, each.statistic, each.at) for each in asked}
    kept = [r for r in standard.requirements if (r.subject, r.statistic, r.at) not in replaced]
    standard = standard.replace(
        cycles=options.test_cycles or standard.cycles,
        require=tuple(each.text for each in (*kept, *asked)),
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


def _only_column(options: Limits, names: Collection[str]) -> str:
    columns = [name for name in names if name not in MEASURES] or list(names)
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
    elif subject in INDICES:
        return
    elif (
        subject == "modulus"
        and not 1 < requirement.value < 200
        and requirement.statistic != "ratio"
    ):
        cause = "the modulus is compared in %, or in the unit of its column if you name that"
    elif subject in names or headers.match(requirement.written, names):
        return
    else:
        cause = f"there are no readings of {requirement.written!r}, only of {headers.listed(names)}"
    raise refusal(requirement.text, cause)
