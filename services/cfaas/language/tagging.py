"""Gives each small word its one role, from its neighbours, so that the grammar needs no guess.

"To" ends a range of dates, leads to a new value or leads to the outcome; 2024 is a year or a
budget. A rule's `after` and `before` are patterns over the kinds of the tokens on either side.
Rules run in order. One that gives a kind which the grammar lacks refuses the query.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from cfaas.language.patterns import pattern
from cfaas.language.tokens import Token

Test = Callable[[Token, range], bool]

_REACH = 30


@dataclass(frozen=True)
class TagRule:
    kinds: frozenset[str]
    becomes: str
    after: re.Pattern[str]
    before: re.Pattern[str]
    test: Test | None

    def holds(self, token: Token, left: list[str], right: list[str], years: range) -> bool:
        return bool(
            self.before.match(",".join(right) + ",")
            and self.after.search("," + ",".join(left) + ",")
            and (self.test is None or self.test(token, years))
        )


def _rule(
    kinds: str,
    becomes: str,
    after: str = "",
    before: str = "",
    test: Test | None = None,
) -> TagRule:
    left = re.compile(f",(?:{pattern(after)})$")
    return TagRule(frozenset(kinds.split()), becomes, left, re.compile(pattern(before)), test)


def _is_year(token: Token, _: range) -> bool:
    return re.fullmatch(r"(1[5-9]|2[01])[0-9]{2}", token.text) is not None


def _is_table_year(token: Token, years: range) -> bool:
    return _is_year(token, years) and int(token.value) in years


def _is_day(token: Token, _: range) -> bool:
    return token.text.isdigit() and 1 <= token.value <= 31


def _is_word(token: Token, _: range) -> bool:
    return token.text.isalpha()


def _means(value: str) -> Test:
    return lambda token, _: token.value == value


def _reads(*texts: str) -> Test:
    return lambda token, _: token.text in texts


_BARE = "(?!<measure>)"
_RULES = [
    # "Send" and "were" matter only as a variable's own verb: "stop TV and send email".
    _rule("USE", "OWN_VERB", before="INPUT|LEVEL"),
    _rule("USE", "OWN_VERB", after="INPUT MEASURE? IS?"),
    _rule("USE", "SKIP"),
    _rule("ON", "OWN_VERB", after="INPUT MEASURE? IS?", before="<stop>|IN|<relative>|WOULD"),
    # Articles, signs and currencies.
    _rule("ARTICLE", "PER", after="<ends_quantity>", before="SPAN"),
    _rule("ARTICLE", "NUMBER", before="UNIT (?!NUMBER)|POINTS|MAGNITUDE|PERCENT|SPAN"),
    _rule(
        "ARTICLE",
        "NUMBER",
        before="UP INPUT (?!OF|BY|<opens_quantity>|UNIT)",
        after="(?!<ends_quantity>) ANY",
    ),
    _rule("ARTICLE", "SKIP"),
    _rule("DASH", "SKIP", after="NUMBER", before="<measure>"),
    _rule("DASH", "SIGN", after="INPUT", before="NUMBER|UNIT"),
    _rule("UNIT", "UNIT_AFTER", after="<ends_quantity>"),
    _rule("UNIT", "CURRENCY", before="NUMBER"),
    _rule("UNIT_AFTER", "UNIT"),
    _rule("APIECE EACH", "SKIP", after="<ends_quantity>", before="(?!<noun>|SPAN|INPUT|NUMBER)"),
    _rule("MULTIPLY", "TIMES", after="NUMBER", before="(?!NUMBER|BY)"),
    _rule("TIMES", "MULTIPLY", after="INPUT|OUTCOME", before="NUMBER"),
    # Numbers that are parts of dates.
    _rule("NUMBER", "DAY", after="MONTH", before=_BARE, test=_is_day),
    _rule("NUMBER", "DAY", before="OF? MONTH", test=_is_day),
    _rule("NUMBER", "DAY", after="MONTH DAY <range>", before=_BARE, test=_is_day),
    _rule("NUMBER", "DAY", before="(<range>|AND) DAY OF? MONTH", test=_is_day),
    _rule("NUMBER", "YEAR", after="(<date>|ALL_YEAR) (OF|COMMA)?", before=_BARE, test=_is_year),
    _rule("NUMBER", "YEAR", before="<date>|<range> DATE", test=_is_year),
    _rule("NUMBER", "YEAR", after="IN|SINCE|THROUGH|BEFORE|AFTER", before=_BARE, test=_is_year),
    _rule("NUMBER", "YEAR", after="FROM|BETWEEN", before=_BARE, test=_is_table_year),
    _rule(
        "NUMBER",
        "YEAR",
        after=(
            "<ends_quantity> OFF|START|COMMA|IF|ASK|WOULD|OUTCOME|MEMBER|ANCHOR|ON|OVER|SPAN"
            "|SUM|MEAN|(ALL|SPAN) OF?"
        ),
        before="(?!<measure>|<direction>|ON)",
        test=_is_table_year,
    ),
    _rule("NUMBER", "YEAR", after="<date> (<range>|AND)", before=_BARE, test=_is_table_year),
    _rule("NUMBER", "YEAR", after="(IN|FROM) YEAR <range>", before=_BARE, test=_is_year),
    _rule(
        "NUMBER", "STEP", after="(IN|ON|FROM|SINCE|THROUGH|BEFORE|AFTER|<range>) SPAN", before=_BARE
    ),
    _rule("NUMBER", "STEP", after="STEP (<range>|AND)", before=_BARE),
    _rule(
        "SPAN", "SKIP", after="IN|ON|FROM|SINCE|THROUGH|BEFORE|AFTER|<range>", before="STEP|YEAR"
    ),
    _rule(
        "SPAN",
        "WEEK_OF",
        before="(OF|SINCE) <date>",
        after="(?!<relative>|NUMBER) ANY",
        test=_means("w"),
    ),
    _rule("SINCE", "SKIP", after="WEEK_OF"),
    _rule("SPAN", "SKIP", after="IN", before="OF MONTH", test=_means("mo")),
    _rule("OF", "SKIP", before="<date>"),
    _rule("COMMA", "SKIP", after="DAY|DATE", before="YEAR"),
    _rule(
        "TO",
        "SKIP",
        after="(?!<date>|NUMBER) ANY",
        before="(LAST|NEXT|THIS)? (<date>|SPAN)+ (SUM|MEAN|MEMBER)* OUTCOME",
    ),
    _rule("TO DASH", "THROUGH", before="(LAST|NEXT)? <date>"),
    _rule("AND", "THROUGH", after="BETWEEN <date>+", before="<date>"),
    _rule("AND OR", "ALSO_DATE", after="<date>", before="IN? <date>"),
    _rule("IN", "SKIP", after="ALSO_DATE"),
    _rule("FROM", "SINCE", before="(LAST|NEXT)? <date>|LAST SPAN"),
    _rule("ON", "ONWARD", after="SINCE <date>+", before="<stop>"),
    _rule("FIRST", "EARLIER", after="<date>", before="(?!NUMBER|SPAN)"),
    # 前三个月 is the first three months of a date, and on its own may be the last three.
    _rule("FIRST", "NO_DATES", after="(?!<date>) ANY", test=_reads("前")),
    _rule("LATER", "NEXT", after="(?!<date>) ANY", before="NUMBER SPAN"),
    _rule("LATER", "LATER_DATE", after="<date>|<ends_quantity> SPAN"),
    _rule("LATER", "COMMA"),
    _rule("IN OVER", "NEXT", before="NUMBER SPAN AFTER (?!<date>)"),
    _rule("FORECAST", "AHEAD", after="NUMBER SPAN"),
    _rule("FORECAST", "NEXT", before="NUMBER SPAN (?!AHEAD)"),
    _rule("AFTER", "WITH", before="(?!<date>|<relative>)"),
    _rule("ONWARD", "SKIP", after="(?!<date>|SPAN) ANY"),
    _rule("THIS", "SKIP", before="(?!SPAN|MONTH)"),
    _rule("NEXT", "FUTURE", before="(?!NUMBER|TENS|SPAN|<date>)"),
    # Comparisons, and changes that are measured from another variable.
    _rule("OVER", "COMPARE", after="(INPUT|ROWS) IS?", before="<opens_quantity>"),
    _rule("OVER", "COMPARE", before="<opens_quantity> (?!SPAN)"),
    _rule("OVER", "COMPARE", after="ROWS (WITH|WHERE|IN)+", before="<opens_quantity>"),
    _rule("OVER", "IN"),
    _rule("IN", "LASTING", before="NUMBER SPAN (?!AHEAD)"),
    _rule("AND", "UP_TO", after="BETWEEN <opens_quantity>+ <measure>*", before="<opens_quantity>"),
    _rule(
        "AND TO DASH", "UP_TO", after="<ends_quantity>", before="<opens_quantity>+ <measure>? AMID"
    ),
    _rule("AMID", "SKIP", after="<date>"),
    _rule("COMPARE", "WITH", after="OUTCOME <verb>? IS?", test=_reads("under")),
    _rule("COMMA", "SKIP", after="INPUT", before="<opens_quantity>|LEVEL|<verb>", test=_reads(":")),
    _rule("COMPARE", "BEYOND", before="CURRENT|INPUT"),
    _rule("CURRENT", "OF_ITSELF", after="<ratio> OF|FRACTION|TIMES|FACTOR"),
    _rule("CURRENT", "OF_ITSELF", after="TO|IS", before="INPUT? (NUMBER <ratio>|FRACTION|REBATE)"),
    _rule("VERSUS AND THAN", "SKIP", before="CURRENT (COMPARED|<stop>)"),
    _rule("COMPARED", "SKIP", after="CURRENT"),
    _rule("THAN FROM", "SKIP", before="CURRENT"),
    _rule("CURRENT", "UNCHANGED", after="AT|TO", before="<stop>"),
    _rule("CURRENT", "ITSELF", after="BEYOND"),
    _rule("CURRENT", "SKIP"),
    _rule("TO", "SKIP", before="OF_ITSELF"),
    _rule("AND", "UP", after="(TO|AT|IS) INPUT", before="<opens_quantity>", test=_reads("plus")),
    _rule("AND", "THAN", after="INPUT", before="INPUT MATCH"),
    _rule("THAN", "THAN_NAME", before="INPUT"),
    _rule("MATCH", "THAN_NAME", before="INPUT (?!TO|WITH)"),
    _rule("UNDERCUT", "BEYOND", before="INPUT"),
    _rule("WITH", "TO", after="MATCH INPUT", before="INPUT"),
    _rule("THAN", "VERSUS", before="OWN_VERB? LEVEL"),
    _rule("WITH", "VERSUS", after="CONTRAST (INPUT|LEVEL|<opens_quantity>) ANY? ANY? ANY?"),
    _rule("CONTRAST", "SKIP"),
    _rule("PERCENT", "SKIP", after="(?!NUMBER|TENS|AND_HALF|MAGNITUDE|FRACTION) ANY"),
    # Groups and lists.
    _rule("EACH", "SKIP", after="MEMBER ROWS?", before="<verb>"),
    _rule("BY", "GROUP", before="LABEL|SPAN|INPUT (?!<opens_quantity>|<verb>)"),
    _rule("BY", "GROUP", before="ROWS|THING"),
    _rule("GROUP", "TO", before="INPUT NUMBER (TIMES|PERCENT)"),
    _rule("EACH", "SKIP", before="UNIT|<direction>"),
    _rule("GROUP", "EACH", before="NUMBER SPAN"),
    _rule("GROUP", "SKIP", before="GROUP|EACH|PER|<opens_quantity>|SUM|MEAN|LEVEL"),
    _rule("PER", "EACH", after="INPUT MEASURE?|INPUT ANY? ANY? <ends_quantity>", before="ROWS"),
    _rule("PER", "MEAN", before="ROWS"),
    _rule("EACH EVERY GROUP", "EACH_ROW", before="ROWS|THING"),
    _rule("EVERY", "EACH"),
    _rule(
        "AND COMMA",
        "GROUP",
        after="GROUP (LABEL|INPUT|SPAN)",
        before="(LABEL|SPAN) (?!MEMBER)|INPUT (END|COMMA|IF|IN)",
    ),
    _rule("LABEL", "GROUPED", after="GROUP|PER|EACH"),
    _rule("WITH THAT", "WHERE", after="<noun>|(IN|ON|ALL) SPAN", before="(?!NOT ANCHOR)"),
    _rule("WHEN", "WHERE", after="(IN|ON|ALL) (<noun>|SPAN)"),
    _rule("THAT", "SKIP", test=_reads("that")),
    _rule("LABEL", "ROWS"),
    _rule("SPAN", "ROWS", after="IN|ON|ALL|LEVEL|INPUT|OR_SO|AMID", before="(?!NUMBER)"),
    _rule("SPAN", "AT_TIMES", after="COMPARE <opens_quantity>+ (PERCENT|UNIT)"),
    _rule("ROWS", "AT_TIMES", after="COMPARE <opens_quantity>+ <measure>?"),
    # "Larger stores" and 利润下降的门店 choose rows by something that no filter can say.
    _rule(
        "UP DOWN",
        "VAGUE",
        after="(?!ASK|WOULD|<ends_quantity>) ANY",
        before="(INPUT|OUTCOME)? (ROWS|THING)",
        test=_means("adjective"),
    ),
    _rule("UP DOWN", "VAGUE", after="OUTCOME", before="ROWS|THING"),
    _rule("NUMBER", "SKIP", after="MEMBER (AND|COMMA) MEMBER", before="ROWS", test=_is_word),
    _rule("ROWS", "UNKNOWN_ROWS", before="NUMBER (?!<measure>)", after="IN|ON|AT|EXCEPT"),
    _rule("ROWS", "SKIP", before="(IS|TO|OF)? NOT? MEMBER"),
    _rule("IS", "SKIP", before="NOT? MEMBER"),
    _rule("ROWS", "SKIP", after="MEMBER", before="(?!NUMBER)"),
    _rule("AND OR", "ALSO", after="MEMBER", before="MEMBER"),
    _rule("COMMA", "ALSO", after="MEMBER", before="MEMBER (<joiner>|ALSO|END)|AND MEMBER"),
    _rule("AND", "SKIP", after="MEMBER ALSO"),
    _rule("OR", "ALSO", after="LEVEL", before="LEVEL"),
    _rule("AND OR", "ALSO", after="ANCHOR", before="ANCHOR"),
    _rule("OR", "AND", after="ANCHOR", before="NOT ANCHOR"),
    _rule("OR", "AND", after="NOT INPUT MEASURE?", before="INPUT"),
    _rule("OR", "SKIP", after="<direction>", before="WOULD? <direction> <stop>"),
    _rule(
        "NOT",
        "EXCEPT",
        before="IN? MEMBER (ALSO MEMBER)* (?!ALSO|INPUT|LEVEL|ANCHOR|<verb>|<opens_quantity>)",
    ),
    _rule("AND", "EXCEPT", after="ALL ROWS", before="MEMBER", test=_reads("but")),
    _rule("AND COMMA WITH", "SKIP", before="EXCEPT"),
    _rule("IN ON AT", "SKIP", after="EXCEPT"),
    _rule("ASIDE", "SKIP", after="EXCEPT (LEVEL|INPUT)"),
    # Prepositions.
    _rule("OFF", "DOWN", after="<ends_quantity>", before="(YEAR|NUMBER)? INPUT"),
    _rule("OFF", "DISCOUNT", after="<ends_quantity>"),
    _rule("OFF", "STOP"),
    _rule("IS", "TO", before="SIGN NUMBER (?!PERCENT|POINTS)"),
    _rule("IS", "OWN_VERB", after="INPUT MEASURE?", before="<opens_quantity>"),
    _rule("IS", "SKIP"),
    _rule(
        "IF",
        "SKIP",
        after="INPUT",
        before="<verb>|<opens_quantity>|TO",
        test=_reads("如果", "要是"),
    ),
    _rule(
        "AT",
        "WITH",
        after="OUTCOME <verb>?",
        before="<opens_quantity>+ <measure>* (INPUT|DISCOUNT)",
    ),
    _rule("AT", "WITH", after="OUTCOME", before="CURRENCY"),
    _rule("AT", "SKIP", after="INPUT", before="SIGN NUMBER PERCENT"),
    _rule(
        "IN", "TO", after="CHANGE <opens_quantity>+ <measure>*", before="INPUT", test=_reads("给")
    ),
    _rule("TO", "WITH", after="EFFECT", before="<opens_quantity>|<direction>"),
    _rule("AT", "TO", before="<opens_quantity>"),
    _rule("OF", "SKIP", after="<direction> (IN|TO|ON) INPUT MEASURE?"),
    _rule("OF", "TO", after="INPUT MEASURE?", before="<opens_quantity>"),
    _rule("OF", "WITH", after="(EFFECT|ON) (SUM|MEAN)? OUTCOME?", before="(?!MEMBER)"),
    _rule("OF", "SHARE_OF", after="<ratio>", before="INPUT|ALL? (ROWS|THING|MEMBER)"),
    _rule("OF", "SKIP"),
    _rule("ROWS", "SKIP", after="INPUT (<verb>|TO|BY|MEASURE)* NUMBER"),
    _rule("ROWS THING", "SOME_ROWS", after="NUMBER|PERCENT|FRACTION"),
    _rule("ROWS THING", "SOME_ROWS", after="FACTOR", before="(?!INPUT)"),
    _rule("ON TO", "ASK", before="(SUM|MEAN|MEMBER)* OUTCOME"),
    _rule(
        "UP DOWN SET CHANGE", "SKIP", after="FROM (<opens_quantity>+ <measure>*|LEVEL)", before="TO"
    ),
    _rule("FROM", "FROM_VALUE", before="<opens_quantity>+ <measure>* TO|LEVEL INPUT? TO LEVEL"),
    _rule("INPUT", "SKIP", after="FROM_VALUE LEVEL", before="TO LEVEL"),
    _rule("FROM", "IN", before="MEMBER (?!TO)|INPUT|ALL|ROWS"),
    _rule("FROM BY", "WITH", before="<verb> (?!<stop>)|LEVEL"),
    _rule("FROM", "WITH", before="NUMBER|CURRENCY"),
    _rule("TO", "RANGE", after="MEMBER", before="MEMBER"),
    _rule("TO", "IN", before="MEMBER|ALL|ROWS|THING"),
    _rule("TO", "TO_NAME", before="INPUT"),
    _rule("MEASURE", "SKIP", after="TO", before="<opens_quantity>"),
    _rule("TO", "TO_VALUE", before="<opens_quantity>|LEVEL"),
    _rule("TO", "SKIP", before="<verb>|<stop>|WOULD|YIELD|NOT|THAN_NAME|BEYOND|MEASURE"),
    _rule("BY", "SKIP", before="<stop>|WOULD"),
    _rule("ON AT", "IN"),
    _rule("AHEAD", "SKIP", after="(?!SPAN) ANY"),
    _rule("DASH", "COMMA", before="(?!NUMBER|CURRENCY|MEMBER)"),
]


def tag(tokens: list[Token], years: range) -> list[Token]:
    """The tokens that carry meaning, each with its final kind. `years` are the table's."""
    tokens = [token for token in tokens if token.kind != "SKIP"]
    kinds = ["START", *(token.kind for token in tokens), "END"]
    for rule in _RULES:
        if rule.kinds.isdisjoint(kinds):
            continue
        for index, token in enumerate(tokens, start=1):
            if token.kind not in rule.kinds:
                continue
            left, right = kinds[max(index - _REACH, 0) : index], kinds[index + 1 :][:_REACH]
            if rule.holds(token, left, right, years):
                token.kind = kinds[index] = rule.becomes
        if rule.becomes == "SKIP":
            tokens = [token for token in tokens if token.kind != "SKIP"]
            kinds = [kind for kind in kinds if kind != "SKIP"]
    return tokens
