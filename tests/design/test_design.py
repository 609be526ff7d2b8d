import subprocess
import sys
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import ftd_ray
from benchmarks.design import FACTORS, Lab
from ftd_ray.design import design
from ftd_ray.design.options import EXAMPLE_FACTORS
from tests.refusals import refused

AMOUNTS = ["Cement", "Fly ash", "Slag", "Water", "Fine aggregate", "Coarse aggregate"]
GREEN = {"require": "Strength >= 35", "minimise": "co2", "factors": EXAMPLE_FACTORS}


def kinds(advice):
    return [finding.kind for finding in advice.findings]


@pytest.mark.parametrize("seed", range(3))
def test_designs_can_be_batched(strength_run, strength_table, seed):
    rows = strength_run.design(**GREEN, seed=seed)
    assert len(rows) == 5
    volume = (rows[AMOUNTS] / FACTORS["density"][AMOUNTS]).sum(axis=1)
    np.testing.assert_allclose(volume, 0.98, atol=0.005)
    np.testing.assert_allclose(
        rows["W/B"], rows["Water"] / rows[AMOUNTS[:3]].sum(axis=1), atol=6e-4
    )
    assert (rows[AMOUNTS] % [1, 1, 1, 1, 5, 5] == 0).all(axis=None)
    assert (rows[AMOUNTS] >= strength_table[AMOUNTS].min()).all(axis=None)
    assert (rows[AMOUNTS] <= strength_table[AMOUNTS].max()).all(axis=None)
    assert (rows["flags"] == "").all()
    assert pdist(strength_run.neighbours.points(rows)).min() >= 0.25


def test_designs_come_best_first_and_agree_with_predict(strength_run):
    rows = strength_run.design(**GREEN, chance=0.95)
    assert rows["co2"].is_monotonic_increasing
    np.testing.assert_allclose(rows["co2"], rows[AMOUNTS] @ FACTORS["co2"][AMOUNTS], atol=0.01)
    assert (rows["chance"] >= 0.95).all()
    assert (rows["Strength (MPa) lower"] >= 35).all()
    predicted = strength_run.predict(rows[strength_run.spec.input_names])
    pd.testing.assert_frame_equal(rows[predicted.columns], predicted, check_dtype=False)
    assert set(rows["nearest_tested"]) <= set(strength_run.run.table.mix_titles.values())
    assert rows["co2"][0] > strength_run.design(**GREEN, chance=0.5)["co2"][0]
    pd.testing.assert_frame_equal(rows, strength_run.design(**GREEN, chance=0.95))


def test_the_chance_survives_the_search(study):
    passed, ratios = [], []
    for lab in map(Lab, range(6)):
        rng = np.random.default_rng(lab.seed)
        run = study(lab.test(lab.mixes(60, rng), rng), models="gp")
        possible = lab.mixes(50_000, rng)
        truth = lab.truth(possible)
        level = round(np.quantile(truth, 0.7))
        rows = run.design(**GREEN | {"require": f"{lab.target} >= {level}"})
        assert (rows["chance"] >= 0.9).all()
        passed += list(lab.truth(rows) >= level)
        ratios.append(
            rows["co2"][0] / (possible[AMOUNTS] @ FACTORS["co2"][AMOUNTS])[truth >= level].min()
        )
    assert np.mean(passed) >= 0.85
    assert np.median(ratios) <= 1.2


def test_a_test_condition_is_held_although_changing_it_would_help(strength_run):
    advice = design(strength_run, **GREEN)
    assert set(advice.rows["Curing temperature (C)"]) == {20}
    assert {"held-conditions", "moment"} <= set(kinds(advice))
    warm = strength_run.design(**GREEN, fix="curing temperature=40")
    assert set(warm["Curing temperature (C)"]) == {40}
    assert warm["co2"][0] < advice.rows["co2"][0]


def test_a_category_is_chosen_or_held(strength_run):
    assert strength_run.design(**GREEN)["Cement type"][0] == "rapid"
    assert set(strength_run.design(**GREEN, fix={"Cement type": "NORMAL"})["Cement type"]) == {
        "normal"
    }


