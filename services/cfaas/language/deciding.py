"""Reads "what is best?", "what would it take?" and "what could we do?"."""

from dataclasses import replace
from typing import Any

from cfaas.language.amounts import formula_name
from cfaas.language.choices import choose
from cfaas.language.frames import AHEAD, Frame
from cfaas.language.names import goals_of, members_of
from cfaas.language.patterns import Sentence, joined
from cfaas.language.phrases import quantity_of
from cfaas.language.tokens import Token, Unclear
from cfaas.language.units import figure_of, rounded
from cfaas.messages import say

Read = tuple[str, dict[str, Any]] | None
_IDLE = "BEST|GOAL|NEED|SPLIT|SET|CHANGE|USE|MOST|TARGET|RANK|MATCH|RATE|JUDGED"
_SIGNS = {"gt": ">=", "gte": ">=", "lt": "<=", "lte": "<="}
_OPPOSITES = {">=": "<=", "<=": ">="}
_HOW_MUCH = ("多少", "多大", "是否", "会不会", "有没有", "是不是")
_TARGET = "OUTCOME (RATE|TO|AT|OF|UP|DOWN|SET|TARGET|IS|WOULD|NEED)+ <quantity>|<quantity> (IN|OF)? OUTCOME"
_KEEPING = "(WHEN|WITH|AND|IF|ASSUME)* USE?"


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
            f"{_KEEPING} NOT? NUMBER? (EACH|EVERY|ALL)? (CHANNELS|LEVERS|INPUT)? WOULD? NOT? (USE? CHANGE (EACH|EVERY|ALL)? (CHANNELS|LEVERS|INPUT)? BY? NOT? COMPARE|(EACH|EVERY|ALL)? (CHANNELS|LEVERS)? IN) BY? NUMBER PERCENT (OF CURRENT)?"
        )
    ):
        own["max_change"] = rounded([t.value for t in run if t.kind == "NUMBER"][-1] / 100)
    relative = _take_relative_bound(frame)
    target = _take_target(frame)
    bounded, rules = _take_constraints(frame)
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
    budget, is_shared = _take_budget(frame), bool(frame.all("SPLIT"))
    frame.take_all("(EACH|EVERY|ALL|BETWEEN|IN)+", before="CHANNELS|LEVERS|INPUT (AND|COMMA) INPUT")
    is_all = bool(frame.all("CHANNELS")) or is_shared or budget is not None
    levers = frame.take_levers() or _unnamed(frame, is_all, bounded)
    if loose:  # "The best discount, no more than 20%."
        if len(named := after_loose or levers) != 1:
            raise Unclear(joined(loose), say("does not say which variable it means"), levers)
        rules += _rules(loose, named[0], loose[0].kind == "NOT", frame)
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
    change = "(INPUT|<direction>) MEASURE? (TO|BY|AT)? <quantity> (?!SPAN|<measure>)|<quantity> <direction>? INPUT"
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


def _figure(run: list[Token], column: str, frame: Frame) -> float:
    said = Sentence(run).find("<quantity>")
    return figure_of(quantity_of(said), column, joined(said), frame.vocabulary)


def _take_target(frame: Frame) -> float | None:
    """As in "to reach sales of 5,000" and "get churn down to 5%". The outcome stays."""
    if not frame.all("NEED", "TARGET", "ASK", "WOULD", "WHICH"):
        return None
    after = "(TARGET|SET|OF|TO|AT|IS|UP|DOWN|RATE|USE|WOULD|NEED)+"
    run = frame.find(f"OUTCOME {after} <quantity>", before="(?!SPAN|NUMBER)")
    run = run or frame.find(
        "(TARGET|SET|USE|YIELD|TO|IN) ARTICLE? <quantity> (IN|OF)? (SUM|MEAN)? OUTCOME"
    )
    run = (
        run
        or frame.find("<quantity> OUTCOME", after="WOULD")
        or frame.find("<quantity> OF ROWS TO OUTCOME")
    )
    if not run:
        return None
    outcome = next(token for token in run if token.kind == "OUTCOME")
    if (
        run[0] is outcome
        and {"UP", "DOWN"} & {t.kind for t in run}
        and "TO" not in {t.kind for t in run}
    ):
        raise Unclear(joined(run), say("is a step, and a target is a level of the outcome"))
    frame.replace(run, [token for token in run if token.kind in ("SUM", "MEAN", "OUTCOME")])
    frame.take_all("<direction>", before="(SUM|MEAN)? OUTCOME")
    return _figure(run, outcome.value, frame)


