"""Runs in the worker's child process: fits a job's plan, and publishes the model."""

import asyncio
import time
from contextlib import suppress

import numpy as np

from app.compile.learners import compile_learner
from app.jobs import records
from app.jobs.children import lead_session
from app.methods.auto import auto, auto_grid
from app.methods.encoding import Encoding
from app.methods.folds import assign_folds
from app.methods.sample import Sample
from app.methods.search import Grid
from app.methods.tasks import Progress
from app.methods.transfer import Transfer, paper
from app.models.cache import ModelCache
from app.models.manifest import SourceUse, TransferredManifest
from app.models.training import Training
from app.settings import Settings
from app.storage.outages import OUTAGES, reporting_outages
from app.storage.store import Store
from app.tables.headers import locate
from app.transfer.calls import call_sources
from app.transfer.learners import LEARNERS
from app.transfer.plan import Plan
from app.transfer.reporting import write_report
from app.transfer.rows import gather, group

PROGRESS_SECONDS = 0.25


@reporting_outages()
def run(settings: Settings, job_id: str) -> None:
    if settings.callable_modules:
        lead_session()  # A callable may start programs of its own, which must end with the job.
    store = Store(settings)
    planned, packed = records.read_input(store, job_id)
    plan = Plan.model_validate(planned)
    rows, refit = gather(store, plan, packed, settings)
    groups, grouping = group(plan, rows)
    called, skipped = asyncio.run(call_sources(ModelCache(store, settings), plan, rows))
    features = locate(plan.features, plan.names)
    encoding = Encoding.fit(rows.rows, {at: plan.columns[at].type == "category" for at in features})
    sample = Sample(
        x=encoding.apply(rows.rows),
        y=rows.target,
        sources=np.column_stack([source.predictions for source in called]),
        folds=assign_folds(groups, plan.folds, plan.seed),
        groups=groups,
    )
    found = _fit(plan, sample, _progress(store, job_id))
    report = write_report(
        plan, rows, found, called=called, skipped=skipped, grouping=grouping, refit=refit
    )

    training = Training(
        **vars(rows),
        groups=groups,
        folds=sample.folds,
        sources=found.search.sample.sources,
        residuals=found.residuals,
        encoding=encoding,
        probes={at: source.probe for at, source in enumerate(called) if source.probe},
        guard=found.guard,
        kernel=found.kernel,
    )
    scale = found.search.scale
    with store.blobs.staged({"graph": compile_learner(found), "arrays": training.pack()}) as blobs:
        manifest = TransferredManifest(
            **plan.model_dump(include={"columns", "named", "target", "features", "sample_id"}),
            blobs=blobs,
            sources=[
                SourceUse(model=source.model, columns=source.columns, weight=slope)
                for source, slope in zip(called, scale.slopes, strict=True)
            ],
            source_intercept=scale.intercept,
            rho=found.rho,
            holds_rows=any(member.cell is None for member in found.members),
            options=plan.options().model_dump(mode="json"),
        )
        records.succeed(store, job_id, manifest, report)


def _fit(plan: Plan, sample: Sample, progress: Progress) -> Transfer:
    if plan.method == "auto":
        method, grid = auto, auto_grid(plan.learners, plan.tau, plan.rho, len(sample.y))
    else:
        learners = plan.learners or [learner() for learner in LEARNERS.values()]
        method, grid = paper, Grid(learners, [plan.tau] * len(learners), plan.rho)
    rescale = plan.source_scale == "auto"
    return method(sample, grid, rescale=rescale, seed=plan.seed, progress=progress)


def _progress(store: Store, job_id: str) -> Progress:
    """Saves the share done, but not so often that it slows a short job."""
    saved = time.monotonic()

    def save(share: float) -> None:
        nonlocal saved
        if time.monotonic() - saved > PROGRESS_SECONDS:
            with suppress(*OUTAGES):
                records.set_progress(store, job_id, share)
            saved = time.monotonic()

    return save
