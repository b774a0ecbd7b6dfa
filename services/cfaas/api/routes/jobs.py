"""Background jobs."""

from fastapi import APIRouter

from cfaas.api.callers import CurrentService, Editor, Viewer
from cfaas.schemas.contexts import JobInfo
from cfaas.usecases import contexts

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get("/{job_id}")
def get_job(caller: Viewer, job_id: str) -> JobInfo:
    """At `done`, every Gateway answers from the new model."""
    return contexts.describe_job(caller.store.jobs.get(job_id))


@router.delete("/{job_id}")
async def cancel_job(caller: Editor, service: CurrentService, job_id: str) -> JobInfo:
    """End a job that is queued or running. It is then `failed`, with the code `cancelled`."""
    return contexts.describe_job(await contexts.cancel_job(service, caller, job_id))
