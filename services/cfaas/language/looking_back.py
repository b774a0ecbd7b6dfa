"""Reads "why?", "what did it return?" and "how good are the forecasts?"."""

from typing import Any

from cfaas.language.choices import choose
from cfaas.language.frames import AHEAD, ROWS, Frame, Read
from cfaas.language.patterns import joined
from cfaas.language.periods import CalendarClock, earlier, needed, usual_horizons
from cfaas.language.phrases import quantity_of
from cfaas.language.tokens import Token, Unclear
from cfaas.messages import say

_MOVED = "WHY|BETTER|WHAT_HAPPENED|UP|DOWN|CHANGE|EXTREME|UNUSUAL|ROI|USE|MOST|BEST|SET|JUDGED"


def explanation(frame: Frame) -> Read:
    if not (frame.all("WHY") or _is_puzzled(frame)):
        return None
    if forecast := frame.all("FORECAST", "FUTURE"):
        raise Unclear(forecast[0], say("needs the id of the forecast, as 'answer'"))
    # The size of the gap is measured, so a figure for it adds nothing.
    frame.take_all(
        "BY? (<quantity>|FRACTION)", after="<direction>", before="(?!SPAN|<date>|OF <date>)"
    )
    frame.take_all("<quantity>", after="(?!<date>|<place>|<relative>) ANY", before="<direction>")
    other = _take_reference(frame)
    fields = frame.rest(_MOVED, ROWS)
    clock, setting = frame.setting.clock, frame.setting
    if clock and not ({"window", "when"} & fields.keys() or other or setting.asked.window):
        doubt = Unclear(setting.whole, say("does not say which period is to be explained"))
        choose(doubt, [None])
        last = str(clock.last.date()) if isinstance(clock, CalendarClock) else clock.last
        fields["window"] = {"start": last}
    if against := _against(Frame(other, setting), fields):
        fields["against"] = against
    return "explanation", fields


def _is_puzzled(frame: Frame) -> bool:
    """ "What happened?" and "was anything unusual?" ask why, unless something is supposed."""
    is_asked = frame.find("WHAT_HAPPENED", after="START|COMMA|AND") or frame.find("UNUSUAL")
    how = [token for token in frame.all("WOULD") if token.value == "how"]  # 怎么涨了
    has_moved = how and frame.setting.is_past and frame.all("UP", "DOWN")
    return bool(is_asked or has_moved) and not frame.all("IF", "INPUT", "LEVEL", "ANCHOR")


def _take_reference(frame: Frame) -> list[Token]:
    """The words after "than" or "compared with", or those that 相比 closes."""
    if run := frame.take("(AND|VERSUS) ((?!AND|COMMA) ANY)+? COMPARED"):
        return run[1:-1]
    if run := frame.take("BETWEEN (MEMBER|LEVEL) ROWS? AND (MEMBER|LEVEL) ROWS?"):
        at = next(at for at, token in enumerate(run) if token.kind == "AND")
        frame.tokens += run[1:at]
        return run[at + 1 :]
    moved = frame.find(
        "FROM (<date>|NUMBER)+ TO",
        after="(UP|DOWN|CHANGE|WHY) (<place>? OUTCOME)?",
        before="<date>|NUMBER",
    )
    reason = say("could be one period, or two to compare")
    if moved and choose(Unclear(joined(moved), reason), ["two", "one"]) == "two":
        frame.replace(moved, [])
        return moved[1:-1]
    ends = "COMMA|DASH WHY|END|UP|DOWN|WHY|OUTCOME|ASK|WOULD"
    run = frame.take(
        f"(THAN|VERSUS|COMPARE) (?!<quantity> (?!<date>|SPAN|<stop>))((?!{ends}) ANY)+",
        after="(?!INPUT) ANY (?!IS)",
    )
    return run[1:] or frame.take_all("PRIOR")


