"""Reading a request that is either JSON or a multipart form with a `file`."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Annotated, Any, ClassVar, TypeVar, get_args, get_origin

from fastapi import Request
from pydantic import AfterValidator, BaseModel, Field, InstanceOf, ValidationError, WithJsonSchema
from pydantic_core import from_json
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from app.errors import Invalid, TooLarge, listed
from app.http.observe import header
from app.http.problems import invalid_fields
from app.http.resources import resources_of
from app.settings import MB
from app.tables import json_text
from app.threads import by_size

BYTES_A_CELL = 20
# The fields that hold a value for each row of a table.
ROWS = "data", "unlabelled", "rows", "check", "target", "instances", "items"
FILES = "file", "unlabelled", "check"
MOST_OTHERS, FIELDS_MB = 100_000, 5
CHECKED_BYTES = 100_000
"""A smaller body cannot hold too many of anything."""


class Body(BaseModel, extra="forbid", allow_inf_nan=False):
    """An unknown field is refused, since a misspelt option would else be ignored."""

    empty_is_absent: ClassVar[bool] = True
    """Whether a form's empty field counts as left out."""


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _distinct(names: list[str]) -> list[str]:
    if twice := repeated(names):
        raise ValueError(f"{listed(twice)} is given more than once")
    return names


ColumnNames = Annotated[list[str], Field(min_length=1), AfterValidator(_distinct)]
File = Annotated[bytes, Field(strict=True), WithJsonSchema({"type": "string", "format": "binary"})]
Stream = Annotated[InstanceOf[UploadFile], WithJsonSchema({"type": "string", "format": "binary"})]
"""A file that is left on disk."""
Shape = TypeVar("Shape", bound=BaseModel)
Json = TypeVar("Json", bound=Body)
Form = TypeVar("Form", bound=Body)


async def read_body(
    request: Request, as_json: type[Json], as_form: type[Form], *, limit: str
) -> Json | Form:
    """`limit` names the setting that bounds the body's megabytes."""
    if not header(request.scope, b"content-type").lower().startswith(b"multipart/form-data"):
        body = await read_bytes(request, limit)
        return await by_size(
            len(body) / BYTES_A_CELL, lambda: validated(as_json, parse_json(request, body))
        )
    async with read_form(request, as_form, limit) as fields:
        return fields


@asynccontextmanager
async def read_form(request: Request, shape: type[Form], limit: str) -> AsyncIterator[Form]:
    """A `Stream` stays open while the block lasts."""
    async with Request(request.scope, _bounded(request, limit)).form(
        max_files=5, max_fields=20_000, max_part_size=FIELDS_MB * MB
    ) as form:
        yield validated(shape, await _fields(form, shape), strict=None)


async def read_bytes(request: Request, limit: str) -> bytes:
    receive, parts = _bounded(request, limit), []
    while (message := await receive())["type"] == "http.request":
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return await by_size(sum(map(len, parts)) / BYTES_A_CELL, b"".join, parts)
    raise ClientDisconnect


def parse_json(request: Request, body: bytes) -> Any:
    is_large = len(body) > CHECKED_BYTES
    # Parsed, a mass of brackets takes forty times its bytes.
    if is_large:
        settings = resources_of(request).settings
        if json_text.has_more_containers(body, settings.max_json_rows + MOST_OTHERS):
            limit = settings.limit("max_json_rows")
            raise Invalid("too_many_rows", f"The limit of rows in JSON is {limit}. Send a file.")
    try:
        values = json_text.parse(body.removeprefix(BOM_UTF8))
    except ValueError as error:
        raise Invalid(
            "invalid_json",
            f"The body is not plain, valid JSON: {error}. To send a file, use a multipart form.",
        ) from None
    if is_large:
        _check_others(values)
    return values


def _check_others(body: object) -> None:
    """Validation keeps an error for each bad value, which for millions would take minutes."""
    count, waiting = 0, [body]
    while waiting:
        if isinstance(value := waiting.pop(), list | dict):
            if (count := count + len(value)) > MOST_OTHERS:
                raise _too_many_others()
            waiting += (
                value
                if isinstance(value, list)
                else (
                    part
                    for name, part in value.items()
                    if name not in ROWS or isinstance(part, dict)
                )
            )


def _too_many_others() -> TooLarge:
    return TooLarge(
        "too_large",
        f"Beside its tables and files, a request may hold {MOST_OTHERS:,} values, and a form "
        f"{FIELDS_MB} MB.",
    )


def validated(shape: type[Shape], values: object, *, strict: bool | None = True) -> Shape:
    try:
        return shape.model_validate(values, strict=strict)
    except ValidationError as error:
        raise invalid_fields(error.errors(include_input=False)) from None


def _bounded(request: Request, limit: str) -> Receive:
    settings, received = resources_of(request).settings, 0

    def check(size: int) -> None:
        if size > getattr(settings, limit) * MB:
            raise TooLarge(
                "too_large", f"The limit in MB for this body is {settings.limit(limit)}."
            )

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(header(request.scope, b"content-length") or 0))
    return receive


async def _fields(form: FormData, shape: type[Body]) -> dict[str, object]:
    """A list is a repeated field, or one field in JSON. An object is in JSON too."""
    fields: dict[str, object] = {}
    streams = [f.alias for f in shape.model_fields.values() if f.annotation is UploadFile]
    size = sum(
        (value.size or 0) if isinstance(value, UploadFile) else len(value)
        for name, value in form.multi_items()
        if name not in FILES
    )
    if size > FIELDS_MB * MB:
        raise _too_many_others()
    for name in form:
        values: list[Any] = [
            await value.read() if isinstance(value, UploadFile) and name not in streams else value
            for value in form.getlist(name)
            if value != "" or not shape.empty_is_absent
        ]
        if not values:
            continue
        annotation = shape.model_fields[name].annotation if name in shape.model_fields else None
        if _is_list(annotation):
            fields[name] = [item for value in values for item in _items(value)]
        elif len(values) == 1:
            fields[name] = _object(name, *values) if get_origin(annotation) is dict else values[0]
        else:
            raise Invalid("invalid_request", f"`{name[:80]}` is given more than once.")
    _check_others(fields)
    return fields


def _is_list(annotation: Any) -> bool:
    origin = get_origin(annotation)
    return origin is list or (origin is not dict and any(map(_is_list, get_args(annotation))))


def _object(name: str, value: str | bytes) -> object:
    try:
        return from_json(value)
    except ValueError:
        raise Invalid("invalid_request", f'`{name}` is a JSON object: {{"a": …}}.') from None


def _items(value: str | bytes) -> list[object]:
    try:
        parsed = from_json(value)
    except ValueError:
        return [value]
    # A column may well be called 1100 or true.
    return parsed if isinstance(parsed, list) else [parsed if isinstance(parsed, dict) else value]
