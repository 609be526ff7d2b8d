"""Columns that the user defines, in every place where a table is read or a mix is made."""

import numpy as np
import pandas as pd
import pytest

import ftd_ray
from benchmarks.design import Lab
from ftd_ray.data import Upload, propose
from ftd_ray.design import design
from tests.refusals import refused

EQ = "eq = Water / (Cement + 0.4 * `Fly ash`)"
STRENGTH = "Strength (MPa)"


def eq(rows):
    return rows["Water"] / (rows["Cement"] + 0.4 * rows["Fly ash"])


@pytest.fixture(scope="module")
def table():
    lab, rng = Lab(0), np.random.default_rng(0)
    return lab.test(lab.mixes(50, rng), rng).reset_index(drop=True)


@pytest.fixture(scope="module")
def run(table, study_in_process, tmp_path_factory):
    out, formulas = tmp_path_factory.mktemp("defined"), [EQ, "root = Age ** 0.5"]
    study_in_process(table, out, define=formulas, models="ridge,equation", trials=1)
    return ftd_ray.load(out)


def test_a_defined_column_is_an_input_that_splits_no_mix(run, table):
    np.testing.assert_allclose(run.inputs["eq"], eq(table))
    np.testing.assert_allclose(run.inputs["root"], table["Age (d)"] ** 0.5)
    assert run.run.table.groups("mix").max() + 1 == 50


def test_a_prediction_works_it_out_again(run, table):
    answer = run.predict(table)
    np.testing.assert_allclose(answer["eq"], eq(table))
    stale = run.read(table.assign(eq=0.1))
    assert [finding.kind for finding in stale.findings] == ["formula"]
    pd.testing.assert_frame_equal(stale.inputs, run.inputs)
    np.testing.assert_allclose(run.predict(table.assign(eq=0.1))["eq"], eq(table))


def test_a_comparison_keeps_to_the_formula_of_the_run(run, table):
    chances = run.whatif(table, define=EQ, require="eq <= 0.5")["chance"]
    assert chances.tolist() == (eq(table) <= 0.5).tolist()
    with refused("bad-definition"):
        run.whatif(table, define="eq = Water / Cement")


def test_an_explanation_credits_its_parts(run, table):
    values = run.explain(table[:2]).pivot(index="row", columns="feature", values="shap")
    assert "eq" not in values and values["Water"].abs().min() > 0
    np.testing.assert_allclose(values.sum(axis=1), run.predict(table[:2])[f"{STRENGTH} predicted"])


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [
        ({"require": ["Strength >= 30 MPa at 28 days", "eq <= 0.5"]}, 0, 0.5),
        ({"require": "Strength >= 30", "range": "eq=0.5:0.55"}, 0.5, 0.55),
        ({"require": "Strength >= 30", "fix": "eq=0.5"}, 0.497, 0.503),
    ],
)
def test_a_design_holds_it(run, options, low, high):
    rows = run.design(minimise="Cement", **options)
    np.testing.assert_allclose(rows["eq"], eq(rows))
    assert len(rows) == 5 and rows["eq"].between(low, high).all()
    assert (rows["root"] == round(28**0.5, 12)).all()


def test_a_question_can_bring_its_own_formulas_and_compare_anything(run, table):
    share = "share = Slag / binder"
    asked = ["Strength / Cement >= 0.16", "share <= 20% and w/b <= 0,45"]
    advice = design(run, define=share, require=asked, minimise="share")
    rows = advice.rows
    binder = rows[["Cement", "Fly ash", "Slag"]].sum(axis=1)
    np.testing.assert_allclose(rows["share"], rows["Slag"] / binder)
    assert (rows["share"] <= 0.2).all() and (rows["Water"] / binder <= 0.45).all()
    assert (rows[f"{STRENGTH} predicted"] / rows["Cement"] > 0.16).all()
    assert "name" in [finding.kind for finding in advice.findings]
    compared = run.whatif(table, define=share, require=["Strength >= 5", "share <= 0.2"])
    assert (compared["chance"] > 0).equals(compared["share"] <= 0.2)


def test_suggestions_keep_to_it(table):
    asked = ["eq <= 0.45", "Strength / Cement >= 0.12"]
    rows = ftd_ray.suggest(table, define=EQ, require=asked, maximise="Strength")
    np.testing.assert_allclose(rows["eq"], eq(rows))
    assert (rows["eq"] <= 0.45).all()
    candidates = Lab(0).mixes(80, np.random.default_rng(1))
    rows = ftd_ray.suggest(table, define=EQ, require=asked, candidates=candidates)
    assert (eq(rows) <= 0.45).all()


def test_the_report_of_such_a_run_is_whole(run):
    run.report(interactions=True)
    page = run.run.folder.read("report.html").decode()
    assert "Water / (Cement + 0.4 * `Fly ash`)" in page and "could not be" not in page


