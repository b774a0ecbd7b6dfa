"""Finds a tenant's context and the model that answers for it, or says why there is none."""

from cfaas.errors import Conflict, NotFound, suggest
from cfaas.runtime.refitting import Refitting
from cfaas_tenants import Context, Job, Model, TenantStore


def find_context(store: TenantStore, name: str) -> Context:
    if context := store.contexts.find(name):
        return context
    known = [context.name for context in store.contexts.page(None, 1000)]
    raise NotFound(f"There is no business context '{name}'. {suggest(name, known)}")


def current_model(store: TenantStore, context: Context) -> Model:
    model = store.contexts.model(context)
    if model and model.readable:
        return model
    job = store.jobs.latest(context.id)
    notice = model_notice(context, job)
    if (
        context.model_version
        and job
        and _will_answer(context, job)
        and store.contexts.rows(context)
    ):
        if model:
            raise Refitting(context.name, job.id)
        detail = f"The model of '{context.name}' was withdrawn, and is being rebuilt."
        raise Conflict(f"{detail} Follow GET /v1/jobs/{job.id}.", code="rebuilding", job=job.id)
    raise Conflict(f"'{context.name}' has no fitted model yet. {notice}", code="no_model")


def model_notice(context: Context, job: Job | None) -> str:
    """Why the context has no current model, and what to do about it."""
    if job is None:
        return f"Upload its table with PUT /v1/contexts/{context.name}/data."
    if job.finished_at is None:
        return f"The fit is {job.state}: follow GET /v1/jobs/{job.id}."
    if job.state == "failed" and job.finished_at >= context.updated_at:
        return f"The last fit failed: {job.error}"
    return "The stored table is empty, or lacks a column that the spec names. Upload a new one."


def _will_answer(context: Context, job: Job) -> bool:
    # It may have ended since the context was read.
    return not job.finished_at or (job.state == "done" and job.finished_at > context.updated_at)
