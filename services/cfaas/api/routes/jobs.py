"""Background jobs."""

from dataclasses import asdict

from fastapi import APIRouter

from cfaas.api.inputs import Viewer
from cfaas.schemas.contexts import JobInfo

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get("/{job_id}")
def get_job(caller: Viewer, job_id: str) -> JobInfo:
    """At `done`, every Gateway answers from the new model."""
    return JobInfo.model_validate(asdict(caller.store.jobs.get(job_id)))
