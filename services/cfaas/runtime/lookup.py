"""Finds a tenant's context and the model that answers for it, or says why there is none."""

from cfaas.errors import Conflict, NotFound, suggest
from cfaas.messages import SENTENCES, Message, say
from cfaas.runtime.refitting import Refitting
from cfaas_tenants import Context, Job, Model, TenantStore


def find_context(store: TenantStore, name: str) -> Context:
    if context := store.contexts.find(name):
        return context
    raise _unknown(store, name)


def current_model(store: TenantStore, name: str) -> tuple[Context, Model]:
    """An earlier spec's or table's model answers only while the next one is on its way."""
    context, model = store.contexts.answering(name)
    if context is None:
        raise _unknown(store, name)
    if context.lacks:
        raise Conflict(model_notice(context, None), code="needs_data", columns=context.lacks)
    if model and model.readable and model.revision == context.revision:
        return context, model
    job = store.jobs.latest(context.id)
    if context.model_version and job and _will_answer(context, job):
        if model and model.readable:
            return context, model
        if model:
            raise Refitting(context.name, job.id)
        if store.contexts.rows(context):
            detail = say("The model of '{name}' was withdrawn, and is being rebuilt.", name=name)
            raise Conflict(
                SENTENCES.join([detail, say("Follow GET /v1/jobs/{id}.", id=job.id)]),
                code="rebuilding",
                job=job.id,
            )
    detail = say("'{name}' has no model of its present spec and table.", name=name)
    raise Conflict(SENTENCES.join([detail, model_notice(context, job)]), code="no_model")


def model_notice(context: Context, job: Job | None) -> str:
    """Why the context has no current model, and what to do about it."""
    if context.lacks:
        return say(
            "The spec names columns that the stored table lacks: {names}. Upload a table that has"
            " them, or take them out of the spec.",
            names=", ".join(context.lacks),
        )
    if job is None:
        return say("Upload its table with PUT /v1/contexts/{name}/data.", name=context.name)
    if job.finished_at is None:
        return say("The fit is {state}: follow GET /v1/jobs/{id}.", state=job.state, id=job.id)
    if job.state == "failed" and job.finished_at >= context.updated_at:
        return say("The last fit failed: {error}", error=error_of(job))
    return say(
        "The stored table is empty, or lacks a column that the spec names. Upload a new one."
    )


def error_of(job: Job) -> str | None:
    return Message.of(job.translations) if job.translations else job.error


def _unknown(store: TenantStore, name: str) -> NotFound:
    known = [context.name for context in store.contexts.page(None, 1000)]
    return NotFound(
        say("There is no business context '{name}'. {hint}", name=name, hint=suggest(name, known))
    )


def _will_answer(context: Context, job: Job) -> bool:
    # It may have ended since the context was read.
    return not job.finished_at or (job.state == "done" and job.finished_at > context.updated_at)