def _against(other: Frame, fields: dict[str, Any]) -> dict[str, Any]:
    clock, window = other.setting.clock, fields.get("window", {})
    other.take_all("CURRENT|UNUSUAL|MEAN")
    if (
        prior := other.take(
            "<place>? (MATCH|UNCHANGED)? (SPAN|ROWS)? OF? (PRIOR|LAST_YEAR|YEARS_AGO|LAST"
            " SPAN|ARTICLE? SPAN BEFORE) (PRIOR|UNCHANGED|MATCH)?",
            before="END",
        )
        if "start" in window
        else []
    ):
        spans = [token.value for token in prior if token.kind in ("PRIOR", "SPAN") and token.value]
        is_yearly = any(token.kind in ("LAST_YEAR", "YEARS_AGO") for token in prior)
        timeline = needed(clock, prior[0])
        try:
            back = earlier(window, timeline, "y" if is_yearly else next(iter(spans), None))
        except (ValueError, OverflowError):
            raise Unclear(joined(prior), say("is no time on this table's timeline")) from None
        return other.rest(_MOVED, ("where",)) | {"window": back}
    if others := other.take("OTHER (ROWS|LABEL|THING)?"):
        chosen = fields.get("where", {})
        if len(chosen) != 1 or isinstance(test := next(iter(chosen.values())), dict):
            raise Unclear(others[0], say("does not say which rows are meant"))
        return other.rest(_MOVED, ("window",)) | {"where": {next(iter(chosen)): {"ne": test}}}
    if (
        "start" in window
        and other.find("MONTH|QUARTER|DATE")
        and not other.find("NUMBER|YEARS_AGO|LAST_YEAR")
    ):
        date = other.find("MONTH|QUARTER|DATE")[0]  # "In May 2024 than in April."
        if date.kind != "DATE" or "year" not in date.value:
            year = joined([date], "YEAR", int(str(window["start"])[:4]))
            other.replace([date], [date, year])
    against = other.rest(_MOVED, ("where", "window", "when")) if other.tokens else {}
    # "Why is A worse than B this month?" says the month of both.
    for name in [name for name in ("window", "when") if name in against and name not in fields]:
        if against.keys() & fields.keys():
            fields[name] = against.pop(name)
    if "where" in against and "window" in against and "where" not in fields:
        fields["where"] = against.pop("where")
    if "where" in against:  # Each field replaces the question's, so other filters are repeated.
        against["where"] = fields.get("where", {}) | against["where"]
    return against


def contribution(frame: Frame) -> Read:
    for token in frame.find("PERCENT", before="CHANGE ((?!COMMA) ANY)* PER PERCENT"):
        token.kind = "ROI"
    one_more = frame.find(
        "UP MEASURE? NUMBER UNIT|(ARTICLE|NUMBER|EACH|EVERY|NEXT) UP UNIT|(UP|NEXT) UNIT (?!NUMBER)"
    )
    is_marginal = one_more and all(t.value == 1 for t in one_more if t.kind == "NUMBER")
    if is_marginal and set(frame.vocabulary.spending) & {t.value for t in frame.all("INPUT")}:
        frame.replace(one_more, [joined(one_more, "ROI")])
    if (
        not frame.all("ROI")
        or frame.all("WHY")
        or frame.find(
            "IF|<quantity> <joiner> <quantity>|<direction> BY? NUMBER PERCENT|NUMBER PERCENT INPUT"
        )
    ):
        return None
    if frame.find("(WHICH|WHO) (ROWS|LABEL)|WHO"):
        return None
    frame.take_all("ARTICLE|NUMBER", before="UP? UNIT", after="PER|EACH|EVERY|ROI|UP|ON|FROM|IN")
    frame.take_all("(PER|EACH|EVERY|NEXT|LAST|GROUP) UP? (UNIT|NUMBER UNIT)|UP UNIT")
    frame.take_all("(EACH|EVERY|PER|BY|GROUP|ALL)+", before="CHANNELS|LEVERS|INPUT|MEASURE")
    frame.take_all("(NEXT|LAST) UNIT")
    is_of_channels = bool(frame.all("CHANNELS"))
    levers = frame.take_levers() or frame.vocabulary.spending * is_of_channels
    if conditions := frame.find("INPUT", before="<stop>|ROI|OUTCOME|ON OUTCOME"):
        raise Unclear(
            conditions[0],
            say("is no lever, so it has no return"),
            frame.vocabulary.spec.named("lever"),
        )
    idle = (
        "ROI|BEST|MOST|EXTREME|UP|DOWN|YIELD|USE|CHANGE|CONTRAST|VERSUS|RATE|RANK|SUM|ALL|PER"
        " (?!LABEL|SPAN)|OR"
    )
    frame.take_all("PERCENT|UNIT", after="(?!NUMBER|TENS|MAGNITUDE) ANY", before="(?!NUMBER)")
    is_elasticity = any(cue.value for cue in frame.all("ROI"))
    fields = frame.rest(idle, AHEAD)
    demand = [
        name
        for name in frame.vocabulary.called("units")
        if frame.vocabulary.role(name) == "outcome"
    ]
    if is_elasticity and len(demand) == 1:  # With no outcome named, it is that of demand.
        fields.setdefault("outcome", demand[0])
    return "contribution", fields | ({"levers": levers} if levers else {})


