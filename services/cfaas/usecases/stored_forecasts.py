"""The stored forecast that an explanation names."""

import asyncio

from cfaas.engine.explanations import StoredForecast
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.runtime.access import Caller
from cfaas.runtime.service import Answering
from cfaas.schemas.explanations import Explanation
from cfaas.schemas.question import Question
from cfaas.usecases.billing import reply_of


async def named_forecast(caller: Caller, on: Answering, asked: Question) -> StoredForecast | None:
    if not (isinstance(asked, Explanation) and asked.answer):
        return None
    record = await asyncio.to_thread(caller.store.ledger.get, asked.answer)
    reply = reply_of(record)
    if record.header.context_id != on.context.id:
        detail = say("That answer is of another business context.")
    elif record.header.kind != "counterfactual" or not reply.get("baseline_interval"):
        detail = say("That answer has no forecast. To explain recorded rows, give a 'window'.")
    elif not reply.get("period"):
        detail = say("That answer does not say which times it forecast. Give them as a 'window'.")
    elif reply["interpreted"].get("versus"):
        detail = say("That answer's baseline is its 'versus', and not what was expected to happen.")
    else:
        heirs = {one.id: one.superseded_by for one in on.memory.anchors if one.superseded_by}
        cited = [one | {"id": heirs.get(one["id"], one["id"])} for one in reply["anchors"]]
        return StoredForecast.model_validate(reply | {"anchors": cited})
    raise InvalidInput(detail, code="not_a_forecast", pointer="/answer")
