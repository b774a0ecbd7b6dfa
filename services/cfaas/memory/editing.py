"""What people do to anchors. Each function gives the next version, and changes nothing."""

from typing import Any

from cfaas.memory.anchor import PLACE, Anchor, next_version
from cfaas.memory.locator import EventLocator
from cfaas.messages import template
from cfaas.schemas.anchors import Correction, Declaration

WORDS = ("name", "type", "note")
CONTROLS = ("muted", "pinned", "weight", "confirmed")
MAX_VOTES = 200
"""Every revision stores its anchor's votes, so only the latest are kept."""

_OPINIONS = ("curated", "votes", "renewed")
_UNMEASURED: dict[str, Any] = {
    **dict.fromkeys(("effect", "half_life", "reversed_on", "reverses", "superseded_by")),
    "effects": {},
    "confidence": 1.0,
    "conflicts": [],
    "state": "active",
}
NOT_DETECTED: dict[str, Any] = {
    **dict.fromkeys(("score", "sigmas", "trigger", "recurs")),
    "children": [],
}


def declare(declaration: Declaration, anchor_id: str, by: str) -> Anchor:
    fields = dict(declaration) | {"why": declaration.why or template("Declared.")}
    estimated = declaration.shape is None
    return Anchor(
        id=anchor_id, origin="declared", confirmed=True, shape_estimated=estimated, by=by, **fields
    )


def correct(anchor: Anchor, correction: Correction, by: str) -> Anchor:
    """A detected anchor whose dates, shape or scope a person corrects becomes a declared one."""
    given = {name: getattr(correction, name) for name in correction.model_fields_set - {"why"}}
    if anchor.origin == "declared":
        given.pop("confirmed", None)
    said = dict(anchor) | {"shape": None if anchor.shape_estimated else anchor.shape}
    if not (fields := {name: value for name, value in given.items() if value != said[name]}):
        return anchor
    why = correction.why or f"Changed {', '.join(sorted(fields))}."
    if fields.keys() & WORDS:
        fields["curated"] = True
    if fields.keys() & PLACE:
        shape = fields.get("shape", anchor.claim.shape)
        fields |= _UNMEASURED | NOT_DETECTED | {"shape": shape, "shape_estimated": shape is None}
        fields |= {"origin": "declared", "confirmed": True}
    return _kept_if_pinned(next_version(anchor, by, why, **fields))


def roll_back(anchor: Anchor, earlier: Anchor, by: str, why: str | None) -> Anchor:
    """What people had said of it in `earlier`, as a new version."""
    fields = {name: getattr(earlier, name) for name in (*WORDS, *CONTROLS, *_OPINIONS)}
    if moved(anchor, earlier) or anchor.state == "superseded" != earlier.state:
        restored = (*PLACE, *NOT_DETECTED, "origin", "shape_estimated")
        fields |= _UNMEASURED | {name: getattr(earlier, name) for name in restored}
        fields["half_life"] = earlier.half_life
        if earlier.origin == "detected":
            fields["confidence"] = earlier.confidence
            fields["restored"] = anchor.restored or anchor.state == "superseded"
    why = why or f"Rolled back to version {earlier.version}."
    return _kept_if_pinned(next_version(anchor, by, why, **fields))


def vote(anchor: Anchor, answer: str, useful: bool, now: int | str | None, by: str) -> Anchor:
    """`now` is the table's last time. Useful feedback renews the anchor from then."""
    if anchor.votes.get(answer) == useful:
        return anchor
    votes = dict(list((anchor.votes | {answer: useful}).items())[-MAX_VOTES:])
    why = (
        template("Found useful in an answer.")
        if useful
        else template("Found not useful in an answer.")
    )
    renewed = now if useful else anchor.renewed if any(votes.values()) else None
    return next_version(anchor, by, why, votes=votes, renewed=renewed)


def reinstate(gone: str, others: list[Anchor], by: str) -> list[Anchor]:
    """The anchors that had given way to one that is now deleted or moved."""
    why = template("The claim that replaced it is gone.")
    return [
        next_version(other, by, why, **_UNMEASURED | _as_detected(other))
        for other in others
        if other.superseded_by == gone
    ]


def lies_over_detections(declared: Anchor, others: list[Anchor], locator: EventLocator) -> bool:
    """Whether a detected anchor would be lost if its dates were closed to detection."""
    footprint = locator.of(declared)
    return footprint is not None and any(
        footprint.shape.overlaps(its.shape) and footprint.covers(its)
        for other in others
        if other.origin == "detected" and other.state != "superseded" and not other.reverses
        if (its := locator.of(other))
    )


def _as_detected(anchor: Anchor) -> dict[str, Any]:
    kept = ("half_life", "confidence") if anchor.origin == "detected" else ()
    return {name: getattr(anchor, name) for name in kept}


def moved(one: Anchor, other: Anchor) -> bool:
    """Whether the two versions put the event in different places."""
    claims = one.claim, other.claim
    return one.origin != other.origin or any(
        getattr(claims[0], name) != getattr(claims[1], name) for name in PLACE
    )


def needs_refit(before: Anchor, after: Anchor) -> bool:
    """Mutes, pins and weights apply at once. A refit follows only if evidence is shared anew."""
    if moved(before, after) or before.type != after.type:
        return True
    lends_anew = (before.muted, before.vouched) != (after.muted, after.vouched)
    revived = before.state != after.state and not after.effects
    return revived or (lends_anew and after.type is not None)


def _kept_if_pinned(anchor: Anchor) -> Anchor:
    return (
        anchor.changed(state="active") if anchor.pinned and anchor.state == "archived" else anchor
    )