def _take_relative_bound(frame: Frame) -> list[str]:
    """As in "the price must stay at least 20% above cost"."""
    run = frame.find(
        f"{_KEEPING} INPUT (NEED|USE|IS|SHOULD|NOT)* (COMPARE NUMBER PERCENT)? COMPARE INPUT"
    )
    if not run:
        return []
    words = Sentence(run)
    (name, other), tests = (token.value for token in words.all("INPUT")), words.all("COMPARE")
    sign = _SIGNS.get(tests[0].value, "")
    if not sign or (words.all("NOT") and len(tests) > 1):
        raise Unclear(joined(run), say("is not understood where it stands"))
    way = 1 if tests[-1].value in ("gt", "gte") else -1
    factor = "".join(f"{1 + way * share.value / 100:.12g} * " for share in words.all("NUMBER"))
    is_named_again = sum(token.value == name for token in frame.all("INPUT")) > 1
    frame.replace(run, [] if is_named_again else words.all("INPUT")[:1])
    sign = _OPPOSITES[sign] if words.all("NOT") else sign
    return [f"{formula_name(name)} {sign} {factor}{formula_name(other)}"]


def _take_constraints(frame: Frame) -> tuple[list[str], list[str]]:
    """The variables that are bounded, and the bounds: "keeping the price under $5"."""
    bounded: list[str] = []
    rules: list[str] = []
    bound = (
        "(COMPARE|OVER) <quantity>|(BETWEEN|FROM) <quantity> (AND|TO) <quantity>|<quantity> OR_SO"
    )
    says = "(MEASURE|BUDGET|RATE|IS|USE|NEED|WOULD|SHOULD|NOT|UP|DOWN|SET|AT|IN)*"
    for token in frame.all("INPUT", "OUTCOME"):
        at, name = frame.index(token), token.value
        run = Sentence(frame.tokens[at:]).find(
            f"ANY {says} ({bound})", after="START", before="(?!SPAN)"
        )
        if (
            not run
            or frame.vocabulary.role(name) not in ("lever", "outcome")
            or len(members_of(name)) > 1
        ):
            continue
        is_denied = any(t.kind == "NOT" for t in [*run, *frame.tokens[max(at - 2, 0) : at]])
        is_subject = token.kind == "INPUT" and sum(t.value == name for t in frame.all("INPUT")) == 1
        is_subject &= bool(Sentence(frame.tokens[:at]).find("ASK|BEST|WHICH", before="END"))
        frame.replace(run, [token] if is_subject else [replace(token, kind="BOUNDED")])
        frame.take(f"{_KEEPING} NOT? (USE|UP|DOWN|SET)? (SUM|MEAN)? BOUNDED")
        rules += _rules(run, name, is_denied, frame)
        bounded.append(name)
    return bounded, rules


def _rules(run: list[Token], name: str, is_denied: bool, frame: Frame) -> list[str]:
    spec, words = frame.vocabulary.spec, Sentence(list(run))
    term = formula_name(name)
    if name in frame.vocabulary.spending or spec.variables[name].aggregate == "sum":
        term = f"sum({term})"
    elif spec.variables[name].role == "outcome":
        term = f"mean({term})"
    signs = [_SIGNS.get(token.value, "") for token in words.all("COMPARE", "OVER", "OR_SO")]
    signs += ["<="] * len(words.all("CAPACITY"))
    if "" in signs or (is_denied and not signs):
        raise Unclear(joined(run), say("is not understood where it stands"))
    signs = [_OPPOSITES[sign] if is_denied else sign for sign in signs] or [">=", "<="]
    return [
        f"{term} {sign} {_figure(words.take('<quantity>'), name, frame):.12g}" for sign in signs
    ]


def _take_budget(frame: Frame) -> float | None:
    vocabulary = frame.vocabulary
    if not (amounts := vocabulary.spending or vocabulary.spec.amounts):
        return None
    lead = "(WITH|IF|ASSUME|USE|SUM|BUDGET|MEASURE|OF|IS|ARTICLE|ONLY|NOT|COMPARE|AT|TO)*"
    for token in frame.all("UNIT", "NUMBER"):
        at = frame.index(token)
        said = Sentence(frame.tokens[at:]).find(
            "<quantity>", after="START", before="(?!SPAN|PERCENT|<date>|NUMBER|CHANNELS)"
        )
        if not said or (quantity := quantity_of(said)).form != "plain":
            continue
        near = {one.kind for one in frame.tokens[max(at - 3, 0) : at + len(said) + 1]}
        is_year = not quantity.unit and len(said) == 1 and 1900 < quantity.value < 2100
        if is_year or not (quantity.unit or near & {"BUDGET", "SPLIT", "MEASURE"}):
            continue
        frame.replace(said, [joined(said, "BUDGETED")])
        taken = frame.take(f"{lead} BUDGETED (SUM|BUDGET)*")
        if any(one.kind == "COMPARE" and one.value in ("gt", "gte") for one in taken) != any(
            one.kind == "NOT" for one in taken
        ):
            raise Unclear(joined(taken), say("is not understood where it stands"))
        return _figure(said, amounts[0], frame)
    return None
