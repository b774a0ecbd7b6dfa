"""Earlier answers, for those who may still see them."""

from cfaas.errors import Forbidden
from cfaas.messages import say
from cfaas.runtime.access import Caller, in_role
from cfaas.runtime.redaction import document_of
from cfaas.usecases.billing import Reply, reply_of
from cfaas.usecases.contexts import has_become_stricter


def stored_answer(caller: Caller, answer_id: str) -> Reply:
    record = caller.store.ledger.get(answer_id)
    if record.header.kind == "effects" or b'"code":"not_a_score"' in (record.reply or b""):
        in_role(caller, "editor")
    if caller.key.role == "viewer":
        context = caller.store.contexts.get(record.header.context_id or "")
        if has_become_stricter(context, (document_of(record.reply) or {}).get("privacy")):
            raise Forbidden(
                say("The privacy rule has become stricter since this answer. Ask it again.")
            )
    return reply_of(record)
