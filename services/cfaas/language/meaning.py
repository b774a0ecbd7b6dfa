"""Assembles a query's clauses into the fields of a question."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from cfaas.language.acting import Acting
from cfaas.language.asking import aggregate_of, outcomes_of
from cfaas.language.breakdown import breakdown
from cfaas.language.changes import among, filter_of
from cfaas.language.choices import choose, leave_out
from cfaas.language.clauses import read_parts
from cfaas.language.ellipsis import restore
from cfaas.language.marks import take_marks
from cfaas.language.names import members_of
from cfaas.language.patterns import Sentence
from cfaas.language.periods import CalendarClock, Clock, place, usual_horizons
from cfaas.language.phrases import parse
from cfaas.language.roles import assign
from cfaas.language.scopes import Limit
from cfaas.language.statements import Statement
from cfaas.language.tagging import tag
from cfaas.language.tokens import Placed, Token, Unclear, the_one
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say
from cfaas.schemas.question import Question


@dataclass(frozen=True)
class Setting:
    """What a sentence is read against. `asked` settles what it may leave unsaid."""

    vocabulary: Vocabulary
    clock: Clock | None
    asked: Question
    whole: Token
    is_past: bool
    moods: list[Token]
    """Marks for the tense, and for the "does" and "did" of a question about what is so."""


class Meaning:
    """`fields` is what the tokens say. They are left as they were, for another reading."""

    def __init__(self, tokens: list[Token], setting: Setting, is_ahead: bool = False) -> None:
        self.vocabulary, self.clock, self.asked = setting.vocabulary, setting.clock, setting.asked
        vocabulary, self.is_ahead = self.vocabulary, is_ahead
        sentence = Sentence([Token(t.kind, t.value, t.start, t.end, t.text) for t in tokens])
        self.marks = marks = [*take_marks(sentence, vocabulary), *setting.moods]
        self.clauses = parse(tag(sentence.tokens, self.clock.years if self.clock else range(0)))
        self.parts = read_parts(self.clauses, vocabulary)
        restore([statement for part in self.parts for statement in part.statements], vocabulary)
        self.roles = roles = assign(self.parts, vocabulary, self.asked)
        self.limits, horizon = self._scope()
        named = outcomes_of(roles.outcomes, self.parts, vocabulary, self.asked.outcome)
        meant = [self.asked.outcome] if self.asked.outcome in vocabulary.spec.variables else named
        fields = {
            "outcome": next(iter(named), None),
            "also": named[1:],
            "horizon": horizon,
            "without": list(dict.fromkeys(roles.without)),
            "ignore": list(dict.fromkeys(roles.ignore)),
            "aggregate": aggregate_of(self.parts, marks, meant or vocabulary.finals, vocabulary),
            **breakdown(
                self.parts,
                roles.changes,
                self.clock,
                any(m.kind in ("EXTREME", "QUANTILE") for m in marks),
                vocabulary.spec.entities,
            ),
        }
        self.fields: dict[str, Any] = {name: value for name, value in fields.items() if value}
        for statement in roles.changes:
            self._check_is_a_cause(statement)
        acting = Acting(self.fields, self.parts, roles.changes, marks, vocabulary)
        acting.assemble(self.limits, any(self._is_to_come(limit) for limit in self.limits))
        self._read_marks()
        self._check_nouns()
        self._check_purpose()

    def _says(self, *kinds: str) -> list[Token]:
        return [aside for part in self.parts for aside in part.says(*kinds)]

    def _scope(self) -> tuple[list[Limit], int | str | None]:
        """The filters and windows, and the horizon."""
        limits = [
            Limit(
                statement.target, filter_of(statement, self.vocabulary), statement.part, statement
            )
            for statement in self.roles.filters
        ]
        is_ahead = self.is_ahead or bool(self._says("FUTURE", "FORECAST"))
        clock, is_supposed = self.clock, bool(self.roles.changes or self._says("WOULD"))
        is_supposed |= any(mark.kind == "EXPECTING" for mark in self.marks)
        if isinstance(clock, CalendarClock) and not is_supposed:
            clock = replace(clock, looks_back=True)
        horizons: list[tuple[int | str, Placed]] = []
        for part in self.parts:
            for said in part.says("MEMBERS"):
                test = among(said.value.values, said.value.excluded)
                limits.append(Limit(said.value.column, test, part, said))
            limits += [
                Limit(said.value[0], said.value[1], part, said) for said in part.says("CALENDAR")
            ]
            for said in part.says("PERIOD"):
                placed = place(said, clock, future=is_ahead)
                if any("all_year" in date.value for date in said.value.dates):
                    self.marks.append(Token("OVERALL", None, said.start, said.end))
                if not placed and len(self._says("PERIOD")) > 1:
                    choose(Unclear(said, say("needs its year")), [None])
                if "horizon" in placed:
                    horizons.append((placed["horizon"], said))
                elif placed:
                    limits.append(Limit(None, placed["window"], part, said))
        return limits, the_one(say("horizon"), horizons)

    def _is_to_come(self, limit: Limit) -> bool:
        start = limit.value.get("start") if limit.column is None else None
        if isinstance(self.clock, CalendarClock):
            return start is not None and start > self.clock.last.isoformat()
        return bool(self.clock and start is not None and start > self.clock.last)

    def _read_marks(self) -> None:
        for mark in self.marks:
            if mark.kind == "WITHIN":
                count, span = mark.value
                is_dated = self.clock is not None and not self.clock.is_step(1, span)
                self.fields["within"] = f"{count:g}{span}" if is_dated else count
            elif mark.kind == "AS_THEY_ARE":
                self.fields["outlook"] = "last"
            elif mark.kind == "OUTLOOK":
                named = {name for said in mark.value for name in members_of(said)}
                if named and not named >= set(self.vocabulary.spec.named("lever")):
                    choose(Unclear(mark, say("can be said only of all the levers")), [None])
                self.fields["outlook"] = "last_year"

    def _check_is_a_cause(self, statement: Statement) -> None:
        """To ask "would profit rise by 5%?" guesses at the answer, and must not set it."""
        spec, target = self.vocabulary.spec, statement.target
        if self.vocabulary.role(target) != "outcome":
            return
        is_cause = any(target in spec.causes_of(outcome) for outcome in spec.named("outcome"))
        asked = self.asked.outcome or self.fields.get("outcome")
        if statement.mood == "ASK" or target == asked or not is_cause:
            reason = say(
                "gives the outcome a value. Name a change, and the answer gives the outcome"
            )
            raise Unclear(statement, reason, spec.named("lever"))

    def _check_nouns(self) -> None:
        """General words are harmless only where they can mean nothing else."""
        is_excepting = any(
            "ne" in limit.value for limit in self.limits if isinstance(limit.value, dict)
        )
        if unsure := self._says("TOO" if is_excepting else "OTHER"):
            leave_out(Unclear(unsure[0], say("does not say which rows are meant")))
        role, kind = self.vocabulary.role, self.vocabulary.kind
        for clause in self.clauses:
            for one, other in pairwise(clause.phrases):
                is_owned = one.kind == "THING" and other.kind == "INPUT"
                if is_owned and role(other.value) == "condition":  # "The panels' temperature."
                    raise Unclear(
                        one,
                        say("may not mean {value}", value=other.value),
                        self.vocabulary.spec.variables,
                    )
        for part in self.parts:
            has_owner = any(
                said.anchors
                or (said.target and role(said.target) != "outcome")
                or kind(said.target) == "binary"
                for said in part.statements
            )
            if not has_owner and (measures := part.says("MEASURE")):
                names = self.vocabulary.spec.variables
                leave_out(Unclear(measures[0], say("names no variable"), names))

    def _check_purpose(self) -> None:
        """A forecast needs its span, and an "if" its change."""
        known = {name for name, value in self.asked if value} | self.fields.keys()
        tenses = self._says("FUTURE", "FORECAST")
        if self.clock and tenses and known.isdisjoint({"horizon", "window", "within"}):
            doubt = Unclear(tenses[0], say("does not say how far ahead"), [say("the next 7 days")])
            self.fields["horizon"] = choose(doubt, usual_horizons(self.clock))
        if (
            known.isdisjoint({"intervention", "versus", "without", "ignore", "assume", "outlook"})
            and not self.roles.kept
        ):
            for clause in self.clauses:
                if clause.link and clause.link.kind in ("IF", "VERSUS"):
                    levers = self.vocabulary.spec.named("lever")
                    raise Unclear(clause.link, say("leads to no change"), levers)
            is_ahead = "horizon" in known or any(map(self._is_to_come, self.limits))
            verbs = [said.slots["verb"] for said in self.roles.moving if not is_ahead]
            if moves := [*verbs, *self._says("EFFECT")]:
                levers = self.vocabulary.spec.named("lever")
                choose(Unclear(moves[0], say("leads to no change"), levers), [None])
