"""Alerts as people see them. An event's status is its anchor's, so the two never disagree."""

from collections.abc import Sequence

from cfaas.engine.events.naming import NAMED_ENTITIES
from cfaas.engine.wording import number
from cfaas.memory.anchor import Anchor
from cfaas.messages import SENTENCES, say
from cfaas.runtime.memory_store import opened
from cfaas.schemas.streams import Alert, Raised
from cfaas_tenants import StoredAlert, TenantStore


def shown_alerts(store: TenantStore, context_id: str, stored: Sequence[StoredAlert]) -> list[Alert]:
    ids = [one.anchor_id for one in stored if one.anchor_id]
    anchors = {one.id: opened(one) for one in store.anchors.current(context_id, ids)} if ids else {}
    return [shown_alert(one, anchors.get(one.anchor_id or "")) for one in stored]


def shown_alert(stored: StoredAlert, anchor: Anchor | None) -> Alert:
    raised, status = Raised.model_validate(stored.body), "confirmed"
    if anchor and anchor.provisional:
        status = "provisional"
    elif raised.kind == "event" and (not anchor or _was_retracted(anchor)):
        status = "retracted"
    known = {"id": stored.id, "status": status, "raised_at": stored.raised_at}
    return Alert.model_validate(dict(raised) | known | {"summary": _summary(raised)})


def _was_retracted(anchor: Anchor) -> bool:
    return anchor.state == "superseded" and not anchor.superseded_by


def _summary(alert: Raised) -> str:
    if alert.kind == "drift":
        return say(
            "The streamed values of '{name}' are unlike the earlier ones. Check whether its unit or"
            " its codes have changed.",
            name=alert.column,
        )
    if alert.kind == "scenario":
        details = [one.detail for one in alert.changes[:1]]
        return SENTENCES.join([say("The verdict of a watched scenario has changed."), *details])
    size = alert.size or 0.0
    named = "; ".join(f"{name} {_listed(its)}" for name, its in (alert.where or {}).items())
    words = {
        "outcome": f"{alert.outcome} ({named})" if named else alert.outcome,
        "size": number(abs(size)),
        "start": str(alert.start).replace("T", " "),
    }
    if size > 0:
        return say("{outcome} was {size} above what the model expected at {start}.", **words)
    return say("{outcome} was {size} below what the model expected at {start}.", **words)


def _listed(test: object) -> str:
    values = test if isinstance(test, list) else [test]
    return ", ".join([*map(str, values[:NAMED_ENTITIES]), *["…"] * (len(values) > NAMED_ENTITIES)])
