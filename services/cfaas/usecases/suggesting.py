"""What a refusal of some words offers: only requests that would be answered."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from pydantic import ValidationError

from cfaas import engine, telemetry
from cfaas.errors import InvalidInput
from cfaas.language import MOST_SUGGESTIONS, Request, rewording, suggestion
from cfaas.memory.retrieval import Memory
from cfaas.messages import request_language
from cfaas.runtime.access import Caller
from cfaas.runtime.language_model import complete
from cfaas.runtime.service import Answering, Service
from cfaas.schemas.question import Question
from cfaas.schemas.searches import SCHEMAS, Kind
from cfaas.usecases.pricing import price
from cfaas_budget import Plan


def is_answerable(
    fitted: engine.Fitted, memory: Memory, kind: Kind, fields: dict[str, Any]
) -> bool:
    def resolve(question: Question) -> engine.ResolvedQuestion:
        return engine.resolve(fitted, question, memory=memory.event_weights(question))

    try:
        return bool(price(SCHEMAS[kind].model_validate(fields), resolve, Plan()))
    except (InvalidInput, ValidationError):
        return False


@asynccontextmanager
async def second_opinion(
    service: Service, caller: Caller, on: Answering, asked: Question
) -> AsyncIterator[None]:
    """If the grammar declines, adds the reading of the operator's language model to the refusal."""
    try:
        yield
    except InvalidInput as refusal:
        if refusal.code != "unclear_query" or not service.settings.language_model_url:
            raise
        catalog, language = on.fitted.shown_catalog, request_language()
        with telemetry.stage("reword"):
            reply = await complete(service.settings, rewording.prompt(asked.query or "", catalog))
        if reply and (request := await service.calculate(caller, partial(_read, reply, on, asked))):
            offered = suggestion(request, catalog, language)
            own = refusal.extra["suggestions"]
            if all(one["request"] != offered["request"] for one in own):
                added = offered | {"source": "language_model"}
                refusal.extra["suggestions"] = [*own[: MOST_SUGGESTIONS - 1], added]
        raise


def _read(reply: str, on: Answering, asked: Question) -> Request | None:
    plain = Question.model_validate(
        asked.model_dump(include=set(Question.model_fields), exclude_unset=True)
    )
    plain = plain.model_copy(update={"language": request_language()})
    request = rewording.checked(reply, plain, on.fitted.shown_catalog, on.memory.words)
    if request and not asked.language:
        del request.fields["language"]
    is_ready = request and is_answerable(on.fitted, on.memory, request.kind, request.fields)
    return request if is_ready else None
