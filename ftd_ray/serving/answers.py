"""A request's question put to the library, just as the commands put theirs."""

import pandas as pd

from ftd_ray.data import Rows, headers, load_rows, read_table
from ftd_ray.data.cells import is_empty
from ftd_ray.durability import Forecaster, grade, grade_predicted
from ftd_ray.durability.readings import STANDARD_FORMS
from ftd_ray.predictor import Predictor
from ftd_ray.serving.bodies import Question, check_rows
from ftd_ray.serving.options import ENDPOINTS, Grading


class Answers:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._forecaster = Forecaster(predictor)

    def rows(self, question: Question, path: str) -> Rows:
        """The checked rows of a question that names a model."""
        table, options = question
        self._predictor.members(options.model)
        rows = load_rows(table, self._predictor.spec, options)
        check_rows(len(rows.inputs), ENDPOINTS[path])
        return rows

    def predict(self, question: Question) -> pd.DataFrame:
        return self._predictor.answer(self.rows(question, "/predict"), question.options.model)

    def forecast(self, question: Question) -> pd.DataFrame:
        table, options = question
        check_rows(len(read_table(table, options)), ENDPOINTS["/forecast"])
        return self._forecaster.forecast(table, **options.given())

    def grade(self, question: Question) -> pd.DataFrame:
        table, options = question
        cells = read_table(table, options)
        check_rows(len(cells), ENDPOINTS["/grade"])
        if (options.basis or self._basis(cells, options)) == "predicted":
            return grade_predicted(self._predictor, table, **options.given())
        spec = self._predictor.spec
        known = {"cycles": spec.cycles, "mix": spec.mix, "source": spec.source}
        roles = {role: name for role, name in known.items() if name in cells}
        return grade(table, **roles | options.given())

    def _basis(self, cells: pd.DataFrame, options: Grading) -> str:
        spec = self._predictor.spec
        named = [name for form in STANDARD_FORMS for name in getattr(options, form, ())]
        readings = [
            name
            for name in cells.columns.difference(spec.input_names)
            if name in (*named, *spec.target_names) or headers.meaning(name) in STANDARD_FORMS
        ]
        return "predicted" if all(map(is_empty, cells[readings].to_numpy().flat)) else "measured"
