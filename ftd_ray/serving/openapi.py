"""The OpenAPI document, with the served run's own columns, units and example."""

from importlib.metadata import version
from typing import Any

from ftd_ray.data import Layout, Roles
from ftd_ray.serving.bodies import FILE_TYPES, MOST_BYTES
from ftd_ray.serving.options import ENDPOINTS

Node = dict[str, Any]
_NUMBER: Node = {"type": ["number", "null"]}
_TEXT: Node = {"type": ["string", "null"]}
_UNLISTED = set(Roles.model_fields) - {"cycles", "mix", "source", "target"}
_REFUSALS = {
    "401": "The bearer token is missing or wrong.",
    "413": f"More rows than stated, or more than {MOST_BYTES:,} bytes.",
    "422": "A row or an option cannot be used.",
    "503": "The server is overloaded: try again shortly.",
}
_READ_ONLY = {
    "/models": "The run's models, their held-out scores, and its columns",
    "/healthz": "Whether the server answers",
    "/metrics": "Prometheus metrics of all replicas",
}


def openapi(about: Node, secured: bool) -> Node:
    """`about` is the run's `describe`."""
    paths = {path: {"post": _operation(path, about)} for path in ENDPOINTS}
    for path, summary in _READ_ONLY.items():
        paths[path] = {"get": {"summary": summary, "responses": {"200": {"description": summary}}}}
    problem = _object(
        {"detail": _TEXT, "row": {"type": "integer"}, "column": _TEXT, "cause": _TEXT}, ["detail"]
    )
    note = " It learned from simulated data." if about["simulated"] else ""
    return {
        "openapi": "3.1.0",
        "info": {
            "title": f"ftd-ray: {about['run']}",
            "version": version("ftd-ray"),
            "description": f"The saved models of one study.{note}",
        },
        "paths": paths,
        "components": {
            "schemas": {"Problem": problem},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if secured else [],
    }


def _operation(path: str, about: Node) -> Node:
    endpoint = ENDPOINTS[path]
    row = _object({column["name"]: _input(column) for column in about["inputs"]})
    if path in ("/predict", "/explain"):
        row["required"] = list(row["properties"])
    else:
        row["properties"] |= {target["name"]: _reading(target) for target in about["targets"]}
    body = _rows(row, minItems=1, maxItems=endpoint.most_rows)
    options = endpoint.options.model_json_schema()["properties"]
    if "model" in options:
        options["model"]["enum"] = [model["name"] for model in about["models"]]
    file = {"schema": {"type": "string", "format": "binary"}}
    problem = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    answer = {"application/json": {"schema": _rows(_answer(path, about))}, "text/csv": file}
    return {
        "summary": endpoint.summary,
        "description": f"At most {endpoint.most_rows:,} rows. A file may come with the options "
        f"{', '.join(Layout.model_fields)}, as on the command line.",
        "parameters": [
            {"name": name, "in": "query", "description": o.get("description", ""), "schema": o}
            for name, o in options.items()
            if name not in _UNLISTED
        ],
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": body, "example": {"rows": [about["example"]]}}
            }
            | dict.fromkeys(FILE_TYPES, file),
        },
        "responses": {"200": {"description": endpoint.summary, "content": answer}}
        | {status: {"description": why, "content": problem} for status, why in _REFUSALS.items()},
    }


def _input(column: Node) -> Node:
    if column["kind"] != "number":
        return _TEXT | {"description": f"A {column['kind']}.", "examples": column["levels"][:5]}
    parts = [f"In {column['unit']}."] if column["unit"] else []
    if column["low"] is not None:
        parts.append(f"Trained on {column['low']:g} to {column['high']:g}.")
    return _NUMBER | {"description": " ".join(parts)}


def _reading(target: Node) -> Node:
    return _NUMBER | {"description": f"In {target['unit']}." if target["unit"] else ""}


def _answer(path: str, about: Node) -> Node:
    if path == "/explain":
        row = {"type": "integer"}
        return _object({"row": row, "target": _TEXT, "feature": _TEXT, "shap": _NUMBER})
    if path == "/grade":
        return _object({"mix": _TEXT, "durability_factor": _NUMBER, "frost_grade": _TEXT})
    added = {
        f"{target['name']} {part}": _reading(target)
        for target in about["targets"]
        for part in ("predicted", "lower", "upper")
    }
    return _object(added | {"flags": _TEXT})


def _rows(row: Node, **limits: int) -> Node:
    return _object({"rows": {"type": "array", "items": row, **limits}}, ["rows"])


def _object(properties: Node, required: list[str] | None = None) -> Node:
    return {"type": "object", "properties": properties, "required": required or []}
