"""Pairs each variable with its verb and its value, whatever their order in the clause."""

from dataclasses import dataclass, field

from cfaas.language.phrases import Amount, Clause, Levels, Quantity
from cfaas.language.tokens import Token, Unclear
from cfaas.language.vocabulary import Vocabulary

WEAK_VERBS = (None, "OWN_VERB", "SET", "CHANGE")
DIRECTIONS = ("UP", "DOWN")
_VERBS = {*WEAK_VERBS, *DIRECTIONS, "STOP", "MULTIPLY", "DIVIDE", "MATCH"}
_VERBS |= {"DISCOUNT", "UNCHANGED"}
_SUBJECTS = ("INPUT", "OUTCOME", "LEVELS", "ANCHORS")
_CONTENT = {*_SUBJECTS, *_VERBS, "AMOUNT", "TEST", "REFERENCE", "WOULD", "EFFECT"}
_MOODS = {"IF": "IF", "WITH": "IF", "ASSUME": "ASSUME", "WHEN": "WHEN", "WHERE": "WHERE"}


@dataclass(eq=False)
class Part:
    """A clause with its subordinate clauses. Scope said in a part belongs first to that part."""

    link: str | None
    statements: list["Statement"] = field(default_factory=list)
    asides: list[Token] = field(default_factory=list)

    def says(self, *kinds: str) -> list[Token]:
        return [aside for aside in self.asides if aside.kind in kinds]


@dataclass(eq=False)
class Statement:
    """What is said of one variable or anchor: a change, a filter, or that it is asked for."""

    part: Part
    clause: Clause
    mood: str | None
    """IF, ASSUME, WHEN, WHERE, ASK, or none."""
    is_versus: bool
    slots: dict[str, Token] = field(default_factory=dict)
    """The phrases, in the order said."""
    target: str = ""
    verb: str | None = None
    amount: Amount | None = None
    levels: Levels | None = None
    tests: dict[str, Quantity] = field(default_factory=dict)
    reference: str | None = None
    anchors: list[str] = field(default_factory=list)
    denial: str | None = None
    """NOT, EXCEPT or IGNORE."""
    is_placed: bool = False
    """After a preposition: "on holidays"."""
    describes_rows: bool = False
    """Beside a noun: "rural customers"."""
    partner: "Statement | None" = None
    """The statement that it shares a verb or value with."""

    @property
    def start(self) -> int:
        return min(phrase.start for phrase in self.slots.values())

    @property
    def end(self) -> int:
        return max(phrase.end for phrase in self.slots.values())

    @property
    def has_value(self) -> bool:
        return bool(self.amount or self.levels or self.tests or self.anchors)

    @property
    def is_rebate(self) -> bool:
        form = self.amount and self.amount.quantity.form
        return self.verb == "DISCOUNT" or form == "rebate"

    def runs(self, *slots: str) -> bool:
        """Whether all of these were said, in this order."""
        return tuple(slot for slot in self.slots if slot in slots) == slots

    @property
    def link(self) -> str | None:
        return self.clause.link.kind if self.clause.link else None


