"""Describes `/predict`, which reads its own body since it takes either JSON or a form."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from .schema import JsonRequest, UploadFields

ERRORS = {
    400: "The body cannot be read",
    401: "The token is missing or wrong",
    403: "The request came from another site's page",
    413: "The request is past a limit of size or duration",
    422: "An input cannot be scored",
    429: "The queue is full",
}
PREDICT = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"$ref": "#/components/schemas/JsonRequest"}},
            "multipart/form-data": {"schema": {"$ref": "#/components/schemas/UploadFields"}},
        },
    },
    "responses": {str(status): {"description": f"{cause}. `error` says more."} for status, cause in ERRORS.items()},
}


def add_schemas(app: FastAPI, needs_token: bool) -> None:
    models: Any = [(model, "validation") for model in (JsonRequest, UploadFields)]
    schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")[1]["$defs"]
    form = schemas["UploadFields"]
    form["properties"] = {"file": {"type": "string", "format": "binary"}, **form["properties"]}
    form["required"] = ["file"]
    one_input = schemas["Input"]
    schemas["Input"] = {"anyOf": [{"type": "string"}, one_input]}
    description = app.openapi()  # which keeps what it returns
    description["components"] = {"schemas": schemas}
    if needs_token:
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["paths"]["/predict"]["post"]["security"] = [{"token": []}]
