"""A sentence that asks for more than a what-if. Its reader takes the words of its own kind.

The rest must be an outcome and some rows, which the grammar reads as it would in any question.
"""

from typing import Any

from cfaas.language.choices import choose
from cfaas.language.meaning import Meaning, Setting
from cfaas.language.names import members_of
from cfaas.language.patterns import Sentence
from cfaas.language.tokens import Token, Unclear
from cfaas.messages import say
from cfaas.schemas.searches import Kind

Read = tuple[Kind, dict[str, Any]] | None
"""A kind of request and its fields. None if the sentence is of another kind."""

ROWS = ("outcome", "where", "window", "when", "aggregate")
AHEAD = (*ROWS, "horizon", "assume", "outlook", "within", "ignore")
_ASKING = (
    "ASK|WOULD|SHOULD|TRY|COUNT|WHICH|EFFECT|FUTURE|LOST|BUDGET|MEASURE|CHANNELS|LEVERS|TOO"
    "|ONLY|OVERALL|JUDGED|BETTER|UNUSUAL|EXPLORE|DIFFERENCE"
)
_LEADS_ON = (
    "(ARTICLE|ALL|EACH|EVERY|EXCEPT|NOT|<noun>)* (<date>|<relative>|<opens_quantity>|MEMBER|LEVEL"
    "|INPUT|CALENDAR|SPAN|ALL_YEAR|COMPARE|UNIT|ANCHOR)|LABEL"
)


class Frame(Sentence):
    def __init__(self, tokens: list[Token], setting: Setting) -> None:
        super().__init__(tokens)
        self.setting, self.vocabulary = setting, setting.vocabulary

    def take_levers(self) -> list[str]:
        """Those that are named with no value or test, and so are the subject."""
        named: list[str] = []
        tested = "MEASURE? IS? (COMPARE|OVER|BETWEEN|AT|TO|OF)? (<quantity> (?!SPAN)|LEVEL)"
        for token in self.all("INPUT"):
            rest = Sentence(self.tokens[self.index(token) :])
            is_bare = not rest.find("INPUT", after="START", before=tested)
            if self.vocabulary.role(token.value) == "lever" and (is_bare or self._is_dated(rest)):
                named += members_of(token.value)
                self.replace([token], [])
        return list(dict.fromkeys(named))

    def _is_dated(self, rest: Sentence) -> bool:
        """Whether its number is a year, as in 电视2024年 or "TV of 2024"."""
        years = self.setting.clock.years if self.setting.clock else range(0)
        number = rest.find("NUMBER", after="START INPUT MEASURE? OF?", before="(?!<measure>)")
        return bool(number) and number[0].value in years

    def take_groups(self, lead: str = "EACH|EVERY|PER|BY|GROUP") -> list[str]:
        """The columns of "for each store" and "by store and product"."""
        for token in self.all("INPUT"):
            is_kind = self.vocabulary.kind(token.value) != "number"
            if (
                is_kind
                and self.vocabulary.role(token.value) != "lever"
                and token in self.find("INPUT", after=lead)
            ):
                token.kind = "LABEL"
        run = self.take_all(f"({lead})+ LABEL (AND LABEL)*", before="(?!MEMBER)")
        return [token.value for token in run if token.kind == "LABEL"]

    def rest(self, idle: str, allowed: tuple[str, ...], is_ahead: bool = False) -> dict[str, Any]:
        """The fields of what is left. `idle` is the kinds that only restate the request."""
        self.take_all(f"{_ASKING}|{idle}")
        for token in self.all("WHO"):
            token.kind = "WHERE"
        self.take_all(
            "ROWS|THING|LABEL",
            before="END|COMMA|TO|OUTCOME",
            after="(?!EACH|EVERY|GROUP|BY|PER|INPUT|LEVEL|MEMBER) ANY",
        )
        self.take_all(
            "THING|ROWS",
            after="(?!<place>|MEMBER|INPUT|LEVEL|EACH|EVERY|GROUP|BY|PER) ANY",
            before="(?!<opens_quantity>|OVER|COMPARE|WITH)",
        )
        self.take_all(
            "<place>|TO|FROM|BY|WITH|THAT|IF|ARTICLE|IS|THIS", before=f"(?!{_LEADS_ON}|BETWEEN)"
        )
        self.take_all(
            "TO|BY",
            after="(?!<date>|<ends_quantity>|CALENDAR) ANY",
            before="<relative>|CALENDAR|MEMBER",
        )
        self.take_all("GROUP|BY|USING", before="(SUM|MEAN)? OUTCOME|<stop>")
        self.take_all("WHERE|WHEN|DASH", before="(SUM|MEAN)? OUTCOME (?!IS? COMPARE)|<stop>")
        self.take_all("AND|OR|COMMA", before="<stop>|OR")
        self.take_all("AND|OR|COMMA", after="START")
        fields = Meaning(self.tokens, self.setting, is_ahead).fields
        for name in [name for name in fields if name not in allowed]:
            reason = say("gives '{field}', which this kind of request does not take", field=name)
            if name in ("intervention", "versus", "without"):
                raise Unclear(self.setting.whole, reason)
            choose(Unclear(self.setting.whole, reason), [None])
            del fields[name]
        return fields

    def outcome(self, fields: dict[str, Any]) -> str:
        """The one that `fields` names, or else will."""
        if known := self.setting.asked.outcome or fields.get("outcome"):
            return str(known)
        finals = self.vocabulary.finals
        if len(finals) > 1:
            doubt = Unclear(self.setting.whole, say("does not name one outcome"), finals)
            fields["outcome"] = choose(doubt, finals)
        return str(fields.get("outcome") or finals[0])
