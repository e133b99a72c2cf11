"""Asking a job's sources for their predictions on its rows."""

from dataclasses import dataclass

import numpy as np

from app.errors import Problem, Unavailable
from app.methods.arrays import LARGEST, Matrix, Vector
from app.models.cache import ModelCache
from app.models.drift import Probe
from app.models.manifest import Manifest, RemoteManifest, SourceColumns
from app.models.protocol import check_predictions
from app.models.references import Reference
from app.transfer.plan import Plan, Skipped
from app.transfer.rows import Rows


@dataclass(frozen=True)
class Called:
    model: str
    columns: list[str]
    manifest: Manifest
    rows: Matrix
    predictions: Vector
    probe: Probe | None


async def call_sources(
    models: ModelCache, plan: Plan, rows: Rows
) -> tuple[list[Called], list[Skipped]]:
    """A source that fails ends the job, unless the job asked for all and another works."""
    called, failed = [], []
    for source in plan.sources:
        try:
            called.append(await _call(models, plan, source, rows))
        except Unavailable:
            raise  # It is no fault of the source, and the job is run again.
        except Problem as problem:
            failed.append(Skipped(model=source.model, reason=problem.detail))
            if plan.skipped is None or len(failed) == len(plan.sources):
                raise
    return called, [*(plan.skipped or []), *failed]


async def _call(models: ModelCache, plan: Plan, source: SourceColumns, rows: Rows) -> Called:
    loaded = models.get(Reference.parse(source.model))
    its = source.projection(plan.columns, loaded.manifest.columns)(rows.rows)
    predictions = await loaded.model.predict(its)
    # `auto` can stand in for a source on some rows, but not on most.
    if plan.method == "paper" or np.mean(np.abs(predictions) <= LARGEST) <= 0.5:
        check_predictions(predictions, rows.positions, f"the source {source.model}")
    is_remote = isinstance(loaded.manifest, RemoteManifest)
    probe = await Probe.take(loaded.model, its, predictions) if is_remote else None
    return Called(source.model, source.columns, loaded.manifest, its, predictions, probe)
