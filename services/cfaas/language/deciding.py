"""Reads "what is best?", "what would it take?" and "what could we do?"."""

from typing import Any

from cfaas.language.bounds import (
    KEEPING,
    rules_of,
    take_budget,
    take_constraints,
    take_relative_bound,
    take_target,
)
from cfaas.language.choices import choose
from cfaas.language.frames import AHEAD, Frame, Read
from cfaas.language.names import goals_of
from cfaas.language.patterns import joined
from cfaas.language.tokens import Unclear
from cfaas.language.units import rounded
from cfaas.messages import say

_IDLE = "BEST|GOAL|NEED|SPLIT|SET|CHANGE|USE|MOST|TARGET|RANK|MATCH|RATE|JUDGED"
_HOW_MUCH = ("多少", "多大", "是否", "会不会", "有没有", "是不是")
_TARGET = (
    "OUTCOME (RATE|TO|AT|OF|UP|DOWN|SET|TARGET|IS|WOULD|NEED)+ <quantity>|<quantity> (IN|OF)?"
    " OUTCOME"
)


def take_goal(frame: Frame) -> str | None:
    """The direction that the words give: "maximise", "the lowest", "to cut"."""
    said = frame.take_all("GOAL")  # In "minimise the peak load", the peak is what is measured.
    said += frame.take_all("EXTREME", before="(?!OUTCOME)" if said else "")
    ways = [token.value for token in said]
    moved = frame.take_all("<direction>", before="(SUM|MEAN|MEMBER|IN)* OUTCOME")
    moved += frame.take_all(
        "<direction>", after="OUTCOME RATE? (WOULD|IS)?", before="(?!BY|TO|<opens_quantity>)"
    )
    ways += ["max" if token.kind == "UP" else "min" for token in moved]
    if not ways and frame.find("MOST", before="OUTCOME|YIELD") + frame.find(
        "MOST", after="OUTCOME"
    ):
        ways = ["max"]
    if len(set(ways)) > 1:
        raise Unclear([*said, *moved][-1], say("is a second goal, and a search has one"))
    return next(iter(ways), None)


def goal_for(frame: Frame, said: str | None, fields: dict[str, Any]) -> str:
    outcome = frame.outcome(fields)
    if said or outcome not in frame.vocabulary.spec.variables:
        return said or "max"
    ways = goals_of(frame.vocabulary.spec, outcome)
    reason = say("does not say whether {outcome} should be high or low", outcome=outcome)
    return ways[0] if len(ways) == 1 else choose(Unclear(frame.setting.whole, reason), ways)


def exploration(frame: Frame) -> Read:
    way = "TO? (YIELD? <direction> (ON|MEMBER)* OUTCOME|USE OUTCOME RATE? <direction>)"
    can = [
        t for t in frame.all("WOULD", "SHOULD") if t.value != "would" and t.text not in _HOW_MUCH
    ]
    is_open = frame.all("LEVERS") or (
        can and frame.find(way) and not frame.all("IF", "INPUT", "LEVEL", "ANCHOR", "WHY")
    )
    has_lever = any(frame.vocabulary.role(token.value) == "lever" for token in frame.all("INPUT"))
    is_tried = frame.all("EXPLORE") or (is_open and not (has_lever and frame.all("GOAL", "BEST")))
    if (
        not is_tried
        or frame.all("SPLIT", "LAST_LEVEL")
        or frame.find("<opens_quantity> (?!SPAN|<stop>|<date>)")
    ):
        return None
    if (
        frame.all("GOAL", "BEST")
        and frame.find("SET|BEST LEVERS")
        and not frame.all("EXPLORE", "WHICH")
    ):
        return None
    said, levers = take_goal(frame), frame.take_levers()
    frame.take_all("(EACH|EVERY|ALL)", before="LEVERS|CHANNELS")
    fields = frame.rest(f"{_IDLE}|EXPLORE|UP|DOWN|CONTRAST|OR", AHEAD)
    goal = {"goal": goal_for(frame, said, fields)}
    return "exploration", fields | goal | ({"levers": levers} if levers else {})


