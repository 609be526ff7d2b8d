"""Roles, kinds of input and targets' physics, as worked out from headers and cells."""

import numpy as np
import pandas as pd
import pytest

from ftd_ray.data import RowError, TableOptions, UserError, headers, load_table, simulate
from tests.refusals import refused

CYCLES = np.array([0.0, 50, 100, 150])


@pytest.fixture
def frame():
    return simulate("b", mixes=12)


def kinds(table):
    return {column.name: column.kind for column in table.spec.inputs}


@pytest.mark.parametrize(
    ("meaning", "usual"),
    [
        ("cycles", ["NOC", "NFTC", "FTC (No.)", "No. of freeze-thaw cycles", "冻融循环次数/次"]),
        ("age", ["Age (d)", "Time", "龄期"]),
        ("modulus", ["RDME", "P_n", "Relative dynamic modulus of elasticity, %", "相对动弹性模量"]),
        ("damage", ["D_N", "Damage factor", "损伤度"]),
        ("mass_loss", ["MLR", "mass_loss_pct", "WeightLoss%", "质量损失率（%）"]),
        ("mass_change", ["Mass change (%)", "Change in weight", "质量变化率/%"]),
        ("source", ["Source", "Reference", "文献来源"]),
        (None, ["Material Source", "Elastic modulus (GPa)", "Cycle time", "FA"]),
    ],
)
def test_usual_headers(meaning, usual):
    assert [headers.meaning(header) for header in usual] == [meaning] * len(usual)


@pytest.mark.parametrize(
    ("header", "values", "quantity", "whole"),
    [
        ("RDME", [100, 101, 80, 55], "modulus", 100),
        ("RDME", [1, 0.95, 0.8, 0.55], "modulus", 1),
        ("RDME (%)", [1, 0.95, 0.8, 0.55], "modulus", 1),
        ("Mass loss rate (MLR)", [0, -0.2, 1, 4], "mass_loss", 100),
        ("MLR", [0, 0.05, 0.1, 0.3], "mass_loss", 100),
        ("MLR (fraction)", [0, 0.01, 0.02, 0.04], "mass_loss", 1),
        ("D", [0, 0.1, 0.2, 0.5], "damage", 1),
        ("Strength loss (%)", [0, 5, 12, 30], "strength_loss", 100),
        ("MLR", [0, 0.01, 0.02, 0.04], None, 1),
        ("Mass loss (%)", [0, -1, -2, -4], None, 1),
        ("Mass loss (g)", [0, 1, 2, 4], None, 1),
        ("D", [12, 12, 16, 20], None, 1),
        ("P (GPa)", [42, 40, 35, 30], None, 1),
        ("RDME", [42, 40, 35, 30], None, 1),
        ("Strength loss (%)", [100, 90, 80, 60], None, 1),
    ],
)
def test_physics_needs_header_and_values_to_agree(header, values, quantity, whole):
    frame = pd.DataFrame({"Cycles": CYCLES, header: values})
    target = load_table(frame, target=header).spec.targets[0]
    assert (target.quantity, target.whole) == (quantity, whole)


def test_damage_that_falls_with_curing_age_has_no_constraints():
    frame = pd.DataFrame({"Age": [7, 14, 28, 56], "Strength loss (%)": [30, 22, 15, 9]})
    assert load_table(frame).spec.targets[0].quantity is None


def test_paper_a_needs_no_roles():
    table = load_table(simulate("a", mixes=20))
    spec = table.spec
    assert [(t.quantity, t.whole) for t in spec.targets] == [("mass_loss", 100), ("modulus", 1)]
    assert (spec.cycles, spec.mix, spec.source) == ("NOC", "Mix", "Source")
    assert spec.label == "Concrete type"
    assert list(kinds(table).values()).count("number") == 18
    assert spec.text_names == ["Medium", "Method"]
    assert "'Morphology', 'Mechanism'" in table.findings[0].message


def test_after_test_inputs_are_used_only_on_request(frame):
    table = load_table(simulate("a", mixes=8), use_after_test=True)
    assert [c.name for c in table.spec.inputs if c.after_test] == ["Morphology", "Mechanism"]
    assert "CH" not in load_table(frame, after_test="ch").inputs
    assert "MLR (%)" not in load_table(simulate("a", mixes=8), target="RDME").inputs


def test_age_is_the_exposure_only_without_cycles(frame):
    frame = frame.rename(columns={"MD": "Age (d)"})
    assert load_table(frame).spec.cycles == "NFTC"
    assert load_table(frame.drop(columns="NFTC")).spec.cycles == "Age (d)"


def test_a_diameter_is_an_input(frame):
    table = load_table(frame.rename(columns={"MD": "D"}))
    assert table.spec.target_names == ["D_N"]
    assert "D" in table.inputs


