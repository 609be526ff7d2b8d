"""The closed-form law: how good it is, and how to take it away."""

from collections.abc import Iterator

import pandas as pd

from ftd_ray.data import Target
from ftd_ray.models.formula import Formula
from ftd_ray.predictor import WINNER, Predictor
from ftd_ray.report.study import equations
from ftd_ray.report.study.blocks import Attachment, Block, Code, Listing, Paragraph
from ftd_ray.report.study.scores import ranked, sample_rows
from ftd_ray.report.study.sections import saved_equation
from ftd_ray.report.wording import HOLDOUTS, file_name, label
from ftd_ray.wording import number

_EXAMPLE_ROWS = 20


def blocks(predictor: Predictor) -> Iterator[Block]:
    if not saved_equation(predictor):
        return
    spec, simulated = predictor.spec, predictor.run.table.simulated
    formulas = dict(zip(spec.target_names, predictor.estimator("equation").formulas_, strict=True))
    note = " It was fitted to simulated data." if simulated else ""
    latex = {t.name: equations.as_latex(formulas[t.name], label(t)) for t in spec.targets}
    for target in spec.targets:
        formula = formulas[target.name]
        yield Paragraph(_quality(predictor, target, formula))
        caption = f"The equation for {target.name}. Brackets hold a column's value"
        if any(part[0] != "input" for part in equations.variables(formula).values()):
            caption += ", or a statement that counts 1 if true and 0 if not"
        yield Code(f"{caption}.", equations.as_text(formula, label(target)))
        if equations.variables(formula):
            yield _inputs(predictor, target, formula)
        caption = "For Excel, with the inputs in the cells of the table above."
        yield Code(caption, equations.as_excel(formula, spec.input_names))
        yield Code("For LaTeX, with amsmath.", latex[target.name])
    X = sample_rows(predictor, _EXAMPLE_ROWS, _EXAMPLE_ROWS)
    book = equations.workbook(formulas, X, predictor.values(X, "equation"))
    caption = f"the formula beside {len(X)} rows of the table, to type over or copy down.{note}"
    yield Attachment("equation.xlsx", caption, book)
    text = "\n".join([f"% \\usepackage{{amsmath}}{note}", *latex.values()])
    yield Attachment("equation.tex", "the LaTeX above.", text.encode())


def _quality(predictor: Predictor, target: Target, formula: Formula) -> str:
    holdout, verdict = predictor.run.summary.holdout, predictor.verdicts[target.name]
    scores = ranked(predictor.run, target, holdout)
    text = (
        f"On {HOLDOUTS[holdout]}, an equation found in this way predicts {target.name} with an "
        f"RMSE of {number(scores['rmse']['equation'])}, against {number(scores['rmse'][WINNER])} "
        f"for the winner and {number(verdict.baseline_rmse)} for {verdict.baseline}."
    )
    if set(equations.variables(formula)) <= {predictor.spec.cycles}:
        text += " No ingredient improved it on held-out rows, so it is the same for every mix."
    elif not scores["skill_low"]["equation"] > 0:
        text += " It has no proven skill, so its terms for the ingredients may be noise."
    return (
        f"{text} It gives the numbers of ftd predict --model equation, but no interval and no "
        "warning outside the tested ranges. Its terms describe this table, not cause and effect."
    )


def _inputs(predictor: Predictor, target: Target, formula: Formula) -> Listing:
    spec, parts = predictor.spec, equations.variables(formula).values()
    fills = {part[1]: f"{part[2]:g}" for part in parts if part[0] == "input"}
    rows = [
        {
            "Input": label(column),
            "Cell": equations.cells(spec.input_names)[column.name],
            "Lowest tested": column.low,
            "Highest tested": column.high,
            "A blank counts as": fills.get(column.name),
        }
        for column in spec.inputs
        if any(part[1] == column.name for part in parts)
    ]
    caption = f"The inputs of the equation for {target.name}, and the ranges that were tested."
    return Listing(file_name("equation-inputs", spec, target), caption, pd.DataFrame(rows))
