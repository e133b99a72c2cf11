"""The parts of the OpenAPI document that FastAPI cannot derive from the routes' signatures."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from app.http.bodies import Body
from app.http.guard import PUBLIC
from app.http.problems import INFERENCE, MEDIA_TYPE, ProblemBody

SCHEMAS = "#/components/schemas/{model}"
INFERENCE_ERROR = {
    "application/json": {"schema": {"type": "object", "properties": {"error": {"type": "string"}}}}
}


def request_body(
    as_json: type[Body] | None,
    as_form: type[Body],
    *,
    example: dict[str, Any],
    form: dict[str, Any],
) -> dict[str, Any]:
    """The `openapi_extra` of a route that calls `read_body`, with an example of each body."""
    form_schema, content = as_form.model_json_schema(ref_template=SCHEMAS), {}
    if as_json:
        json_schema = as_json.model_json_schema(ref_template=SCHEMAS)
        content["application/json"] = {"schema": json_schema, "example": example}
    fields = {name: {} for name in form_schema["required"]} | form_schema["properties"]
    form_schema["properties"], encoding = fields, {}
    for name, field in fields.items():
        field |= field.pop("anyOf", [{}])[0]  # A form has no null.
        is_list = field["type"] == "array"
        if field["type"] == "object":  # It is typed as JSON.
            fields[name] = field = {"type": "string", "description": field["description"]}
        # Unless told otherwise, Swagger UI makes up a value, and joins a list's items with commas.
        if field.get("default") is None:
            field.pop("default", None)
        field["example"] = form.get(name, field.get("default", [] if is_list else ""))
        if is_list:
            encoding[name] = {"style": "form", "explode": True}
    content["multipart/form-data"] = {"schema": form_schema, "encoding": encoding}
    return {"requestBody": {"required": True, "content": content}}


def install(app: FastAPI) -> None:
    """The document is made when it is first asked for, since that would slow every start."""
    derive = app.openapi
    app.openapi = cache(lambda: _completed(derive()))  # type: ignore[method-assign]


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    """Add the key and the error body, and move the bodies' definitions to where they are sought."""
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schemas = components["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas["Problem"] = ProblemBody.model_json_schema()
    problem = {MEDIA_TYPE: {"schema": {"$ref": SCHEMAS.format(model="Problem")}}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in PUBLIC else [{"key": []}]
            operation["responses"].pop("422", None)
            content = INFERENCE_ERROR if f"{path}/".startswith(INFERENCE) else problem
            operation["responses"]["default"] = {"description": "An error", "content": content}
            for body in operation.get("requestBody", {}).get("content", {}).values():
                schemas |= body["schema"].pop("$defs", {})
    return document
