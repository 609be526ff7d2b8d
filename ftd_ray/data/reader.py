"""Any source of rows as named columns of cells."""

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ftd_ray.data.options import Layout


class Upload(NamedTuple):
    name: str
    content: bytes


Source = str | os.PathLike[str] | Upload | pd.DataFrame | Sequence[Mapping[str, Any]]
Columns = dict[str, list[Any]]
AUTOMATIC = Layout()


def read_table(source: Source, layout: Layout = AUTOMATIC) -> pd.DataFrame:
    """The cells as written, under clean headers."""
    return pd.DataFrame(read_columns(source, layout), dtype=object)


def read_columns(source: Source, layout: Layout) -> Columns:
    if isinstance(source, Upload):
        source = pd.read_csv(io.BytesIO(source.content), keep_default_na=False)
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        source = (
            pd.read_parquet(name)
            if name.endswith("parquet")
            else pd.read_excel(name)
            if name.endswith("xlsx")
            else pd.read_csv(name, keep_default_na=False)
        )
    if isinstance(source, pd.DataFrame):
        return {str(name): column.tolist() for name, column in source.items()}
    names = dict.fromkeys(name for row in source for name in row)
    return {name: [row.get(name) for row in source] for name in names}
