"""Assembles a query's clauses into the fields of a question."""

from itertools import pairwise
from typing import Any

from cfaas.language.breakdown import breakdown
from cfaas.language.changes import Change, among, changes_of, filter_of, origin_of
from cfaas.language.clauses import read_parts
from cfaas.language.ellipsis import restore
from cfaas.language.periods import Clock, place
from cfaas.language.phrases import Clause
from cfaas.language.roles import assign
from cfaas.language.scopes import Limit, as_fields, attach
from cfaas.language.statements import Statement
from cfaas.language.tokens import Placed, Token, Unclear, the_one
from cfaas.language.units import conversion
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say
from cfaas.schemas.question import Question


class Meaning:
    """`fields` is what the clauses say. `asked` settles what they may leave unsaid."""

    def __init__(
        self, clauses: list[Clause], vocabulary: Vocabulary, clock: Clock | None, asked: Question
    ) -> None:
        self.clauses, self.vocabulary, self.clock, self.asked = clauses, vocabulary, clock, asked
        self.parts = read_parts(clauses, vocabulary)
        restore([statement for part in self.parts for statement in part.statements], vocabulary)
        self.roles = assign(self.parts, vocabulary, asked)
        self.limits, horizon = self._scope()
        fields = {
            "outcome": self._outcome(),
            "horizon": horizon,
            "without": list(dict.fromkeys(self.roles.without)),
            "ignore": list(dict.fromkeys(self.roles.ignore)),
            **breakdown(self.parts, self.roles.changes, clock),
        }
        self.fields: dict[str, Any] = {name: value for name, value in fields.items() if value}
        self._intervene()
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
        horizons: list[tuple[int | str, Placed]] = []
        for part in self.parts:
            for said in part.says("MEMBERS"):
                test = among(said.value.values, said.value.excluded)
                limits.append(Limit(said.value.column, test, part, said))
            for said in part.says("PERIOD"):
                placed = place(said, self.clock, future=bool(self._says("FUTURE", "FORECAST")))
                if "horizon" in placed:
                    horizons.append((placed["horizon"], said))
                elif placed:
                    limits.append(Limit(None, placed["window"], part, said))
        return limits, the_one(say("horizon"), horizons)

    def _outcome(self) -> str | None:
        """By name, or in other words: "how much would we sell?", "how many kWh?"."""
        vocabulary, outcomes = self.vocabulary, self.vocabulary.spec.named("outcome")
        named = the_one(say("outcome"), [(said.target, said) for said in self.roles.outcomes])
        for said in self._says("UNIT", "YIELD"):
            known = self.asked.outcome or named
            if said.kind == "UNIT":
                fitting = [n for n in outcomes if conversion(said.value, n, vocabulary) == 1]
            else:
                meant = [n for concept in said.value.split() for n in vocabulary.called(concept)]
                fitting = [known] if known else [n for n in meant if n in outcomes][:1] or outcomes
            if known not in fitting:
                if named or len(fitting) != 1:
                    raise Unclear(said, say("does not name one outcome"), fitting or outcomes)
                named = fitting[0]
        return named

    def _intervene(self) -> None:
        changes, is_forecast = self.roles.changes, "horizon" in self.fields
        shared, own = attach(self.limits, self.parts, changes, is_forecast)
        self.fields |= as_fields(shared)
        has_plan = is_forecast and any(statement.mood != "ASSUME" for statement in changes)
        for statement in changes:
            self._check_is_a_cause(statement)
            limits = as_fields(shared | own.get(statement.part, {}))
            scope = {
                name: limit for name, limit in limits.items() if limit != self.fields.get(name)
            }
            side = "versus" if self._is_baseline(statement) else "intervention"
            for column, change in changes_of(statement, self.vocabulary).items():
                if statement.mood == "ASSUME" and has_plan and list(change | scope) == ["set"]:
                    self.fields.setdefault("assume", {})[column] = change["set"]
                else:
                    self._add(side, column, change | scope, statement)
            if origin := origin_of(statement, self.vocabulary):
                self._add("versus", statement.target, origin | scope, statement)

    def _is_baseline(self, statement: Statement) -> bool:
        """In "A instead of B and C", C is baseline only if A's side changes its variable too."""
        if not statement.is_versus or statement.link != "AND" or statement.partner:
            return statement.is_versus
        return any(s.target == statement.target and not s.is_versus for s in self.roles.changes)

    def _add(self, side: str, column: str, change: Change, said: Placed) -> None:
        earlier = self.fields.setdefault(side, {}).setdefault(column, [])
        if "set" in change and any(_rows(other) == _rows(change) for other in earlier):
            raise Unclear(
                said, say("gives {column} a second value for the same rows", column=column)
            )
        earlier.append(change)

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
            raise Unclear(unsure[0], say("does not say which rows are meant"))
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
                raise Unclear(measures[0], say("names no variable"), self.vocabulary.spec.variables)

    def _check_purpose(self) -> None:
        """A forecast needs its span, and an "if" its change."""
        known = {name for name, value in self.asked if value} | self.fields.keys()
        tenses = self._says("FUTURE", "FORECAST")
        if self.clock and tenses and known.isdisjoint({"horizon", "window"}):
            raise Unclear(
                tenses[0], say("does not say how far ahead"), ["the next 7 days", "未来7天"]
            )
        if (
            known.isdisjoint({"intervention", "without", "ignore", "assume"})
            and not self.roles.kept
        ):
            for clause in self.clauses:
                if clause.link and clause.link.kind in ("IF", "VERSUS"):
                    levers = self.vocabulary.spec.named("lever")
                    raise Unclear(clause.link, say("leads to no change"), levers)


def _rows(change: Change) -> tuple[Any, Any]:
    return change.get("where"), change.get("window")
