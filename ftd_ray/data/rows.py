"""New rows for a saved model, checked against the columns it was trained on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ftd_ray.data import cells, headers
from ftd_ray.data.errors import UserError
from ftd_ray.data.mixes import block_names, name_mixes
from ftd_ray.data.options import Layout
from ftd_ray.data.reader import AUTOMATIC, Source, read_columns
from ftd_ray.data.schema import Schema


@dataclass(frozen=True)
class Rows:
    cells: pd.DataFrame
    inputs: pd.DataFrame
    targets: pd.DataFrame
    mixes: np.ndarray


def load_rows(
    source: Source, schema: Schema, layout: Layout = AUTOMATIC, *, targets: bool = False
) -> Rows:
    columns = read_columns(source, layout)
    data = {}
    for column in schema.inputs:
        header = headers.match(column.name, columns)
        if header is None:
            raise UserError(f"missing column {column.name!r}")
        if column.kind != "number":
            data[column.name] = cells.categories(columns[header], column.levels)
        else:
            read = cells.cycle_counts if column.name == schema.cycles else cells.numbers
            data[column.name] = read(columns[header], header)
    inputs = pd.DataFrame(data)
    n = len(inputs)
    measured, mixes = pd.DataFrame(), []
    if targets:
        measured = pd.DataFrame(
            {t: cells.numbers(columns.get(t, [None] * n), t) for t in schema.target_names}
        )
        mix, origin = (
            block_names(columns, c if c in columns else None, n)
            for c in (schema.mix, schema.source)
        )
        mixes = name_mixes(inputs.drop(columns=schema.cycles or []), mix, origin)
    return Rows(pd.DataFrame(columns), inputs, measured, np.array(mixes, object))
