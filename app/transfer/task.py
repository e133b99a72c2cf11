"""Runs in the worker's child process: fits a job's plan, and publishes the model."""

import asyncio

import numpy as np
from pydantic import BaseModel

from app.compile.learners import compile_learner
from app.jobs import records
from app.jobs.children import lead_session
from app.methods.adaptation import Labels
from app.methods.arrays import Matrix
from app.methods.auto import auto, auto_grid
from app.methods.encoding import Encoding
from app.methods.folds import assign_folds
from app.methods.sample import Sample
from app.methods.search import Grid
from app.methods.tasks import Progress
from app.methods.transfer import Transfer, paper
from app.models.cache import ModelCache
from app.models.manifest import ADAPTED, AdaptedManifest, Manifest, SourceUse, TransferredManifest
from app.models.training import Training
from app.settings import Settings
from app.storage.npz import pack_arrays
from app.storage.outages import reporting_outages
from app.storage.store import Store
from app.tables.headers import locate
from app.transfer.adapted_reporting import unlabelled_report
from app.transfer.adapting import adapt_summaries, as_called
from app.transfer.calls import call_sources
from app.transfer.grouping import group
from app.transfer.learners import LEARNERS
from app.transfer.plan import Plan, Skipped
from app.transfer.report import Refit
from app.transfer.reporting import write_report
from app.transfer.rows import Rows, gather

Made = tuple[Manifest, dict[str, bytes], BaseModel]
"""A manifest, the contents of its blobs, and the report."""


@reporting_outages()
def run(settings: Settings, job_id: str) -> None:
    if settings.callable_modules:
        lead_session()  # A callable may start programs of its own, which must end with the job.
    store = Store(settings)
    planned, packed = records.read_input(store, job_id)
    plan = Plan.model_validate(planned)
    rows, unlabelled, refit = gather(store, plan, packed, settings)
    if len(rows.target):
        models, progress = ModelCache(store, settings), records.progress_of(store, job_id)
        manifest, contents, report = _transfer(
            store, models, plan, rows, unlabelled, refit, progress
        )
    else:
        manifest, contents, report = _without_labels(store, plan, unlabelled)
    with store.blobs.staged(contents) as blobs:
        records.succeed(store, job_id, manifest.model_copy(update={"blobs": blobs}), report)


def _without_labels(store: Store, plan: Plan, unlabelled: Matrix) -> Made:
    adapted = adapt_summaries(store, plan, unlabelled, None)
    by_domain = adapted.differs_by_domain
    manifest = AdaptedManifest(
        columns=plan.columns[: plan.spectrum_width + by_domain],
        target=plan.target or adapted.target,
        summaries=plan.sources,
        options=plan.options().model_dump(mode="json"),
    )
    contents = {"graph": adapted.graph(by_domain=by_domain), "components": adapted.components()}
    return manifest, contents, unlabelled_report(plan, adapted)


def _transfer(
    store: Store,
    models: ModelCache,
    plan: Plan,
    rows: Rows,
    unlabelled: Matrix,
    refit: Refit | None,
    progress: Progress,
) -> Made:
    groups, grouping = group(plan, rows)
    folds, adapted, contents = assign_folds(groups, plan.folds, plan.seed), None, {}
    if plan.adapts:
        every = np.r_[rows.rows[:, : plan.adapted_width], unlabelled]
        adapted = adapt_summaries(store, plan, every, Labels(rows.target, folds, groups))
        called, skipped = [as_called(adapted, plan, rows)], list[Skipped]()
        contents = {
            ADAPTED: adapted.graph(by_domain=bool(plan.domain)),
            "components": adapted.components(),
            "unlabelled": pack_arrays(rows=unlabelled),
        }
    else:
        called, skipped = asyncio.run(call_sources(models, plan, rows))
    features = locate(plan.features, plan.names)
    encoding = Encoding.fit(rows.rows, {at: plan.columns[at].type == "category" for at in features})
    sample = Sample(
        x=encoding.apply(rows.rows),
        y=rows.target,
        sources=np.column_stack([source.predictions for source in called]),
        folds=folds,
        groups=groups,
        by_fold=adapted.trial.by_fold if adapted else None,
    )
    found = _fit(plan, sample, progress)
    report = write_report(
        plan,
        rows,
        found,
        called=called,
        skipped=skipped,
        grouping=grouping,
        refit=refit,
        adapted=adapted,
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
    manifest = TransferredManifest(
        **plan.model_dump(include={"columns", "named", "target", "features", "sample_id"}),
        sources=[
            SourceUse(model=source.model, columns=source.columns, weight=slope)
            for source, slope in zip(called, scale.slopes, strict=True)
        ],
        summaries=plan.sources if adapted else [],
        source_intercept=scale.intercept,
        rho=found.rho,
        holds_rows=any(member.cell is None for member in found.members),
        options=plan.options().model_dump(mode="json"),
    )
    return manifest, contents | {"graph": compile_learner(found), "arrays": training.pack()}, report


def _fit(plan: Plan, sample: Sample, progress: Progress) -> Transfer:
    if plan.method == "auto":
        method, grid = auto, auto_grid(plan.learners, plan.tau, plan.rho, len(sample.y))
    else:
        learners = plan.learners or [learner() for learner in LEARNERS.values()]
        method, grid = paper, Grid(learners, [plan.tau] * len(learners), plan.rho)
    rescale = plan.source_scale == "auto" and not plan.adapts
    return method(sample, grid, rescale=rescale, seed=plan.seed, progress=progress)
