"""A table's settled roles and units as a TOML file, which a laboratory confirms once."""

import os
import tomllib
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ValidationError

from ftd_ray.data.errors import UserError
from ftd_ray.data.files import Upload, fetch
from ftd_ray.data.spec import ColumnRole

FORMAT = 1
# Not `accept`: an odd cell that was right in one file says nothing about the next.
_OPTIONS = {
    *("sheet", "header_row", "header_rows", "encoding", "decimal", "blank", "wide", "define"),
    *("use_after_test", "area", "initial_mass", "scaling_as", "gauge_length", "coupling_time"),
    *("layout", "cycles_per_day"),
}
_TITLE = "# How ftd reads this table. Correct what is wrong, then give this file as the spec.\n"


def spec_toml(columns: Iterable[ColumnRole], options: BaseModel) -> str:
    """The text of a spec file."""
    import tomli_w

    described = {
        column.name: column.model_dump(exclude={"name", "evidence"}, exclude_defaults=True)
        for column in columns
    }
    given = options.model_dump(include=_OPTIONS, exclude_defaults=True)
    return _TITLE + tomli_w.dumps({"format": FORMAT, **given, "columns": described})


def read_spec(source: Any) -> tuple[tuple[ColumnRole, ...], dict[str, Any]]:
    """The columns and the options in a spec file, given as a path, a URI or an `Upload`."""
    if not isinstance(source, str | os.PathLike | Upload):
        raise UserError("a spec is the path of a file that a check has saved")
    name, content = (source if isinstance(source, Upload) else fetch(source))[:2]
    try:
        stored = tomllib.loads(content.decode("utf-8-sig"))
        version, described = stored.pop("format"), stored.pop("columns").items()
        if version != FORMAT:
            raise ValueError(f"it has format {version!r}, but this ftd-ray reads {FORMAT}")
        if unknown := stored.keys() - _OPTIONS:
            raise ValueError(f"there is no option {min(unknown)!r}")
        return tuple(_column(header, fields) for header, fields in described), stored
    except (KeyError, AttributeError, TypeError):
        cause = "it needs a format and a table for each column"
    except ValueError as error:
        cause = str(error)
    raise UserError(f"cannot read the spec {name}: {cause}")


def _column(name: str, fields: dict[str, Any]) -> ColumnRole:
    try:
        return ColumnRole(name=name, **fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"column {name!r}, {first['loc'][0]}: {first['msg']}") from None
