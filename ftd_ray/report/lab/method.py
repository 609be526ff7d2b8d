"""The standard and its limits, in sentences."""

from collections.abc import Collection, Iterator

from ftd_ray.data import Readings
from ftd_ray.durability.rounding import Rounding
from ftd_ray.durability.standards.standard import Standard
from ftd_ray.report.lab.phrases import Phrase
from ftd_ray.report.lab.wording import (
    as_given,
    class_words,
    joined,
    limit_words,
    quantity,
    requirement_words,
)

_ASSUMPTIONS = ("scaling", "converted", "formula", "controls")


def method_sentences(standard: Standard, measured: Collection[str]) -> Iterator[Phrase]:
    """What a reader needs to repeat the calculation."""
    if standard.measures:
        yield Phrase(
            "a full test has {count} specimens and {cycles:g} cycles",
            count=standard.specimens,
            cycles=standard.cycles,
        )
    if standard.interval:
        yield Phrase("readings are at most {interval:g} cycles apart", interval=standard.interval)
    for name, limit in standard.limits.items():
        if name in measured or name in standard.measures:
            value = limit_words(name, limit)
            yield Phrase("the limit of {quantity} is {value}", quantity=quantity(name), value=value)
    if standard.has_durability_factor:
        yield Phrase(
            "each specimen's durability factor is P·N/{cycles:g}, where N is the cycle at which it "
            "reaches a limit, interpolated between readings, or the end of the test, and P is its "
            "relative dynamic modulus there; the result is their mean",
            cycles=standard.cycles,
        )
    elif not (standard.outlier_share or standard.outlier_points):
        yield Phrase("the result is the mean of the specimens")
    if "scaling" in standard.measures:
        yield Phrase("scaling is the cumulative dry mass that came off, over the test area")
    if standard.destructive:
        yield Phrase("strength loss is that of the frozen cubes against the control cubes")
    else:
        yield Phrase(
            "a skipped reading is interpolated; a range shows what the readings leave open"
        )
    yield from _outlier_rule(standard)
    if standard.grades:
        yield Phrase(
            "the frost grade is the most cycles within all limits, rounded down to a grade"
        )
    yield _rounding(standard.rounding)
    for name, ways in standard.class_ways.items():
        conditions = [
            joined("{a} and {b}", [requirement_words(each, standard) for each in way])
            for way in ways
        ]
        words = joined("{a}; or {b}", conditions) if conditions else Phrase("otherwise")
        yield Phrase("{a}: {b}", a=class_words(name), b=words)
    for requirement in standard.requirements:
        yield Phrase(
            "{a}: {b}", a=Phrase("requirement"), b=requirement_words(requirement, standard)
        )


def reading_sentences(readings: Readings) -> Iterator[Phrase]:
    """The formulas and assumptions that lead from the sheet's cells to the readings."""
    for each in readings.sheet.definitions:
        yield Phrase("worked out: {name} = {formula}", name=each.name, formula=each.formula)
    for finding in readings.findings:
        if finding.level == "note" and finding.kind in _ASSUMPTIONS:
            yield as_given(finding.message.rstrip("."))


def _rounding(rule: Rounding) -> Phrase:
    is_even = rule is Rounding.HALF_EVEN
    return Phrase(
        "each value is rounded once, {rule}; verdicts are reached on unrounded values",
        rule=Phrase("a half to the even digit") if is_even else Phrase("a half away from zero"),
    )


def _outlier_rule(standard: Standard) -> Iterator[Phrase]:
    rule = "{quantity}: the mean, without a specimen that is more than {far} from the median"
    for name, share in standard.outlier_share.items():
        if name not in ("control_strength", "strength_loss"):
            subject = Phrase("strength") if name == "strength" else quantity(name)
            yield Phrase(rule, quantity=subject, far=as_given(f"{100 * share:g}%"))
    for name, points in standard.outlier_points.items():
        far = Phrase("{points:g}% (absolute)", points=points)
        yield Phrase(rule, quantity=quantity(name), far=far)
    if "mass_loss" in standard.measures:
        yield Phrase("a gain in mass counts as a loss of 0")
