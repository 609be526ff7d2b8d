"""Worked examples of each standard, and a laboratory's own standard."""

import numpy as np
import pandas as pd
import pytest

from ftd_ray.data import Upload, UserError
from ftd_ray.durability import grade, grade_readings
from ftd_ray.durability.grading.curves import combine
from ftd_ray.durability.standards.standard import STANDARDS, load_standard
from tests.refusals import refused


def sheet(header, *specimens):
    """One mix, from each specimen's readings by cycles."""
    rows = [
        ("A", number, cycles, value)
        for number, readings in enumerate(specimens, 1)
        for cycles, value in readings.items()
    ]
    return pd.DataFrame(rows, columns=["Mix", "Specimen", "Cycles", header])


def one(table, **options):
    return grade(table, **options).iloc[0]


def test_c666_takes_the_mean_of_each_beams_factor():
    beams = sheet(
        "Frequency (Hz)",
        {0: 2000, 300: 1900},
        {0: 2000, 180: 1600, 216: 1500},
        {0: 2000, 72: 1700, 108: 1400},
    )
    graded = grade_readings(beams, standard="c666", require="DF >= 60")
    specimens, (mix,) = graded.specimens, graded.grades.to_dict("records")
    assert specimens["durability_factor"].tolist() == pytest.approx([90.25, 39.72, 18.19], abs=0.01)
    assert specimens["cycles_to_failure"][1:].tolist() == pytest.approx([198.58, 90.97], abs=0.01)
    assert (mix["durability_factor"], mix["result"]) == (pytest.approx(49.39, abs=0.01), "fail")
    assert "specimen 2 failed at 199 cycles" in mix["notes"]


def test_a_failed_beam_is_named_although_the_mean_passes():
    beams = sheet("RDME (%)", *({0: 100, 150: 90, 300: end} for end in (83, 81, 58)))
    row = one(beams, require="DF >= 70")
    assert row["result"] == "pass" and "specimen 3 failed at 291 cycles" in row["notes"]
    assert one(beams, require=["DF >= 70", "each DF >= 60"])["result"] == "fail"


def test_a_beam_also_leaves_when_it_has_expanded():
    beam = sheet("RDME (%)", {0: 100, 100: 90, 200: 80, 300: 70})
    row = one(beam.assign(**{"Expansion (%)": [0, 0.05, 0.15, 0.3]}), standard="c666")
    assert (row["durability_factor"], row["criterion"]) == (85 * 150 / 300, "expansion")


@pytest.mark.parametrize(
    ("name", "values", "result"),
    [
        ("modulus", [90, 88, 70], 89),
        ("modulus", [95, 80, 60], 80),
        ("modulus", [92, 80, 74], 82),
        ("mass_loss", [1.0, 2.5, 4.5], 2.5),
        ("strength", [24, 31, 32], 31.5),
    ],
)
def test_the_three_specimen_rule(name, values, result):
    standard = STANDARDS["gb-slow" if name == "strength" else "gb-rapid"]
    assert combine(np.array(values, float)[:, None], name, standard).item() == pytest.approx(result)


def test_a_gain_in_mass_is_no_loss_before_the_rule():
    prisms = sheet("Mass loss (%)", *({0: 0, 300: loss} for loss in (-0.3, 0.4, 1.6)))
    results = [
        one(prisms, standard="gb-rapid", require=f"mass loss {sign} 0.2")["result"]
        for sign in ("<=", "<")
    ]
    assert results == ["pass", "fail"]


def cubes(checks):
    rows = [
        ("A", cycles, *pair, 1.0)
        for cycles, (control, frozen) in checks.items()
        for pair in zip(control, frozen, strict=True)
    ]
    headers = ["Control strength (MPa)", "Frozen strength (MPa)", "Mass loss (%)"]
    return pd.DataFrame(rows, columns=["Mix", "Cycles", *headers])