def backtest(frame: Frame) -> Read:
    cues = frame.all("ACCURACY")
    is_judged = frame.all("FORECAST") and frame.find(
        "JUDGED|BEST|(VERSUS|WITH|TO|THAN) (CURRENT|WHAT_HAPPENED)"
    )
    if not (cues or is_judged) or frame.all("WHY"):
        return None
    clock, fields = (
        needed(frame.setting.clock, (cues or frame.all("FORECAST"))[0]),
        dict[str, Any](),
    )
    if frame.take_all(
        "IF? WOULD? KNOWN (INPUT|LEVERS|THING|AND|CURRENT|MEASURE|IS)*|(WITH|USING|USE|ASSUME)"
        " CURRENT (INPUT|LEVERS|THING|AND|MEASURE)+"
    ):
        fields["known"] = True
    elif run := frame.take(
        "(USING|USE|WITH) (INPUT|LEVERS|THING|MEASURE) (INPUT|LEVERS|THING|MEASURE|AND|THAT)*"
    ):
        doubt = Unclear(joined(run), say("is not understood where it stands"))
        fields["known"] = choose(doubt, [True, False])
    if run := frame.take(
        "<place>? (RECENT|LAST)? (NUMBER|TENS)+ (RECENT|LAST|CURRENT)? (ORIGINS|TIMES)"
    ):
        fields["origins"] = int(quantity_of([t for t in run if t.kind in ("NUMBER", "TENS")]).value)
    span = "(NUMBER|TENS|ARTICLE)* DASH? SPAN"
    run = frame.take(f"NEXT FORECAST? {span}|{span} (AHEAD|FORECAST)|AHEAD OF? {span}")
    run = run or frame.take("PER SPAN")
    run = run or frame.take(span, after="(?!RECENT|LAST|THIS|NUMBER|TENS) ANY")
    if run:
        count = [token for token in run if token.kind in ("NUMBER", "TENS")]
        unit = next(token.value for token in run if token.kind == "SPAN")
        try:
            fields["horizon"] = clock.length(quantity_of(count).value if count else 1, unit)
        except ValueError:
            raise Unclear(joined(run), say("is no time on this table's timeline")) from None
    elif not frame.setting.asked.horizon:
        doubt = Unclear(frame.setting.whole, say("does not say how far ahead"))
        fields["horizon"] = choose(doubt, usual_horizons(clock))
    frame.take_all("MEAN", before="FORECAST? ACCURACY")
    frame.take_all("NUMBER", after="ACCURACY")
    idle = (
        "WHAT_HAPPENED|ACCURACY|JUDGED|FORECAST|BEST|USE|AHEAD|ORIGINS|UP|DOWN|CURRENT|RATE"
        "|CONTRAST|VERSUS|THAN"
    )
    frame.take_all("IN? RECENT", before="(?!NUMBER|SPAN|TENS)")
    return "backtest", frame.rest(idle, ("outcome", "where", "when", "aggregate")) | fields
