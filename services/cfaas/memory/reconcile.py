"""What a fit changes in memory. It starts from the anchors as they stand when the fit is over."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cfaas.engine import Fitted
from cfaas.engine.ports import Event, Measured
from cfaas.memory.anchor import FIT, PLACE, Anchor, Meanings
from cfaas.memory.conflicts import resolve_conflicts
from cfaas.memory.decay import appraise, within_capacity
from cfaas.memory.footprints import Footprints
from cfaas.memory.locator import EventLocator, precedes_table
from cfaas.memory.tombstones import Tombstones
from cfaas.messages import template
from cfaas.schemas.spec import Spec
from cfaas_compute.events.detect.matching_pursuit import LONGEST_SPIKE
from cfaas_compute.events.shapes import Shape

MATERIAL = 0.01
"""A measurement that moves by less than this share is not worth a revision."""
MISNAMED = 0.05
"""A name is kept, since programs may use it, until the size in it is off by this share."""

_VERSIONED = ("state", "start", "end", "where", "outcome", "conflicts", "reversed_on", "reverses")
_MEASURED = {"confidence", "effect", "effects", "score", "sigmas", "children", "trigger", "why"}


@dataclass(frozen=True)
class FitResult:
    spec: Spec
    locator: EventLocator
    events: Sequence[Measured]

    @classmethod
    def of(cls, fitted: Fitted) -> "FitResult | None":
        """None for a model with no time column, which has no events."""
        calendar = fitted.frame.calendar
        if calendar is None:
            return None
        return cls(fitted.spec, EventLocator(calendar, fitted.locate), fitted.events)


def reconcile(
    anchors: Sequence[Anchor],
    fit: FitResult,
    spec: Spec,
    tombstones: Tombstones,
    type_weights: Mapping[str, float],
    drifting: Collection[str] = (),
    data_version: int = 0,
) -> list[Anchor]:
    """The revisions to write. `spec` is the context's now, which may be newer than the fit's.

    The fit read the streamed rows up to `data_version`, and cannot judge what later ones showed.
    """
    before = {anchor.id: anchor for anchor in anchors}
    measured = _measured(before, fit, tombstones)
    meanings = Meanings(fit.spec)
    after = [meanings.stamped(anchor) for anchor in measured.values()]
    for anchor in anchors:
        if anchor.id not in measured and not (
            anchor.provisional and anchor.data_version > data_version
        ):
            judged = _judged(anchor, measured, fit.locator) if anchor.provisional else anchor
            after.append(_unmeasured(judged, fit, meanings, drifting))
    after = resolve_conflicts(_superseded(after, measured, fit.locator), fit.locator)
    recurring = {
        anchor.type
        for anchor in measured.values()
        if anchor.id not in before or (anchor.effects and not before[anchor.id].effects)
    }
    after = _archived(after, set(measured), fit.locator, spec, type_weights, recurring)
    meanings = Meanings(spec)
    revised = (_revision(before.get(one.id), _unless_stale(one, meanings)) for one in after)
    return [anchor for anchor in revised if anchor]


def _measured(
    before: Mapping[str, Anchor], fit: FitResult, tombstones: Tombstones
) -> dict[str, Anchor]:
    """Those that the fit measured, but for any that was corrected or deleted while it ran."""
    found: dict[str, Anchor] = {}
    for measured in fit.events:
        event = measured.event
        # A mechanism that was fitted again may leave no row on which a detection shows.
        is_tended = event.id in before and before[event.id].tended
        if event.detection and not (measured.effects or is_tended):
            continue
        if anchor := _anchor_of(event, before.get(event.id), fit, tombstones):
            found[anchor.id] = _named(_with_measurement(anchor, measured), before, event, fit)
            undoing = event.reversal
            if undoing and (one := _anchor_of(undoing, before.get(undoing.id), fit, tombstones)):
                found[one.id] = one.changed(reverses=anchor.id)
    return found


def _anchor_of(
    event: Event, known: Anchor | None, fit: FitResult, tombstones: Tombstones
) -> Anchor | None:
    if known and not known.is_told_by(event):
        return None
    if (detection := event.detection) is None:
        return _revived(known) if known and known.state != "superseded" else None
    footprint = fit.locator.of_event(event)
    if not known and (not footprint or tombstones.match(event, footprint, fit.locator)):
        return None
    fields: dict[str, Any] = {name: getattr(event, name) for name in (*PLACE, "half_life")}
    fields |= {name: part for name, part in detection if name != "name"}
    fields |= {"effects": {}, "reverses": None, "reversed_on": None, "provisional": False}
    words = {"name": detection.name, "type": event.type}
    if known is None:
        return Anchor(id=event.id, origin="detected", why=template("Detected."), **words, **fields)
    return _revived(known.changed(**fields))


def _named(anchor: Anchor, before: Mapping[str, Anchor], event: Event, fit: FitResult) -> Anchor:
    """A detected anchor, with a name that tells its shape, its dates and its effect."""
    if not (event.detection and event.detection.name) or anchor.curated:
        return anchor
    if (known := before.get(anchor.id)) and not Meanings(fit.spec).outdate(known):
        told = ("shape", "start", "end", "where", "recurs")
        size = known.effect if known.named_effect is None else known.named_effect
        is_close = math.isclose(size or 0, anchor.effect or 0, rel_tol=MISNAMED)
        if is_close and all(getattr(known, name) == getattr(anchor, name) for name in told):
            return anchor.changed(named_effect=size)
    return anchor.changed(name=event.detection.name, type=event.type, named_effect=anchor.effect)


def _revived(anchor: Anchor) -> Anchor:
    if anchor.state in ("active", "archived"):
        return anchor.changed(why=template("Revised with hindsight."))
    why = (
        template("Rebuilt under the new schema.")
        if anchor.state == "stale"
        else template("Seen again.")
    )
    return anchor.changed(state="active", superseded_by=None, why=why)


def _with_measurement(anchor: Anchor, measured: Measured) -> Anchor:
    event, confidence = measured.event, measured.confidence
    return anchor.changed(
        shape=measured.shape,
        half_life=measured.half_life,
        effects=measured.effects,
        effect=next((effect.size for effect in measured.effects.values()), None),
        confidence=min(confidence, event.detection.confidence) if event.detection else confidence,
        reversed_on=event.reversal.start if event.reversal else None,
    )


def _judged(anchor: Anchor, measured: Mapping[str, Anchor], locator: EventLocator) -> Anchor:
    """A provisional anchor that the fit did not take over. It may be part of another event."""
    footprint, anchor = locator.of(anchor), anchor.changed(provisional=False)
    for other in measured.values() if footprint and not anchor.tended else ():
        its = locator.of(other)
        if its and footprint and its.covers(footprint) and _is_part(footprint.shape, its.shape):
            why = "It is a part of another event."
            return anchor.changed(state="superseded", superseded_by=other.id, why=why)
    return anchor


def _is_part(seen: Shape, whole: Shape) -> bool:
    """Its start, its course while that is not yet the new normal, or its end."""
    last = whole.core.stop + LONGEST_SPIKE if whole.last is None else whole.last + 1
    return seen.overlaps(Shape("spike", whole.core.start, last))


def _unmeasured(
    anchor: Anchor, fit: FitResult, meanings: Meanings, drifting: Collection[str]
) -> Anchor:
    if anchor.state == "superseded":
        return anchor
    if fit.locator.of(anchor) is None:
        return anchor.changed(state="stale", why=template("The table lacks what it names."))
    if anchor.origin == "declared" or anchor.pinned:
        return meanings.stamped(_revived(anchor).changed(effect=None, effects={}))
    if precedes_table(anchor, fit.locator.calendar):
        return anchor.changed(
            state="archived", why=template("The table no longer reaches back to it.")
        )
    if not meanings.fields_of(anchor).isdisjoint(drifting):
        return anchor.changed(state="stale", why=template("A field that it rests on has drifted."))
    if anchor.tended and not anchor.reverses:
        return anchor
    return anchor.changed(
        state="superseded", why=template("With hindsight, it no longer stands out.")
    )


def _superseded(
    anchors: list[Anchor], measured: Collection[str], locator: EventLocator
) -> list[Anchor]:
    """One that the fit measured beside a longer declared event is an event of its own."""
    claims = (a for a in anchors if a.origin == "declared" and a.state != "superseded")
    declared = Footprints((anchor.id, locator.of(anchor)) for anchor in claims)

    def judged(anchor: Anchor) -> Anchor:
        is_open = anchor.origin == "detected" and not anchor.defended
        footprint = locator.of(anchor) if is_open else None
        stands = anchor.id in measured or anchor.state != "superseded"
        find = declared.standing_for if stands else declared.covering
        if footprint and (claim := find(footprint)):
            why = template("A declared anchor accounts for it.")
            return anchor.changed(state="superseded", superseded_by=claim, why=why)
        return anchor

    return [judged(anchor) for anchor in anchors]


def _archived(
    anchors: list[Anchor],
    fitted: set[str],
    locator: EventLocator,
    spec: Spec,
    type_weights: Mapping[str, float],
    recurring: set[str | None],
) -> list[Anchor]:
    placed = [
        (anchor, footprint)
        for anchor in anchors
        if anchor.state == "active" or (anchor.state == "archived" and anchor.id in fitted)
        if (footprint := locator.of(anchor))
    ]
    worths = appraise(placed, locator, spec.memory, type_weights)
    valued = [(anchor, worth) for (anchor, _), worth in zip(placed, worths, strict=True)]
    kept = within_capacity(valued, spec.memory.capacity, recurring)
    moved = {}
    for anchor, _ in placed:
        if anchor.state == "active" and anchor.id not in kept:
            why = template("Memory is full, and it was among the least valuable.")
            moved[anchor.id] = anchor.changed(state="archived", why=why)
        elif anchor.state == "archived" and anchor.id in kept:
            recurred = anchor.type in recurring
            why = (
                template("Woken: its kind recurred.")
                if recurred
                else template("Woken: there is room for it.")
            )
            moved[anchor.id] = anchor.changed(state="active", why=why)
    return [moved.get(anchor.id, anchor) for anchor in anchors]


def _unless_stale(anchor: Anchor, meanings: Meanings) -> Anchor:
    if anchor.state == "active" and meanings.outdate(anchor):
        return anchor.changed(
            state="stale", why=template("The spec changed while it was being fitted.")
        )
    return anchor


def _revision(before: Anchor | None, after: Anchor) -> Anchor | None:
    """A new version if the story changed, a new revision if only the figures did, or nothing."""
    if before is None:
        return after
    reshaped = before.shape is not None and before.shape != after.shape
    if reshaped or any(getattr(before, name) != getattr(after, name) for name in _VERSIONED):
        return after.changed(version=before.version + 1, revision=before.revision + 1, by=FIT)
    rest = (getattr(before, name) == part for name, part in after if name not in _MEASURED)
    if all(rest) and _measures_alike(before, after):
        return None
    return after.changed(revision=before.revision + 1, why=before.why)


def _measures_alike(one: Anchor, other: Anchor) -> bool:
    figures = [
        [anchor.effect or 0, *(end for its in anchor.effects.values() for end in its.interval)]
        for anchor in (one, other)
    ]
    bases = [[(name, its.basis) for name, its in anchor.effects.items()] for anchor in (one, other)]
    return (
        bases[0] == bases[1]
        and abs(one.confidence - other.confidence) < MATERIAL
        and all(math.isclose(*pair, rel_tol=MATERIAL) for pair in zip(*figures, strict=True))
    )