def test_phrases_are_text_and_codes_are_categories(frame):
    def per_mix(values):
        return np.repeat(np.resize(values, 12), 9)

    sands = [f"{grade} {rock} sand" for grade in ("Fine", "Coarse") for rock in "ABCD"]
    frame = frame.assign(
        Sand=per_mix(sands),
        Prose=per_mix(["试件在水中浸泡四天后快速冻融", "试件在盐溶液中浸泡后慢速冻融"]),
        Standard=per_mix(["ASTM C666-97", "GB/T 50082-2009"]),
        Fibre=per_mix(["None", "Steel fibre", "Basalt fibre"]),
        Aggregate=per_mix(["NA", "RCA"]),
    )
    table = load_table(frame)
    assert table.spec.text_names == ["Sand", "Prose"]
    assert set(table.inputs["Fibre"]) == {"None", "Steel fibre", "Basalt fibre"}
    assert set(table.inputs["Aggregate"]) == {"NA", "RCA"}
    told = kinds(load_table(frame, text="Fibre", category=["Sand", "CT"]))
    assert [told[name] for name in ("Fibre", "Sand", "CT")] == ["text", "category", "category"]


@pytest.mark.parametrize("cell", ["about 150", "inf", float("inf"), 10**400, [1]])
def test_one_bad_cell_in_a_number_column_is_an_error(frame, cell):
    records = frame.to_dict("records")
    records[3]["W"] = cell
    with pytest.raises(RowError) as raised:
        load_table(records)
    assert (raised.value.row, raised.value.column) == (3, "W")


def test_units_in_cells_are_converted_or_refused(frame):
    frame["CS"] = "30 MPa"
    frame.loc[:8, "CS"] = "4400 psi"
    table = load_table(frame)
    assert table.spec.inputs[-1].unit == "MPa"
    assert table.inputs["CS"][[0, 9]].tolist() == pytest.approx([30.337, 30], abs=1e-3)
    frame.loc[5, "CS"] = "30 mm"
    with pytest.raises(RowError, match=r"row 6.*in mm, but the column in MPa"):
        load_table(frame)


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("Strength (28 d)", "Strength (28 d)", ""),
        ("Strength (MPa) (28 d)", "Strength (28 d)", "MPa"),
        ("Strength (Mean)", "Strength (Mean)", ""),
        ("Scaling, kg/m²", "Scaling", "kg/m2"),
        ("Charge (coulombs)", "Charge", "coulombs"),
    ],
)
def test_a_bracket_is_a_unit_unless_it_qualifies_the_name(header, name, unit):
    assert headers.split_unit(header) == (name, unit)


def test_strengths_at_two_ages_never_match():
    assert headers.match("Strength (28 d)", ["Strength (7 d)"]) is None
    assert headers.match("Strength", ["Strength (7 d)"]) == "Strength (7 d)"


def test_ingredients_and_conditions_are_settled_in_the_spec(frame):
    extra = {"Steel slag aggregate": frame["CA"] / 3, "Slag": frame["MA"] / 2, "W/B": 0.4}
    spec = load_table(frame.assign(**extra), condition="A").spec
    kinds = [spec.ingredients[name] for name in ("W", "C", "FA", "Steel slag aggregate", "Slag")]
    assert kinds == ["water", "cement", "aggregate", "aggregate", "addition"]
    assert [c.name for c in spec.inputs if c.condition] == ["CT", "CH", "MD", "A"]
    assert [c.name for c in spec.inputs if c.proportion] == ["W/B"]
    assert spec.exposure == "cycles"


def test_a_constant_target_is_refused_or_left_out(frame):
    with refused("constant-target"):
        load_table(frame.assign(y=35), target="y")
    assert load_table(frame.assign(**{"MLR (%)": 0})).spec.target_names == ["D_N"]


def test_raw_readings_give_a_study_its_targets(frame):
    start = np.repeat(np.linspace(1900, 2400, 12), 9)
    raw = frame.assign(**{"Frequency (Hz)": start * np.sqrt(1 - frame["D_N"])}).drop(columns="D_N")
    table = load_table(raw)
    assert table.spec.input_names == load_table(frame).spec.input_names
    assert table.spec.targets[0].quantity == "modulus"
    np.testing.assert_allclose(table.targets["Relative modulus (%)"], 100 * (1 - frame["D_N"]))


def test_a_constant_column_keeps_its_value_and_an_empty_one_goes(frame):
    table = load_table(frame.assign(Air=4.5, Notes=None))
    assert set(table.inputs["Air"]) == {4.5}
    assert "Notes" not in table.inputs


def test_only_rows_without_any_target_are_dropped():
    frame = simulate("a", mixes=4, words=5)
    frame.loc[[1, 2], "RDME"] = np.nan
    frame.loc[2, "MLR (%)"] = np.nan
    table = load_table(frame)
    assert table.inputs["NOC"][:3].tolist() == [0, 25, 75]
    assert table.targets["RDME"].isna().sum() == 1


def test_inputs_are_chosen_or_ignored_by_pattern(frame):
    assert list(load_table(frame, input="C*").inputs) == ["C", "CA", "CT", "CH", "NFTC"]
    table = load_table(frame, TableOptions(ignore=("*A",)), source="Source")
    assert list(table.inputs) == ["W", "C", "CT", "CH", "MD", "NFTC"]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"ignore": "D_N"}, "give `target`"),
        ({"target": "D_M"}, "Did you mean 'D_N'"),
        ({"target": "W", "cycles": "W"}, "two roles"),
        ({"targets": "W"}, "no such option"),
    ],
)
def test_mistaken_roles(frame, roles, message):
    with pytest.raises(UserError, match=message):
        load_table(frame, **roles)
