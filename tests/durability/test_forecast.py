import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ftd_ray.cli import main
from ftd_ray.data import UserError, simulate
from ftd_ray.durability import Forecaster, compare_laws, forecast_skill, grade_predicted
from ftd_ray.predictor import Predictor

ENDS = ["D_N predicted", "D_N lower", "D_N upper"]


@pytest.fixture(scope="module")
def forecaster(numeric_run):
    return Forecaster(Predictor(numeric_run))


@pytest.fixture(scope="module")
def table():
    return simulate(mixes=30, seed=7)


def until(table, cycles):
    return table.assign(D_N=table["D_N"].where(table["NFTC"] <= cycles))


@pytest.mark.parametrize("last", [-1, 0], ids=["no readings", "only the undamaged one"])
def test_without_readings_it_equals_predict(forecaster, table, last):
    blank = until(table, last)
    found = forecaster.forecast(blank).drop(columns="chance_to_pass")
    pd.testing.assert_frame_equal(found, forecaster.predictor.predict(blank))


def test_readings_shrink_both_the_error_and_the_interval(forecaster, table):
    end = table["NFTC"] == 300
    answers = [forecaster.forecast(until(table, last))[end] for last in (0, 150, 250)]
    errors = [(answer["D_N predicted"] - table["D_N"]).abs().mean() for answer in answers]
    widths = [(answer["D_N upper"] - answer["D_N lower"]).mean() for answer in answers]
    assert errors[0] > errors[1] > errors[2]
    assert widths[0] > widths[1] > widths[2]


def test_two_designs_under_one_name_are_forecast_and_graded_apart(forecaster, table):
    two = until(table[table["Mix"].isin(["M3", "M4"])], 100)
    one_name = two.assign(Mix="M", Source="Lab")
    np.testing.assert_allclose(forecaster.forecast(one_name)[ENDS], forecaster.forecast(two)[ENDS])
    grades = [grade_predicted(forecaster.predictor, rows) for rows in (one_name, two)]
    assert grades[0].drop(columns="mix").equals(grades[1].drop(columns="mix"))


def test_rows_still_to_be_read_need_only_the_name_and_the_cycles(forecaster, table):
    full = until(table[table["Mix"].isin(["M3", "M4"])], 100)
    short = full.copy()
    short.loc[short["D_N"].isna(), forecaster.predictor.spec.design_names] = np.nan
    np.testing.assert_allclose(forecaster.forecast(short)[ENDS], forecaster.forecast(full)[ENDS])


def test_a_mix_is_forecast_alike_whatever_else_is_asked(forecaster, table):
    early = until(table, 100)
    whole = forecaster.forecast(early)
    part = early[early["Mix"].isin(["M3", "M4"])].sample(frac=1, random_state=0)
    np.testing.assert_allclose(forecaster.forecast(part)[ENDS], whole.loc[part.index, ENDS], 1e-4)


def test_to_adds_rows_after_the_given_ones(forecaster, table):
    early = table[table["Mix"].isin(["M1", "M2"]) & (table["NFTC"] <= 100)]
    found = forecaster.forecast(early, to=220, step=50)
    assert found["D_N"][: len(early)].tolist() == early["D_N"].tolist()
    added = found[len(early) :]
    assert added["NFTC"].tolist() == [150, 200, 220] * 2
    assert added["Mix"].tolist() == ["M1"] * 3 + ["M2"] * 3
    assert added["D_N"].isna().all()
    again = forecaster.forecast(found[early.columns])
    np.testing.assert_allclose(again[ENDS], found[ENDS])


def test_the_chance_to_pass_follows_the_outcome(forecaster, table):
    passes = (table[table["NFTC"] == 300].set_index("Mix")["D_N"] < 0.4).astype(float)
    before, halfway, after = (
        forecaster.forecast(until(table, last)).groupby("Mix")["chance_to_pass"].first()
        for last in (0, 200, 300)
    )
    assert ((halfway - passes) ** 2).mean() < min(((before - passes) ** 2).mean(), 0.1)
    assert (after - passes).abs().max() == 0


@pytest.mark.parametrize("options", [{"to": 300, "step": 0.01}, {"to": np.inf}, {"target": "P"}])
def test_bad_options_are_refused(forecaster, table, options):
    with pytest.raises(UserError, match="--"):
        forecaster.forecast(table, **options)


def test_the_command_writes_rows_and_a_plot(text_run, tmp_path):
    table, out, plot = (tmp_path / name for name in ("early.csv", "out.csv", "curves.png"))
    simulate("a", mixes=2, cycles=[0, 25, 50], words=12).to_csv(table, index=False)
    arguments = [text_run, table, "--to", 300, "--out", out, "--plot", plot]
    result = CliRunner().invoke(main, ["forecast", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    curves = pd.read_csv(out).groupby("Mix")
    assert (curves[["RDME predicted", "RDME lower", "RDME upper"]].diff().max() <= 0).all()
    assert "chance_to_pass" in result.output
    assert plot.read_bytes().startswith(b"\x89PNG")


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
