"""The form for one mix and the readings of its running test."""

from ftd_ray.data import Finding
from ftd_ray.predictor import Predictor
from ftd_ray.serving.api.bodies import Records
from ftd_ray.serving.api.description import typical_row
from ftd_ray.serving.api.endpoints import GradeRequest
from ftd_ray.serving.pages.forms import Control, Form, typed_cell
from ftd_ray.serving.pages.run import input_control
from ftd_ray.serving.pages.visit import Visit

_LEAST_READINGS, _SPARE_READINGS = 5, 3
_LIMITS = ("standard", "require", "threshold", "test_cycles", "modulus_limit", "mass_loss_limit")


class MixForm:
    """A mix, the readings of its running test, and the options."""

    def __init__(self, predictor: Predictor, visit: Visit) -> None:
        spec, typical = predictor.spec, typical_row(predictor)
        self.inputs = {
            c.name: input_control(c, f"x.{c.name}", visit.get(f"x.{c.name}", typical[c.name]))
            for c in spec.stated_inputs
        }
        self.read_columns = [spec.cycles, *spec.target_names] if spec.cycles else []
        typed = zip(*(visit.all(f"r.{name}") for name in self.read_columns), strict=False)
        self.readings = [row for row in typed if any(row)]
        limits = [*_LIMITS, "accept"] if spec.cycles else []
        if spec.cycles and len(spec.targets) > 1:
            limits.append("target")
        self.options = Form(
            visit, GradeRequest, ("model", *limits), model=predictor.names, target=spec.target_names
        )

    def reading_controls(self) -> list[list[Control]]:
        count = max(_LEAST_READINGS - len(self.readings), _SPARE_READINGS)
        rows = [*self.readings, *[("",) * len(self.read_columns)] * count]
        return [
            [
                Control(f"r.{name}", f"Reading {number}, {name}", values=[text])
                for name, text in zip(self.read_columns, row, strict=True)
            ]
            for number, row in enumerate(rows, 1)
        ]

    def rows(self) -> Records:
        """The mix, and then the mix at each reading."""
        rows = [{name: typed_cell(c.value, c.name) for name, c in self.inputs.items()}]
        for controls in self.reading_controls()[: len(self.readings)]:
            cells = (typed_cell(c.value, c.label) for c in controls)
            rows.append(rows[0] | dict(zip(self.read_columns, cells, strict=True)))
        return rows

    def by_control(self, finding: Finding) -> Finding:
        """A finding about a cell of `rows`, worded by the control that the cell was typed in."""
        if not finding.rows:
            return finding
        if finding.rows[0] and finding.column in self.read_columns:
            control = f"Reading {finding.rows[0]}, {finding.column}"
        elif finding.column in self.inputs:
            control = self.inputs[finding.column].name
        else:
            return finding
        message = finding.cause or finding.message
        return finding.model_copy(update={"message": message, "option": control})
