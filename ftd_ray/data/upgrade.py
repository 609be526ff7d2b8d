"""The table of a run in format 1, whose spec knew no ingredients, conditions or groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from ftd_ray.concrete.ingredients import ingredient_kind, proportion_kind
from ftd_ray.data import headers
from ftd_ray.data.infer.clock import exposure_of
from ftd_ray.data.table import Table


def upgrade_table(table: Table) -> Table:
    """`table` with what format 1 lacked. Its mixes stay the groups that its scores held out."""
    spec, inputs = table.spec, []
    for column in spec.inputs:
        name = column.name
        fields: dict[str, Any] = {"condition": name != spec.cycles and headers.is_condition(name)}
        if column.kind == "number":
            typical = table.inputs[name].median()
            fields["ingredient"] = ingredient_kind(name, typical)
            fields["proportion"] = proportion_kind(name, typical)
        inputs.append(column.model_copy(update=fields))
    exposure = spec.cycles and exposure_of(spec.cycles, any(t.quantity for t in spec.targets))
    return replace(
        table,
        spec=spec.model_copy(update={"inputs": tuple(inputs), "exposure": exposure}),
        identity=table.identity.assign(group=table.identity["mix"], line=np.arange(len(table)) + 2),
    )
