"""Runs in a child process: writes a model as one ONNX file, and shows that it predicts the same."""

import asyncio

import numpy as np

from app.compile.compiled import Description
from app.compile.export import WholeGraph
from app.errors import Damaged, Invalid, quoted
from app.methods.arrays import Matrix
from app.methods.encoding import typical_rows
from app.models.bounds import Bounds
from app.models.cache import ModelCache
from app.models.graph import GraphModel
from app.models.manifest import OneGraph, TransferredManifest
from app.models.protocol import Loaded
from app.models.references import Reference
from app.models.transferred import BATCH_ROWS, TransferredModel
from app.settings import Settings
from app.storage.outages import OUTAGES, reporting_outages
from app.storage.store import Store
from app.tables.columns import trial_rows

TRIAL_ROWS = 200
# A foreign source may add in float32, in another order.
TOLERANCE, FOREIGN_TOLERANCE = 1e-9, 1e-5


@reporting_outages()
def export(settings: Settings, model: str, allow_training_data: bool) -> list[bytes]:
    store = Store(settings)
    loaded = ModelCache(store, settings).get(Reference.parse(model))
    parts, manifest = _parts(loaded), loaded.manifest
    graphs = [part.manifest for part in parts if isinstance(part.manifest, OneGraph)]
    holders = [str(part.reference) for part in parts if part.manifest.holds_rows]
    if holders and not allow_training_data:
        raise Invalid(
            "holds_training_data",
            f"The file would hold the rows that {holders[0]} was fitted on. If that is meant, add "
            "`?allow_training_data=true`. A fit by the method `paper` adds no rows.",
        )
    description = Description(
        model=model,
        columns=manifest.columns,
        named=manifest.named,
        holds_rows=bool(holders),
        batch_rows=min(BATCH_ROWS, *(graph.batch_rows or BATCH_ROWS for graph in graphs)),
    )
    is_foreign = any(graph.foreign for graph in graphs)
    try:
        graph = WholeGraph(features=len(manifest.columns))
        content = graph.finish(_emit(graph, store, loaded, "features"), description.properties())
        whole = GraphModel(
            content, foreign=True, bounds=Bounds.of(settings) if is_foreign else None
        )
        found = whole.run(rows := _trial_rows(loaded))
    except (*OUTAGES, Damaged):
        raise
    except Exception as error:
        raise _refusal(
            model, f"Its sources' graphs cannot be joined: {quoted(error, 200)}."
        ) from None
    expected = asyncio.run(loaded.model.predict(rows))
    size = np.abs(expected) + np.nanmedian(np.abs(expected))
    tolerance = FOREIGN_TOLERANCE if is_foreign else TOLERANCE
    if (np.isfinite(expected) & ~(np.abs(found - expected) <= tolerance * size)).any():
        raise _refusal(model, "The joined graph does not give the same numbers.")
    return [content]


def _refusal(model: object, cause: str) -> Invalid:
    return Invalid("not_exportable", f"{model} cannot be exported. {cause}")


def _parts(loaded: Loaded) -> list[Loaded]:
    manifest = loaded.manifest
    if not isinstance(manifest, OneGraph | TransferredManifest):
        raise _refusal(f"The {manifest.kind} source {loaded.reference}", "It has no graph here.")
    if isinstance(manifest, OneGraph) and manifest.foreign and manifest.batch_rows == 1:
        raise _refusal(f"The source {loaded.reference}", "Its graph takes only one row at a time.")
    return [loaded, *(part for source in loaded.sources for part in _parts(source))]


def _emit(graph: WholeGraph, store: Store, loaded: Loaded, rows: str) -> str:
    """Write as a graph what `TransferredModel.explain` computes."""
    manifest, model = loaded.manifest, loaded.model
    content = store.blobs.read(manifest.blobs["graph"], str(loaded.reference))
    if not (isinstance(manifest, TransferredManifest) and isinstance(model, TransferredModel)):
        return graph.include(content, rows)
    each = []
    for source, use in zip(loaded.sources, manifest.sources, strict=True):
        projection = use.projection(manifest.columns, source.manifest.columns)
        each.append(_emit(graph, store, source, graph.projected(rows, projection)))
    x, sources = graph.encoded(rows, model.training.encoding), graph.op("Concat", *each, axis=1)
    if guard := model.training.guard:
        x, sources = graph.guarded(x, sources, guard)
    combined = graph.affine(
        sources, [[use.weight] for use in manifest.sources], manifest.source_intercept
    )
    learner = graph.op("Mul", graph.include(content, x, sources), 1 - model.rho)
    return graph.op("Add", learner, graph.op("Mul", combined, model.rho))


def _trial_rows(loaded: Loaded) -> Matrix:
    """Like the labelled rows, and far from them, with gaps where the model takes those."""
    columns, rng = loaded.manifest.columns, np.random.default_rng(0)
    if not isinstance(loaded.model, TransferredModel):
        return trial_rows(columns, TRIAL_ROWS)
    rows = typical_rows(loaded.model.training.rows, TRIAL_ROWS)
    is_free = [c.type == "number" and c.levels is None and not c.whole for c in columns]
    rows *= np.where(is_free, rng.choice([1, 1, 1, 3, 100], (TRIAL_ROWS, 1)), 1)
    rows[(rng.random(rows.shape) < 0.05) & [column.takes_missing for column in columns]] = np.nan
    return rows
