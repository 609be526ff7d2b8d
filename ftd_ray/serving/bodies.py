"""A request's body as a table and options, within limits; and an answer's as JSON or CSV."""

import re
from typing import Any, NamedTuple

import pandas as pd
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ftd_ray.data import RowError, Upload, UserError, csv_bytes
from ftd_ray.data.cells import is_empty
from ftd_ray.data.errors import checked
from ftd_ray.serving.options import Endpoint

MOST_BYTES = 8_000_000
FILE_TYPES = {
    "text/csv": "csv",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "application/vnd.ms-excel": "xls",
    "application/vnd.apache.parquet": "parquet",
}
_HEADER_LINES = 50
_QUOTED = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)

Records = list[dict[str, Any]]


class Question(NamedTuple):
    table: Records | Upload
    """Never a string, which the readers would take for the name of a file."""
    options: Any
    """An instance of the endpoint's `options`."""


async def read_body(request: Request) -> bytes:
    declared, body = int(request.headers.get("content-length", 0)), bytearray()
    if declared <= MOST_BYTES:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                break
    if max(declared, len(body)) > MOST_BYTES:
        raise HTTPException(413, f"the body has more than {MOST_BYTES:,} bytes, which is the limit")
    return bytes(body)


def parse(request: Request, body: bytes, endpoint: Endpoint) -> Question:
    given: dict[str, Any] = {}
    if "text/csv" in request.headers.get("accept", ""):
        given["format"] = "csv"
    for name in request.query_params:
        values = request.query_params.getlist(name)
        given[name] = values if len(values) > 1 else values[0]
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    table: Records | Upload
    if suffix := FILE_TYPES.get(media_type):
        if suffix == "csv":
            _check_marks(body, b"\n", _HEADER_LINES, endpoint)
        table = Upload(f"upload.{suffix}", body)
    else:
        _check_marks(body, b"{", 1, endpoint)
        given |= _document(body)
        table = _checked_records(given.pop("rows"))
    return Question(table, checked(endpoint.options, given))


def check_rows(count: int, endpoint: Endpoint) -> None:
    if count > endpoint.most_rows:
        raise HTTPException(
            413, f"more than {endpoint.most_rows:,} rows, which is the limit here: send fewer"
        )


def records(frame: pd.DataFrame) -> Records:
    names = frame.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in frame.to_numpy(object).tolist()]


def json_response(content: Any, status: int = 200, headers: Any = None) -> Response:
    body = to_json(
        content, inf_nan_mode="null", fallback=lambda cell: None if is_empty(cell) else str(cell)
    )
    return Response(body, status, headers, "application/json")


def table_response(frame: pd.DataFrame, question: Question, **extra: Any) -> Response:
    if question.options.format == "csv":
        return Response(csv_bytes(frame), media_type="text/csv")
    return json_response({"rows": records(frame), **extra})


def _check_marks(body: bytes, mark: bytes, spare: int, endpoint: Endpoint) -> None:
    """Count rows without parsing them, by a `mark` that each has outside its quoted text."""
    if body.count(mark) - spare > endpoint.most_rows:
        check_rows(_QUOTED.sub(b"", body).count(mark) - spare, endpoint)


def _document(body: bytes) -> dict[str, Any]:
    try:
        document = from_json(body)
    except ValueError as error:
        raise UserError(
            f"the body is not JSON ({error}); a file needs its Content-Type, such as text/csv"
        ) from error
    if not isinstance(document, dict) or "rows" not in document:
        raise UserError('the body must look like {"rows": [{column: value}]}')
    return document


def _checked_records(rows: Any) -> Records:
    if not rows or not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise UserError("rows must be a list of one or more objects, each {column: value}")
    for number, row in enumerate(rows):
        for column, cell in row.items():
            if isinstance(cell, list | dict):
                raise RowError(number, column, "a cell must be a number, a string or null")
    return rows
