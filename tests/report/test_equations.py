"""The equation in Excel gives the model's numbers. Here a small interpreter stands in for Excel."""

import io
import math
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ftd_ray.models import EquationRegressor
from ftd_ray.models.formula import compute
from ftd_ray.report.study.equations import as_excel, as_latex, as_text, workbook

FUNCTIONS = {"EXP": math.exp, "MIN": min, "MAX": max, "IF": lambda c, a, b: a if c else b}
FUNCTIONS["TRIM"] = lambda cell: str(cell).strip()
FIBRE, STEEL = "=fibre & $kind_1", 'steel "hooked"'


def calculate(formula, cells):
    """Excel's precedence, where a sign binds before ^ and ^ goes from left to right."""
    tokens = re.findall(r'"(?:[^"]|"")*"|[A-Z]+\d*|[\d.]+(?:E-?\d+)?|\S', formula[1:])[::-1]
    levels = [
        {"=": lambda a, b: a == b},
        {"+": lambda a, b: a + b, "-": lambda a, b: a - b},
        {"*": lambda a, b: a * b, "/": lambda a, b: a / b},
        {"^": math.pow},
    ]

    def parse(level=0):
        if level == len(levels):
            return atom(tokens.pop())
        value = parse(level + 1)
        while tokens and tokens[-1] in levels[level]:
            value = levels[level][tokens.pop()](value, parse(level + 1))
        return value

    def atom(token):
        if token == "-":
            return -atom(tokens.pop())
        if token in FUNCTIONS:
            arguments = []
            while tokens.pop() != ")":
                arguments.append(parse())
            return FUNCTIONS[token](*arguments)
        if token == "(":
            value = parse()
            assert tokens.pop() == ")"
            return value
        if token[0] == '"':
            return token[1:-1].replace('""', '"')
        return cells(token) if token[0].isalpha() else float(token)

    value = parse()
    assert not tokens
    return value


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform([140, 2e2, 0, 1], [220, 5e2, 2e2, 6], (90, 4)), columns=[*"WCSA"])
    X[FIBRE] = rng.choice(["", STEEL, "glass"], 90)
    X.loc[::4, "A"] = np.nan
    X = X.merge(pd.Series([0.0, 25, 100, 300], name="n"), how="cross")
    quality = 4 * X["W"] / (X["C"] + X["S"]) - (X[FIBRE] == STEEL) + X["A"].isna()
    quality -= 0.2 * X["A"].fillna(3).clip(upper=4)
    loss = 1 - np.exp(-np.exp(quality - 3) * (X["n"] / 100) ** (X["W"] / 150))
    strength = 50 - 5 * quality + X["C"] / 100 * np.log1p(X["n"])
    Y = np.column_stack([100 * loss, 1 - loss, strength, 1e-6 * (quality - X["n"] / 50)])
    model = EquationRegressor(
        cycles="n",
        products=True,
        ingredients={"W": "water", "C": "cement", "S": "addition"},
        quantities=[("mass_loss", 100), ("modulus", 1), (None, 1), (None, 1)],
    )
    return model.fit(X, Y, np.arange(90).repeat(4)), X


def test_the_workbooks_formulas_give_the_predictions(fitted):
    model, X = fitted
    X = X[:40].copy()
    X.loc[[5, 6], ["W", "n"]] = [[np.nan, 1000], [400, 3]]
    predicted = model.predict(X)
    content = workbook(dict(zip("abcd", model.formulas_, strict=True)), X, predicted)
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert sheet["E1"].value == FIBRE and sheet["E1"].data_type == "s"
    formulas = [[cell.value for cell in row] for row in sheet.iter_rows(2, None, X.shape[1] + 1)]
    for piece in ("TRIM(", '="",1,0', "MAX(", "^"):
        assert piece in "".join(formulas[0])

    def cells(place):
        return "" if sheet[place].value is None else sheet[place].value

    calculated = [[calculate(formula, cells) for formula in row] for row in formulas]
    np.testing.assert_allclose(calculated, predicted, rtol=1e-9, atol=1e-18)


@pytest.mark.parametrize("seed", range(20))
def test_any_formula_keeps_its_brackets_in_excel(seed):
    rng = np.random.default_rng(seed)

    def draw(depth):
        if depth == 0:
            return [round(rng.normal(), 3), ["input", "x", 1.0]][rng.integers(2)]
        name = str(rng.choice(["+", "*", "/", "-", "min", "^"]))
        if name == "^":
            return ["^", ["exp", ["min", draw(depth - 1), 2]], ["min", draw(0), 2]]
        return [name, *(draw(rng.integers(depth)) for _ in range(1 if name == "-" else 2))]

    formula = ["+", *(draw(4) for _ in range(5))]
    expected = compute(formula, {"x": np.array([0.7])})
    assert calculate(as_excel(formula, ["x"]), lambda _: 0.7) == pytest.approx(expected.item())


def test_latex_and_text_print_every_coefficient_and_escape_names(fitted):
    formula = fitted[0].formulas_[0]
    latex, text = as_latex(formula, "loss (%)"), as_text(formula, "loss (%)")
    (level,) = (line for line in re.split(r"\n(?=\w)", text) if line.startswith("a ="))
    coefficients = re.findall(r"[-+=] -?([\d.]+)(?=\s|$)", level)
    assert len(coefficients) > 3 and all(each in latex for each in coefficients)
    assert r"loss (\%)" in latex and r"=fibre \& \$kind\_1" in latex
    assert latex.count("{") == latex.count("}")
    assert all(line.count(r"\left") == line.count(r"\right") for line in latex.splitlines())
