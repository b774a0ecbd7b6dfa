"""Rewrites turns of phrase into the plain forms that the grammar reads."""

from cfaas.language.frames import Frame
from cfaas.language.patterns import Sentence, joined
from cfaas.language.periods import steps_in
from cfaas.language.tokens import Token
from cfaas.schemas.catalog import Column

_OPTION = "((?!COMMA|ASK|WHICH|OUTCOME|WOULD|END|START|OR|VERSUS) ANY)"
_EVERYDAY = {
    "WHO": ("WHERE", None),
    "WHICH": ("THAT", None),
    "WHAT_HAPPENED": ("CURRENT", None),
    "SHOULD": ("WOULD", "would"),
    "TARGET": ("USE", None),
    "BUDGET": ("MEASURE", None),
    "RESPOND": ("EFFECT", None),
    "USING": ("WITH", None),
    "FLOOR": ("LIMIT", "max"),
    "CAPACITY": ("LIMIT", "min"),
}
"""What the cue of another kind of request means in a what-if."""


def plain(sentence: Frame) -> None:
    """For a sentence of any kind."""
    _name_rows(sentence)
    for token in sentence.find("VERSUS", after="START"):
        token.kind = "CONTRAST" if token.text == "对比" else "VERSUS"
    clock = sentence.setting.clock
    if (run := sentence.find("FREE INPUT")) and sentence.vocabulary.kind(run[1].value) == "number":
        run[0].kind, run[0].value = "NUMBER", 0.0
    for token in sentence.find("SPAN", after="(?!<relative>) ANY NUMBER"):
        if token.value in ("s", "m") and not (clock and (steps_in(clock, 1, "h") or 0) > 1):
            token.kind = "UNIT"  # "A wait of 3 minutes."
    for token in sentence.find("FRACTION", before="MAGNITUDE"):  # "Half a million."
        token.kind = "NUMBER"
    sentence.take_all("<direction>", after="(WHEN|WHERE) INPUT", before="COMPARE <quantity>")
    for token in sentence.find("IN", before="NUMBER UNIT"):
        if token.text == "within":
            token.kind, token.value = "COMPARE", "lte"
    if not sentence.find("<opens_quantity> (?!SPAN)"):
        for token in sentence.find(
            "UP", before="(OF|FROM) ARTICLE? INPUT"
        ):  # "The uplift of a call."
            token.kind, token.value = "EFFECT", None
    if run := sentence.find("BOTH_WAYS (ARTICLE|USE)* INPUT"):
        kinds = ["WITH", "INPUT", "VERSUS", "NOT", "INPUT"]
        sentence.replace(run, [joined(run, kind, run[-1].value) for kind in kinds])
    if ages := sentence.find(
        "NUMBER (DASH|TO) NUMBER", after="(ROWS|WHO) IS? INPUT", before="(?!AMID|UNIT)"
    ):
        sentence.replace(ages, [*ages, joined(ages[-1:], "AMID")])  # "People aged 18-25."
    if run := sentence.find("IN NUMBER SPAN (SINCE|FROM)", before="<date>"):
        sentence.replace(run, [run[0], joined(run, "FIRST"), *run[1:3]])
    for token in sentence.find("COMPARE", after="OUTCOME", before="<stop>"):
        if token.text == "最多":
            token.kind, token.value = "EXTREME", "max"
    for token in sentence.find("THAN", after="AND ((?!COMMA) ANY)+", before="COMMA"):
        token.kind = "COMPARED"
    if (
        ages := sentence.find(
            "NUMBER <range> NUMBER UNIT", after="(?!BETWEEN|FROM) ANY", before="(?!AMID)"
        )
    ) and ages[-1].value == "y":
        sentence.replace(ages, [*ages, joined(ages[-1:], "AMID")])
    for run in iter(
        lambda: sentence.find("SIGN", after="NUMBER UNIT?", before="(?!NUMBER|UNIT NUMBER)"), []
    ):
        unit = sentence.take("SPAN|UNIT", after="NUMBER SIGN")  # "2+ years", "65+".
        sentence.replace(run, [*unit, joined(run, "OR_SO", "gte")] if run[0].value > 0 else [])
    for token in sentence.all("SIGN"):
        following = sentence.tokens[sentence.index(token) + 1 :][:3]
        kinds = [one.kind for one in following]
        is_before_word = kinds and kinds[0] not in ("NUMBER", "UNIT", "TENS", "FRACTION")
        is_listed = kinds[1:] == ["PERCENT", "INPUT"] and sentence.find(
            "ON|OFF|LEVEL", before="SIGN"
        )
        if token.value > 0 and (is_before_word or is_listed):
            token.kind = "AND"
    sentence.take_all("OF_IT", after="OUTCOME|MEASURE|COUNT")
    sentence.take_all(
        "<place>? THOSE (NUMBER? (SPAN|ROWS|LABEL|THING|CALENDAR)|NUMBER)?",
        before="(?!WITH|WHO|WHERE|COMPARE|OVER|IN|ON|THAT|CONCEPT|INPUT|LEVEL|NOT|USE|<opens_quantity>)",
    )
    for token in sentence.all("THOSE"):
        token.kind = "ROWS"
    sentence.take_all("ROWS", after="ROWS|LABEL")
    sentence.take_all(
        "(THIS|THAT|ARTICLE) (ROWS|THING)", after="OUTCOME <place>|OUTCOME FROM", before="<stop>"
    )
    one = sentence.find(
        "(IN|ON|AT|FROM) (ARTICLE|NUMBER)? (ROWS|THING|SPAN)",
        after="(EXTREME|MOST|TOP) ((?!COMMA) ANY)*",
        before="<stop>|IN|AT|<date>|LAST",
    )
    if one and all(token.value == 1 for token in one if token.kind == "NUMBER"):  # "In one day."
        sentence.replace(one, [joined(one, "PER"), one[-1]] if one[-1].kind == "SPAN" else [])
    sentence.take_all(
        "DOWN", after="OUTCOME|START|AND|COMMA", before="BY (LABEL|INPUT|SPAN) <stop>"
    )
    sentence.take_all("WOULD", after="IF")  # "If we'd known."
    sentence.take_all("<place>? THAT (SPAN|ROWS|LABEL|THING)", before="<stop>|WOULD")
    for token in sentence.find("FIRST", before="NUMBER (ROWS|LABEL|<stop>)"):
        token.kind = "TOP"
    for token in sentence.find("OUTCOME", before="ROWS OUTCOME"):  # "Converted users' spend."
        if levels := sentence.vocabulary.columns.get(token.value, Column(kind="number")).levels:
            token.kind, token.value = "MEMBER", (token.value, levels[-1])
    if not sentence.all("INPUT", "LEVERS", "CHANNELS", "WHO", "WHICH", "SPLIT", "FORECAST"):
        for token in sentence.find("BEST|MOST", before="(PER? SPAN <place>?)? OUTCOME"):
            token.kind, token.value = "EXTREME", "max"


