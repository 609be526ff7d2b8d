import copy
import shutil
from dataclasses import replace

import docx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ftd_ray
from ftd_ray.cli import main
from ftd_ray.predictor import Run
from ftd_ray.report.study.pairing import pair_runs
from tests.refusals import refused

ODD_NAME = "$a_1$ & <b>%"


@pytest.fixture(scope="module")
def runs(tmp_path_factory, study_in_process):
    folder, table = tmp_path_factory.mktemp("runs"), ftd_ray.simulate("b", mixes=30)
    for name, rows, options in [
        ("base", table, {}),
        (ODD_NAME, table, {"seed": 1, "ignore": "CT"}),
        ("part", table[table["Mix"] != "M1"].sample(frac=1, random_state=0), {}),
        ("other", ftd_ray.simulate("b", mixes=8, seed=5), {}),
    ]:
        study_in_process(rows, folder / name, **{"models": "ridge", "trials": 1} | options)
    return folder


def altered(folder, change=lambda scored: scored, **summary):
    """A run whose scored predictions, or summary, are changed in memory."""
    run = Run(folder)
    run.scored, _ = change(run.scored), run.scores
    run.summary = run.summary.model_copy(update=summary)
    return run


def erring(base, random, size=1.0):
    """A run that errs as a real one does: by mix, with heavy tails, and by row."""
    run, mix = copy.copy(base), base.table.groups("mix")
    errors = size * (random.standard_t(5, mix.max() + 1)[mix] + random.normal(size=len(mix)))
    scored = base.scored[base.scored["model"] == "winner"]
    run.scored = scored.assign(predicted=scored["measured"] + errors[scored["row"]])
    return run


def test_each_run_is_paired_on_the_rows_that_it_shares_with_the_first(runs):
    names = ["base", ODD_NAME, "part", "other"]
    found = ftd_ray.compare([runs / name for name in names]).set_index("run")
    base, seed, part, other = (found.loc[name] for name in names)
    assert found["seed"].tolist() == [0, 1, 0, 0] and seed["ignore"] == "CT"
    assert "preset" not in found and found["simulated"].all()
    board = ftd_ray.load(runs / "base").leaderboard.set_index(["model", "holdout"])
    assert (base["standing"], base["rmse"]) == ("reference", board.loc[("winner", "mix"), "rmse"])
    assert (seed["reference"], seed["caveats"]) == ("base", "other-folds")
    assert seed["difference_low"] < seed["difference"] < seed["difference_high"]
    assert "shared-rows" in part["caveats"] and part["shared_rows"] == part["rows"] < base["rows"]
    assert (other["standing"], other["caveats"]) == ("unpaired", "other-rows")
    assert np.isnan(other["difference"])


def test_swapping_two_runs_only_changes_the_sign(runs):
    forth, back = (
        ftd_ray.compare(runs / first, runs / second).iloc[1]
        for first, second in [("base", "part"), ("part", "base")]
    )
    assert forth["difference"] == pytest.approx(-back["difference"])
    assert forth["p_adjusted"] == pytest.approx(back["p_adjusted"], abs=0.02)


def test_among_many_equal_runs_none_is_called_better_but_a_good_one_is(runs):
    base, random = Run(runs / "base"), np.random.default_rng(0)
    false_findings = 0
    for _ in range(12):
        equals = {str(number): erring(base, random) for number in range(9)}
        *others, good = pair_runs(equals | {"good": erring(base, random, 0.1)}, "winner")
        false_findings += any(each.standing in ("better", "worse") for each in others)
        assert good.standing == "better" and good.high < 0
    assert false_findings <= 1


def test_p_grows_with_the_number_of_comparisons(runs):
    base, random = Run(runs / "base"), np.random.default_rng(1)
    two = {"first": erring(base, random), "good": erring(base, random, 0.3)}
    many = two | {str(number): two["first"] for number in range(4)}
    assert pair_runs(many, "winner")[1].p == pytest.approx(5 * pair_runs(two, "winner")[1].p)


