"""Assembles a query's statements and scope into the fields of a question."""

from dataclasses import replace
from typing import Any

from cfaas.language.changes import among, change_of, filter_of, implied_target, origin_of
from cfaas.language.ellipsis import restore
from cfaas.language.periods import Clock
from cfaas.language.phrases import Clause
from cfaas.language.scopes import Limit, as_fields, attach
from cfaas.language.statements import DIRECTIONS, WEAK_VERBS, Part, Statement, read_parts
from cfaas.language.tokens import Placed, Token, Unclear
from cfaas.language.units import conversion
from cfaas.language.vocabulary import Vocabulary
from cfaas.schemas.question import Question


class Meaning:
    """`fields` is what the clauses say. `asked` settles what they may leave unsaid."""

    def __init__(
        self, clauses: list[Clause], vocabulary: Vocabulary, clock: Clock | None, asked: Question
    ) -> None:
        self.vocabulary, self.clock, self.asked = vocabulary, clock, asked
        self.clauses = clauses
        self.parts = read_parts(clauses, vocabulary)
        self.fields: dict[str, Any] = {}
        self.limits: list[Limit] = []
        self.changes: list[Statement] = []
        statements = [statement for part in self.parts for statement in part.statements]
        restore(statements, vocabulary)
        self._sort(statements)
        self._read_scope()
        self._read_breakdown()
        self._read_outcome()
        self._intervene()
        self._check_nothing_is_lost()

    def _says(self, *kinds: str) -> list[Token]:
        return [aside for part in self.parts for aside in part.says(*kinds)]

    def _fill(self, field: str, value: Any, said: Placed) -> None:
        if self.fields.setdefault(field, value) != value:
            reason = f"is a second {field}, and a question has one"
            raise Unclear(said, reason, [self.fields[field], value])

    def _extend(self, field: str, names: list[str]) -> None:
        self.fields[field] = list(dict.fromkeys([*self.fields.get(field, []), *names]))

    def _sort(self, statements: list[Statement]) -> None:
        """Each statement is an anchor, the outcome, a change or a filter."""
        rest = []
        for statement in statements:
            if statement.anchors:
                self._anchors(statement, is_alone=not any(s.amount or s.levels for s in statements))
            elif not self._is_asking(statement) and not self._is_idle(statement):
                statement.target = statement.target or implied_target(statement, self.vocabulary)
                rest.append(statement)
        sure = [statement for statement in rest if self._acts(statement, rest) is True]
        is_supposed = bool(self.asked.intervention or self.fields.get("without") or sure)
        for statement in rest:
            acts = self._acts(statement, rest)
            if acts or (acts is None and not is_supposed):
                self.changes.append(statement)
            else:
                test = filter_of(statement, self.vocabulary)
                self.limits.append(Limit(statement.target, test, statement.part, statement))

    def _anchors(self, statement: Statement, is_alone: bool) -> None:
        is_removed = (statement.denial == "NOT") != (statement.verb == "STOP")
        is_weighed = is_alone and self._says("EFFECT") and not (statement.denial or statement.is_placed)
        if statement.amount or statement.is_versus or statement.verb not in (None, "STOP", "OWN_VERB"):
            is_removed = is_weighed = False
        if statement.denial == "IGNORE":
            self._extend("ignore", statement.anchors)
        elif is_removed or is_weighed:
            self._extend("without", statement.anchors)
        else:
            readings = [f"{word} {statement.anchors[0]}" for word in ("without", "ignoring")]
            raise Unclear(statement, "does not say that the event is left out", readings)

    def _is_asking(self, statement: Statement) -> bool:
        """ "Would profit rise?" names the outcome, and changes nothing."""
        if statement.has_value or statement.reference or statement.denial:
            return False
        if statement.verb not in (*WEAK_VERBS, *DIRECTIONS):
            return False
        if "OUTCOME" in statement.slots:
            if statement.verb in DIRECTIONS and statement.mood == "IF":
                return False
            self._fill("outcome", statement.target, statement)
            return True
        return statement.target is None and (statement.mood != "IF" or statement.verb in WEAK_VERBS)

    def _is_idle(self, statement: Statement) -> bool:
        """ "With the price unchanged", or a change that the `intervention` field spells out."""
        target = statement.target
        if target is None or statement.has_value or self.vocabulary.role(target) == "outcome":
            return False
        is_kept = statement.verb == "UNCHANGED" and not statement.denial
        is_kept |= statement.verb == "CHANGE" and statement.denial == "NOT" and statement.is_versus
        return is_kept or target in (self.asked.intervention or ())

    def _acts(self, statement: Statement, others: list[Statement]) -> bool | None:
        """Whether it changes rows or chooses them. None: it chooses them if something else acts."""
        assert statement.target is not None
        role = self.vocabulary.role(statement.target)
        if statement.tests:
            is_supposed = statement.mood == "IF" and not statement.describes_rows
            if is_supposed and role == "lever":
                raise Unclear(statement, "is a range, and a change needs one value")
            return False
        if role == "label" or statement.denial == "EXCEPT" or statement.link == "WHERE":
            return False
        form = statement.amount.quantity.form if statement.amount else "plain"
        is_goal = statement.levels and statement.levels.is_goal
        is_active = statement.verb not in (None, "OWN_VERB") or form in ("factor", "rebate")
        if is_active or statement.is_versus or (statement.amount and statement.amount.quantity.signed and statement.amount.marker != "TO_VALUE"):
            return True
        if statement.describes_rows or statement.mood == "WHERE":
            return False
        if statement.mood == "WHEN":
            return None if role == "lever" else False
        if self.vocabulary.kind(statement.target) == "number" or is_goal:
            return True
        is_crowded = any(s is not statement and s.clause is statement.clause for s in others)
        if role == "lever":
            return None if statement.is_placed and (is_crowded or statement.mood != "IF") else True
        return statement.mood in ("IF", "ASSUME") and not (statement.is_placed or is_crowded)

    def _read_scope(self) -> None:
        future = bool(self._says("FUTURE", "FORECAST"))
        for part in self.parts:
            for said in part.says("MEMBERS"):
                test = among(said.value.values, said.value.excluded)
                self.limits.append(Limit(said.value.column, test, part, said))
            for said in part.says("PERIOD"):
                placed = self._place(said, future)
                if "horizon" in placed:
                    self._fill("horizon", placed["horizon"], said)
                elif placed:
                    self.limits.append(Limit(None, placed["window"], part, said))

    def _clock(self, said: Token) -> Clock:
        if self.clock is None:
            raise Unclear(said, "speaks of time, and this context has no time column")
        return self.clock

    def _place(self, said: Token, future: bool) -> dict[str, Any]:
        if said.value.shape == "lasting":
            if not future:
                length = f"{said.value.count:g}{said.value.span}"
                raise Unclear(said, "could be past or future", [f"last {length}", f"next {length}"])
            said.value = replace(said.value, shape="horizon")
        try:
            if said.value.count < 1 or said.value.count % 1:
                raise ValueError(said)
            return self._clock(said).place(said, future)
        except (ValueError, OverflowError, KeyError):
            raise Unclear(said, "is no time on this table's timeline") from None

    def _read_breakdown(self) -> None:
        for said in self._says("SUM", "MEAN"):
            self._fill("aggregate", said.kind.lower(), said)
        for part in self.parts:
            for said in part.says("GROUP"):
                lead, column = said.value
                is_subject = lead == "EACH" and any(
                    change.part is part and said.start < change.end for change in self.changes
                )
                if not is_subject:  # "If each store cut its price" means all of them.
                    self._extend("group_by", [column])
            for said in part.says("BUCKET"):
                self._bucket(said, part)

    def _bucket(self, said: Token, part: Part) -> None:
        lead, count, span = said.value
        clock = self._clock(said)
        is_averaged = any(0 <= said.start - mean.start <= len("average ") for mean in part.says("MEAN"))
        subjects = [statement for statement in part.statements if statement.target]
        nearest = min(subjects, key=lambda s: max(s.start - said.end, said.start - s.end), default=None)
        if lead != "GROUP" and (is_averaged or nearest in self.changes):
            # "5,000 a day" and "average daily revenue" are per row, if a row is a day.
            is_compound = nearest in self.changes and nearest and said.start >= nearest.end and (
                nearest.amount and nearest.amount.quantity.form != "plain"
            )
            is_routine = nearest and nearest.levels and (count, span) == (1, "d") and not is_averaged
            if (clock.is_step(count, span) and not is_compound) or is_routine:
                return
            raise Unclear(said, "could be a rate or a breakdown", ["by day", "by week", "by month"])
        try:
            if count < 1 or count % 1 or span == "step":
                raise ValueError(said)
            self._fill("every", str(clock.length(count, span)), said)
        except ValueError:
            raise Unclear(said, "is no bucket of this table's timeline") from None

    def _read_outcome(self) -> None:
        """ "How much would we sell?" and "how many kWh?" name the outcome in other words."""
        outcomes = self.vocabulary.spec.named("outcome")
        for said in self._says("UNIT", "YIELD"):
            named = self.fields.get("outcome") or self.asked.outcome
            if said.kind == "UNIT":
                fitting = [n for n in outcomes if conversion(said.value, n, self.vocabulary) == 1]
            else:
                senses = [s for concept in said.value.split() for s in self.vocabulary.meaning(concept)]
                meant = [sense.value for sense in senses if sense.kind == "OUTCOME"]
                fitting = [named] if named else meant[:1] or outcomes
            if named not in fitting:
                if len(fitting) != 1:
                    raise Unclear(said, "does not name one outcome", fitting or outcomes)
                self._fill("outcome", fitting[0], said)

    def _intervene(self) -> None:
        is_forecast = "horizon" in self.fields
        shared, own = attach(self.limits, self.parts, self.changes, is_forecast)
        self.fields |= as_fields(shared)
        chosen = {change.target for change in self.changes if not change.is_versus}
        has_plan = is_forecast and any(change.mood != "ASSUME" for change in self.changes)
        for statement in self.changes:
            self._check_change(statement)
            change = change_of(statement, self.vocabulary)
            limits = as_fields(shared | own.get(statement.part, {}))
            scope = {k: value for k, value in limits.items() if value != self.fields.get(k)}
            if statement.mood == "ASSUME" and has_plan and list(change | scope) == ["set"]:
                self.fields.setdefault("assume", {})[statement.target] = change["set"]
                continue
            # In "A instead of B and C", C is baseline only if A's side changes its variable too.
            is_baseline = statement.is_versus and (statement.link != "AND" or statement.target in chosen or statement.partner is not None)
            self._add("versus" if is_baseline else "intervention", statement, change | scope)
            if origin := origin_of(statement, self.vocabulary):
                self._add("versus", statement, origin | scope)

    def _add(self, field: str, statement: Statement, change: dict[str, Any]) -> None:
        earlier = self.fields.setdefault(field, {}).setdefault(statement.target, [])
        if "set" in change and any(as_scope(other) == as_scope(change) for other in earlier):
            raise Unclear(statement, f"gives {statement.target} a second value for the same rows")
        earlier.append(change)

    def _check_change(self, statement: Statement) -> None:
        spec = self.vocabulary.spec
        if "OUTCOME" not in statement.slots:
            return
        inputs = {name for outcome in spec.named("outcome") for name in spec.causes_of(outcome)}
        asked = self.asked.outcome or self.fields.get("outcome")
        if statement.mood == "ASK" or statement.target == asked or statement.target not in inputs:
            reason = "gives the outcome a value. Name a change, and the answer gives the outcome"
            raise Unclear(statement, reason, spec.named("lever"))

    def _check_nothing_is_lost(self) -> None:
        known = self.asked.model_dump(exclude_none=True) | self.fields
        is_excepting = any(isinstance(lim.value, dict) and "ne" in lim.value for lim in self.limits)
        for said in self._says("OTHER") if not is_excepting else self._says("TOO"):
            raise Unclear(said, "does not say which rows are meant")
        for part in self.parts:
            columns = [statement.target for statement in part.statements if statement.target]
            has_owner = any(
                self.vocabulary.role(column) != "outcome" or self.vocabulary.kind(column) == "binary"
                for column in columns
            ) or any(statement.anchors for statement in part.statements)
            for said in [] if has_owner else part.says("MEASURE"):
                raise Unclear(said, "names no variable", self.vocabulary.spec.variables)
        if self.clock and not known.keys() & {"horizon", "window"}:
            for said in self._says("FUTURE", "FORECAST"):
                raise Unclear(said, "does not say how far ahead", ["the next 7 days", "未来7天"])
        if not known.keys() & {"intervention", "without", "ignore", "assume"}:
            for clause in self.clauses:
                if clause.link and clause.link.kind in ("IF", "VERSUS") and not self._says("UNCHANGED"):
                    raise Unclear(clause.link, "leads to no change", self.vocabulary.spec.named("lever"))


def as_scope(change: dict[str, Any]) -> tuple[Any, Any]:
    return change.get("where"), change.get("window")
