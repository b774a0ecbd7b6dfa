"""Events seen in streamed rows. Each is an anchor at once, and the next fit judges it."""

from collections.abc import Callable, Sequence

from cfaas.engine.ports import Event
from cfaas.memory.anchor import Anchor, Meanings
from cfaas.memory.footprints import Footprint
from cfaas.memory.locator import EventLocator
from cfaas.memory.tombstones import Tombstones
from cfaas.schemas.spec import Spec
from cfaas_compute.events.detect.matching_pursuit import LONGEST_SPIKE

LOUDER = 2
"""While an event may still be going on, another must be this many times as large."""


def provisional_anchor(
    event: Event,
    anchors: Sequence[Anchor],
    tombstones: Tombstones,
    locator: EventLocator,
    spec: Spec,
    new_id: Callable[[], str],
    data_version: int,
) -> Anchor | None:
    """None if memory knows the event already, or has been told to forget it."""
    seen, footprint = event.detection, locator.of_event(event)
    if not (seen and footprint) or tombstones.match(event, footprint, locator):
        return None
    if any(_accounts_for(anchor, locator.of(anchor), footprint, seen.sigmas) for anchor in anchors):
        return None
    anchor = Anchor(
        id=new_id(),
        origin="detected",
        why="Seen in streamed rows.",
        provisional=True,
        data_version=data_version,
        **event.model_dump(include={"start", "shape", "where", "outcome", "type"}),
        **dict(seen),
    )
    return Meanings(spec).stamped(anchor)


def _accounts_for(anchor: Anchor, its: Footprint | None, new: Footprint, sigmas: float) -> bool:
    if its is None or not its.covers(new):
        return False
    if anchor.origin == "declared":
        return anchor.state != "superseded" and its.shape.overlaps(new.shape)
    if its.shape.overlaps(new.shape) and not anchor.provisional:
        return True  # Even one that a fit has retracted, so that a retry does not raise it again.
    steps = new.shape.start - its.shape.start  # From a little before a provisional one's start.
    is_faint = abs(sigmas) < LOUDER * abs(anchor.sigmas or 0)
    return anchor.state == "active" and is_faint and 0 <= steps <= LONGEST_SPIKE