def optimization(frame: Frame) -> Read:
    is_open = (
        frame.find("(ASK|WHICH) (COUNT|ARTICLE|UP|DOWN)* INPUT")
        and not frame.all("IF")
        and frame.find("GOAL|EXTREME|MOST|NEED|TARGET")
    )
    is_open = is_open or (
        frame.find(_TARGET)
        and not frame.all("IF")
        and frame.find(
            "(ASK|WHICH) (COUNT|ARTICLE|UP|DOWN)* INPUT|INPUT"
            " (NEED|SHOULD|SET|CHANGE|TO|UP|DOWN|MEASURE|USE|IS)* WOULD"
        )
    )
    for token in (
        frame.find("CHANGE", before="((?!COMMA|TO|FROM) ANY)* (BUDGET|CHANNELS)")
        if frame.all("GOAL", "EXTREME", "BEST", "MOST")
        else ()
    ):
        token.kind = "SPLIT"  # "Reallocate the budget."
    if _is_supposed(frame):
        return None
    is_asked = frame.all("SHOULD") and frame.all("ASK", "WOULD", "WHICH") and not frame.all("IF")
    has_lever = any(frame.vocabulary.role(token.value) == "lever" for token in frame.all("INPUT"))
    is_peak = (
        has_lever
        and frame.find("EXTREME|MOST", before="(?!INPUT)")
        and not frame.all("IF")
        and not frame.find("<opens_quantity> (?!SPAN)", after="(?!COMPARE) ANY")
    )
    if not (
        frame.all("GOAL", "BEST", "SPLIT")
        or (frame.all("NEED") and (has_lever or frame.find(_TARGET)))
        or is_open
        or (is_asked and has_lever)
        or is_peak
    ):
        return None
    own: dict[str, Any] = {}
    for token in frame.find("IN|BETWEEN", before="LABEL") if frame.all("SPLIT") else ():
        token.kind = "GROUP"  # "Split it among the regions."
    frame.take_all("AMID", after="LABEL")
    if per := frame.take_groups():
        own["per"] = per
    for token in frame.take("LABEL", after="(?!MEMBER) ANY", before="(?!IS? MEMBER)"):
        doubt = Unclear(token, say("could be one setting for all, or one for each"))
        own |= choose(doubt, [{"per": [*per, token.value]}, {}])
    is_within = any(token.text == "within" for token in frame.all("IN"))
    while run := frame.find("COMPARE <quantity> (ON|IN|TO) INPUT"):  # "At least $5,000 on TV."
        frame.replace(run, [run[-1], *run[:-2]])
    if (is_within or frame.all("CHANGE")) and (
        run := frame.take(
            f"{KEEPING} NOT? NUMBER? (EACH|EVERY|ALL)? (CHANNELS|LEVERS|INPUT)? WOULD?"
            " NOT? (USE? CHANGE (EACH|EVERY|ALL)? (CHANNELS|LEVERS|INPUT)? BY? NOT?"
            " COMPARE|(EACH|EVERY|ALL)? (CHANNELS|LEVERS)? IN) BY? NUMBER PERCENT (OF"
            " CURRENT)?"
        )
    ):
        own["max_change"] = rounded([t.value for t in run if t.kind == "NUMBER"][-1] / 100)
    relative = take_relative_bound(frame)
    target = take_target(frame)
    bounded, rules = take_constraints(frame)
    rules += relative
    said = take_goal(frame)
    loose = (
        frame.take(
            "(NOT (WOULD|NEED|SHOULD)?)? (COMPARE|CAPACITY TO?) <quantity>|BETWEEN <quantity> AND"
            " <quantity>",
            before="(?!SPAN|BUDGET)",
        )
        if not frame.all("SPLIT", "BUDGET")
        else []
    )
    after_loose = [
        t.value for t in frame.all("INPUT") if loose and 0 <= t.start - loose[-1].end <= 1
    ]
    budget, is_shared = take_budget(frame), bool(frame.all("SPLIT"))
    frame.take_all("(EACH|EVERY|ALL|BETWEEN|IN)+", before="CHANNELS|LEVERS|INPUT (AND|COMMA) INPUT")
    is_all = bool(frame.all("CHANNELS")) or is_shared or budget is not None
    levers = frame.take_levers() or _unnamed(frame, is_all, bounded)
    if loose:  # "The best discount, no more than 20%."
        if len(named := after_loose or levers) != 1:
            raise Unclear(joined(loose), say("does not say which variable it means"), levers)
        rules += rules_of(loose, named[0], loose[0].kind == "NOT", frame)
    moves = [move for move in frame.take_all("UP|DOWN") if move.value != "adjective"]
    frame.take_all("CURRENT|SUM" if is_shared else "CURRENT", before="MEASURE|BUDGET|CHANNELS")
    is_in_percent = bool(frame.take_all("PERCENT", after="ASK")) or any(
        t.value == "share" for t in frame.all("RATE")
    )
    fields = frame.rest(_IDLE, AHEAD, is_ahead=not frame.setting.is_past)
    goal: Any = {"target": target} if target is not None else goal_for(frame, said, fields)
    if target is not None:
        frame.outcome(fields)
    if set(levers) <= {*frame.vocabulary.spec.amounts, *frame.vocabulary.spending * is_all}:
        own |= {"vary": "total"} | ({"budget": budget} if budget is not None else {})
        if budget is None and is_shared:
            choose(
                Unclear(frame.setting.whole, say("does not say how large the budget is")), [None]
            )
    elif budget is not None:
        raise Unclear(
            frame.setting.whole, say("gives a budget to a lever that is no amount"), levers
        )
    elif is_in_percent:
        own["vary"] = "scale"
    elif moves and all(frame.vocabulary.kind(name) == "number" for name in levers):
        own["vary"] = choose(
            Unclear(moves[0], say("could be a new value or a step")), ["scale", "set"]
        )
    return "optimization", fields | own | {"levers": levers, "goal": goal} | (
        {"constraints": rules} if rules else {}
    )


def _is_supposed(frame: Frame) -> bool:
    """Whether it gives a lever's change, and only asks what comes of it: "should we cut it 5%?"."""
    if frame.all("GOAL", "BEST") or frame.find(_TARGET):
        return False
    if frame.all("SPLIT") and not frame.find("SPLIT (OVER|IN) (<relative>|<date>|NUMBER)"):
        return False
    change = (
        "(INPUT|<direction>) MEASURE? (TO|BY|AT)? <quantity> (?!SPAN|<measure>)|<quantity>"
        " <direction>? INPUT"
    )
    return bool(
        frame.find(f"{change}|LEVEL|STOP|FACTOR", after="(?!COMPARE|UNIT|NUMBER|BETWEEN) ANY")
    )


def _unnamed(frame: Frame, is_all: bool, bounded: list[str]) -> list[str]:
    vocabulary = frame.vocabulary
    levers = vocabulary.spec.named("lever")
    if is_all:
        levers = vocabulary.spending or vocabulary.spec.amounts or levers
    if is_all or len(levers) == 1 or frame.all("LEVERS"):
        return levers
    if bounded := [name for name in bounded if name in levers]:
        return bounded
    doubt = Unclear(frame.setting.whole, say("does not say which levers may move"), levers)
    return choose(doubt, [levers, *([name] for name in levers[:2])] if levers else [])
