"""Pairs each variable with its verb and its value, whatever their order in the clause.

One statement is open at a time. A phrase fills one of its slots, or else begins the next.
"""

from cfaas.language.phrases import Clause
from cfaas.language.statements import DIRECTIONS, WEAK_VERBS, Part, Statement
from cfaas.language.tokens import Token, Unclear
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say

_ARITHMETIC = (*DIRECTIONS, "MULTIPLY", "DIVIDE", "MATCH", "DISCOUNT", "LIMIT")
_VERBS = (*_ARITHMETIC, "OWN_VERB", "SET", "CHANGE", "STOP", "UNCHANGED")
_SUBJECTS = ("INPUT", "OUTCOME", "LEVELS", "ANCHORS")
_DENIALS = ("NOT", "EXCEPT", "IGNORE")
_CONTENT = (*_SUBJECTS, *_VERBS, "AMOUNT", "TEST", "REFERENCE", "WOULD", "EFFECT")
_MOODS = {"WITH": "IF"} | {link: link for link in ("IF", "ASSUME", "WHEN", "WHERE", "ASK")}


def read_parts(clauses: list[Clause], vocabulary: Vocabulary) -> list[Part]:
    parts: list[Part] = []
    mood, is_versus = None, False
    statements: list[Statement] = []
    for clause in clauses:
        link = clause.link.kind if clause.link else ""
        if not parts or link not in ("WHEN", "WHERE", "VERSUS"):
            parts.append(Part(link, clause.link.start if clause.link else 0))
        if link not in ("AND", "VERSUS"):
            mood = _MOODS.get(link)
        is_versus = link == "VERSUS" or (is_versus and (link == "AND" or not statements))
        statements = _StatementReader(
            Statement(parts[-1], clause, mood, is_versus), vocabulary
        ).read()
        if clause.link and link == "VERSUS" and clause.phrases and not statements:
            raise Unclear(clause.link, say("compares rows, and only changes can be compared"))
        parts[-1].statements += statements
    return parts


def _column(phrase: Token) -> str:
    if phrase.kind == "LEVELS":
        return str(phrase.value.column)
    return phrase.value if phrase.kind in ("INPUT", "OUTCOME") else ""