def test_fixed_inputs_and_ranges_hold_with_their_ratios(strength_run):
    rows = strength_run.design(**GREEN, fix=["W/B=0.42", "Fly ash=0"], range="Slag=61.5:100")
    assert (rows["W/B"] == 0.42).all()
    assert (rows["Fly ash"] == 0).all()
    assert rows["Slag"].between(62, 100).all()
    np.testing.assert_allclose(rows["Water"] / (rows["Cement"] + rows["Slag"]), 0.42, atol=0.003)


def test_several_requirements_at_their_own_ages(strength_run):
    one = strength_run.design(**GREEN)
    both = strength_run.design(**GREEN | {"require": ["Strength >= 35", "Strength >= 33 at 7"]})
    assert both["co2"][0] > one["co2"][0]
    early = strength_run.predict(both[strength_run.spec.input_names].assign(**{"Age (d)": 7}))
    assert (early["Strength (MPa) predicted"] > 33).all()


def test_the_strongest_mix_within_a_co2_budget(strength_run):
    options = {"require": ["Strength >= 25", "co2 <= 200"], "factors": EXAMPLE_FACTORS}
    rows = strength_run.design(maximise="Strength", **options)
    assert (rows["co2"] <= 200).all()
    assert rows["Strength (MPa) predicted"].is_monotonic_decreasing


# The table loses 5% of its mass where the modulus is 65%.
@pytest.mark.parametrize(("require", "least_modulus"), [("F300", 65), ("DF >= 70", 70)])
def test_a_design_for_a_grade_gets_that_grade(frost_run, require, least_modulus):
    rows = frost_run.design(**GREEN | {"require": require})
    assert (rows["chance"] >= 0.9).all()
    assert (rows["Cycles"] == 300).all()
    volume = (rows[AMOUNTS] / FACTORS["density"][AMOUNTS]).sum(axis=1) + rows["Air (%)"] / 100
    np.testing.assert_allclose(volume, 1, atol=0.005)
    graded = frost_run.grade(rows[frost_run.spec.design_names], require=require)
    normal = NormalDist()  # the manual's allowance: 0.15 off the chance's normal score
    allowed = [normal.cdf(normal.inv_cdf(chance) - 0.15) for chance in graded["chance_to_pass"]]
    np.testing.assert_allclose(rows["chance"], allowed, atol=0.04)
    assert (Lab(3).truth(rows) >= least_modulus).all()


def test_a_mix_that_failed_its_test_is_never_promised(study, strength_table):
    table = strength_table.copy()
    strongest = table["Strength (MPa)"].idxmax()
    table.loc[strongest, "Strength (MPa)"] = 34
    run = study(table)
    same = table.loc[strongest, run.spec.design_names].drop(["W/B", "Coarse aggregate"]).to_dict()
    assert run.predict(table.loc[[strongest]])["Strength (MPa) lower"].item() > 35
    assert run.design(**GREEN, fix=same)["chance"].max() <= 0.5


def test_a_goal_out_of_reach_is_said_so_in_the_file(strength_run):
    advice = design(strength_run, **GREEN | {"require": "Strength >= 150"})
    assert "chance-not-reached" in kinds(advice)
    assert (advice.rows["chance"] == 0).all()
    assert advice.rows["notes"].str.contains("not recommended. `ftd suggest`").all()


@pytest.mark.parametrize("require", ["Strength >= 120", ["Strength >= 5000", "Strength >= 9 at 7"]])
def test_the_closest_mixes_are_the_strongest_and_not_the_cheapest(strength_run, require):
    rows = strength_run.design(**GREEN | {"require": require})
    assert rows["Strength (MPa) predicted"].min() > strength_run.run.table.targets.median().item()