def test_gb_slow_compares_frozen_cubes_with_their_controls():
    table = cubes({50: ([40, 41, 42], [36, 37, 38]), 100: ([42, 43, 44], [24, 31, 32])})
    graded = grade_readings(table, require="D50")
    assert graded.mixes[0].curves["strength_loss"].values[0].round(1).tolist() == [0, 9.8, 26.7]
    assert graded.grades[["frost_grade", "result"]].values.tolist() == [["D50", "pass"]]
    assert one(table, require="D100")["result"] == "fail"
    assert len(graded.specimens) == 6


def test_gb_slow_gives_no_grade_that_was_never_checked():
    table = cubes({250: ([40] * 3, [29] * 3), 300: ([40] * 3, [25] * 3)})
    row = one(table, standard="gb-slow", require="D200")
    assert (row["frost_grade"], row["result"]) == ("below D250", "undecided")


AT_28, AT_56 = np.array([4.5, 5.4, 3.6, 4.5]), np.array([7.2, 8.1, 6.3, 7.2])


def slabs(grams, header="Cumulative scaling (g)"):
    columns = zip(*grams.values(), strict=True)
    return sheet(header, *(dict(zip(grams, column, strict=True)) for column in columns))


@pytest.mark.parametrize(
    ("grams", "name"),
    [
        ({28: AT_28, 56: AT_56}, "good"),
        ({28: AT_28 / 2, 56: AT_56}, "unacceptable"),
        ({28: AT_28 / 2, 56: AT_56, 112: AT_56 * 1.5}, "good"),
        ({28: AT_28 / 2, 56: AT_56, 112: AT_56 * 3}, "acceptable"),
        ({28: AT_28 * 0, 56: AT_56 / 4}, "very good"),
        ({28: AT_28 * 3, 56: AT_56 * 3}, "acceptable"),
        ({28: AT_28 * 6}, "unacceptable"),
        ({28: AT_28}, ""),
    ],
)
def test_slab_classes(grams, name):
    row = one(slabs(grams), standard="slab", area=22500)
    assert (row["class"], row["result"]) == (name, "")
    assert ("112 cycles" in row["notes"]) == (name == "unacceptable" and 56 in grams)


@pytest.mark.parametrize(
    ("header", "grams"),
    [
        ("Cumulative scaling (g)", {28: AT_28, 56: AT_56}),
        ("Scaled mass per reading (g)", {28: AT_28, 56: AT_56 - AT_28}),
        ("Scaling (g/m²)", {28: AT_28 / 0.0225, 56: AT_56 / 0.0225}),
        ("Scaling (kg/m2)", {28: AT_28 / 22.5, 56: AT_56 / 22.5}),
    ],
)
def test_scaling_in_any_form_chooses_the_slab_test(header, grams):
    row = one(slabs(grams, header), area=22500, require="class >= good")
    assert row[["scaling", "class", "result"]].tolist() == [0.32, "good", "pass"]


def test_cdf_limits_the_mean():
    table = slabs({28: [19.8, 23.1, 26.4, 21.45, 24.75]})
    graded = grade_readings(table, standard="cdf", area=16500)
    assert graded.specimens["scaling"].tolist() == [1.2, 1.4, 1.6, 1.3, 1.5]
    assert graded.grades[["scaling", "scaling_sd", "result"]].values.tolist() == [
        [1.4, 0.1581, "pass"]
    ]
    assert (
        one(table, standard="cdf", area=16500, require="scaling <= 1300 g/m²")["result"] == "fail"
    )


def test_a_guessed_standard_passes_nothing():
    row = one(slabs({28: [1.2, 1.4, 1.6, 1.3, 1.5]}, "Scaling (kg/m²)"))
    assert row[["standard", "scaling", "result"]].tolist() == ["", 1.4, ""]