class _StatementReader:
    def __init__(self, first: Statement, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.part, self.clause = vocabulary, first.part, first.clause
        self.mood, self.is_versus = first.mood, first.is_versus
        self.statements = [first]
        self.open = first

    def read(self) -> list[Statement]:
        phrases = self.clause.phrases
        for index, phrase in enumerate(phrases):
            before, rest = [other.kind for other in phrases[:index]], phrases[index + 1 :]
            if phrase.kind in _SUBJECTS:
                self._subject(phrase, before, rest)
            elif phrase.kind in _VERBS:
                self._verb(phrase, rest)
            elif phrase.kind in _DENIALS:
                self._denial(phrase, rest)
            elif phrase.kind in ("AMOUNT", "TEST"):
                self._value(phrase)
            elif phrase.kind == "REFERENCE":
                self._reference(phrase)
            elif phrase.kind == "OF_ITSELF":
                self.open.slots["itself"] = phrase
            else:
                self._aside(phrase, before)
        return [statement for statement in self.statements if statement.slots]

    def _begin(self) -> Statement:
        self.open = Statement(self.part, self.clause, self.mood, self.is_versus)
        self.statements.append(self.open)
        return self.open

    def _is_state(self, column: str) -> bool:
        """A binary or a category, which takes no arithmetic."""
        return self.vocabulary.kind(column) != "number"

    def _is_lever(self, column: str) -> bool:
        return self.vocabulary.role(column) == "lever"

    def _stands_alone(self) -> bool:
        """Whether the open statement would mean something if nothing more were said of it."""
        is_outcome = "OUTCOME" in self.open.slots
        return is_outcome or self._is_state(self.open.target) or self.open.has_value

    def _leads_on(self, rest: list[Token], *kinds: str) -> bool:
        """Whether the next thing said is another subject, which a verb then belongs to."""
        following = next((phrase for phrase in rest if phrase.kind in _CONTENT), None)
        if following is None or following.kind not in kinds or "target" not in self.open.slots:
            return False
        return self._stands_alone() and _column(following) != self.open.target

    def _subject(self, phrase: Token, before: list[str], rest: list[Token]) -> None:
        column, waiting = _column(phrase), self.open
        is_state = phrase.kind != "OUTCOME" and self._is_state(column)
        is_adjective = (
            is_state
            and self.vocabulary.role(column) != "lever"
            and any(p.kind in ("INPUT", "OUTCOME") and p.value != column for p in rest[:1])
        )
        # "Cut holiday prices" and "cut the price on holidays by 10%" pause for the holidays.
        is_unfinished = "target" in waiting.slots and not self._stands_alone()
        is_unfinished &= not (waiting.denial or waiting.verb == "STOP")
        awaits_subject = "target" not in waiting.slots and bool(waiting.verb or waiting.amount)
        pauses = (is_state and is_unfinished) or (is_adjective and awaits_subject)
        # In "a 5% cut for profit" the figure is not the outcome's.
        is_apart = (
            phrase.kind == "OUTCOME"
            and bool(waiting.amount)
            and (
                waiting.is_versus
                or (bool({"IN", "MEAN", "SUM"} & set(before[-2:])) and waiting.verb is None)
            )
        )
        statement = self._begin() if pauses or is_apart or not self._takes(phrase) else waiting
        statement.is_versus &= not is_apart
        if pauses:
            self.open = waiting
        if "target" not in statement.slots:
            leading = [kind for kind in before if kind not in ("ALL", "MEMBERS", *_DENIALS)]
            statement.is_placed = leading[-1:] == ["IN"]
            statement.slots["target"] = phrase
            # "For people on autopay" names rows, and "put people on autopay" does not.
            is_qualifier = leading[-3:] == ["IN", "ROWS", "IN"] or leading == ["ROWS", "IN"]
            statement.describes_rows |= (
                is_qualifier and statement.verb is None and self.mood != "IF"
            )
        statement.slots[phrase.kind] = phrase
        statement.target = column
        statement.describes_rows |= is_adjective
        if phrase.kind == "LEVELS":
            statement.levels = phrase.value
        elif phrase.kind == "ANCHORS":
            statement.anchors = phrase.value

    def _takes(self, subject: Token) -> bool:
        """Whether a subject belongs to the open statement."""
        statement, column = self.open, _column(subject)
        if "target" not in statement.slots:
            is_arithmetic = bool(statement.amount) or statement.verb in DIRECTIONS
            if subject.kind == "OUTCOME":
                return not statement.is_rebate
            return not (
                subject.kind == "LEVELS"
                and is_arithmetic
                and (statement.amount or self.mood == "ASK" or not self._is_lever(column))
            )
        is_again = subject.kind in statement.slots and (
            statement.has_value or self._is_state(column)
        )
        return column == statement.target and not is_again

    def _verb(self, phrase: Token, rest: list[Token]) -> None:
        verb, held = phrase.kind, self.open.verb
        amount = self.open.amount  # "A 10% price" still waits for its "cut".
        is_waiting = (
            amount
            and not held
            and not amount.marker
            and amount.quantity.form == "percent"
            and not amount.quantity.signed
        )
        leads_to = (
            "INPUT",
            "LEVELS",
            "ANCHORS",
            *["OUTCOME"] * (verb in DIRECTIONS and not is_waiting),
        )
        agrees = {verb, held} <= {"DOWN", "DISCOUNT"} or verb == held
        if (
            not (agrees or verb in WEAK_VERBS or held in WEAK_VERBS)
            or (self.open.amount and held and any(p.kind == "AMOUNT" for p in rest[:1]))
            or self._leads_on(rest, *leads_to)
            or (
                held and self.open.slots["verb"].value == "it"
                if "verb" in self.open.slots
                else False
            )
            or (verb in _ARITHMETIC and self._is_state(self.open.target))
            or self.open.tests
            or (
                self.open.amount
                and held
                and verb in DIRECTIONS
                and [p.kind for p in rest[:1]] == ["OUTCOME"]
            )
            or (phrase.value == "it" and self.open.slots)
        ):
            self._begin()
        held = self.open.verb
        if phrase.value == "it":
            self.open.mood = "IF"
        if held in (None, "OWN_VERB") or (verb not in WEAK_VERBS and held != "DISCOUNT"):
            self.open.verb = verb
        self.open.slots.setdefault("verb", phrase)
        if verb == "LIMIT":
            self.open.slots["verb"] = phrase
        if verb in DIRECTIONS:
            self.open.slots.setdefault("direction", phrase)

    def _denial(self, phrase: Token, rest: list[Token]) -> None:
        subjects = [other for other in rest if other.kind in _SUBJECTS]
        if len(subjects) > 1 and rest[0].kind == "IN":
            raise Unclear(phrase, say("could deny either the change or its place"))
        is_settled = self.open.denial or self.open.amount or self.open.tests
        if is_settled or (subjects and self._leads_on(rest, *_SUBJECTS, *_VERBS)):
            self._begin()
        self.open.denial, self.open.slots["denial"] = phrase.kind, phrase

    def _value(self, phrase: Token) -> None:
        is_plain = phrase.kind == "AMOUNT" and phrase.value.quantity.form == "plain"
        is_asked = phrase.kind == "TEST" and self.open.verb in DIRECTIONS  # "Lower among over-60s."
        if self.open.has_value or is_asked or (self._is_state(self.open.target) and not is_plain):
            self._begin()
        if phrase.kind == "AMOUNT":
            self.open.amount = phrase.value
        else:
            self.open.tests = phrase.value
        self.open.slots["value"] = phrase

    def _reference(self, phrase: Token) -> None:
        (lead, column), statement = phrase.value, self.open
        is_contrary = lead in DIRECTIONS and statement.verb not in (*WEAK_VERBS, lead)
        if is_contrary or "reference" in statement.slots:
            raise Unclear(phrase, say("is not understood where it stands"))
        if lead in ("TO_NAME", "SHARE_OF") and not statement.target:  # "Add 500 to TV."
            statement.target, statement.slots["target"] = column, phrase
            return
        statement.verb = lead if lead in DIRECTIONS else statement.verb
        statement.reference, statement.slots["reference"] = column, phrase

    def _aside(self, phrase: Token, before: list[str]) -> None:
        self.part.asides.append(phrase)
        if phrase.kind in ("WOULD", "EFFECT"):
            self._ask()
        elif phrase.kind in ("ROWS", "THING") and before[-1:] in (["INPUT"], ["LEVELS"], ["TEST"]):
            described = next(said for said in reversed(self.statements) if said.slots)
            described.describes_rows |= phrase.kind == "ROWS" or described.is_placed
            if described is self.open and described.describes_rows and self._stands_alone():
                self._begin()
        elif phrase.kind == "AT_TIMES":
            self.open.mood = "WHEN"
            self._begin()
        elif phrase.kind == "COMPARED":  # 与货架相比 marks the baseline after it is said.
            for statement in self.statements:
                statement.is_versus = True
            self.is_versus = False
            self._begin()

    def _ask(self) -> None:
        """From "would" or 会 on, the clause is about the answer."""
        self.mood = "ASK"
        if "OUTCOME" in self.open.slots or not (self.open.target or self.open.has_value):
            self.open.mood = "ASK"
        elif self._stands_alone():
            self._begin()