def _name_rows(sentence: Sentence) -> None:
    """A level that describes people chooses rows: "move monthly customers onto yearly plans"."""
    if not sentence.all("LEVEL"):
        return
    while run := sentence.find(
        "LEVEL INPUT?", after="(?!USE|NOT) ANY", before="ROWS (?!LEVEL) ((?!END) ANY)* LEVEL"
    ) or sentence.find(
        "(FROM|ON|IN|WITH) ARTICLE? LEVEL INPUT?", after="ROWS", before="TO ARTICLE? LEVEL"
    ):
        level = next(token for token in run if token.kind == "LEVEL")
        rest = [token for token in run if token.kind == "INPUT" and token.value != level.value[0]]
        sentence.replace(run, [joined([level], "MEMBER", level.value), *rest])


def as_what_if(sentence: Sentence) -> list[Token]:
    """For a sentence in which no other kind of request was found."""
    _compare_options(sentence)
    sentence.take_all("NOT ONLY THOSE? (SPAN|ROWS)?", before="<stop>")
    for token in sentence.find(
        "WHERE",
        after="START|COMMA",
        before="(IS|WOULD|FUTURE)? (MEMBER|SUM|MEAN)* OUTCOME (?!IS? COMPARE)",
    ):
        token.kind = "ASK" if token.text == "where" else "WHERE"
    sentence.take_all("TRY|SPLIT (?=OVER|IN)|UNUSUAL|JUDGED|NEED|WORTH|INDIVIDUAL")
    sentence.take_all(
        "<direction> IS? OR (WOULD|IS)? <direction>", before="(?!BY|TO|<opens_quantity>)"
    )
    sentence.take_all("OR NOT", before="<stop>")
    sentence.take_all("GROUP|EACH", before="<stop>")
    sentence.take_all("AND|THAN|COMPARE|VERSUS", before="<stop>", after="<direction>")
    for token in sentence.find("TOP", before="(?!NUMBER|TENS)"):
        token.kind, token.value = "EXTREME", "max"
    if sentence.all("EXTREME"):  # "The busiest hour" is a row.
        for token in sentence.find(
            "SPAN", after="EXTREME|EXTREME OUTCOME (IN|ON|OF) ARTICLE?", before="(?!NUMBER)"
        ):
            sentence.replace([token], [joined([token], "PER"), token])
    for token in sentence.tokens:
        token.kind, token.value = _EVERYDAY.get(token.kind, (token.kind, token.value))
    for token in sentence.all("CHANNELS"):
        token.kind = "MEASURE"
    return sentence.tokens


