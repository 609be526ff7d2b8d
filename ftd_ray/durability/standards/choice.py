"""The standard to judge by: the one named or the one that suits, with the user's limits."""

import re
from collections.abc import Collection, Sequence

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.quantities import QUANTITIES
from ftd_ray.data import Remedy, Sheet, UserError, headers
from ftd_ray.data.scope import Scope, refusal
from ftd_ray.durability.options import LimitOptions
from ftd_ray.durability.standards.standard import STANDARDS, Standard, load_standard

_NO_LIMITS = Standard(name="", title="", measures=(), cycles=300)
_NAMES_A_METHOD = re.compile(
    r"^(?!.*(cur|air|slump|mix|cement|养护)).*(standard|method|procedure|norm\b|标准|依据|方法)",
    re.I,
)
_DESIGNATION = re.compile(
    r"\b(ASTM|AASHTO|JIS|C?EN|GB|SS|DIN|GOST|BNQ|MTO|CSA|JTG|JTJ|SL|DL|ÖNORM|SIA|SN|PN|ČSN|KS)"
    r"(?![a-z])\D{0,5}\d|\b(CDF|CIF)\b|[快慢]冻|\b[CT] ?(666|161)\b"
)
_OTHER_METHODS = re.compile(
    r"\bC ?(672|1262|1645)|\bBNQ|\bLS[- ]?412|(GOST|ГОСТ)\D{0,3}10060|15177|单面|cube test", re.I
)
"""Frost tests that have no file here."""
_OF_SEVERAL = re.compile(r"12390|50082|C ?(215|597)")
"""Standards that hold several methods, or only say how to take a reading, and so state no test."""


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


def which_method() -> UserError:
    """The question that a report or a pass raises where nothing states the method."""
    remedy = Remedy("name it", "standard", choices=tuple(STANDARDS))
    message = "neither the sheet nor an option states the test method, which this result rests on"
    return UserError(message, remedy, kind="which-standard", level="question")


def stated_standard(sheet: Sheet, names: Collection[str]) -> Standard | None:
    """The standard that a sheet's facts or titles name, for readings of these quantities."""
    facts = {fact for of_mix in sheet.facts.values() for fact in of_mix.items()}
    labelled = sorted({text for label, text in facts if _NAMES_A_METHOD.search(label)})
    others = [
        text
        for text in (*sheet.titles, *sorted({t for _, t in facts}))
        if _DESIGNATION.search(text) or _OTHER_METHODS.search(text)
    ]
    for text in labelled:
        if text.lower().endswith(".toml"):
            remedy = Remedy("name that file", "standard", text)
            raise UserError(f"the sheet was made for {text!r}", remedy, kind="which-standard")
    context = " ".join([*labelled, *others])
    found: dict[str, Standard] = {}
    for text in [*labelled, *others]:
        suited = [s for s in STANDARDS.values() if _mentions(text, s) and {*names} & {*s.measures}]
        if suited and not _OTHER_METHODS.search(text):
            best = max(
                suited,
                key=lambda s: (
                    _mentions(text, s),
                    _mentions(context, s),
                    len({*names} & {*s.measures}),
                ),
            )
            if text in labelled or not found:
                found[best.name] = best
    if len(found) > 1:
        remedies = Remedy("grade one sheet", "sheet"), Remedy("grade all by one", "standard")
        message = f"the sheets name several standards: {headers.listed(sorted(found))}"
        raise UserError(message, *remedies, kind="which-standard")
    lacking = [text for text in (*labelled, *others) if _OTHER_METHODS.search(text)]
    if not found:
        lacking += [
            t
            for t in labelled
            if re.search(r"\d{3}", t)
            and not _OF_SEVERAL.search(t)
            and not any(_mentions(t, s) for s in STANDARDS.values())
        ]
    if lacking and (not found or lacking[0] in labelled):
        raise UserError(
            f"the sheet states the method {lacking[0]!r}, which is not supported",
            Remedy("judge it by a file of your own that holds its rules", "standard"),
            kind="unsupported-method",
        )
    return next(iter(found.values()), None)


def _mentions(text: str, standard: Standard) -> int:
    """How many of the standard's names `text` holds, however spaced, but not within a word."""
    count = 0
    for name in {name.lower() for name in (standard.name, *standard.aliases)}:
        edge = r"\d" if name.isdigit() else "[a-z]"
        spaced = r"\s?".join(map(re.escape, name))
        count += bool(re.search(f"(?<!{edge}){spaced}(?!{edge})", text, re.I))
    return count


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
