"""What a context's detected events have earned in its replays, and what that teaches the gate."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel

from cfaas.engine.events.fitted_events import Gating
from cfaas.memory.anchor import Anchor
from cfaas.messages import say
from cfaas.schemas.review import Indicator, Mattered
from cfaas_compute.arrays import Floats
from cfaas_compute.gate.features import KINDS
from cfaas_compute.gate.tuning import NO_EVIDENCE, votes_as_evidence

LISTED = 5
NOTICEABLE = 0.0005
"""A smaller share of the error is shown as 0.0%."""


class Earnings(BaseModel):
    """Kept as a note, so that neither health nor the tenant's other fits need the model."""

    replays: int = 0
    ratio: float | None = None
    gave_way: bool = False
    saved: dict[str, float] = {}
    """By id, for the events that mattered most."""
    evidence: list[list[float]] = NO_EVIDENCE.tolist()
    """From the replays and from feedback."""

    @classmethod
    def of(cls, gating: Gating, anchors: Iterable[Anchor]) -> "Earnings":
        if (record := gating.record) is None:
            return cls(evidence=feedback(anchors).tolist())
        most = sorted(gating.saved.items(), key=lambda pair: -abs(pair[1]))[:LISTED]
        return cls(
            replays=record.replays,
            ratio=record.ratio,
            gave_way=record.harms,
            saved={anchor: share for anchor, share in most if abs(share) >= NOTICEABLE},
            evidence=(record.evidence + feedback(anchors)).tolist(),
        )

    def indicator(self) -> Indicator:
        if self.ratio is None:
            detail = say("No detected event has been tried in a past forecast yet.")
            return Indicator(status="green", value=None, detail=detail)
        detail = say(
            "In {replays} replays of past forecasts, detected events changed the error by"
            " {change:+.1%}.{verdict}",
            replays=self.replays,
            change=self.ratio - 1,
            verdict=say(" They do harm here, so forecasts go without them.")
            if self.gave_way
            else "",
        )
        return Indicator(
            status="amber" if self.gave_way else "green", value=self.ratio, detail=detail
        )

    def mattered(self, anchors: Sequence[Anchor]) -> list[Mattered]:
        names = {anchor.id: anchor.name for anchor in anchors}
        return [
            Mattered(id=anchor, name=names[anchor], saved=share)
            for anchor, share in self.saved.items()
            if anchor in names
        ]


def feedback(anchors: Iterable[Anchor]) -> Floats:
    """Votes on detected anchors, as evidence for the gate."""
    counts = np.zeros((2, len(KINDS)))
    for anchor in anchors:
        if anchor.origin == "detected" and anchor.shape:
            for useful in anchor.votes.values():
                counts[int(not useful), KINDS.index(anchor.shape)] += 1
    return votes_as_evidence(*counts)
