"""Forecasts and predicted grades with a run."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ftd_ray.cli import main
from ftd_ray.data import UserError, simulate
from ftd_ray.durability import Forecaster, compare_laws, forecast_skill, grade
from ftd_ray.predictor import Predictor

ENDS = ["D_N predicted", "D_N lower", "D_N upper"]


@pytest.fixture(scope="module")
def forecaster(numeric_run):
    return Forecaster(Predictor(numeric_run))


@pytest.fixture(scope="module")
def table():
    return simulate(mixes=16, seed=7)


@pytest.fixture(scope="module")
def strength(study_in_process, tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"Cement": rng.uniform(250, 500, 30).round()}).merge(
        pd.Series([3, 7, 28, 90, 365], name="Age (d)"), how="cross"
    )
    rows["Strength (MPa)"] = rows["Cement"] / 40 * np.log1p(rows["Age (d)"]) + rng.normal(size=150)
    roles = {"target": "Strength (MPa)", "cycles": "Age (d)"}
    return study_in_process(rows, tmp_path_factory.mktemp("age"), models="svm", trials=1, **roles)


def until(table, cycles):
    return table.assign(D_N=table["D_N"].where(table["NFTC"] <= cycles))


def mildest(forecaster, table):
    """The first rows of the mix for which the run expects the least damage."""
    ends = forecaster.predictor.predict(table[table["NFTC"] == 300])
    mix = ends.loc[ends["D_N predicted"].idxmin(), "Mix"]
    return table[table["Mix"].eq(mix) & table["NFTC"].between(25, 75)]


@pytest.mark.parametrize("last", [-1, 0], ids=["no readings", "only the undamaged one"])
def test_without_readings_it_equals_predict(forecaster, table, last):
    blank = until(table, last)
    expected = forecaster.predictor.predict(blank)
    pd.testing.assert_frame_equal(forecaster.forecast(blank)[expected.columns], expected)


def test_readings_shrink_both_the_error_and_the_interval(forecaster, table):
    end = table["NFTC"] == 300
    answers = [forecaster.forecast(until(table, last))[end] for last in (0, 200, 250)]
    errors = [(answer["D_N predicted"] - table["D_N"]).abs().mean() for answer in answers]
    widths = [(answer["D_N upper"] - answer["D_N lower"]).mean() for answer in answers]
    assert errors[0] > errors[1] > errors[2]
    assert widths[0] > widths[1] > widths[2]


def test_readings_that_contradict_the_run_win_and_it_says_so(forecaster, table):
    early = mildest(forecaster, table)
    usual = forecaster.in_full(early, to=300)
    found = forecaster.in_full(early.assign(D_N=[0.07, 0.15, 0.24]), to=300)
    np.testing.assert_allclose(found.rows["D_N predicted"][:3], [0.07, 0.15, 0.24], atol=0.005)
    assert found.rows["chance_to_pass"].max() < 0.1 < 0.8 < usual.rows["chance_to_pass"].min()
    assert found.rows["flags"].str.contains("contradict the model: D_N is 0.24 at 75").all()
    assert "contradiction" in [finding.kind for finding in found.findings]
    assert not usual.rows["flags"].str.contains("contradict").any()
    widths = [(f.rows["D_N upper"] - f.rows["D_N lower"]).iloc[-1] for f in (found, usual)]
    assert widths[0] > widths[1]


def test_chances_hold_for_mixes_far_better_or_worse_than_their_ingredients(forecaster):
    rng, tests = np.random.default_rng(0), simulate(mixes=150, seed=3, noise=0)
    factor = np.exp(rng.uniform(-2, 2, 150)).repeat(9)
    noise = rng.normal(0, 0.01, len(tests)) * (tests["NFTC"] > 0)
    tests["D_N"] = (1 - (1 - tests["D_N"]) ** factor + noise).clip(upper=1)
    passes = tests.groupby("Mix")["D_N"].max() < 0.4
    chance = forecaster.in_full(tests[tests["NFTC"] <= 100]).mixes.set_index("mix")[
        "chance_to_pass"
    ]
    for low, high in ((0, 0.2), (0.2, 0.8), (0.8, 1)):
        band = chance[chance.between(low, high)]
        assert passes[band.index].mean() == pytest.approx(band.mean(), abs=1 / len(band) ** 0.5)


def test_frequencies_and_masses_count_although_the_run_knows_neither(forecaster, table):
    start = table[table["Mix"] == "M1"][:4].drop(columns="D_N")
    cracked = forecaster.in_full(start.assign(**{"Frequency (Hz)": [2000, 1850, 1700, 1500]}))
    assert cracked.mixes.loc[0, ["call", "chance_to_pass"]].tolist() == ["failed", 0]
    scaled = forecaster.in_full(start.assign(**{"Mass (g)": [9000, 8850, 8700, 8500]}))
    assert scaled.mixes.loc[0, ["call", "criterion"]].tolist() == ["failed", "mass loss"]


@pytest.mark.parametrize("readings", [[0.05, 0.1, 1.8], [0.05, 0.7, 0.1]])
def test_impossible_readings_are_refused(forecaster, table, readings):
    with pytest.raises(UserError, match="D_N"):
        forecaster.forecast(mildest(forecaster, table).assign(D_N=readings))


def test_two_designs_under_one_name_are_forecast_apart(forecaster, table):
    two = until(table[table["Mix"].isin(["M3", "M4"])], 100)
    one_name = two.assign(Mix="M", Source="Lab")
    np.testing.assert_allclose(forecaster.forecast(one_name)[ENDS], forecaster.forecast(two)[ENDS])


def test_rows_still_to_be_read_need_only_the_name_and_the_cycles(forecaster, table):
    full = until(table[table["Mix"].isin(["M3", "M4"])], 100)
    short = full.copy()
    short.loc[short["D_N"].isna(), forecaster.predictor.spec.design_names] = np.nan
    np.testing.assert_allclose(forecaster.forecast(short)[ENDS], forecaster.forecast(full)[ENDS])


@pytest.mark.parametrize("last", [-1, 100])
def test_a_mix_is_forecast_alike_whatever_else_is_asked(forecaster, table, last):
    early, columns = until(table, last), [*ENDS, "chance_to_pass"]
    whole = forecaster.forecast(early)
    part = early[early["Mix"].isin(["M3", "M4"])].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(
        forecaster.forecast(part)[columns], whole.loc[part.index, columns]
    )


def test_to_adds_rows_after_the_given_ones(forecaster, table):
    early = table[table["Mix"].isin(["M1", "M2"]) & (table["NFTC"] <= 100)]
    found = forecaster.forecast(early, to=220, step=50)
    assert found["D_N"][early.index].equals(early["D_N"]) and found.index.is_unique
    added = found[len(early) :]
    assert added["NFTC"].tolist() == [150, 200, 220] * 2
    assert added["Mix"].tolist() == ["M1"] * 3 + ["M2"] * 3
    assert added["D_N"].isna().all()
    np.testing.assert_allclose(forecaster.forecast(found[early.columns])[ENDS], found[ENDS])


def test_a_chance_on_another_exposure_is_for_the_row_s_own_age(strength):
    rows = pd.DataFrame({"Cement": 400, "Age (d)": [28, 365]})
    found = Forecaster(strength).forecast(rows, threshold=45)
    assert found["chance_at"].tolist() == [28, 365]
    assert found["chance_to_reach"][0] < 0.05 < 0.95 < found["chance_to_reach"][1]
    named = Forecaster(strength).forecast(rows, require="Strength (MPa) >= 45 at 28")
    assert named["chance_at"].eq(28).all() and named["chance_to_pass"].lt(0.05).all()
    assert "chance_at" not in Forecaster(strength).forecast(rows)


def test_a_chance_agrees_with_the_interval(strength):
    row = pd.DataFrame({"Cement": [400], "Age (d)": [28]})
    lower = strength.predict(row)["Strength (MPa) lower"][0]
    chance = Forecaster(strength).forecast(row, threshold=lower)["chance_to_reach"][0]
    assert chance == pytest.approx(0.95, abs=0.02)


def test_one_table_of_finished_running_and_untested_mixes_is_graded(forecaster, table):
    mixes = dict(list(table.groupby("Mix")))
    failed = mildest(forecaster, table).assign(Mix="failed", D_N=[0.2, 0.35, 0.5])
    untested = mixes["M3"][:1].assign(NFTC=np.nan, D_N=np.nan)
    rows = pd.concat([mixes["M1"], failed, mixes["M2"][:5], untested])
    found = forecaster.graded(rows).mixes.set_index("mix")
    assert found["basis"].tolist() == ["measured", "measured", "forecast", "predicted"]
    measured = grade(pd.concat([mixes["M1"], failed])).set_index("mix")
    for column in ("durability_factor", "frost_grade", "cycles_to_failure"):
        assert found[column][:2].equals(measured[column])
    assert found.loc["failed", "frost_grade"] == "F50"
    assert found["notes"].str.contains("simulated").all()


def test_a_predicted_grade_is_that_of_the_predicted_curve(forecaster):
    predictor, table = forecaster.predictor, simulate(mixes=8, seed=5, cycles=range(0, 301, 5))
    designs = table.drop(columns=["NFTC", "D_N"]).drop_duplicates()
    found = (
        Forecaster(predictor).graded(designs.rename(columns={"Mix": "Batch"}), mix="Batch").mixes
    )
    expected = grade(table.assign(D_N=predictor.predict(table)["D_N predicted"]))
    np.testing.assert_allclose(found["durability_factor"], expected["durability_factor"], atol=0.01)
    assert found[["mix", "frost_grade"]].equals(expected[["mix", "frost_grade"]])
    assert (found["durability_factor_low"] < found["durability_factor"]).all()
    assert (found["durability_factor"] <= found["durability_factor_high"]).all()


def test_a_limit_that_may_be_reached_is_not_passed_over(forecaster, table):
    design = mildest(forecaster, table)[:1].drop(columns="D_N").assign(NFTC=300)
    predicted = forecaster.predictor.predict(design)["D_N predicted"].item()
    found = forecaster.graded(design, threshold=1.05 * predicted).mixes.loc[0]
    assert found["criterion"] == "not reached" and 0.4 < found["chance_to_pass"] < 0.8
    assert f"may fail from {found['cycles_to_failure_low']:.0f} cycles" in found["notes"]


def test_too_few_mixes_give_no_chance_until_there_are_readings(study_in_process, table, tmp_path):
    few = Forecaster(study_in_process(simulate(mixes=6), tmp_path, models="ridge", trials=1))
    untested, running = (few.in_full(until(table[:9], last)).mixes.loc[0] for last in (0, 150))
    assert untested[["chance_to_pass", "durability_factor_low"]].isna().all()
    assert "no interval" in untested["notes"]
    assert 0 < running["chance_to_pass"] < 1


@pytest.mark.parametrize(
    "options", [{"step": 0.01, "to": 300}, {"to": np.inf}, {"target": "P"}, {"model": "oracle"}]
)
def test_bad_options_are_named(forecaster, table, options):
    with pytest.raises(UserError, match=next(iter(options))):
        forecaster.forecast(table, **options)


def test_the_commands_write_rows_grades_and_a_plot(text_run, tmp_path):
    table, out, plot = (tmp_path / name for name in ("early.csv", "out.csv", "curves.png"))
    simulate("a", mixes=2, cycles=[0, 25, 50], words=12).to_csv(table, index=False)

    def ftd(*arguments):
        return CliRunner().invoke(main, [*map(str, arguments), "--out", str(out)])

    result = ftd("forecast", text_run, table, "--to", 300, "--plot", plot)
    assert "chance to pass at 300 cycles" in result.output and "simulated" in result.output
    curves = pd.read_csv(out).groupby("Mix")
    assert (curves[["RDME predicted", "RDME lower", "RDME upper"]].diff().max() <= 0).all()
    assert plot.read_bytes().startswith(b"\x89PNG")

    threshold = ("grade", table, "--run", text_run, "--threshold", 0.9)
    assert "--target" in ftd(*threshold).output
    assert ftd(*threshold, "--target", "RDME").exit_code == 0
    assert pd.read_csv(out)["cycles_to_failure_low"].between(50, 300).all()


def test_skill_is_reported_beside_the_simple_rules(forecaster):
    rmse = forecast_skill(forecaster.predictor).set_index(["shown", "method"])["rmse"]
    assert rmse["first half"].idxmin() == "forecast"
    assert rmse["first half", "forecast"] < rmse["first third", "straight line"]


def test_laws_and_models_are_scored_on_the_same_readings(forecaster):
    scores = compare_laws(forecaster.predictor.run).set_index("model")
    assert {"exponential", "Weibull", "winner"} <= set(scores.index)
    assert scores["rows"].nunique() == 1
    # The table is drawn from Weibull's law with a noise of 0.01, which held-out error cannot beat.
    assert 0.009 < scores["rmse"]["Weibull"] < 0.03


def test_a_contradiction_widens_the_targets_that_were_not_read(text_run):
    forecaster = Forecaster(Predictor(text_run))
    early = simulate("a", mixes=1, cycles=[25, 50, 75], words=12).drop(columns="RDME")
    unread = forecaster.in_full(early.drop(columns="MLR (%)"), to=300)
    scaling = forecaster.in_full(early.assign(**{"MLR (%)": [1, 2, 3]}), to=300)
    widths = [(f.rows["RDME upper"] - f.rows["RDME lower"]).iloc[2] for f in (unread, scaling)]
    assert widths[1] > 1.5 * widths[0]
    lows = [f.mixes["durability_factor_low"].item() for f in (unread, scaling)]
    assert lows[1] < lows[0]
    assert "modulus not measured, only predicted" in scaling.lines[0]


def test_finished_running_and_untested_mixes_are_answered_as_each_is_alone(forecaster, table):
    last = table["Mix"].map(lambda name: (0, 100, 150, 300)[int(name[1:]) % 4])
    rows = until(table, last)
    together = forecaster.in_full(rows)
    alone = [forecaster.in_full(own) for _, own in rows.groupby("Mix", sort=False)]
    assert together.lines == [each.lines[0] for each in alone]
    np.testing.assert_allclose(together.rows[ENDS], pd.concat(each.rows for each in alone)[ENDS])
