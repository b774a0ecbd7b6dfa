"""Reads "who should get it?" and "who responds most?"."""

from typing import Any

from cfaas.language.changes import off_level
from cfaas.language.choices import choose
from cfaas.language.deciding import goal_for, take_goal
from cfaas.language.frames import AHEAD, ROWS, Frame, Read
from cfaas.language.idioms import as_what_if
from cfaas.language.meaning import Meaning
from cfaas.language.patterns import Sentence, joined
from cfaas.language.phrases import quantity_of
from cfaas.language.tokens import Token, Unclear
from cfaas.messages import say

_WHO = (
    "(WHICH|ASK) OF? (?!LABEL MEMBER)(MEMBER|LEVEL)? (ROWS|LABEL|THING) ((AND|PER) LABEL)*"
    "|WHICH INPUT ROWS|WHO"
)
_MOST_IN_RULES = 50
"""A column with more levels names the rows themselves, and makes no rule."""
_RANKED = "MOST|BEST|EXTREME|RANK|RESPOND"


def _take_who(frame: Frame) -> list[Token]:
    """ "Who" opens a question only where no noun stands before it."""
    for token in frame.all("WHO"):
        if frame.index(token) and frame.tokens[frame.index(token) - 1].kind in ("ROWS", "LABEL"):
            token.kind = "WHERE"
    return frame.find(_WHO)


def policy(frame: Frame) -> Read:
    who = _take_who(frame) or frame.find(
        "WHEN|WHERE", after="START|COMMA", before="IS? (SHOULD|WORTH)"
    )
    frame.take_all("AND (WHEN|WHERE|WHO) (SHOULD)? NOT", before="<stop>")
    cue = frame.find("SHOULD|TARGET|GOAL|WORTH|CAPACITY|WHO USE")
    change = frame.find("IF? <direction> INPUT BY? NUMBER|NUMBER PERCENT INPUT")
    is_asked = who and cue and not change
    is_capped = frame.all("TARGET") and frame.find("TOP")
    if not (
        is_asked or is_capped or frame.find("RULES", after="(?!LEVEL|INPUT|MEMBER|CURRENT) ANY")
    ):
        return None
    own: dict[str, Any] = {}
    named = [token.value for token in who if token.kind in ("INPUT", "LABEL")]
    if by := [
        name for name in named if len(frame.vocabulary.columns[name].levels) <= _MOST_IN_RULES
    ]:  # "Which age groups?"
        own["using"] = by
    frame.tokens = [
        t
        for t in frame.tokens
        if not any(t is w and t.kind not in ("MEMBER", "LEVEL") for w in who)
    ]
    if run := frame.take(
        "(EXTREME|COMPARE|CAPACITY)* (NUMBER DASH? DEPTH+|DEPTH (OF|TO|AT)? NUMBER)"
    ):
        own["depth"] = int(next(token.value for token in run if token.kind == "NUMBER"))
    lead = "(IF|WITH|AND|ASSUME|WOULD|ONLY|USE|TARGET|BUDGET|IN|TO|COMPARE|TOP|SET|CAPACITY|OF|IS)*"
    caps = (
        "(ONLY|TOP|COMPARE|CAPACITY|BUDGET|WHICH|WITH|USE|TARGET) (USE|TARGET|IN|TO|OF|IS"
        "|INPUT|CHANGE|SET|WOULD|LEVEL)*"
    )
    said = frame.find(
        "<quantity>", after=f"(?!INPUT|ROWS|IS) ANY {caps}", before="(?!SPAN|NUMBER|OR_SO)"
    )
    said = said or frame.find("NUMBER", before="CAPACITY")
    if said:
        frame.replace(said, [joined(said, "CAPPED")])
        frame.take(f"{lead} CAPPED (OF? ROWS)?")
    if run := frame.take_all(
        "(USING|BY|GROUP|USE) ONLY? (INPUT|LABEL) (<joiner>+ (INPUT|LABEL))*",
        before="(?!<opens_quantity>|OVER|COMPARE)",
    ):
        named = [token for token in run if token.kind in ("INPUT", "LABEL")]
        levers = [token for token in named if frame.vocabulary.role(token.value) == "lever"]
        frame.tokens += levers
        if using := [token.value for token in named if token not in levers]:
            own["using"] = using
    frame.take_all(_WHO)
    options = [
        token.value
        for token in frame.all("LEVEL")
        if frame.vocabulary.role(token.value[0]) == "lever"
    ]
    frame.tokens = [t for t in frame.tokens if t.kind != "LEVEL" or t.value not in options]
    lever = _one_lever(frame, [*frame.take_levers(), *(column for column, _ in options)])
    if options:
        levels = [off_level(lever, frame.vocabulary)] * (len(options) == 1)
        own["options"] = [
            one for one in [*levels, *(level for _, level in options)] if one is not None
        ]
    way = take_goal(frame)
    fields = frame.rest(
        (
            f"{_RANKED}|TARGET|RULES|USE|WORTH|WHO|OR|RATE|USING|SET|CHANGE|CAPACITY|WHERE"
            " (?!INPUT)|UP|DOWN"
        ),
        ROWS,
    )
    if said:
        own["capacity"] = _capacity(said, fields, frame)
    own |= {"lever": lever, "goal": goal_for(frame, way, fields)}
    return "policy", fields | own