def test_en1338_also_limits_each_specimen():
    table = slabs({28: [0.5, 0.7, 1.6]}, "Scaling (kg/m²)")
    row = one(table, standard="en1338")
    assert (row["scaling"], row["result"]) == (0.9333, "fail")
    assert one(table, standard="en1338", require="scaling <= 2")["result"] == "fail"


@pytest.mark.parametrize(
    ("scaling", "transit_time", "result"),
    [
        ([0.8] * 5, 33, "pass"),
        ([0.8] * 5, 35, "fail"),
        ([0.2, 0.2, 0.2, 1.9, 1.9], 33, "fail"),
        ([0.8] * 5, None, "undecided"),
    ],
)
def test_cif_limits_the_modulus_the_mean_and_the_quantile(scaling, transit_time, result):
    table = slabs({0: [0] * 5, 28: scaling}, "Scaling (kg/m²)")
    if transit_time:
        table["Transit time (µs)"] = np.where(table["Cycles"] == 0, 30, transit_time)
    assert one(table, standard="cif", coupling_time=0)["result"] == result


def test_deviations_are_noted():
    beams = sheet("RDME (%)", {0: 100, 30: 99, 60: 98, 300: 90}, {0: 100, 60: 97, 300: 88})
    notes = one(beams, standard="c666")["notes"]
    assert "asks for 3 specimens, and modulus was read on 2" in notes
    assert "specimen 2 has no modulus reading at 30 cycles" in notes
    assert "60 and 300 cycles are more than 36 cycles apart" in notes


def test_a_laboratorys_own_standard_is_a_few_lines(tmp_path):
    own = tmp_path / "bridges.toml"
    own.write_text('based_on = "c666"\nrequire = "DF >= 80"\nlimits.modulus = 75\n')
    row = one(sheet("RDME (%)", {0: 100, 200: 80, 300: 70}), standard=str(own))
    assert row[["durability_factor", "frost_grade", "result"]].tolist() == [62.5, "", "fail"]
    assert load_standard(own).limits == {"modulus": 75, "expansion": 0.1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('based_on = "c667"', "not one of c666"),
        ('based_on = "cdf"\nrequires = "scaling <= 1"', "requires.*no such"),
        ('based_on = "cdf"\nrequire = "scaling <= 1500"', "kg/m²"),
        ('based_on = "c666"\nlimits.modulus = 0.6', "cannot be a limit"),
        ('based_on = "c666"\nlimits.colour = 3', "'colour'"),
        ("cycles = 50", "measures.*required"),
        ("cycles: 50", "line 1"),
    ],
)
def test_a_mistake_in_an_own_standard_is_named(text, message):
    with pytest.raises(UserError, match=f"'own.toml'.*{message}"):
        load_standard(Upload("own.toml", text.encode()))


def test_readings_of_another_method_are_refused():
    with refused("wrong-standard"):
        grade(sheet("RDME (%)", {0: 100, 28: 90}), standard="cdf")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("AASHTO T 161-21", "c666"),
        ("JIS A1148", "c666"),
        ("GB/T 50082-2024", "gb-rapid"),
        ("the project specification", None),
    ],
)
def test_a_line_above_the_table_may_name_the_standard(text, name):
    lines = f"Standard,{text},\n,,\nMix,Cycles,RDME (%)\nA,0,100\nA,150,95\nA,300,90\n"
    graded = grade_readings(Upload("readings.csv", lines.encode()))
    assert (graded.standard.name, graded.named) == (name or "c666", name is not None)


def test_a_shorter_test_earns_no_slab_class():
    assert one(slabs({28: AT_28 / 4}), standard="slab", area=22500, test_cycles=28)["class"] == ""


def test_frozen_cubes_without_controls_are_not_graded_by_their_mass_alone():
    table = cubes({50: ([40] * 3, [37, 38, 39]), 100: ([40] * 3, [19, 20, 21])})
    table = table.drop(columns="Control strength (MPa)")
    with refused("no-controls"):
        grade(table, standard="gb-slow")
