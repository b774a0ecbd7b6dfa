"""Memory's health and digest."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import get_args

from cfaas.memory.anchor import FIT, SURE, Anchor
from cfaas.memory.conflicts import MERGE_RATE, REFUTED
from cfaas.memory.lessons import lessons_of, may_lend
from cfaas.memory.notes import Notes
from cfaas.memory.retrieval import Memory
from cfaas.memory.reversals import Shift, reversals
from cfaas.messages import ITEMS, say
from cfaas.schemas.anchors import State
from cfaas.schemas.review import Digest, Entry, Indicator, Light, MemoryHealth

DAY_SECONDS = 86_400
STALE_DAYS = 30
"""A month with no new rows turns freshness red, since detection sees only what is uploaded."""
MOST_STALE = 0.2
"""Stale anchors are never cited, so past this share answers go without much of memory."""
NEARLY_FULL = 0.9
"""Past this share of capacity the digest names the weakest anchors, while they can be pinned."""
ENTRIES = 50
"""The most that each list of a digest holds, since a person reads it."""


def health(anchors: Sequence[Anchor], notes: Notes, now: float) -> MemoryHealth:
    drift, data_at = notes.drift, notes.data_at
    live = [anchor for anchor in anchors if anchor.state in ("active", "stale")]
    declared = [anchor for anchor in live if anchor.origin == "declared"]
    repeated = [lesson for lesson in lessons_of(anchors) if len(lesson.episodes) > 1]
    votes = [useful for anchor in anchors for useful in anchor.votes.values()]
    indicators = {
        "freshness": _freshness(None if data_at is None else (now - data_at) / DAY_SECONDS),
        "coverage": _enough(
            sum(map(_is_covered, declared)),
            len(declared),
            say("declared events have an effect that the data, or their type, bear out"),
        ),
        "consistency": _enough(
            sum(lesson.agreeing for lesson in repeated),
            sum(len(lesson.episodes) for lesson in repeated),
            say("episodes of recurring types move the same way as their type"),
        ),
        "utility": _enough(
            sum(votes), len(votes), say("pieces of feedback found an anchor useful")
        ),
        "forecast_error": notes.earnings.indicator(),
        "conflict_rate": _few(
            sum(bool(anchor.conflicts) for anchor in live),
            len(live),
            MERGE_RATE,
            say("are in conflict"),
        ),
        "stale_share": _few(
            sum(anchor.state == "stale" for anchor in live), len(live), MOST_STALE, say("are stale")
        ),
    }
    lights: list[Light] = [one.status for one in indicators.values()]
    lights += ["amber"] if drift else []
    states = Counter(anchor.state for anchor in anchors)
    return MemoryHealth(
        status=max(lights, key=get_args(Light).index),
        indicators=indicators,
        anchors={state: states[state] for state in get_args(State)},
        drift=list(drift),
        mattered=notes.earnings.mattered(anchors),
    )


def digest(memory: Memory) -> Digest:
    anchors, settings = memory.anchors, memory.spec.memory
    learned = [anchor for anchor in anchors if anchor.by == FIT and anchor.state == "active"]
    learned.sort(key=lambda anchor: (anchor.recorded_at, anchor.id), reverse=True)
    offsets = _offsets(memory) | _unconfirmed(anchors)
    names = {anchor.id: anchor.name for anchor in anchors}
    doubts = ((a, _doubt(a, settings.min_confidence, names) or offsets.get(a.id)) for a in anchors)
    spare = int(NEARLY_FULL * settings.capacity)
    at_risk = max(sum(anchor.state == "active" for anchor in anchors) - spare, 0)
    fading = (entry for entry in memory.eligible if not entry.worth.lasting)
    weakest = sorted(fading, key=lambda entry: entry.worth.value)[: min(at_risk, ENTRIES)]
    return Digest(
        learned=[_entry(anchor, anchor.why) for anchor in learned[:ENTRIES]],
        lessons=lessons_of(anchors),
        in_doubt=[_entry(anchor, doubt) for anchor, doubt in doubts if doubt][:ENTRIES],
        fading=[
            _entry(
                one.anchor,
                say(
                    "It is at {retention:.0%} strength. Pin it to keep it.",
                    retention=one.worth.retention,
                ),
            )
            for one in weakest
        ],
    )


def _doubt(anchor: Anchor, min_confidence: float, names: Mapping[str, str]) -> str | None:
    if anchor.state == "stale":
        return anchor.why
    if anchor.state != "active" or anchor.muted:
        return None
    if anchor.conflicts:
        return say(
            "It conflicts with {names}. Correct or delete one of them.",
            names=ITEMS.join(f"'{names[its]}'" for its in anchor.conflicts if its in names),
        )
    if anchor.origin == "declared" and not _is_covered(anchor):
        return say("The data show no effect of it, or none yet. Check its dates and scope.")
    if not anchor.vouched and anchor.confidence < min_confidence:
        return say(
            "Its confidence is {confidence:.0%}, so it is not cited until confirmed.",
            confidence=anchor.confidence,
        )
    return None


def _offsets(memory: Memory) -> dict[str, str]:
    """By id, the shifts in force that a declared one takes back. No data can say if they ended."""
    anchors = {entry.anchor.id: entry.anchor for entry in memory.eligible}
    shifts = (
        Shift(anchor.id, its, anchor.effect, _may_be_an_ending(anchor))
        for anchor, its in ((entry.anchor, entry.footprint) for entry in memory.eligible)
        if its.shape.kind == "shift" and its.shape.last is None and anchor.effect
    )
    return {
        shift.id: say(
            "'{name}' takes it back. If that is just its end, give this one an end and delete the"
            " other. If not, pin the other.",
            name=anchors[later.id].name,
        )
        for shift, later in reversals(shifts)
    }


def _unconfirmed(anchors: Sequence[Anchor]) -> dict[str, str]:
    """By id, the latest episode of each recurring event on which no person has spoken."""
    episodes = defaultdict(list)
    for anchor in anchors:
        if anchor.recurs and anchor.state in ("active", "archived"):
            episodes[anchor.recurs].append(anchor)
    return {
        max(its, key=lambda anchor: str(anchor.start)).id: say(
            "It has come {count} times around {day}, so forecasts expect it again. Confirm it, or"
            " mute it if it will not return.",
            count=len(its),
            day=day,
        )
        for day, its in episodes.items()
        if may_lend(False, len(its)) and not any(anchor.vouched or anchor.muted for anchor in its)
    }


def _may_be_an_ending(anchor: Anchor) -> bool:
    """As "prices restored" is. A pin says that it is an event of its own."""
    return anchor.origin == "declared" and anchor.confidence >= SURE and not anchor.pinned


def _is_covered(anchor: Anchor) -> bool:
    evident = any(effect.basis != "none" for effect in anchor.effects.values())
    return anchor.state == "active" and evident and anchor.confidence >= REFUTED


def _entry(anchor: Anchor, detail: str) -> Entry:
    return Entry(id=anchor.id, name=anchor.name, detail=detail)


def _freshness(days: float | None) -> Indicator:
    if days is None:
        return Indicator(status="amber", value=None, detail=say("No table has been uploaded."))
    status: Light = "red" if days > STALE_DAYS else "amber" if days > STALE_DAYS / 2 else "green"
    mend = say(" Upload recent rows.") if status == "red" else ""
    return Indicator(
        status=status,
        value=days,
        detail=say("New rows came {days:.0f} days ago.{mend}", days=days, mend=mend),
    )


def _enough(count: int, total: int, claim: str) -> Indicator:
    share = count / total if total else None
    status: Light = "green" if share is None or share >= 0.8 else "amber" if share >= 0.5 else "red"
    return Indicator(
        status=status,
        value=share,
        detail=say("{count} of {total} {claim}.", count=count, total=total, claim=claim),
    )


def _few(count: int, total: int, most: float, claim: str) -> Indicator:
    share = count / total if total else 0
    status: Light = "red" if share > most else "amber" if count else "green"
    return Indicator(
        status=status,
        value=share,
        detail=say("{count} of {total} anchors {claim}.", count=count, total=total, claim=claim),
    )
