"""Requirements, and the promises behind a verdict."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ftd_ray.concrete.quantities import QUANTITIES
from ftd_ray.data.scope import STANDARD_NAMES
from ftd_ray.durability import grade
from ftd_ray.durability.grading.assessment import Assessment, FrostGrade, verdict
from ftd_ray.durability.grading.curves import Curve, combine, mix_bounds
from ftd_ray.durability.standards.standard import STANDARDS
from tests.refusals import refused

CYCLES = np.arange(0, 301, 25.0)
REQUIREMENTS = ["DF >= 50", "DF >= 70", "each DF >= 60", "F100", "F200", "F300", "modulus >= 70"]


def beams(count, seed=0, tests=3000):
    """Moduli that never heal, of many shapes, with beams of one mix both alike and far apart."""
    random = np.random.default_rng(seed)
    scatter = random.choice([0.05, 0.2, 0.8], (tests, 1, 1)) * random.normal(size=(tests, count, 1))
    life = random.uniform(100, 900, (tests, 1, 1)) * np.exp(scatter)
    return 100 * np.exp(-((CYCLES / life) ** random.uniform(0.6, 5, (tests, 1, 1))))


def assessed(values, standard="gb-rapid"):
    specimens = tuple(range(values.shape[1]))
    curves = {
        "modulus": Curve(CYCLES, values, 0, specimens=specimens),
        "mass_loss": Curve(CYCLES, np.zeros_like(values), 100, specimens=specimens),
    }
    return Assessment(STANDARDS[standard], curves, measured=True)


def after_failure(values):
    failed = np.logical_or.accumulate(values <= 60, axis=-1)
    return np.concatenate([np.zeros_like(failed[..., :1]), failed[..., :-1]], axis=-1)


def verdicts(tests):
    return [verdict(tests, STANDARD_NAMES.requirements([text])) for text in REQUIREMENTS]


@pytest.mark.parametrize("standard", ["c666", "gb-rapid"])
@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_taking_failed_beams_out_never_helps_a_mix(standard, count):
    values = beams(count)
    full = assessed(values, standard)
    left = assessed(np.where(after_failure(values), np.nan, values), standard)
    np.testing.assert_allclose(left.durability_factor.settled, full.durability_factor.settled)
    assert (left.failure.proven <= full.failure.proven).all()
    for before, after in zip(verdicts(full), verdicts(left), strict=True):
        assert before.passed.any() and not (after.passed & ~before.passed).any()


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_readings_that_stop_anywhere_never_prove_a_pass_that_the_full_test_denies(count):
    values = beams(count, seed=1)
    last = np.random.default_rng(2).choice([*CYCLES[1:], *[300] * 20], (*values.shape[:2], 1))
    last[:, 0] = 300
    full, part = assessed(values), assessed(np.where(last < CYCLES, np.nan, values))
    assert (part.durability_factor.low <= full.durability_factor.settled + 1e-9).all()
    assert (part.durability_factor.high >= full.durability_factor.settled - 1e-9).all()
    for whole, cut in zip(verdicts(full), verdicts(part), strict=True):
        assert cut.passed.any() and not (cut.passed & ~whole.passed).any()


@pytest.mark.parametrize("count", [1, 3])
def test_a_specimen_that_failed_stays_failed_whatever_is_read_later(count):
    values = beams(count, seed=3)
    later = after_failure(values)
    healed, removed = (assessed(np.where(later, fill, values)) for fill in (95, np.nan))
    np.testing.assert_allclose(healed.durability_factor.settled, removed.durability_factor.settled)
    assert (healed.failure.high <= removed.failure.high).all()
    for before, after in zip(verdicts(removed), verdicts(healed), strict=True):
        assert before.failed.any() and (after.failed | ~before.failed).all()


def test_a_mix_stays_failed_when_its_worst_beam_becomes_an_outlier():
    values = np.array([[[100, 62, 62], [100, 61, 61], [100, 54, 30]]], float)
    curve = Curve(np.array([0.0, 150, 300]), values, 0, specimens=(0, 1, 2))
    tests = Assessment(STANDARDS["gb-rapid"], {"modulus": curve}, measured=True)
    assert combine(values, "modulus", tests.standard).tolist() == [[100, 59, 61.5]]
    assert tests.frost_grade.item() == FrostGrade("exactly", "F", 100)
    assert verdict(tests, STANDARD_NAMES.requirements(["modulus > 60"])).failed.item()


@pytest.mark.parametrize("name", ["modulus", "mass_loss"])
def test_the_bounds_of_the_three_specimen_rule_hold_for_any_value_of_a_removed_specimen(name):
    random, standard = np.random.default_rng(4), STANDARDS["gb-rapid"]
    start, ruin = QUANTITIES[name].intact, QUANTITIES[name].ruin
    standard = standard.replace(limits={})
    read = start + (ruin - start) * random.uniform(
        0, 0.5 if name == "modulus" else 0.05, (5000, 3, 1)
    )
    values = np.concatenate([read, read], axis=-1)
    values[:, 2, 1] = np.nan
    curve = Curve(np.array([25.0, 50]), values, ruin, specimens=(0, 1, 2))
    low, high = np.sort(mix_bounds(curve, name, standard), axis=0)[..., 1]
    for share in np.linspace(0, 1, 60) ** 3:
        values[:, 2, 1] = read[:, 2, 0] + share * (ruin - read[:, 2, 0])
        true = mix_bounds(replace(curve, values=values), name, standard)[0][:, 1]
        assert (low - 1e-6 <= true).all() and (true <= high + 1e-6).all()


def test_sampled_curves_get_the_grades_of_readings():
    values = beams(1, tests=40)[:, 0].round(2)
    table = pd.DataFrame(
        {"Mix": np.repeat(range(40), len(CYCLES)), "Cycles": np.tile(CYCLES, 40)}
    ).assign(**{"RDME (%)": values.ravel()})
    grades = grade(table, require="DF >= 60", accept="dip")
    sampled = Assessment(
        STANDARDS["c666"], {"modulus": Curve(CYCLES, values.reshape(4, 10, 1, -1), 0)}
    )
    np.testing.assert_allclose(
        sampled.durability_factor.low.flat, grades["durability_factor"], atol=1e-4
    )
    assert list(map(str, sampled.frost_grade.flat)) == grades["frost_grade"].tolist()
    words = verdict(sampled, STANDARD_NAMES.requirements(["DF >= 60"])).decisions
    assert words.ravel().tolist() == grades["result"].tolist()


def result(require, cycles, modulus, **columns):
    table = pd.DataFrame({"Mix": "A", "Cycles": cycles, "RDME (%)": modulus} | columns)
    return grade(table, require=require).iloc[0]


SOUND = {"Mass loss (%)": [0, 0.2, 0.5]}


@pytest.mark.parametrize(
    ("require", "cycles", "modulus", "columns", "expected"),
    [
        ("DF >= 80", [0, 150, 300], [100, 90, 80], {}, "pass"),
        ("DF > 80", [0, 150, 300], [100, 90, 80], {}, "fail"),
        ("DF ≥ 80", [0, 150, 300], [100, 90, 79.6], {}, "fail"),
        ("DF >= 80", [0, 150, 290], [100, 99, 98], {}, "undecided"),
        ("DF >= 80", [0, 50, 100], [100, 90, 75], {}, "fail"),
        ("DF >= 40", [0, 100, 200], [100, 95, 90], {}, "pass"),
        ("F300", [0, 150, 300], [100, 90, 80], SOUND, "pass"),
        ("F300", [0, 150, 300], [100, 90, 80], {}, "undecided"),
        ("F300", [0, 150, 300], [100, 90, 80], {"Mass loss (%)": [0, 3, 6]}, "fail"),
        ("F300", [0, 150, 250], [100, 90, 80], SOUND, "undecided"),
        ("F150", [0, 100, 200], [100, 80, 50], SOUND, "undecided"),
        ("DF >= 70 and mass loss <= 0.4", [0, 150, 300], [100, 90, 80], SOUND, "fail"),
        ("cycles to failure >= 150", [0, 150, 300], [100, 80, 50], {}, "pass"),
        ("RDME >= 85 at 150", [0, 150, 300], [100, 90, 80], {}, "pass"),
        ("RDME >= 85 at 160", [0, 150, 300], [100, 90, 80], {}, "undecided"),
        ("Uptake <= 2", [0, 150, 300], [100, 90, 80], {"Uptake (%)": [0, 1, 3]}, "fail"),
    ],
)
def test_a_pass_needs_proof(require, cycles, modulus, columns, expected):
    assert result(require, cycles, modulus, **columns)["result"] == expected


def test_a_requirement_on_a_column_is_in_its_unit():
    table = pd.DataFrame({"Cycles": [0, 150, 300], "Damage": [0, 0.1, 0.25]})
    results = [grade(table, require=f"Damage <= {most}")["result"].item() for most in (0.25, 0.2)]
    assert results == ["pass", "fail"]


@pytest.mark.parametrize(
    ("require", "kind"),
    [
        ("DF = 80", "bad-requirement"),
        ("DF >= 0.8", "unit"),
        ("RDME >= 0.8", "unit"),
        ("scaling <= 1", "no-column"),
        ("Slump >= 50", "no-column"),
        ("D100", "bad-requirement"),
        ("class >= good", "bad-requirement"),
    ],
)
def test_a_requirement_that_could_mislead_is_refused(require, kind):
    with refused(kind, option="require"):
        result(require, [0, 150, 300], [100, 90, 80])
