"""Background jobs."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from cfaas.api.callers import CurrentService, Editor, Viewer
from cfaas.runtime.access import in_role
from cfaas.schemas.contexts import JobInfo
from cfaas.schemas.targeting import PAGE
from cfaas.usecases import contexts, scores
from cfaas_tenants import Missing

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


class JobWithResult(JobInfo):
    result: dict[str, Any] | None = Field(
        description="For effects: the first page of `GET /v1/effects/{id}`, until it is erased."
    )


@router.get("/{job_id}")
def get_job(caller: Viewer, job_id: str) -> JobWithResult:
    """At `done`, every Gateway answers from the new model, or the job has its `result`."""
    job, result = caller.store.jobs.get(job_id), None
    if job.answer_id:
        with suppress(Missing):
            result = scores.page_of(
                scores.stored(in_role(caller, "editor"), job.answer_id), None, PAGE
            )
    return JobWithResult(**dict(contexts.describe_job(job)), result=result)


@router.delete("/{job_id}")
async def cancel_job(caller: Editor, service: CurrentService, job_id: str) -> JobInfo:
    """End a job that is queued or running. It is then `failed`, with the code `cancelled`."""
    return contexts.describe_job(await contexts.cancel_job(service, caller, job_id))
