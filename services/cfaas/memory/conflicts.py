"""Declared anchors that make rival claims about the same dates and scope."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cfaas.memory.anchor import SURE, Anchor
from cfaas.memory.footprints import Footprint, Footprints
from cfaas.memory.locator import EventLocator
from cfaas.messages import template

MERGE_RATE = 0.05
"""Repeats are merged once over this share of anchors conflict. Fewer are left to a person."""
REFUTED = 0.5
"""Below this confidence, an effect is likelier absent than present."""


@dataclass(frozen=True)
class Rivals:
    """Of two claims, `senior` is the pinned one, or else the later."""

    senior: Anchor
    junior: Anchor
    alike: bool
    """They take the same steps in the same shape, so no data can tell them apart."""

    @property
    def one_event(self) -> bool:
        senior, junior = self.senior, self.junior
        return senior.name.casefold() == junior.name.casefold() or (
            senior.type is not None and senior.type == junior.type
        )

    @property
    def repeated(self) -> bool:
        """Fitting both would split one effect between them, so only the senior is fitted."""
        return self.alike and self.one_event

    @property
    def verdict(self) -> tuple[Anchor, Anchor] | None:
        """The claim that the data bear out, then the one that they refute."""
        for winner, loser in ((self.senior, self.junior), (self.junior, self.senior)):
            measured = winner.has_own_evidence and loser.has_own_evidence
            decided = winner.confidence >= SURE and loser.confidence < REFUTED
            if self.one_event and measured and decided and not loser.pinned:
                return winner, loser
        return None


def rivals_among(anchors: Sequence[Anchor], locator: EventLocator) -> Iterator[Rivals]:
    seen: Footprints[Anchor] = Footprints()
    claims = (a for a in anchors if a.origin == "declared" and a.state != "superseded")
    for anchor in sorted(claims, key=lambda claim: (claim.pinned, claim.id)):
        if footprint := locator.of_event(anchor.claim):
            for other, its in seen.overlapping(footprint):
                rivals = Rivals(anchor, other, _alike(anchor, footprint, other, its))
                same_dates = rivals.alike or (rivals.one_event and _begin_together(footprint, its))
                if same_dates and footprint.same_scope(its):
                    yield rivals
            seen.add(anchor, footprint)


def resolve_conflicts(anchors: Sequence[Anchor], locator: EventLocator) -> list[Anchor]:
    """Every anchor: superseded where the data settle its conflict, or else flagged."""
    rivals = list(rivals_among(anchors, locator))
    disputed = {anchor.id for pair in rivals for anchor in (pair.senior, pair.junior)}
    merging = len(disputed) > MERGE_RATE * sum(anchor.state == "active" for anchor in anchors)
    losses: dict[str, tuple[str, str]] = {}
    for pair in reversed(rivals):
        if merging and pair.repeated and not pair.junior.pinned:
            losses.setdefault(
                pair.junior.id, (pair.senior.id, template("Merged into a repeat of it."))
            )
        elif verdict := pair.verdict:
            losses.setdefault(
                verdict[1].id, (verdict[0].id, template("The data bear out a rival claim."))
            )
    flags: dict[str, list[str]] = defaultdict(list)
    for pair in rivals:
        if pair.senior.id not in losses and pair.junior.id not in losses:
            flags[pair.senior.id].append(pair.junior.id)
            flags[pair.junior.id].append(pair.senior.id)
    return [_ruled(anchor, losses.get(anchor.id), sorted(flags[anchor.id])) for anchor in anchors]


def _ruled(anchor: Anchor, loss: tuple[str, str] | None, conflicts: list[str]) -> Anchor:
    if loss:
        return anchor.changed(state="superseded", superseded_by=loss[0], why=loss[1], conflicts=[])
    if conflicts == anchor.conflicts:
        return anchor
    why = (
        template("Flagged for review: it has a rival claim.")
        if conflicts
        else template("Its conflict is over.")
    )
    return anchor.changed(conflicts=conflicts, why=why)


def _alike(one: Anchor, its: Footprint, other: Anchor, others: Footprint) -> bool:
    shapes = {one.claim.shape, other.claim.shape} - {None}
    spans = {(place.shape.start, place.shape.end) for place in (its, others)}
    return len(shapes) <= 1 and len(spans) == 1


def _begin_together(one: Footprint, other: Footprint) -> bool:
    # Two promotions that merely overlap are two events.
    return one.shape.start == other.shape.start
