"""What each anchor is worth, how that fades, and which anchors a full memory archives."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from cfaas.memory.anchor import SURE, Anchor
from cfaas.memory.footprints import Footprint
from cfaas.memory.locator import EventLocator, step_at
from cfaas.schemas.memory import MemorySettings

FEWEST_STEPS = 52
"""The default half-life is a year, but at least this many steps, so monthly tables keep a past."""
DECLARED_SIGMAS = 20
"""A declared event ranks as a detected one of this size, and so above all but the largest."""
FRESH_GAIN, FRESH_STEPS = 3, 21
"""A recent event counts for more, since forecasts would take it for part of their level."""
WOKEN = 3
"""How many archived anchors of a type wake when it recurs. Each displaces an active one."""


@dataclass(frozen=True, slots=True)
class Worth:
    importance: float
    retention: float
    """From 1, for an effect still in force or a pinned anchor, smoothly down to 0."""
    lasting: bool
    """Pinned, in force or yet to come, so never archived."""

    @property
    def value(self) -> float:
        return self.importance * self.retention


def appraise(
    placed: Sequence[tuple[Anchor, Footprint]],
    locator: EventLocator,
    settings: MemorySettings,
    type_weights: Mapping[str, float],
) -> list[Worth]:
    """Ages count from the table's last row. Being cited plays no part."""
    recurred: dict[str | None, int] = defaultdict(int)
    for anchor, footprint in placed:
        if anchor.type and footprint.shape.start <= locator.now:
            recurred[anchor.type] = max(recurred[anchor.type], footprint.shape.start)
    usual = settings.half_life and locator.steps_in(settings.half_life)
    usual = usual or max(locator.steps_in("1y") or 0, FEWEST_STEPS)
    half_lives = {kind: locator.steps_in(span) for kind, span in settings.half_lives.items()}

    def worth(anchor: Anchor, footprint: Footprint) -> Worth:
        last = last_step(anchor, footprint, locator)
        if last is None and _shows_nothing(anchor):
            last = footprint.shape.start
        since = 0 if last is None else max(locator.now - last, 0)
        importance = _importance(anchor) * type_weights.get(anchor.type or "", 1)
        importance *= 1 + FRESH_GAIN * math.exp2(-since / FRESH_STEPS)
        if anchor.pinned or last is None or not since:
            return Worth(importance, 1, lasting=True)
        if anchor.renewed is not None:
            last = max(last, min(step_at(anchor.renewed, locator.calendar) or 0, locator.now))
        # A recurrence renews it halfway, so that within a type the recent still come first.
        age = locator.now - (last + max(last, recurred[anchor.type])) / 2
        half_life = half_lives.get(anchor.type or "") or usual
        return Worth(importance, retention(age, half_life, anchor.confidence), lasting=False)

    return [worth(anchor, footprint) for anchor, footprint in placed]


def retention(age: float, half_life: float, confidence: float) -> float:
    """Full confidence doubles the half-life."""
    return math.exp2(-age / (half_life * (1 + confidence)))


def last_step(anchor: Anchor, footprint: Footprint, locator: EventLocator) -> int | None:
    """The last step with any effect; None while it goes on."""
    if anchor.reverses:
        return footprint.shape.start
    if anchor.reversed_on is not None:
        return (step_at(anchor.reversed_on, locator.calendar) or 0) - 1
    return footprint.shape.last


def within_capacity(
    valued: Sequence[tuple[Anchor, Worth]], capacity: int, recurring: Collection[str | None]
) -> set[str]:
    """The ids that stay active: all the lasting, then those that wake, then the most valuable."""
    kept = {anchor.id for anchor, worth in valued if worth.lasting}
    fading = [anchor for anchor, _ in by_value(valued) if anchor.id not in kept]
    woken: dict[str | None, list[Anchor]] = defaultdict(list)
    for anchor in fading:
        # Only the vouched-for jump the queue: a new glitch is no reason to recall the old ones.
        if anchor.state == "archived" and anchor.vouched and anchor.type in recurring:
            woken[anchor.type].append(anchor)
    first = [one for kind, its in woken.items() if kind for one in its[:WOKEN]]
    queue = list(dict.fromkeys(anchor.id for anchor in [*first, *fading]))
    return kept | set(queue[: max(capacity - len(kept), 0)])


def by_value(valued: Iterable[tuple[Anchor, Worth]]) -> list[tuple[Anchor, Worth]]:
    return sorted(valued, key=lambda pair: (-pair[1].value, pair[0].id))


def learn_type_weights(anchors: Iterable[Anchor]) -> dict[str, float]:
    """What feedback says of each type, as a factor from 0.5 to 1.5 on its anchors' importance."""
    votes: dict[str, list[bool]] = defaultdict(list)
    for anchor in anchors:
        if anchor.type and anchor.votes:
            votes[anchor.type] += anchor.votes.values()
    return {kind: 0.5 + _approval(cast, prior=2) for kind, cast in votes.items()}


def _shows_nothing(anchor: Anchor) -> bool:
    """A claim that the data have tested and do not bear out has no effect to keep in force."""
    return anchor.origin == "declared" and anchor.has_own_evidence and anchor.confidence < SURE


def _importance(anchor: Anchor) -> float:
    sigmas = DECLARED_SIGMAS if anchor.origin == "declared" else abs(anchor.sigmas or 0)
    belief = (1 + anchor.confidence) / 2 if anchor.vouched else anchor.confidence
    return belief * math.log1p(sigmas) * 2 * _approval(anchor.votes.values(), prior=1)


def _approval(votes: Collection[bool], prior: int) -> float:
    return (sum(votes) + prior) / (len(votes) + 2 * prior)
