"""Runs in the worker's child process: fits a job's plan, and publishes the model."""

import asyncio
import time
from collections.abc import Callable

from app.compile.learners import compile_regressor
from app.jobs import records
from app.methods.search import Grid, Sample, assign_folds, search
from app.models.cache import ModelCache
from app.models.manifest import SourceUse, TransferredManifest
from app.models.protocol import check_predictions
from app.models.references import Reference
from app.settings import Settings
from app.storage.blobs import pack_arrays, unpack_arrays
from app.storage.store import Store
from app.tables.columns import locate
from app.transfer.plan import Plan
from app.transfer.report import write_report

PROGRESS_SECONDS = 0.25


def run(settings: Settings, job_id: str) -> None:
    store = Store(settings)
    planned, packed = records.read_input(store, job_id)
    plan, arrays = Plan.model_validate(planned), unpack_arrays(packed)
    rows, names = arrays["rows"], [column.name for column in plan.columns]

    source = ModelCache(store, settings).get(Reference.parse(plan.source)).model
    predicted = asyncio.run(source.predict(rows[:, locate(plan.source_columns, names)]))
    check_predictions(predicted, arrays["positions"], f"the source {plan.source}")

    sample = Sample(rows[:, locate(plan.features, names)], arrays["target"], predicted)
    folds = assign_folds(len(rows), plan.folds, plan.seed)
    found = search(
        sample,
        Grid(plan.learners, plan.tau, plan.rho),
        folds,
        rescale=plan.source_scale == "auto",
        seed=plan.seed,
        progress=_progress(store, job_id),
    )

    contents = {
        "graph": compile_regressor(found.regressor),
        "arrays": pack_arrays(
            rows=rows,
            target=sample.y,
            sources=predicted[:, None],
            folds=folds,
            residuals=found.residuals,
        ),
    }
    scale = found.source_scale
    with store.blobs.staged(contents) as blobs:
        manifest = TransferredManifest(
            columns=plan.columns,
            named=plan.named,
            blobs=blobs,
            target=plan.target,
            features=plan.features,
            sources=[SourceUse(model=plan.source, columns=plan.source_columns, weight=scale.slope)],
            source_intercept=scale.intercept,
            rho=found.rho,
        )
        records.succeed(store, job_id, manifest, write_report(plan, sample, found))


def _progress(store: Store, job_id: str) -> Callable[[float], None]:
    """Saves the share done, but not so often that it slows a short job."""
    saved = time.monotonic()

    def save(share: float) -> None:
        nonlocal saved
        if time.monotonic() - saved > PROGRESS_SECONDS:
            records.set_progress(store, job_id, share)
            saved = time.monotonic()

    return save
