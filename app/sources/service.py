"""Making a stored model of an uploaded file or a callable."""

import asyncio

from app.errors import Invalid, listed
from app.http.resources import Resources
from app.jobs.children import ChildDiedError
from app.models import catalogue
from app.models.catalogue import Entry
from app.models.function import import_callable
from app.models.manifest import CallableManifest, GraphManifest, Manifest
from app.sources.schemas import SourceCallable, SourceFile
from app.storage.store import Store
from app.tables.columns import number_columns


async def register_file(resources: Resources, request: SourceFile) -> Entry:
    settings = resources.settings
    try:
        described, graph = await resources.children.call(
            "app.sources.upload:compile_upload",
            request.file,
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
    manifest = GraphManifest.model_validate_json(described)
    if request.features:
        manifest = _with_names(manifest, request.features)
    return await asyncio.to_thread(_publish, resources.store, request.name, manifest, graph=graph)


def _with_names(manifest: GraphManifest, features: list[str]) -> GraphManifest:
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
    columns = number_columns(features)
    return manifest.model_copy(update={"columns": columns, "named": True})


def register_callable(resources: Resources, request: SourceCallable) -> Entry:
    import_callable(request.callable, resources.settings)  # Refuses what is barred or absent.
    manifest = CallableManifest(
        columns=number_columns(request.features),
        callable=request.callable,
        origin=request.callable,
    )
    return _publish(resources.store, request.name, manifest)


def _publish(store: Store, name: str, manifest: Manifest, **contents: bytes) -> Entry:
    with store.blobs.staged(contents) as blobs, store.engine.begin() as connection:
        manifest = manifest.model_copy(update={"blobs": blobs})
        reference = catalogue.publish(connection, name, manifest)
    return catalogue.find(store, reference)
