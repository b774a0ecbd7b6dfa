"""Merge the candidates, from several series and outcomes, that are one event."""

from collections.abc import Sequence

from scipy import special

from cfaas_compute.events.detect.candidates import Candidate
from cfaas_compute.events.shapes import SLACK

# Detections that chance would bring together less often than this are one event, however unlike.
COINCIDENCE = 0.001


def group_candidates(candidates: Sequence[Candidate]) -> list[list[int]]:
    """The indices of the candidates that are one event, in order of time, the surest first.

    Candidates may come from several outcomes. One joins a group only by overlapping its first,
    so groups cannot chain.
    """
    groups: list[list[int]] = []
    led_from: dict[int, int] = {}
    ranks = [(-one.confidence, -abs(one.sigmas)) for one in candidates]
    for index in sorted(range(len(ranks)), key=ranks.__getitem__):
        core = candidates[index].shape.core
        group = min((led_from[step] for step in core if step in led_from), default=len(groups))
        if group == len(groups):
            groups.append([])
            led_from.update(dict.fromkeys(core, group))
        groups[group].append(index)
    return sorted(groups, key=lambda group: candidates[group[0]].shape.start)


def link_candidates(
    candidates: Sequence[Candidate], outcomes: Sequence[str], steps: int
) -> list[list[int]]:
    """As `group_candidates`, but unlike detections that may have met by chance stay apart.

    The chance is a Poisson tail, at the rate of the other candidates over the `steps` steps.
    """
    linked: list[list[int]] = []
    waiting = list(range(len(candidates)))
    while waiting:
        groups = group_candidates([candidates[index] for index in waiting])
        groups, waiting = [[waiting[at] for at in group] for group in groups], []
        for first, *rest in groups:
            exposure = (len(candidates) - len(rest) - 1) * (len(candidates[first].shape.core) + 2)
            strays = []
            if rest and special.pdtrc(len(rest) - 1, exposure / steps) > COINCIDENCE:
                strays = [
                    at
                    for at in rest
                    if not _alike(
                        candidates[first], candidates[at], outcomes[first] == outcomes[at]
                    )
                ]
            linked.append([first, *(at for at in rest if at not in strays)])
            waiting += strays
    return sorted(linked, key=lambda group: candidates[group[0]].shape.start)


def _alike(one: Candidate, other: Candidate, same_outcome: bool) -> bool:
    if one.series == other.series or min(one.series, other.series) < 0:
        return True
    lasts = one.shape.kind in SLACK, other.shape.kind in SLACK
    opposed = same_outcome and one.effect * other.effect < 0
    return lasts[0] == lasts[1] and not opposed and abs(one.shape.start - other.shape.start) <= 1