def is_choice(sentence: Sentence) -> bool:
    """Whether it asks which of two named options does better."""
    asks = sentence.find(
        "WHICH (WOULD|IS|USE|YIELD|EFFECT|LEVERS|ON|IN|OUTCOME|NUMBER)*"
        " (UP|DOWN|BEST|MOST|JUDGED|BETTER)"
    )
    two = f"(LEVEL|<ends_quantity>|INPUT) COMMA? (OR|VERSUS|AND) {_OPTION}* (LEVEL|<ends_quantity>)"
    is_of_three = sentence.find("<quantity> (<joiner>+ <quantity>){2}")
    return bool(
        asks and sentence.find(two) and not is_of_three and not sentence.find("WHICH (ROWS|LABEL)")
    )


def _compare_options(sentence: Sentence) -> None:
    """ "A or B, which is better?" and "is A better than B?" are A against B."""
    if is_choice(sentence):
        which = sentence.find("WHICH (LEVERS|NUMBER)?")
        sentence.replace(which, [joined(which, "ASK"), joined(which, "WOULD", "would")])
        sentence.take_all("BEST|MOST")
        if (
            not sentence.all("VERSUS")
            and len(joins := sentence.all("OR") or sentence.all("AND")) == 1
        ):
            joins[0].kind = "VERSUS"
    if not sentence.all("IF", "WHERE", "WHEN", "VERSUS"):  # "Dow or BASF for output?"
        for token in sentence.find(
            "OR", after="START USE? LEVEL", before="LEVEL (?!OR|COMMA LEVEL)"
        ):
            token.kind = "VERSUS"
    if sentence.take_all("DIFFERENCE") and len({t.value for t in sentence.all("INPUT")}) < 2:
        pair = sentence.find(
            "AND",
            after="LEVEL INPUT?|PERCENT (INPUT|<direction>)*|INPUT TO? <quantity>",
            before="(ARTICLE|INPUT|<direction>)* (LEVEL|<quantity>)",
        )
        if pair and len(sentence.all("AND")) == 1:
            pair[0].kind = "VERSUS"
            sentence.take_all("BETWEEN")
    better = sentence.find("BETTER (<place> OUTCOME)? THAN")
    if better:
        sentence.replace(better, [*better[1:-1], joined(better[-1:], "VERSUS")])
    if (
        sentence.all("BETTER")
        and len(joins := sentence.all("OR")) == 1
        and not sentence.all("VERSUS")
    ):
        joins[0].kind = "VERSUS"
    sentence.take_all("BETTER")
    if run := sentence.find("CONTRAST WITH", after="(?!START) ANY"):
        sentence.replace(run, [joined(run, "VERSUS")])
    elif sentence.all("CONTRAST") and not sentence.all("VERSUS", "WITH"):
        pair = sentence.find(
            "AND|TO|OR",
            after="CONTRAST ((?!AND|TO) ANY)* (LEVEL INPUT?|<ends_quantity>)",
            before="INPUT? (LEVEL|<quantity>)",
        )
        for token in pair:
            token.kind = "VERSUS"
