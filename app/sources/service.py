"""Making a stored model of an uploaded file, a callable or a remote endpoint."""

import asyncio
from contextlib import aclosing

from app.errors import Invalid, listed, quoted
from app.http.resources import Resources
from app.jobs.children import ChildDiedError
from app.models import catalogue
from app.models.catalogue import Entry
from app.models.function import FunctionModel
from app.models.graph import open_source
from app.models.manifest import CallableManifest, GraphManifest, Manifest, SummaryManifest
from app.models.remote.endpoint import Endpoint
from app.models.remote.model import RemoteModel
from app.sources import remote
from app.sources.check import Check, read_check, require_check
from app.sources.schemas import SourceFile, SourceJson
from app.storage.changes import changing, settled
from app.storage.store import Store
from app.tables.columns import Column, trial_rows
from app.tables.headers import loosely
from app.tables.sheet import as_text

FromFile = GraphManifest | SummaryManifest
Made = tuple[Manifest, dict[str, bytes]]
"""A manifest, and the contents of its blobs."""


async def register(resources: Resources, request: SourceFile | SourceJson) -> Entry:
    if isinstance(request, SourceFile):
        made = await _from_file(resources, request)
    elif request.callable is not None:
        made = await _from_callable(resources, request, request.callable)
    else:
        made = await _from_url(resources, request)
    return await settled(_publish, resources.store, request.name, *made)


async def _from_file(resources: Resources, request: SourceFile) -> Made:
    settings = resources.settings
    wishes = request.model_dump(include={"features", "output", "categories", "allow_training_data"})
    try:
        described, why_untried, graph, moments = await resources.children.call(
            "app.sources.upload:compile_upload",
            request.file,
            wishes,
            settings,
            seconds=settings.max_compile_seconds,
        )
    except TimeoutError:
        limit = settings.limit("max_compile_seconds")
        raise Invalid("time_limit", f"The limit in seconds to open a model is {limit}.") from None
    except ChildDiedError:
        raise Invalid(
            "corrupt_model", "The process that opened the file crashed. It is damaged or too large."
        ) from None
    shape: type[FromFile] = SummaryManifest if moments else GraphManifest
    manifest = _as_described(shape.model_validate_json(described), request)
    check = await _check_of(resources, request, manifest.columns, manifest.named)
    if why_untried:
        require_check(check, why_untried.decode())
    if check:
        model = await asyncio.to_thread(open_source, graph, manifest, settings)
        await check.compare(model)
    return manifest, {"graph": graph} | ({"summary": moments} if moments else {})


def _as_described(manifest: FromFile, request: SourceFile) -> FromFile:
    """With what the user has said of its columns."""
    features = request.features or manifest.names
    if manifest.named and features != manifest.names:
        raise Invalid(
            "features_mismatch",
            f"The file names its own columns: {listed(manifest.names)}. Leave `features` out.",
        )
    if len(features) != len(manifest.columns):
        raise Invalid(
            "features_mismatch",
            f"The model has {len(manifest.columns)} columns, but `features` has {len(features)}. "
            'Give them as a JSON list, such as ["a", "b"].',
        )
    takes_missing = request.takes_missing and manifest.foreign
    columns = [
        column.changed(
            name=name,
            takes_missing=column.takes_missing or (takes_missing and _holds_nan(column)),
        )
        for column, name in zip(manifest.columns, features, strict=True)
    ]
    _check_categories(request, columns)
    named = manifest.named or request.features is not None
    return manifest.model_copy(update={"columns": columns, "named": named})


def _holds_nan(column: Column) -> bool:
    return column.type == "number" and not column.whole


async def _from_callable(resources: Resources, request: SourceJson, path: str) -> Made:
    model = await asyncio.to_thread(FunctionModel, path, resources.settings)
    manifest = CallableManifest(columns=_columns(request), callable=path, origin=path)
    if check := await _check_of(resources, request, manifest.columns):
        await check.compare(model)
    return manifest, {}


async def _from_url(resources: Resources, request: SourceJson) -> Made:
    address, columns = remote.address_of(request), _columns(request)
    async with aclosing(Endpoint(request.name, address, resources.settings)) as endpoint:
        check = await _check_of(resources, request, columns)
        rows = check.rows[:2] if check else trial_rows(columns, 2)
        manifest = await remote.discover(endpoint, request, columns, rows[: request.batch_rows])
        if check:
            await check.compare(RemoteModel(manifest, endpoint))
    return manifest, {"address": address.model_dump_json().encode()}


def _columns(request: SourceJson) -> list[Column]:
    columns = [
        Column(
            name=name,
            type="category" if name in request.categories else "number",
            categories=list(map(as_text, request.categories.get(name, []))),
            takes_missing=request.takes_missing,
        )
        for name in request.features
    ]
    _check_categories(request, columns)
    return columns


def _check_categories(request: SourceFile | SourceJson, columns: list[Column]) -> None:
    known = {loosely(column.name) for column in columns if column.categories or column.levels}
    for name in (name for name in request.categories if loosely(name) not in known):
        raise Invalid(
            "features_mismatch",
            f"`categories`: the model has no column of categories {quoted(name)}.",
        )


async def _check_of(
    resources: Resources,
    request: SourceFile | SourceJson,
    columns: list[Column],
    named: bool = True,
) -> Check | None:
    if request.check is None:
        return None
    return await asyncio.to_thread(read_check, request.check, columns, named, resources.settings)


def _publish(store: Store, name: str, manifest: Manifest, contents: dict[str, bytes]) -> Entry:
    with store.blobs.staged(contents) as blobs, changing(store) as connection:
        manifest = manifest.model_copy(update={"blobs": blobs})
        reference = catalogue.publish(connection, name, manifest)
    return catalogue.find(store, reference)
