"""Describes `/predict`, which reads its own body since it takes either JSON or a form."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from .result_schema import Result
from .schema import JsonRequest, UploadFields

ERRORS = {
    400: "The body cannot be read",
    401: "The token is missing or wrong",
    403: "The request came from another site's page",
    413: "The request is past a limit of size or duration",
    422: "An input cannot be scored",
    429: "The queue is full",
    503: "The server is stopping, or cannot load its models for recordings",
}
RESULT = {"$ref": "#/components/schemas/Result"}
PREDICT = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"$ref": "#/components/schemas/JsonRequest"}},
            "multipart/form-data": {"schema": {"$ref": "#/components/schemas/UploadFields"}},
        },
    },
    "responses": {
        "200": {
            "description": "A result, or one for each input of a list.",
            "content": {"application/json": {"schema": {"anyOf": [RESULT, {"type": "array", "items": RESULT}]}}},
        },
        **{str(status): {"description": f"{cause}. `error` says more."} for status, cause in ERRORS.items()},
    },
}


def add_schemas(app: FastAPI, needs_token: bool) -> None:
    models: Any = [(model, "validation") for model in (JsonRequest, UploadFields, Result)]
    schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")[1]["$defs"]
    form = schemas["UploadFields"]
    optional = {name: _as_empty_field(field) for name, field in form["properties"].items()}
    form["properties"] = {"file": {"type": "string", "format": "binary"}, **optional}
    form["required"] = ["file"]
    one_input = schemas["Input"]
    schemas["Input"] = {"anyOf": [{"type": "string"}, one_input]}
    description = app.openapi()  # which keeps what it returns
    description["components"] = {"schemas": schemas}
    if needs_token:
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["paths"]["/predict"]["post"]["security"] = [{"token": []}]


def _as_empty_field(field: dict[str, Any]) -> dict[str, Any]:
    """A form has no null, and `/docs` sends a value of its own invention for each field that has no example."""
    not_null = field.get("anyOf", [{}])[0]
    described = {key: value for key, value in field.items() if key not in ("anyOf", "default")}
    return not_null | described | {"examples": [[] if field.get("type") == "array" else ""]}
