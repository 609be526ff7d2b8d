import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import ftd_ray
from benchmarks.design import FACTORS, Lab
from ftd_ray import UserError, suggest
from ftd_ray.design import next_tests
from ftd_ray.design.options import EXAMPLE_FACTORS
from tests.refusals import refused

LAB, STRENGTH = Lab(2), "Strength (MPa)"
POOL = LAB.mixes(200, np.random.default_rng(0))
TESTED = POOL.assign(**{STRENGTH: LAB.truth(POOL).round(1)})


def campaign(pool, start, rounds, **options):
    tested = list(start)
    for _ in range(rounds):
        rows = suggest(pool.iloc[tested], candidates=pool.iloc[:, :-1], count=1, **options)
        tested.append(rows["candidate"][0])
    return tested


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("side", ["maximise", "minimise"])
def test_a_few_rounds_find_a_top_mix_of_an_unknown_law(seed, side):
    rng = np.random.default_rng(seed)
    pool = pd.DataFrame(rng.random((300, 5)).round(3), columns=list("pqrst"))
    pool["kind"] = rng.choice(["one", "two", "three"], 300)
    pool["y"] = np.sin(4 * pool["p"]) + 2 * pool["q"] * pool["r"] + (pool["kind"] == "two")
    rank = pool["y"].rank(pct=True, ascending=side == "maximise")
    tested = campaign(pool, rank.index[rank < 0.8][:4], 12, **{side: "y"})
    assert len(set(tested)) == 16
    assert rank[tested].max() > 0.98


def test_rounds_with_a_requirement_find_a_low_co2_mix_that_passes():
    options = {"require": "Strength >= 40", "minimise": "co2", "factors": EXAMPLE_FACTORS}
    tested = campaign(TESTED, range(4), 8, **options)
    co2 = (POOL @ FACTORS["co2"][POOL.columns]).where(TESTED[STRENGTH] >= 40)
    assert co2[tested].min() <= 1.05 * co2.min()


def test_a_column_that_the_candidates_state_needs_no_test():
    priced = TESTED.assign(Price=POOL["Cement"] * 0.1 + POOL.index % 7)
    candidates = priced.drop(columns=STRENGTH)
    rows = suggest(priced[:8], minimise="Price", require="Strength >= 30", candidates=candidates)
    assert "Price predicted" not in rows
    assert (rows["Price"] < priced[:8].query("`Strength (MPa)` >= 30")["Price"].min()).all()


def test_candidates_come_back_by_row_with_their_own_columns_and_never_give_away_results():
    named = POOL.assign(Label=[f"1.{n}0" for n in POOL.index]).set_axis(POOL.index[::-1])
    rows = suggest(TESTED[:5], maximise="strength", candidates=named, count=7)
    assert rows["Label"].tolist() == named["Label"].iloc[rows["candidate"]].tolist()
    with_results = suggest(TESTED[:5], maximise="strength", candidates=TESTED, count=7)
    assert with_results["candidate"].tolist() == rows["candidate"].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_nothing_tested_running_or_already_chosen_is_chosen(seed):
    table = TESTED.sample(6, random_state=seed)
    first = suggest(table, maximise=STRENGTH, candidates=POOL, count=4)["candidate"].tolist()
    running = pd.concat([table, POOL.iloc[first[:2]]])
    advice = next_tests(running, maximise=STRENGTH, candidates=pd.concat([POOL, POOL]), count=20)
    later = advice.rows["candidate"] % len(POOL)
    assert later.is_unique
    assert not set(later) & {*table.index, *first[:2]}
    assert "6 tested mixes and 2 still in test" in advice.rows["notes"][0]


def test_a_batch_or_a_running_test_keeps_near_copies_out():
    best = suggest(TESTED[:6], maximise=STRENGTH, candidates=POOL, count=1)[POOL.columns]
    copies = pd.concat([best.assign(Cement=best["Cement"] + n / 10) for n in range(1, 9)])
    candidates = pd.concat([POOL, copies], ignore_index=True)
    batch = suggest(TESTED[:6], maximise=STRENGTH, candidates=candidates)
    assert pdist(batch[POOL.columns]).min() > 10
    rows = suggest(pd.concat([TESTED[:6], best]), maximise=STRENGTH, candidates=candidates)
    assert (rows["candidate"] < len(POOL)).all()


@pytest.mark.parametrize("saved", [False, True])
def test_blank_rows_keep_their_place_and_half_a_recipe_is_passed_over(saved, tmp_path):
    listed = POOL[10:18].reset_index(drop=True)
    listed.loc[2], listed.loc[5, "Cement"] = np.nan, np.nan
    listed.to_csv(file := tmp_path / "pool.csv", index=False)
    rows = suggest(TESTED[:4], maximise=STRENGTH, candidates=file if saved else listed, count=8)
    assert sorted(rows["candidate"]) == [0, 1, 3, 4, 6, 7]
    assert rows["Water"].tolist() == listed["Water"][rows["candidate"]].tolist()
    assert "passed over for a blank" in rows["notes"][0]


