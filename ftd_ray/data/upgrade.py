"""The table of a run in format 1, whose spec knew no ingredients, conditions or groups."""

from dataclasses import replace

import numpy as np

from ftd_ray.concrete.ingredients import ingredient_kind
from ftd_ray.data import headers
from ftd_ray.data.table import Table


def upgrade_table(table: Table) -> Table:
    """`table` with what format 1 lacked. Its mixes stay the groups that its scores held out."""
    spec, typical = table.spec, table.inputs.median(numeric_only=True)
    inputs = tuple(
        column.model_copy(
            update={
                "ingredient": ingredient_kind(column.name, typical[column.name])
                if column.kind == "number"
                else None,
                "condition": column.name != spec.cycles and headers.is_condition(column.name),
            }
        )
        for column in spec.inputs
    )
    usual = headers.meaning(spec.cycles or "")
    frost = "cycles" if any(target.quantity for target in spec.targets) else "other"
    exposure = spec.cycles and (usual if usual in ("cycles", "age") else frost)
    return replace(
        table,
        spec=spec.model_copy(update={"inputs": inputs, "exposure": exposure}),
        identity=table.identity.assign(group=table.identity["mix"], line=np.arange(len(table)) + 2),
    )
