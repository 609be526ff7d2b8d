"""Forecasts from a laboratory's readings, with no run."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ftd_ray
from ftd_ray.data import Target
from ftd_ray.durability import Forecaster
from ftd_ray.durability.continuation import History, Series
from ftd_ray.durability.priors import learn_continuation

MODULUS = "Relative modulus (%)"
any_shares = st.lists(st.floats(-0.02, 0.99), min_size=1, max_size=15)


def beams(name, hazard, last, exponent=1.2, count=3):
    """Raw readings of a mix whose modulus is exp(-hazard) at 300 cycles."""
    rows = pd.MultiIndex.from_product(
        [[name], range(1, count + 1), range(0, last + 1, 25)], names=["Mix", "Beam", "Cycles"]
    ).to_frame(index=False)
    lost = hazard * (0.9 + 0.05 * rows["Beam"]) * (rows["Cycles"] / 300) ** exponent
    raw = {"Frequency (Hz)": 2000 * np.exp(-lost / 2), "Mass (g)": 9500 * (1 - lost / 50)}
    return rows.assign(**raw).round()


def calls(table, **options):
    return Forecaster().in_full(table, **options).mixes.set_index("mix")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(any_shares, st.sampled_from(["modulus", "damage", "strength_loss", "mass_loss"]))
def test_whatever_was_read_no_sample_heals_or_leaves_its_bounds(shares, quantity):
    target = Target(name="y", quantity=quantity, whole=100)
    cycles = 25.0 * np.arange(1, len(shares) + 1)
    history = History(Series(cycles, target.from_damage(np.array(shares))))
    samples = learn_continuation(target, [history])(history, 1000)
    damage = target.to_damage(samples.at(np.linspace(cycles[-1], 1000, 40)))
    assert (np.diff(damage) >= -1e-9).all()
    assert -0.1 <= damage.min() <= damage.max() <= 1


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.lists(st.floats(30, 100), min_size=1, max_size=5), st.integers(0, 5), st.floats(30, 60))
def test_a_mix_that_failed_stays_failed(others, position, failing):
    others.insert(position, failing)
    table = pd.DataFrame({"Cycles": 25 * np.arange(len(others) + 1), "RDME (%)": [100, *others]})
    found = Forecaster().in_full(table, accept=("dip", "slipped-decimal"))
    assert found.mixes.loc[0, ["call", "chance_to_pass"]].tolist() == ["failed", 0]
    assert found.rows["RDME (%) predicted"].iloc[-1] <= 60


def test_the_forecast_passes_through_each_beam_s_readings():
    found = ftd_ray.forecast(beams("A", 0.5, 150), to=300)
    read = found.dropna(subset="Frequency (Hz)")
    modulus = 100 * (read["Frequency (Hz)"] / 2000) ** 2
    np.testing.assert_allclose(read[f"{MODULUS} predicted"], modulus, atol=0.2)
    ends = found[found["Cycles"] == 300]
    assert ends["Beam"].tolist() == [1, 2, 3]
    truth = 100 * np.exp(-0.5 * (0.9 + 0.05 * ends["Beam"]))
    assert truth.between(ends[f"{MODULUS} lower"], ends[f"{MODULUS} upper"]).all()


def test_each_mix_gets_its_call():
    tests = {
        "failed": (3, 100),
        "very likely to fail": (1.4, 100),
        "keep testing": (0.5, 150),
        "very likely to pass": (0.05, 250),
        "passed": (0.1, 300),
    }
    found = Forecaster().in_full(pd.concat(beams(name, *test) for name, test in tests.items()))
    assert found.mixes["call"].tolist() == list(tests)
    assert [line.split(": ")[1].split(";")[0] for line in found.lines] == list(tests)
    assert "does not replace the standard's full test" in found.findings[-1].message


def test_no_pass_is_called_early_however_good_the_start():
    assert calls(beams("A", 0.01, 125))["call"].item() == "keep testing"


def test_beams_that_failed_and_left_the_chamber_still_count():
    left = beams("A", 2.5, 100, count=2).assign(Beam=lambda rows: rows["Beam"] + 1)
    found = calls(pd.concat([beams("A", 0.05, 200, count=1), left]), require="DF >= 60").loc["A"]
    assert found["call"] == "failed" and found["durability_factor"] < 50
    assert "specimen 2 failed" in found["notes"]


def test_finished_tests_that_collapsed_lower_the_chance():
    running, sound = beams("new", 0.1, 150), [beams(f"old {n}", 0.1, 300) for n in range(8)]
    collapsed = [old.copy() for old in sound]
    for old in collapsed:
        old["Frequency (Hz)"] *= np.exp(-(((old["Cycles"] - 175).clip(0) / 180) ** 2))
    after_sound, after_collapsed = (
        calls(pd.concat([running, *old]))["chance_to_pass"]["new"] for old in (sound, collapsed)
    )
    assert after_collapsed < 0.8 < calls(running)["chance_to_pass"]["new"] < after_sound


def test_intervals_cover_at_least_nine_in_ten_later_readings():
    rng, cycles = np.random.default_rng(0), np.arange(0, 301, 25)
    hazard = rng.lognormal(-1, 0.6, (80, 1)) * (cycles / 300) ** rng.uniform(0.6, 2, (80, 1))
    modulus = 100 * np.exp(-hazard) + rng.normal(0, 1, hazard.shape) * (cycles > 0)
    table = pd.DataFrame({"Mix": np.arange(80).repeat(13), "Cycles": np.tile(cycles, 80)})
    table["RDME (%)"], hidden = modulus.ravel(), table["Cycles"] > 150
    found = ftd_ray.forecast(table.assign(**{"RDME (%)": table["RDME (%)"].mask(hidden)}))
    within = table["RDME (%)"].between(found["RDME (%) lower"], found["RDME (%) upper"])
    assert 0.88 < within[hidden].mean() < 0.99  # they allow for a collapse that none of these has


def test_scaling_is_forecast_to_the_end_of_its_own_test():
    table = pd.DataFrame({"Cycles": [7, 14, 28], "Scaling (kg/m2)": [0.3, 0.6, 1.2]})
    found = Forecaster().in_full(table, standard="slab", require="scaling <= 1.5")
    assert found.rows["Cycles"].iloc[-1] == found.mixes["chance_at"].item() == 56
    assert found.mixes["scaling"].item() == pytest.approx(2.4, rel=0.2)
    assert found.mixes["chance_to_pass"].item() < 0.15


def test_scaling_has_a_pass_only_where_something_is_required():
    sound = pd.DataFrame({"Cycles": [7, 14, 28], "Scaling (kg/m2)": [0.01, 0.02, 0.03]})
    assert "chance_to_pass" not in calls(sound)
    assert calls(sound, standard="slab")["chance_to_pass"].item() > 0.9


def test_water_uptake_is_no_sign_of_failure():
    table = pd.DataFrame({"Cycles": [0, 50, 100, 150], "Mass loss (%)": [0, -0.3, -0.4, -0.45]})
    assert calls(table)["chance_to_pass"].item() > 0.9


def test_a_column_that_no_standard_judges_gets_a_curve_and_no_chance():
    table = pd.DataFrame({"Age (d)": [3, 7, 14, 28], "Depth (mm)": [1.0, 2, 3, np.nan]})
    found = ftd_ray.forecast(table, target="Depth (mm)", cycles="Age (d)")
    assert 3 < found["Depth (mm) predicted"][3] < 4.5
    assert "chance_to_pass" not in found


def test_the_command_loads_no_model_library(tmp_path):
    beams("A", 0.5, 150).to_csv(tmp_path / "readings.csv", index=False)
    script = (
        "import sys; from ftd_ray.cli import main;"
        "main('forecast readings.csv --out r.csv --grades g.csv'.split(), standalone_mode=False);"
        "assert not {'sklearn', 'scipy', 'torch', 'ray', 'ftd_ray.predictor'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert pd.read_csv(tmp_path / "r.csv")["Cycles"].max() == 300
    assert pd.read_csv(tmp_path / "g.csv")["call"].tolist() == ["keep testing"]