def test_it_is_kept_in_a_spec(table):
    spec = Upload("lab.toml", propose(table, define=EQ).spec_toml().encode())
    again = ftd_ray.load_table(table, spec=spec, define="b = binder")
    assert again.spec.input_names[-2:] == ["eq", "b"]


def test_no_formula_leaks_a_target(table, study_in_process, tmp_path):
    leaky = ftd_ray.load_table(table, define="x = Strength + Water / 7 kg/m3 * 1 MPa")
    assert "x" not in leaky.spec.input_names
    table = table.rename(columns={STRENGTH: "Dry"})
    table["Wet"] = (table["Dry"] * np.random.default_rng(0).uniform(0.5, 0.9, len(table))).round(1)
    options = {"define": "drop = Dry - Wet", "target": "drop", "models": "ridge", "trials": 1}
    run = study_in_process(table, tmp_path, **options)
    assert not {"Dry", "Wet"} & set(run.spec.input_names)
    measured = run.read(table, targets=True).targets["drop"]
    np.testing.assert_allclose(measured, table["Dry"] - table["Wet"])


SHEET = """Test area,225 cm2,,,
Cement,350 kg/m3,,,
,,,,
Mix,Specimen,Cycles,Filter (g),Filter + scaled material (g)
A,1,14,3.0,5.0
A,1,28,3.1,6.1
A,1,56,2.9,6.9
A,2,14,3.0,4.0
A,2,28,3.2,5.2
A,2,56,3.0,
"""


def test_a_grade_takes_readings_and_facts_through_formulas():
    formulas = ["net = `Filter + scaled material` - Filter", "Scaling = net / Test area"]
    options = {"define": formulas, "scaling_as": "per-reading", "standard": "slab"}
    file = Upload("slabs.csv", SHEET.encode())
    asked = {
        "scaling <= 178 g/m2 at 28 cycles and Cement >= 320": "pass",
        "scaling <= 177 g/m2 at 28": "fail",
        "scaling <= 1 at 28 and Cement >= 360": "fail",
        "scaling <= 1": "undecided",  # a blank part gives no reading
    }
    for text, result in asked.items():
        assert ftd_ray.grade(file, require=text, **options)["result"].item() == result


def test_weighings_are_never_graded_as_if_they_were_totals():
    file, net = Upload("slabs.csv", SHEET.encode()), "`Filter + scaled material` - Filter"
    summed = {"scaling_as": "per-reading", "standard": "slab"}
    with refused("bad-requirement"):
        ftd_ray.grade(file, define=f"net = {net}", scaling="net", require="net <= 3 g", **summed)
    with refused("area"):
        ftd_ray.grade(file, define=f"Scaling = ({net}) / Test area", area=10_000, **summed)
    rising = pd.DataFrame({"Mix": "A", "Cycles": [7, 14, 28], "Gross (g)": [5.0, 6.0, 9.0]})
    with refused("scaling"):
        ftd_ray.grade(rising, define="Scaling = (Gross - 3) / 225 cm2", standard="slab")
    with refused("unit"):
        ftd_ray.grade(rising, define="Scaling = (Gross - 3) / 22.5", **summed)


def test_a_grade_checks_the_mix_beside_its_readings():
    mixes = pd.DataFrame({"Mix": [*"ABC"], "Water": [160, 180, None], "Cement": 380})
    table = mixes.merge(pd.DataFrame({"Cycles": [0, 150, 300], "RDME": [1, 0.95, 0.9]}), "cross")
    table["Scaling (kg/m2)"] = table["Cycles"] / 200
    asked = "w/b <= 0.45 and RDME >= 80 and scaling <= 1 at 150 cycles and DF >= 80"
    assert ftd_ray.grade(table, require=asked)["result"].tolist() == ["pass", "fail", "undecided"]
    for limit, result in (("0.4", "pass"), ("41%", "fail")):
        asked = f"modulus - scaling / 3 kg/m2 >= {limit}"
        assert set(ftd_ray.grade(table, require=asked)["result"]) == {result}
    early = ftd_ray.forecast(table[table["Cycles"] < 300], require="DF >= 50 and w/b <= 0.45")
    assert set(early[early["Mix"] == "B"]["call"]) == {"failed"}


def test_a_formula_with_no_value_is_named(table):
    loaded = ftd_ray.load_table(table, define="per = Water / Slag")
    (finding,) = (each for each in loaded.findings if each.kind == "formula")
    assert list(finding.rows) == np.flatnonzero(table["Slag"] == 0).tolist()


def test_a_column_is_defined_once_and_before_it_is_used(table):
    with refused("bad-definition"):
        ftd_ray.load_table(table, define=["x = Water + Slag", "Slag = Cement / 2"])