def test_a_run_with_an_easier_test_is_never_called_better(runs):
    def exact(scored):
        return scored.assign(predicted=scored["measured"])

    base = Run(runs / "base")
    more_folds = altered(runs / "base", lambda s: exact(s).assign(fold=s["row"] // 9))
    leaky = altered(runs / "base", lambda s: exact(s).assign(fold=s["row"] % (s["fold"].max() + 1)))
    identity = leaky.table.identity
    leaky.table = replace(leaky.table, identity=identity.assign(group=identity["line"]))
    by_rows = altered(runs / "base", exact, holdout="rows")
    few = altered(runs / "base", lambda scored: exact(scored[scored["row"] < 27]))
    for run, standing, caveat in [
        (more_folds, "not comparable", "other-fold-count"),
        (leaky, "not comparable", "other-groups"),
        (by_rows, "unpaired", "other-holdout"),
        (few, "unclear", "few-groups"),
    ]:
        found = pair_runs({"base": base, "easy": run}, "winner")[1]
        assert found.standing == standing and caveat in found.caveats
    assert (
        pair_runs({"a": base, "b": altered(runs / "base", exact)}, "winner")[1].standing == "better"
    )


def test_runs_of_other_targets_are_not_paired(runs, text_run):
    found = ftd_ray.compare(runs / "base", text_run)
    assert set(found["standing"]) == {"unpaired"} and set(found["caveats"][1:]) == {"other-target"}


def test_a_sweep_stands_for_its_finished_runs_and_equal_names_are_told_apart(runs, tmp_path):
    for name in ("b", "a"):
        shutil.copytree(runs / "base", tmp_path / name)
    shutil.copytree(runs / "base", tmp_path / "more" / "a")
    (tmp_path / "runs.csv").write_text("run,state\nb,unfinished\nc,failed\na,failed\n")
    found = ftd_ray.compare(tmp_path)
    assert found["run"].tolist() == ["b", "a"]
    assert found.loc[1, ["difference", "standing"]].tolist() == [0, "unclear"]
    assert ftd_ray.compare(tmp_path / "a", tmp_path / "more/a")["run"][1] == "more/a"


def test_the_command_writes_tables_documents_and_figures_in_which_names_stay_text(runs, tmp_path):
    given = [str(runs / name) for name in ("base", ODD_NAME, "other")]
    files = ["--out", str(tmp_path / "c.docx"), "--plot", str(tmp_path / "c.svg")]
    result = CliRunner().invoke(main, ["compare", *given, *files], catch_exceptions=False)
    assert result.exit_code == 0 and "unpaired" in result.output
    document = docx.Document(tmp_path / "c.docx")
    assert document.tables[0].cell(2, 0).text == ODD_NAME and len(document.inline_shapes) == 1
    assert "Simulated data" in (tmp_path / "c.svg").read_text()
    ftd_ray.compare(given, out=tmp_path / "c.tex")
    assert r"\$a\_1\$ \& \textless{}b" in (tmp_path / "c.tex").read_text()
    found = ftd_ray.compare(given, out=tmp_path / "c.csv")
    assert pd.read_csv(tmp_path / "c.csv")["difference"][1] == pytest.approx(found["difference"][1])


def test_mistakes_are_refused(runs, tmp_path):
    base, other = runs / "base", runs / "other"
    with refused("repeated-run"):
        ftd_ray.compare(base, base)
    with refused("no-run"):
        ftd_ray.compare(base, tmp_path)
    with refused("no-model"):
        ftd_ray.compare(base, other, model="svm")
    with refused("unpaired"):
        ftd_ray.compare(base, other, out=tmp_path / "c.png")
    with refused("bad-option"):
        ftd_ray.compare(base, other, out=tmp_path / "c.doc")
    assert CliRunner().invoke(main, ["compare", str(base)]).exit_code == 2


def test_released_runs_can_be_compared():
    found = ftd_ray.compare("tests/predictor/format-1/run", "tests/predictor/format-2/run")
    assert found["rmse"].gt(0).all()
