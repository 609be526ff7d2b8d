import numpy as np
import pytest
from click.testing import CliRunner

import ftd_ray
from benchmarks.design import Lab
from ftd_ray.cli import main


@pytest.fixture(scope="session")
def study(study_in_process, tmp_path_factory):
    def run(table, **options):
        out = tmp_path_factory.mktemp("design") / "run"
        study_in_process(table, out, **{"models": "ridge", "trials": 1} | options)
        return ftd_ray.load(out)

    return run


@pytest.fixture(scope="session")
def strength_table():
    """60 mixes with a w/b column, two kinds of cement and two curing temperatures."""
    lab, rng = Lab(0), np.random.default_rng(0)
    mixes = lab.mixes(60, rng)
    mixes["W/B"] = (mixes["Water"] / mixes[["Cement", "Fly ash", "Slag"]].sum(axis=1)).round(2)
    mixes["Cement type"] = rng.choice(["normal", "rapid"], 60)
    mixes["Curing temperature (C)"] = rng.choice([20, 20, 40], 60)
    table = lab.test(mixes, rng).reset_index(drop=True)
    gain = 6 * (table["Cement type"] == "rapid") + 8 * (table["Curing temperature (C)"] == 40)
    return table.assign(**{lab.target: table[lab.target] + gain})


@pytest.fixture(scope="session")
def strength_run(study, strength_table):
    return study(strength_table)


@pytest.fixture(scope="session")
def frost_table():
    lab, rng = Lab(3), np.random.default_rng(3)
    table = lab.test(lab.mixes(40, rng), rng).reset_index(drop=True)
    return table.assign(**{"Mass loss (%)": ((100 - table[lab.target]) / 7).round(2)})


@pytest.fixture(scope="session")
def frost_run(study, frost_table):
    return study(frost_table, models="ridge,gp")


@pytest.fixture(scope="session")
def blind_run(study, strength_table):
    """Its strengths have nothing to do with its mixes."""
    table = strength_table[strength_table["Age (d)"] == 28].drop(columns="Age (d)")
    shuffled = np.random.default_rng(1).permutation(table["Strength (MPa)"])
    return study(table.assign(**{"Strength (MPa)": shuffled}))


@pytest.fixture
def ftd():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
