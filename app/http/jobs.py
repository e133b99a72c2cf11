"""What the routes that accept a job share."""

from typing import Annotated

from fastapi import Header, Query, Request, Response

from app.http import observe
from app.http.resources import resources_of
from app.jobs.records import Job

JOBS = "/transfer-jobs"
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="Makes a retry give the same job."),
]
Wait = Annotated[
    float,
    Query(ge=0, le=3600, description="Hold the call until the job ends, up to these seconds."),
]


async def accepted(request: Request, response: Response, job_id: str, wait: float) -> Job:
    response.headers["Location"] = f"{JOBS}/{job_id}"
    observe.note(job=job_id)
    return await resources_of(request).queue.wait(job_id, wait)
