"""The anchors behind an answer."""

from collections.abc import Hashable
from functools import partial

from cfaas import engine
from cfaas.memory.reasons import drift_warning, reason
from cfaas.memory.retrieval import EligibleAnchor, Memory
from cfaas.schemas.answer import Citation, Finding, Language
from cfaas.schemas.searches import Searched

SHORTLIST = 2
"""The gate weighs this many anchors for each that may be cited."""


def cite(
    finding: Finding | Searched,
    memory: Memory,
    plan: engine.ResolvedQuestion,
    limit: int,
    table_version: int,
) -> None:
    """Give `finding` at most `limit` citations, and a warning for each field that has drifted."""
    if memory.eligible:
        work = partial(_citations, memory, plan, limit, table_version)
        # Without slots they do not depend on the changes, so they stand while a slider moves.
        is_full = plan.question.output_format == "full"
        finding.anchors = (
            work() if is_full else plan.fitted.event_runtime.keep(_key(plan, limit), work)
        )
    if memory.drift:
        drifted = [drift_warning(drift, plan.language) for drift in memory.drift]
        finding.warnings = [*finding.warnings, *drifted]


def _why(entry: EligibleAnchor, occasion: str, language: Language) -> str:
    if (occasion, language) not in entry.reasons:
        entry.reasons[occasion, language] = reason(entry, occasion, language)
    return entry.reasons[occasion, language]


def _key(plan: engine.ResolvedQuestion, limit: int) -> Hashable:
    told, span = plan.memory, plan.measured.span
    assert told is not None
    rows = span.start, span.stop, repr((plan.question.where, plan.question.when))
    return told.key, told.without, plan.outcome, plan.aggregation.how, rows, plan.language, limit


def _citations(
    memory: Memory, plan: engine.ResolvedQuestion, limit: int, table_version: int
) -> list[Citation]:
    fitted, told, question = plan.fitted, plan.memory, plan.question
    assert told is not None
    place, weighed = engine.place(fitted, plan), SHORTLIST * limit
    while True:
        found = memory.shortlist(told, place, plan.outcome, weighed)
        if not len(found):
            return []
        relevance = engine.relevance(fitted, plan, found)
        best = memory.best(told, found, relevance, limit)
        if len(best) == limit or len(found) < weighed:
            break
        weighed *= 4  # Rules have dropped too many of these.
    positions, tense = found[best], "future" if plan.is_forecast else "past"
    contributions = engine.contributions(fitted, plan, positions)
    citations: list[Citation] = []
    for at, share, part in zip(
        positions.tolist(), relevance[best].tolist(), contributions, strict=True
    ):
        entry = memory.eligible_at(at)
        citations.append(
            {
                "id": entry.anchor.id,
                "name": entry.anchor.name,
                "weight": entry.anchor.weight,
                "relevance": share,
                "contribution": part,
                "why": _why(entry, "named" if at in told.without else tense, plan.language),
            }
        )
    if question.output_format == "full":
        slots = engine.slots(fitted, plan, positions, table_version)
        for citation, its in zip(citations, slots, strict=True):
            citation["slots"] = its
    return citations
