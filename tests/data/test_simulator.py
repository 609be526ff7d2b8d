import numpy as np
import pytest

from ftd_ray.data import PLANTED_WORD, load_table, simulate, write_table


def test_the_default_sizes_are_the_papers():
    assert simulate("b").shape == (576, 14)
    frame = simulate("a")
    assert (len(frame), frame["Source"].nunique(), frame["Concrete type"].nunique()) == (
        1854,
        44,
        5,
    )
    for name, most in {"Medium": 8, "Method": 150, "Morphology": 200, "Mechanism": 300}.items():
        assert 0.9 * most < frame[name].str.split().str.len().max() <= most
        assert (frame.groupby("Source")[name].nunique() == 1).all()


def test_the_seed_decides_the_table():
    assert simulate("a", 1, 6).equals(simulate("a", 1, 6))
    assert not simulate("a", 1, 6).equals(simulate("a", 2, 6))


@pytest.mark.parametrize(
    ("shape", "signs"), [("accelerating", {1}), ("levelling", {-1}), ("mixed", {-1, 1})]
)
def test_curves_start_undamaged_and_bend_as_asked(shape, signs):
    damage = simulate(shape=shape, noise=0, cycles=(0, 50, 100))["D_N"].to_numpy().reshape(-1, 3)
    assert not damage[:, 0].any()
    assert (np.diff(damage) > 0).all()
    assert set(np.sign(np.diff(damage, 2)).flat) - {0} == signs


def test_the_planted_word_triples_the_severity():
    end = simulate("a", mixes=2000, words=6, cycles=[300], noise=0).query("RDME > 0")
    severity = np.log(-np.log(end["RDME"])).groupby(end["Method"].str.contains(PLANTED_WORD)).mean()
    assert np.exp(severity[True] - severity[False]) == pytest.approx(3, rel=0.2)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_saved_table_is_the_same_and_still_known_as_simulated(tmp_path, suffix):
    frame = simulate("a", mixes=6, words=10)
    write_table(frame, tmp_path / f"mixes.{suffix}")
    table = load_table(tmp_path / f"mixes.{suffix}")
    assert table.simulated
    assert table.fingerprint == load_table(frame).fingerprint
