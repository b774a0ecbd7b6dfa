"""What memory adds to an answer, in its language: why an anchor was recalled, and what drifted."""

from cfaas.memory.retrieval import EligibleAnchor
from cfaas.messages import CLAUSES, say, template, translate
from cfaas.schemas.answer import Caution, Language
from cfaas.schemas.review import Drift

FADED = 0.5
"""A citation mentions an anchor's age once a half-life has passed."""

_OCCASIONS = {
    "named": template("The question removes it"),
    "past": template("Its effect falls on these rows"),
    "future": template("Its effect falls within the forecast"),
}


def reason(entry: EligibleAnchor, occasion: str, language: Language) -> str:
    anchor, retention = entry.anchor, entry.worth.retention
    is_declared = anchor.origin == "declared"
    grounds = [
        (True, say(_OCCASIONS[occasion])),
        (is_declared, say("a person declared it")),
        (
            not is_declared,
            say("it was detected, with confidence {share:.0%}", share=anchor.confidence),
        ),
        (anchor.pinned, say("it is pinned")),
        (entry.episodes > 1, say("its type has {count} episodes", count=entry.episodes)),
        (2 * sum(anchor.votes.values()) > len(anchor.votes), say("feedback found it useful")),
        (retention < FADED, say("age has faded it to {share:.0%}", share=retention)),
        (bool(anchor.conflicts), say("a rival claim awaits review")),
    ]
    held = CLAUSES.join(ground for holds, ground in grounds if holds)
    return translate(say("{clauses}.", clauses=held), language)


def drift_warning(drift: Drift, language: Language | None = None) -> Caution:
    return Caution(code="drift", detail=translate(drift.detail, language))
