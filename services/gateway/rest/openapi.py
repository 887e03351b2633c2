"""The OpenAPI document, made from the request and result models.

`python -m wordsight_services.gateway.rest.openapi` prints it, and starts nothing.
"""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, create_model
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from wordsight.requests import PredictRequest
from wordsight.results import Failure, Response

from ..dispatch.operations import OPERATIONS, PREDICT, THUMBNAILS, Operation
from ..dispatch.versions import ServerInfo

SCHEMAS = "#/components/schemas/"
FILE = {"type": "string", "format": "binary"}
TEXT = {"text/plain": {"schema": {"type": "string"}}}
JPEG = {"image/jpeg": {"schema": FILE}}
ERRORS = {
    400: "The request, or its only item, cannot be used.",
    401: "The server needs an API key.",
    403: "A foreign Host header, or a wrong or expired signature.",
    404: "There is no such picture.",
    413: "The request is over a limit.",
    429: "The server is overloaded. Wait for Retry-After.",
    503: "A service is not there. Wait for Retry-After.",
    504: "The deadline passed.",
}
TERMS = {
    "text": "A word or a phrase. Each gets its own result.",
    "plus": "A term to add. With plus or minus, every text is a term of one sum.",
    "minus": "A term to subtract.",
}


class ErrorResponse(BaseModel):
    error: Failure


@cache
def document() -> dict[str, Any]:
    responses = {
        each.result: create_model(
            f"{each.result.__name__}Response",
            __base__=Response[each.result],  # type: ignore[name-defined]
        )
        for each in OPERATIONS
    }
    models: list[tuple[Any, JsonSchemaMode]] = [(each.request, "validation") for each in OPERATIONS]
    models += [(each, "serialization") for each in (*responses.values(), ServerInfo, ErrorResponse)]
    schemas = models_json_schema(models, ref_template=SCHEMAS + "{model}")[1]["$defs"]

    paths = {each.path: {"post": _posted(each, responses[each.result])} for each in OPERATIONS}
    words = [_parameter(name, {"type": "array", "items": {"type": "string"}, "description": about})
             for name, about in TERMS.items()] + _options(PredictRequest)  # fmt: skip
    paths[PREDICT.path]["get"] = _route(
        "predict_text", PREDICT.summary, _json(responses[PREDICT.result]), parameters=words
    )
    filters = [each for each in words if each["name"] not in ("k", "explain", "vectors")]
    signed = [_parameter(name, {"type": "string"}) for name in ("expires", "signature")]
    picture_id = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    paths |= {
        "/v1/picture": {
            "get": _route("picture", "A text's best picture itself", JPEG, parameters=filters)
        },
        THUMBNAILS.path: {
            "get": _route("image", THUMBNAILS.summary, JPEG, parameters=[picture_id, *signed])
        },
        "/v1/info": {"get": _route("info", "The version, devices and limits", _json(ServerInfo))},
        "/healthz": {"get": _route("healthy", "Whether the gateway runs", TEXT, security=[])},
        "/readyz": {"get": _route("ready", "Whether a query is answered", TEXT, security=[])},
        "/metrics": {"get": _route("metrics", "Prometheus metrics", TEXT)},
    }
    errors: dict[str, Any] = {
        f"Error{status}": {"description": about, "content": _json(ErrorResponse)}
        for status, about in ERRORS.items()
    }
    errors["Error400"]["content"] |= TEXT  # from uvicorn itself, as for a URL over 64 kB
    return {
        "openapi": "3.1.0",
        "info": {"title": "Wordsight", "version": version("wordsight")},
        "paths": paths,
        "security": [{}, {"key": []}],
        "components": {
            "schemas": schemas,
            "responses": errors,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _posted(operation: Operation, response: type[BaseModel]) -> dict[str, Any]:
    content, more = _json(operation.request), {}
    if operation.takes_files:
        files = {"type": "object", "properties": {"file": {"type": "array", "items": FILE}}}
        content["multipart/form-data"] = {"schema": files}
        content["application/octet-stream"] = {"schema": FILE}
        more = {
            "description": "Send JSON, files in a form, or one picture as the body. "
            "The last two take their options from the query string.",
            "parameters": _options(operation.request),
        }
    body = {"required": True, "content": content}
    return _route(operation.name, operation.summary, _json(response), requestBody=body, **more)


def _route(name: str, summary: str, content: dict[str, Any], **more: Any) -> dict[str, Any]:
    errors = {str(status): {"$ref": f"#/components/responses/Error{status}"} for status in ERRORS}
    responses = {"200": {"description": "The answer.", "content": content}} | errors
    return {"operationId": name, "summary": summary, **more, "responses": responses}


def _json(model: type[BaseModel]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": SCHEMAS + model.__name__}}}


def _options(model: type[BaseModel]) -> list[dict[str, Any]]:
    fields = model.model_json_schema()["properties"]
    return [
        _parameter(name, schema)
        for name, schema in fields.items()
        if name not in ("texts", "terms", "pictures")
    ]


def _parameter(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    about = schema.pop("description", "")
    # A query string has no null: an option that is not wanted is left out.
    schema = schema["anyOf"][0] if "anyOf" in schema else schema
    return {"name": name, "in": "query", "description": about, "schema": schema}


if __name__ == "__main__":
    print(json.dumps(document(), indent=1, ensure_ascii=False))