def test_four_results_give_whole_recipes_and_no_negative_strength(strength_table):
    table = strength_table[:8].assign(**{STRENGTH: [2, 3, 40, 60, 4, 6, 50, 70]})
    rows = suggest(table, maximise=STRENGTH, count=20)
    assert rows[f"{STRENGTH} lower"].min() == 0
    binder = rows[["Cement", "Fly ash", "Slag"]].sum(axis=1)
    np.testing.assert_allclose(rows["W/B"], rows["Water"] / binder, atol=1e-3)


def test_a_measured_strength_that_is_varied_as_an_input_is_named():
    table = TESTED[:8].assign(**{"Scaling (kg/m2)": np.linspace(0.1, 2, 8)})
    rows = suggest(table, minimise="Scaling")
    assert "take 'Strength (MPa)' as free to choose" in rows["notes"][0]


def test_many_candidates_give_as_good_a_choice():
    many = LAB.mixes(12_000, np.random.default_rng(1))
    rows = suggest(TESTED[:30], maximise=STRENGTH, candidates=many)
    assert LAB.truth(rows).max() > np.quantile(LAB.truth(many), 0.99)


def test_without_candidates_the_mixes_can_be_batched(strength_table):
    rows = suggest(strength_table[:12], maximise=STRENGTH, range="Water=130:150", fix="Slag=0")
    volume = (rows[POOL.columns] / FACTORS["density"][POOL.columns]).sum(axis=1)
    np.testing.assert_allclose(volume, 0.98, atol=0.015)
    assert rows["Water"].between(130, 150).all()
    assert rows["Water"].min() < strength_table["Water"][:12].min()
    np.testing.assert_allclose(
        rows["W/B"], rows["Water"] / (rows["Cement"] + rows["Fly ash"]), atol=1e-3
    )
    assert rows["Curing temperature (C)"].nunique() == 1
    assert (rows["Age (d)"] == 28).all()


def test_frost_tests_that_ended_early_still_count(frost_table):
    table = frost_table[:50]
    table = table[~((table["RDME (%)"].shift() < 70) & (table["Cycles"] == 300))]
    assert len(table) < 50
    options = {
        "require": "F300",
        "minimise": "Cement",
        "candidates": Lab(3).mixes(50, np.random.default_rng(9)),
    }
    rows = suggest(table, **options)
    assert "10 tested mixes." in rows["notes"][0]
    assert {"RDME (%) predicted", "Mass loss (%) predicted"} <= set(rows)


def test_readings_with_no_ingredients_are_refused():
    table = pd.DataFrame({"Mix": np.repeat(list("ABCDE"), 3), "Cycles": [0, 150, 300] * 5})
    table["RDME (%)"] = 100 - table["Cycles"] * (1 + table.index // 3) / 50
    with refused("no-input"):
        suggest(table, require="DF >= 80")


def test_a_runs_own_table_and_simulated_data(numeric_run):
    rows = suggest(ftd_ray.load(numeric_run).run.table, minimise="D_N", count=2)
    assert rows["notes"].str.contains("simulated").all()
    assert (rows["NFTC"] == 300).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"table": TESTED[:3]}, "4 to 3,000 different mixes, and the table has 3"),
        ({"maximise": None}, "name a result"),
        ({"maximise": None, "minimise": "co2"}, "name a result"),
        ({"maximise": "Slag", "candidates": None}, "name a result"),
        ({"maximise": "Strenght (MPa)"}, "`maximise`.*Did you mean"),
        ({"candidates": POOL[:4]}, "every mix is tested"),
        ({"candidates": POOL[["Water"]]}, "`candidates`: the table lacks"),
        ({"candidates": POOL.rename(columns={"Cement": "Cemnt"})}, "but has 'Cemnt'"),
        ({"count": 0}, "`count`"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(UserError, match=words):
        suggest(**{"table": TESTED[:4], "maximise": STRENGTH, "candidates": POOL} | options)


def test_the_command(ftd, tmp_path):
    TESTED[:4].to_csv(tmp_path / "tests.csv", index=False)
    POOL.drop(columns="Slag").to_csv(tmp_path / "pool.csv", index=False)
    words = ["--maximise", STRENGTH, "--candidates", tmp_path / "pool.csv", "--count", 3]
    done = ftd("suggest", tmp_path / "tests.csv", *words, "--out", tmp_path / "out.csv")
    assert "Warning: The candidates lack 'Slag'" in done.output
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["Cement"].tolist() == POOL["Cement"][written["candidate"]].tolist()
    assert len(written) == 3
