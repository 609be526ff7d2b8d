"""Scaling and expansion as targets, and one loss of strength for every command."""

import numpy as np
import pandas as pd
import pytest

import ftd_ray
from ftd_ray.concrete.specimens import CUBE_TOLERANCE
from ftd_ray.durability.standards.standard import STANDARDS

SCALING, EXPANSION = "Scaling (g/m2)", "Expansion (mm/m)"


def slabs(seed, cycles=(0, 7, 14, 28, 42, 56)):
    """Thirty mixes, from all but sound to badly scaled, with a running total of noisy weighings."""
    rng = np.random.default_rng(seed)
    mixes = pd.DataFrame(
        {"Mix": [f"M{n}" for n in range(30)], "Cement": rng.integers(280, 420, 30)}
    )
    mixes = mixes.assign(Water=rng.integers(150, 190, 30), Air=rng.uniform(1, 7, 30).round(1))
    table = mixes.merge(pd.Series(cycles, name="Cycles"), how="cross")
    rate = 900 * (table["Water"] / table["Cement"]) ** 3 * np.exp(-0.7 * table["Air"])
    steps = rate * table.groupby("Mix")["Cycles"].diff().fillna(table["Cycles"])
    total = (steps * rng.lognormal(0, 0.3, len(table))).groupby(table["Mix"]).cumsum()
    return table.assign(**{SCALING: total.round(), EXPANSION: (total / 2000).round(3)})


@pytest.fixture(scope="module", params=range(2))
def run(request, study_in_process, tmp_path_factory):
    out, options = tmp_path_factory.mktemp("slabs"), {"models": "ridge,gp,equation", "trials": 1}
    return study_in_process(slabs(request.param), out, target=[SCALING, EXPANSION], **options)


@pytest.mark.parametrize("model", ["winner", "ridge", "equation"])
def test_scaling_starts_at_nothing_never_heals_and_is_never_negative(run, model):
    rows = slabs(9, np.arange(0, 113, 4)).drop(columns=[SCALING, EXPANSION])
    rows = run.predict(rows.assign(Air=1.5 * rows["Air"]), model)
    assert rows[f"{SCALING} lower"].min() == 0
    assert rows.groupby("Mix")[f"{SCALING} predicted"].diff().min() >= -1e-9
    assert (rows[rows["Cycles"] == 0].filter(regex="predicted|upper") == 0).all(axis=None)
    expansion = rows[f"{EXPANSION} predicted"].clip(lower=0)
    assert expansion.groupby(rows["Mix"]).diff().min() >= -1e-9


@pytest.mark.parametrize("header", [SCALING, "Scaling per reading (g/m2)", "Scaling (g)"])
def test_scaling_is_never_negative_even_with_no_curve(header, study_in_process, tmp_path):
    table = slabs(0, [56]).drop(columns=["Cycles", EXPANSION]).rename(columns={SCALING: header})
    run = study_in_process(table, tmp_path, target=header, models="ridge", trials=1)
    assert run.predict(table.assign(Air=9)).filter(regex="predicted|lower").min(axis=None) == 0


def test_each_reading_s_own_debris_is_not_made_to_rise():
    table = slabs(0)
    table[SCALING] = table.groupby("Mix")[SCALING].diff().fillna(0)
    assert ftd_ray.load_table(table, target=SCALING).spec.targets[0].quantity is None


def test_a_limit_in_grams_is_one_limit_in_every_command(run):
    table = slabs(5).drop(columns=EXPANSION)
    mixes, texts = (
        table[table["Cycles"] == 56],
        ["scaling <= 800 g/m2 at 56", "scaling <= 0.8 at 56"],
    )
    compared = [run.whatif(mixes, require=text) for text in texts]
    pd.testing.assert_frame_equal(*compared)
    assert (compared[0]["chance"] > 0.5).equals(compared[0][f"{SCALING} predicted"] < 800)
    assert 0.2 < compared[0]["chance"].mean() < 0.95

    designs = run.design(require=texts[0], minimise="Air")
    assert designs[f"{SCALING} predicted"].between(100, 800).all()
    suggested = ftd_ray.suggest(table, require=texts[0], minimise="Air")
    pd.testing.assert_frame_equal(
        suggested, ftd_ray.suggest(table, require=f"{SCALING} <= 800 at 56", minimise="Air")
    )

    passes = (mixes[SCALING] <= 800).tolist()
    assert ftd_ray.grade(table, require=texts[0])["result"].eq("pass").tolist() == passes
    assert run.grade(table, require=texts[0])["call"].eq("passed").tolist() == passes


def test_a_running_scaling_test_is_forecast_in_the_run_s_unit(run):
    table = slabs(6)
    rows = run.forecast(table[table["Cycles"] <= 28], to=56).query("Cycles == 56")
    actual = table.query("Cycles == 56")[SCALING].to_numpy()
    assert np.median(rows[f"{SCALING} predicted"] / actual) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("control", [True, False])
def test_cubes_lose_the_same_strength_in_a_grade_and_in_a_score(
    control, study_in_process, tmp_path
):
    table = slabs(0, (0, 50, 100)).drop(columns=EXPANSION)
    table["Strength loss (%)"] = (table.pop(SCALING) / 100).clip(upper=80)
    run = study_in_process(table, tmp_path, models="ridge", trials=1)
    cubes = pd.concat([table.iloc[[1], :5]] * 3).assign(**{"Frozen strength (MPa)": [40, 39, 20]})
    if control:
        cubes["Control strength (MPa)"] = 50
        results = [ftd_ray.grade(cubes, require=f"strength loss {s} 21 at 50") for s in ("<=", "<")]
        assert [each["result"].item() for each in results] == ["pass", "fail"]
    else:
        cubes = pd.concat([cubes.assign(Cycles=0, **{"Frozen strength (MPa)": 50}), cubes])
    assert run.read(cubes, targets=True).targets["Strength loss (%)"][-3:].tolist() == [21] * 3
    assert STANDARDS["gb-slow"].outlier_share["strength"] == CUBE_TOLERANCE