class _ClauseReader:
    def __init__(self, template: Statement, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.part, self.clause = vocabulary, template.part, template.clause
        self.mood, self.is_versus = template.mood, template.is_versus
        self.statements = [template]
        self.open = template

    def read(self) -> list[Statement]:
        phrases = self.clause.phrases
        for index, phrase in enumerate(phrases):
            previous = phrases[index - 1].kind if index else None
            rest = phrases[index + 1 :]
            if phrase.kind in _SUBJECTS:
                self._subject(phrase, phrases[:index], rest)
            elif phrase.kind in _VERBS:
                self._verb(phrase, rest)
            elif phrase.kind in ("NOT", "EXCEPT", "IGNORE"):
                self._denial(phrase, rest)
            elif phrase.kind in ("AMOUNT", "TEST"):
                self._value(phrase)
            elif phrase.kind == "REFERENCE":
                self._reference(phrase)
            elif phrase.kind == "OF_ITSELF":
                self.open.slots["itself"] = phrase
            else:
                self._aside(phrase, previous)
        return [statement for statement in self.statements if statement.slots]

    def _begin(self) -> Statement:
        self.open = Statement(self.part, self.clause, self.mood, self.is_versus)
        self.statements.append(self.open)
        return self.open

    def _is_state(self, column: str) -> bool:
        return self.vocabulary.kind(column) != "number"

    def _stands_alone(self) -> bool:
        target = self.open.target
        is_outcome = self.vocabulary.role(target) == "outcome"
        return is_outcome or self._is_state(target) or self.open.has_value

    def _leads_on(self, rest: list[Token], *kinds: str) -> bool:
        """Whether the next thing said is a new subject, which a verb or denial then belongs to."""
        following = next((phrase for phrase in rest if phrase.kind in _CONTENT), None)
        if following is None or following.kind not in kinds or not self._stands_alone():
            return False
        return bool(self.open.target or self.open.anchors) and _column(following) != self.open.target

    def _subject(self, phrase: Token, before: list[Token], rest: list[Token]) -> None:
        column, statement = _column(phrase), self.open
        following = rest[0] if rest else None
        is_state = phrase.kind != "OUTCOME" and self._is_state(column)
        is_adjective = bool(
            is_state
            and column
            and self.vocabulary.role(column) != "lever"
            and following
            and following.kind in ("INPUT", "OUTCOME")
            and _column(following) != column
        )
        is_numeric = bool(statement.amount or statement.verb in DIRECTIONS)
        is_taken = bool(statement.anchors or (statement.target and statement.target != column))
        if is_adjective and (statement.verb or statement.amount) and not is_taken:
            # "Cut holiday prices": the verb waits for the next variable.
            waiting, statement = statement, self._begin()
            self.open = waiting
        elif (
            is_taken
            or (statement.levels and phrase.kind == "LEVELS")
            or (is_state and is_numeric and not statement.target and phrase.kind == "LEVELS")
            or (phrase.kind == "OUTCOME" and statement.is_rebate)
        ):
            waiting, statement = statement, self._begin()
            if is_state and waiting.target and not self._is_complete(waiting):
                self.open = waiting  # "Raise the price on holidays by 10%."
        if not statement.target:
            leading = [other.kind for other in before if other.kind not in ("NOT", "ALL", "EXCEPT")]
            statement.is_placed = leading[-1:] == ["IN"]
        statement.describes_rows |= is_adjective
        statement.slots.setdefault("target", phrase)
        statement.slots.setdefault(phrase.kind, phrase)
        statement.target = column
        if phrase.kind == "LEVELS":
            statement.levels = phrase.value
        elif phrase.kind == "ANCHORS":
            statement.anchors = phrase.value

    def _is_complete(self, statement: Statement) -> bool:
        is_input = statement.target and self.vocabulary.role(statement.target) != "outcome"
        is_settled = statement.has_value or statement.denial or statement.verb == "STOP"
        return bool(not is_input or is_settled or self._is_state(statement.target))

    def _verb(self, phrase: Token, rest: list[Token]) -> None:
        verb, held = phrase.kind, self.open.verb
        leads_to = ("INPUT", "LEVELS", "ANCHORS", *(["OUTCOME"] if verb in DIRECTIONS else []))
        is_numeric = verb not in (*WEAK_VERBS, "STOP", "UNCHANGED")
        agree = verb in WEAK_VERBS or held in WEAK_VERBS or {verb, held} <= {"DOWN", "DISCOUNT"}
        has_next_amount = bool(self.open.amount and held and rest and rest[0].kind == "AMOUNT")
        if (
            not (agree or verb == held)
            or has_next_amount
            or self._leads_on(rest, *leads_to)
            or (is_numeric and (self._is_state(self.open.target) or self.open.tests))
        ):
            self._begin()
        if self.open.verb in (None, "OWN_VERB") or verb not in WEAK_VERBS:
            self.open.verb = "DISCOUNT" if self.open.verb == "DISCOUNT" else verb
        self.open.slots.setdefault("verb", phrase)
        if verb in DIRECTIONS:
            self.open.slots.setdefault("direction", phrase)

    def _denial(self, phrase: Token, rest: list[Token]) -> None:
        if [other.kind for other in rest[:1]] == ["IN"] and len(_content(rest)) > 1:
            raise Unclear(phrase, "could deny either the change or its place")
        is_settled = self.open.amount or self.open.tests
        if self.open.denial or is_settled or self._leads_on(rest, *_SUBJECTS, *_VERBS - {None}):
            if self.open.denial or is_settled or any(p.kind in _SUBJECTS for p in rest):
                self._begin()
        self.open.denial = phrase.kind
        self.open.slots["denial"] = phrase

    def _value(self, phrase: Token) -> None:
        is_plain = phrase.kind == "AMOUNT" and phrase.value.quantity.form == "plain"
        if self.open.has_value or (self._is_state(self.open.target) and not is_plain):
            self._begin()
        if phrase.kind == "AMOUNT":
            self.open.amount = phrase.value
        else:
            self.open.tests = phrase.value
        self.open.slots["value"] = phrase

    def _reference(self, phrase: Token) -> None:
        lead, column = phrase.value
        statement = self.open
        if "reference" in statement.slots or (lead in DIRECTIONS and statement.verb not in (*WEAK_VERBS, lead)):
            raise Unclear(phrase, "is not understood where it stands")
        if lead in DIRECTIONS:
            statement.verb = lead
        elif lead != "THAN_NAME" and not statement.target:  # "Add 500 to TV."
            statement.target, statement.slots["target"] = column, phrase
            return
        statement.reference, statement.slots["reference"] = column, phrase

    def _aside(self, phrase: Token, previous: str | None) -> None:
        self.part.asides.append(phrase)
        if phrase.kind in ("WOULD", "EFFECT"):
            if self._stands_alone() and "OUTCOME" not in self.open.slots:
                self._begin()
            self.mood = self.open.mood = "ASK" if not self.open.slots or "OUTCOME" in self.open.slots else self.open.mood
        elif phrase.kind in ("ROWS", "THING") and previous in ("INPUT", "LEVELS", "TEST"):
            described = next(s for s in reversed(self.statements) if s.slots)
            described.describes_rows |= phrase.kind == "ROWS" or described.is_placed
            if described is self.open and described.describes_rows and self._stands_alone():
                self._begin()
        elif phrase.kind == "AT_TIMES":
            self.open.mood = "WHEN"
            self._begin()
        elif phrase.kind == "COMPARED":
            for statement in self.statements:
                statement.is_versus = True
            self.is_versus = False
            self._begin()


def _column(phrase: Token) -> str:
    if phrase.kind == "LEVELS":
        return str(phrase.value.column)
    return phrase.value if phrase.kind in ("INPUT", "OUTCOME") else ""


def _content(phrases: list[Token]) -> list[Token]:
    return [phrase for phrase in phrases if phrase.kind in _SUBJECTS]


def read_parts(clauses: list[Clause], vocabulary: Vocabulary) -> list[Part]:
    parts: list[Part] = []
    mood, is_versus = None, False
    statements: list[Statement] = []
    for clause in clauses:
        link = clause.link.kind if clause.link else None
        if not parts or link not in ("WHEN", "WHERE", "VERSUS"):
            parts.append(Part(link))
        if link == "ASK":
            mood = "ASK"
        elif link not in ("AND", "VERSUS"):
            mood = _MOODS.get(link or "")
        is_versus = link == "VERSUS" or (is_versus and (link == "AND" or not statements))
        template = Statement(parts[-1], clause, mood, is_versus)
        statements = _ClauseReader(template, vocabulary).read()
        if clause.link and link == "VERSUS" and not statements and clause.phrases:
            raise Unclear(clause.link, "compares rows, and only changes can be compared")
        parts[-1].statements += statements
    return parts