def _capacity(said: list[Token], fields: dict[str, Any], frame: Frame) -> int:
    quantity = quantity_of(said)
    if quantity.form == "percent" and fields.keys().isdisjoint({"where", "window", "when"}):
        return int(frame.vocabulary.rows * quantity.value / 100)
    if quantity.form != "plain" or quantity.unit or quantity.value % 1:
        raise Unclear(joined(said), say("is not a number of rows"))
    return int(quantity.value)


def _one_lever(frame: Frame, named: list[str]) -> str:
    levers = list(dict.fromkeys(named)) or frame.vocabulary.spec.named("lever")
    if len(levers) == 1:
        return levers[0]
    levers.sort(key=lambda name: frame.vocabulary.kind(name) == "number")
    return choose(Unclear(frame.setting.whole, say("does not name one lever"), levers), levers)


def effects(frame: Frame) -> Read:
    rank = frame.find(
        "(RANK|TOP NUMBER) (ALL|EACH|EVERY)? (MEMBER|LEVEL)? (ROWS|LABEL) ((AND|PER)"
        " LABEL)*|NUMBER ROWS"
        " (?=WHO|WHERE|WITH|MOST|THAT)"
    )
    who, is_of_people = _take_who(frame), frame.setting.clock is None
    each = (
        frame.find("(EACH|GROUP|PER|IN EVERY) ROWS")
        if is_of_people
        and (frame.all("EFFECT", "RESPOND", "ROI") or frame.find("GROUP ROWS"))
        and not frame.all("MEAN")
        else []
    )
    each = each or frame.find("INDIVIDUAL ROWS?")
    if frame.all("WHY") or not (rank or (who and frame.find(f"{_RANKED}|EFFECT|ROI")) or each):
        return None
    own: dict[str, Any] = {"per": per} if (per := frame.take_groups()) else {}
    run = who or rank or each
    own |= (
        {"per": [t.value for t in run if t.kind == "INPUT"]} if Sentence(run).all("INPUT") else {}
    )
    frame.replace(run, [token for token in run if token.kind in ("MEMBER", "LEVEL")])
    if per := [token.value for token in run if token.kind == "LABEL"]:
        own["per"] = per
    if top := [
        t for t in [*run, *frame.take("TOP NUMBER", before="(?!PERCENT)")] if t.kind == "NUMBER"
    ]:
        reason = say("asks for the top rows, and effects come for all rows, to be sorted")
        choose(Unclear(top[0], reason), [None])
    frame.take_all("WHO|WHERE|THAT|WITH", after="START")
    frame.take_all("COMPARE|ROWS|OR_SO", before="END|COMMA")
    frame.take_all(f"{_RANKED}|ROI|INDIVIDUAL|WHICH|EFFECT|WOULD|ASK|SHOULD|COUNT|RATE|LOST")
    frame.take_all(
        "<direction>",
        after="START|OUTCOME|ROWS|<place>|BY|IS",
        before="(?!INPUT|BY|<opens_quantity>|TO <opens_quantity>)",
    )
    frame.take_all(
        "BY|TO|FROM|<place>", before="(?!<date>|<relative>|MEMBER|CALENDAR|<opens_quantity>|UNIT)"
    )
    if frame.find("<opens_quantity> (?!SPAN)|LEVEL|STOP|ARTICLE UP INPUT"):
        for token in frame.all("OUTCOME"):  # It is what is asked for, wherever it stands.
            frame.replace([token], [])
            frame.tokens += [joined([token], "ASK"), token]
        fields = Meaning(as_what_if(frame), frame.setting).fields
    else:
        lever = _one_lever(frame, frame.take_levers())
        fields = frame.rest("USE|UP|DOWN|CHANGE|RATE", AHEAD) | _on_and_off(lever, frame)
    if "intervention" not in fields:
        raise Unclear(
            frame.setting.whole, say("leads to no change"), frame.vocabulary.spec.named("lever")
        )
    return "effects", fields | own


def _on_and_off(lever: str, frame: Frame) -> dict[str, Any]:
    vocabulary = frame.vocabulary
    reason = say("does not say by how much {column} changes", column=lever)
    doubt, off = Unclear(frame.setting.whole, reason), off_level(lever, vocabulary)
    if vocabulary.kind(lever) == "number" or off is None:
        return {
            "intervention": {
                lever: {"scale": choose(doubt, [1.1, 0.9] * (vocabulary.kind(lever) == "number"))}
            }
        }
    levels = [level for level in vocabulary.columns[lever].levels if level != off]
    on = levels[0] if len(levels) == 1 else choose(doubt, levels)
    return {"intervention": {lever: {"set": on}}, "versus": {lever: {"set": off}}}
