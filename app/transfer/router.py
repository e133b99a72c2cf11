"""/transfer-jobs, and the refit of a model, which is such a job."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.http.bodies import read_body, read_form
from app.http.jobs import JOBS, IdempotencyKey, Wait, accepted
from app.http.openapi import request_body
from app.http.resources import resources_of
from app.http.views import Limit, Offset, Ref
from app.jobs import records
from app.jobs.records import Job, Status
from app.models.references import Reference
from app.storage.changes import settle
from app.transfer import checks, service
from app.transfer.preview import Preview, PreviewForm, preview
from app.transfer.schemas import (
    DryRun,
    JobList,
    RefitForm,
    RefitJson,
    TransferForm,
    TransferJob,
    TransferJson,
)

router = APIRouter(tags=["Transfer"])

DryRunQuery = Annotated[bool, Query(include_in_schema=False)]
DRY: dict[int | str, dict[str, Any]] = {200: {"model": DryRun, "description": "With `dry_run`"}}
FORM = {"name": "lab", "sources": ["demo-partner"], "target": "yield"}
EXAMPLE = FORM | {
    "data": {
        "columns": ["temperature", "pressure", "catalyst", "hours", "yield"],
        "rows": [
            [62, 1.4, 0.8, 2, 24.1],
            [71, 3.9, 2.6, 7, 58.3],
            [80, 2.2, 1.1, 4, 52.6],
            [88, 4.6, 1.9, 3, 68.0],
            [93, 1.8, 2.9, 6, 80.4],
            [101, 3.1, 0.6, 5, 61.2],
            [109, 2.7, 2.2, 8, 70.9],
            [118, 4.1, 1.5, 1, 30.5],
        ],
    }
}
ADDED = {"data": [{"temperature": 90, "pressure": 3, "catalyst": 2, "hours": 5, "yield": 74.2}]}


@router.post(
    JOBS,
    status_code=202,
    response_model=TransferJob,
    responses=DRY,
    openapi_extra=request_body(TransferJson, TransferForm, example=EXAMPLE, form=FORM),
)
async def submit_job(
    request: Request,
    response: Response,
    wait: Wait = 0,
    key: IdempotencyKey = None,
    dry_run: DryRunQuery = False,
) -> Job | Response:
    """Adapt sources to labelled rows, or summaries to any rows, sent as JSON or as files."""
    resources = resources_of(request)
    body = await read_body(request, TransferJson, TransferForm, limit="max_table_mb")
    if dry_run or body.dry_run:
        return _described(await asyncio.to_thread(checks.check_job, resources, body))
    job_id = await asyncio.to_thread(service.submit, resources, body, key)
    return await accepted(request, response, job_id, wait)


@router.post(
    "/models/{ref}/refit",
    status_code=202,
    response_model=TransferJob,
    responses=DRY,
    openapi_extra=request_body(RefitJson, RefitForm, example=ADDED, form={}),
)
async def refit(
    request: Request,
    response: Response,
    ref: Ref,
    wait: Wait = 0,
    key: IdempotencyKey = None,
    dry_run: DryRunQuery = False,
) -> Job | Response:
    """Fit a model's next version, on its stored rows and these. A row sent again counts once."""
    resources = resources_of(request)
    body = await read_body(request, RefitJson, RefitForm, limit="max_table_mb")
    model = Reference.parse(ref)
    if dry_run or body.dry_run:
        return _described(await asyncio.to_thread(checks.check_refit, resources, model, body))
    job_id = await asyncio.to_thread(service.refit, resources, model, body, key)
    return await accepted(request, response, job_id, wait)


def _described(checked: checks.Checked) -> Response:
    plan = checked.plan
    reply = DryRun(
        sources=[source.model for source in plan.sources],
        skipped=plan.skipped or [],
        features=plan.features,
        table=plan.table,
    )
    return Response(reply.model_dump_json(), media_type="application/json")


@router.post(
    "/tables/preview",
    openapi_extra=request_body(None, PreviewForm, example={}, form={"models": ["demo-partner"]}),
)
async def preview_table(request: Request) -> Preview:
    """A file's columns, and which of them are these models'. Nothing is stored."""
    async with read_form(request, PreviewForm, "max_table_mb") as body:
        return await asyncio.to_thread(preview, resources_of(request), body)


@router.get(JOBS)
async def list_jobs(
    request: Request, status: Status | None = None, limit: Limit = 100, offset: Offset = 0
) -> JobList:
    """Newest first, without their reports."""
    store = resources_of(request).store
    jobs = await asyncio.to_thread(
        records.summaries, store, status=status, limit=limit, offset=offset
    )
    await settle(store)
    return JobList(jobs=jobs)


@router.get(JOBS + "/{job_id}", response_model=TransferJob)
async def read_job(request: Request, job_id: str, wait: Wait = 0) -> Job:
    return await resources_of(request).queue.wait(job_id, wait)


@router.post(JOBS + "/{job_id}/cancel", response_model=TransferJob)
def cancel_job(request: Request, job_id: str) -> Job:
    """Stop a queued or running job. It then changes nothing."""
    return resources_of(request).queue.cancel(job_id)