def test_a_binder_far_leaner_in_cement_than_any_that_passed_is_not_promised(study, strength_table):
    """Slag does the work here, and the one mix without cement never hardened."""
    table = strength_table[strength_table["Age (d)"] == 28][AMOUNTS].reset_index(drop=True)
    table["Strength (MPa)"] = 30 + table["Slag"] / 5 + table["Fly ash"] / 10 + table.index % 3
    table.loc[0, ["Cement", "Slag", "Fly ash", "Strength (MPa)"]] = 0, 0, 300, 34
    rows = study(table).design(require="Strength >= 35", minimise="Cement", range="Cement=:40")
    assert (rows["chance"] <= 0.5).all()
    assert (rows["Strength (MPa) predicted"] > 35).any()


def test_a_run_with_no_skill_promises_nothing(blind_run):
    measured = blind_run.run.table.targets["Strength (MPa)"]
    advice = design(blind_run, **GREEN | {"require": f"Strength >= {measured.quantile(0.3):.1f}"})
    assert {"no-skill", "no-design"} <= set(kinds(advice))
    assert (advice.rows["chance"] <= 0.71).all()
    assert advice.rows["notes"].str.contains("ftd suggest").all()
    assert advice.tradeoff is None


def test_simulated_data_is_named_in_the_file(numeric_run):
    rows = ftd_ray.load(numeric_run).design(require="D_N <= 0.4", minimise="C")
    assert rows["notes"].str.contains("simulated").all()


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"require": ()}, "no-requirement"),
        ({"require": "Strenght >= 30"}, "no-column"),
        ({"require": "F300"}, "bad-requirement"),
        ({"require": "each Strength >= 30"}, "bad-requirement"),
        ({"require": ["Strength >= 30", "co2 <= 5"]}, "no-mix"),
        ({"require": ["Strength >= 40", "Strength <= 30"]}, "bad-requirement"),
        ({"minimise": "Curing temperature"}, "held-objective"),
        ({"minimise": "Cement", "fix": "Cement=300"}, "held-objective"),
        ({"at": 365}, "untested-moment"),
        ({"fix": "Curing temperature (C)=60"}, "untested-value"),
        ({"range": "Cement=:40"}, "untested-value"),
        ({"factors": None}, "no-factors"),
        ({"maximise": "Slag"}, "bad-option"),
        ({"chance": 90}, "bad-option"),
        ({"fix": "Cement"}, "bad-option"),
        ({"fix": "Cement=lots"}, "bad-fix"),
        ({"fix": "Cement=-5"}, "bad-fix"),
        ({"fix": "Cement type=slow"}, "bad-fix"),
        ({"fix": ["Water=150", "Cement=300", "Slag=0", "Fly ash=0", "W/B=0.3"]}, "no-mix"),
        ({"range": "Cement=400:300"}, "bad-range"),
        ({"range": "Cement=300"}, "bad-option"),
        ({"range": "Curing temperature (C)=20:40"}, "bad-range"),
    ],
)
def test_mistakes_are_named(strength_run, options, kind):
    with refused(kind):
        strength_run.design(**GREEN | options)


def test_a_limit_on_the_wrong_scale_is_refused(frost_run, numeric_run):
    with refused("unit"):
        frost_run.design(require="RDME >= 0.8")
    with refused("unit"):
        ftd_ray.load(numeric_run).design(require="D_N <= 40")


def test_the_command_writes_and_draws_without_ray(strength_run, tmp_path):
    script = "import sys; from ftd_ray.cli import main; main(standalone_mode=False); "
    script += "assert not {'ray', 'torch'} & set(sys.modules)"
    words = ["design", str(strength_run.run.folder), "--require", "Strength >= 35", "--at", "28"]
    words += ["--minimise", "cost", "--factors", str(EXAMPLE_FACTORS), "--count", "2"]
    words += ["--out", str(tmp_path / "out.csv"), "--plot", str(tmp_path / "plot.svg")]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = strength_run.design(**GREEN | {"minimise": "cost"}, count=2)
    assert pd.read_csv(tmp_path / "out.csv")["cost"].tolist() == expected["cost"].tolist()
    assert "Cost per m³" in (tmp_path / "plot.svg").read_text("utf-8")
