"""Takes out words such as "only" and "in total", which qualify a phrase and join none.

Each is a mark at its place in the sentence. `meaning.py` gives it its effect, or refuses it.
"""

from dataclasses import dataclass
from typing import Any

from cfaas.language.choices import leave_out
from cfaas.language.patterns import Sentence, joined
from cfaas.language.phrases import quantity_of
from cfaas.language.tokens import Token, Unclear
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say

_MARKS = ("ONLY", "OVERALL", "COUNT", "RATE", "EXTREME", "QUANTILE", "LOST")
_TO_AMOUNT = "(OF|MEASURE|ARTICLE|UP|DOWN|TO|BY|SET|USE|IS|ON|IN|CHANGE)*"
_IN_CLAUSE = "((?!COMMA|AND|IF|ASK|WOULD|START|END|WITH) ANY)"


@dataclass(frozen=True)
class Passing:
    """ "Pass half of it on to the price"."""

    share: float
    named: list[str]


def take_marks(sentence: Sentence, vocabulary: Vocabulary) -> list[Token]:
    for token in sentence.take_all("EXTREME", before="INPUT"):
        leave_out(Unclear(token, say("is not understood where it stands")))
    marks = [*_as_they_are(sentence)] if sentence.all("LAST_LEVEL") else []
    marks += (
        [*_passing(sentence), *_outlook(sentence)]
        if sentence.all("PASS", "LAST_YEAR", "YEARS_AGO")
        else []
    )
    marks += _reinvesting(sentence, vocabulary)
    if sentence.all("SUM"):
        totals = sentence.take_all(
            "ARTICLE? SUM OF?", before=f"{_TO_AMOUNT} (<quantity> (?!SPAN)|INPUT)"
        )
        totals += sentence.take_all(
            "SUM", after="<ends_quantity> (<place>? INPUT)? MEASURE?", before="(?!OUTCOME)"
        )
        marks += [joined([word], "TOTAL") for word in totals if word.kind == "SUM"]
    if vocabulary.spec.ending and (run := _within(sentence)):
        marks.append(
            joined(
                run,
                "WITHIN",
                (run[1].value, run[2].value) if run[1].kind == "NUMBER" else (1, run[-1].value),
            )
        )
    marks += sentence.all(*_MARKS)
    sentence.tokens = [token for token in sentence.tokens if token.kind not in _MARKS]
    return marks


def _within(sentence: Sentence) -> list[Token]:
    """For entities that end: "within 12 months", "in their first year", 12个月内."""
    sentence.take("IN|OVER", before="FIRST")
    if run := sentence.take("(IN|OVER|FIRST) (NUMBER|ARTICLE) SPAN|FIRST SPAN"):
        return [run[0], joined(run, "NUMBER", run[1].value if len(run) > 2 else 1), run[-1]]
    run = sentence.find("NUMBER SPAN", after="(?!<relative>) ANY", before="(?!AHEAD)")
    if run:
        sentence.replace(run, [])
    return run and [run[0], *run]


def _outlook(sentence: Sentence) -> list[Token]:
    """ "The same as last year", "repeat last year's spend", 和去年一样."""
    year, what = "(LAST_YEAR|YEARS_AGO)", "(MEASURE|ALL|INPUT)*"
    keep = "(USE|SET|IS|MEASURE|ALL|INPUT|AT|ON)*"
    run = sentence.find(
        f"(IF|ASSUME|WITH)? {keep} ((MATCH|REPEAT|UNCHANGED) {what} IN? {year} {what}"
        f"|(AND|GROUP) {year} {what} MATCH {what}|AT {year} {what}|{year} MEASURE REPEAT?)"
    )
    if not run or not sentence.all("NEXT", "FUTURE", "FORECAST"):
        return []
    if any(token.kind == "YEARS_AGO" and token.value != 1 for token in run):
        return []
    sentence.replace(run, [])
    return [joined(run, "OUTLOOK", [token.value for token in run if token.kind == "INPUT"])]


def _reinvesting(sentence: Sentence, vocabulary: Vocabulary) -> list[Token]:
    """ "Cut TV by a fifth and put it into search"."""
    if len({t.value for t in sentence.all("INPUT")} & set(vocabulary.spending)) != 2:
        return []
    verbs = (
        "(USE|SET|CHANGE|MEASURE|BUDGET|ALL|OVERALL|OF_IT|THAT|SAVED|OWN_VERB|UP (?=BUDGET|SAVED))"
    )
    run = sentence.take(
        f"<joiner>+ {verbs}+ (TO|IN|ON) INPUT MEASURE?", before="END|COMMA|ASK|WOULD|IN"
    )
    return (
        [joined(run, "PASS", Passing(-1, [t.value for t in run if t.kind == "INPUT"]))]
        if run
        else []
    )


def _as_they_are(sentence: Sentence) -> list[Token]:
    """ "If every lever stays at its latest level"."""
    run = sentence.take(
        "(IF|ASSUME|WITH)? USE? (ALL|EVERY|EACH|OVERALL)* LEVERS? USE? (AT|ON)? LAST_LEVEL"
    )
    return [joined(run, "AS_THEY_ARE")] if run else []


def _passing(sentence: Sentence) -> list[Token]:
    if sentence.find("PASS ((?!COMMA) ANY)* WITH ARTICLE? <quantity>"):  # Both sizes are given.
        sentence.take_all("PASS")
    if not (run := sentence.take(f"AND? {_IN_CLAUSE}* PASS {_IN_CLAUSE}*")):
        return []
    clause, share = Sentence(list(run)), 1.0
    if said := clause.take("<quantity>|FRACTION"):
        quantity = quantity_of(said)
        if quantity.form not in ("percent", "fraction"):
            raise Unclear(joined(said), say("is not a share, such as half or 50%"))
        share = quantity.value / (100 if quantity.form == "percent" else 1)
    named: list[Any] = [token.value for token in clause.take_all("INPUT")]
    clause.take_all("AND|PASS|OF_IT|OF|ON|TO|IN|ALL|ROWS|UP|THROUGH|THIS|THAT|WITH|IS|OVERALL")
    if clause.tokens:
        raise Unclear(clause.tokens[0], say("is not understood where it stands"))
    return [joined(run, "PASS", Passing(share, named))]
