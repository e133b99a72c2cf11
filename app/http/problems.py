"""Every error, as application/problem+json (RFC 9457)."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.access import caller
from app.errors import Invalid, Problem, Unavailable
from app.http import observe
from app.storage.outages import OF_DATABASE, outage_of

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
# The Open Inference Protocol has a shape of its own for errors.
INFERENCE = "/v1/", "/v2/"
EXPECTED = Problem, RequestValidationError, HTTPException, ClientDisconnect, *OF_DATABASE, OSError
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}


class ProblemBody(BaseModel):
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="What is wrong, and what to do.")


def _reply(
    path: str, status: int, code: str, detail: str, headers: Mapping[str, str] | None
) -> Response:
    observe.note(code=code)
    if f"{path}/".startswith(INFERENCE):
        return JSONResponse({"error": detail}, 400 if status == 422 else status, headers)
    body = ProblemBody(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def reply(path: str, problem: Problem) -> Response:
    return _reply(
        path, problem.status, problem.code, caller.detail_of(problem), HEADERS.get(problem.status)
    )


def cut_short(path: str) -> Response:
    return reply(path, Unavailable("shutting_down", "The service is stopping. Try again."))


def invalid_fields(errors: Sequence[Mapping[str, Any]]) -> Invalid:
    """From pydantic's errors, whose inputs are left out: one may be a whole table."""

    def describe(error: Mapping[str, Any]) -> str:
        field = ".".join(str(part)[:80] for part in error["loc"])
        message = error["msg"].removeprefix("Value error, ")[:300]
        if error["type"] == "extra_forbidden":
            message = "There is no such field"
        return f"`{field}`: {message}." if field else f"{message}."

    return Invalid("invalid_request", " ".join(map(describe, errors[:5])))


def reply_to(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    match error:
        case Problem():
            return reply(path, error)
        case RequestValidationError():
            return reply(path, invalid_fields(error.errors()))
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return _reply(path, error.status_code, code, error.detail, error.headers)
        case ClientDisconnect():
            return reply(path, Invalid("incomplete_body", "The request ended before its body did."))
    if outage := outage_of(error):
        return reply(path, outage)
    if isinstance(error, EXPECTED):  # The server logs the others.
        log.error("A request failed", exc_info=error)
    return reply(
        path, Problem("internal_error", "This is a fault in taurho. The log has the details.")
    )


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return reply_to(request, error)

    for kind in *EXPECTED, Exception:
        app.add_exception_handler(kind, handle)
