"""What a saved scenario keeps after an erasure of rows, and after an anchor is deleted."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic_core import from_json, to_json

from cfaas.memory.subjects import Subject
from cfaas.runtime.redaction import DELETED, DeletedAnchor
from cfaas_tenants import Definition, Rider, Scenario, Snapshot, TenantStore


def without_subject(store: TenantStore, context_id: str, subject: Subject) -> Rider:
    """Every result goes. A scenario goes with its request, if that could be about the subject."""

    def rewrite(scenario: Scenario) -> Scenario | None:
        name, note, request = scenario.definition
        # New rows may describe the subject without naming it.
        if request.get("rows") or subject.is_named_in(request):
            return None
        name = DELETED if subject.is_named_in(name) else name
        note = None if subject.is_named_in(note) else note
        return replace(
            scenario, definition=Definition(name, note, request), pinned=None, latest=None
        )

    return store.scenarios.rewriting(context_id, rewrite)


def without_anchor(store: TenantStore, context_id: str, id_and_names: Sequence[str]) -> Rider:
    """As in stored answers, the figures stay, and the anchor's name and citation go."""
    anchor = DeletedAnchor(id_and_names)

    def kept(snapshot: Snapshot | None) -> Snapshot | None:
        if snapshot is None:
            return None
        return snapshot._replace(reply=to_json(anchor.cleaned(from_json(snapshot.reply))))

    def rewrite(scenario: Scenario) -> Scenario:
        results = [its.reply for its in (scenario.pinned, scenario.latest) if its]
        asked = [scenario.definition.request, *(from_json(its)["interpreted"] for its in results)]
        listed = [its.get(key) for its in asked for key in ("without", "ignore")]
        is_cited = any(id_and_names[0].encode() in its for its in results)
        if not is_cited and anchor.cleaned(listed) == listed:
            return scenario
        name, note, request = anchor.cleaned(list(scenario.definition))
        context = {"business_context": scenario.definition.request["business_context"]}
        return replace(
            scenario,
            definition=Definition(name, note, request | context),
            pinned=kept(scenario.pinned),
            latest=kept(scenario.latest),
        )

    return store.scenarios.rewriting(context_id, rewrite)
