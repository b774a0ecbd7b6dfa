"""Assembles `intervention`, `versus` and `assume`, and the rows that each change acts on."""

from itertools import takewhile
from typing import Any

from cfaas.language.amounts import formula_name
from cfaas.language.changes import Change, can_be_absent, changes_of, off_level, origin_of
from cfaas.language.choices import choose
from cfaas.language.names import members_of
from cfaas.language.scopes import Limit, as_fields, attach
from cfaas.language.statements import Part, Statement
from cfaas.language.tokens import Placed, Token, Unclear
from cfaas.language.totals import Spread
from cfaas.language.units import rounded
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say

_SCOPE = ("where", "window", "when")


class Acting:
    """Adds to `fields`, which has what the sentence asks for."""

    def __init__(
        self,
        fields: dict[str, Any],
        parts: list[Part],
        changes: list[Statement],
        marks: list[Token],
        vocabulary: Vocabulary,
    ) -> None:
        self.fields, self.parts, self.changes = fields, parts, changes
        self.marks, self.vocabulary = marks, vocabulary
        self.exclusive: list[Limit] = []
        """The limits that "only" puts on the changes."""

    def assemble(self, limits: list[Limit], is_to_come: bool) -> None:
        is_forecast = "horizon" in self.fields
        for only in self._marked("ONLY"):
            self.exclusive += self._restricted(only, limits)
        shared, own = attach(limits, self.parts, self.changes, is_forecast, self._only_acts)
        self.fields |= as_fields(shared)
        has_plan = (is_forecast or is_to_come) and any(
            statement.mood != "ASSUME" for statement in self.changes
        )
        for said in self.changes:
            placed = as_fields(shared | own.get(said.part, {}))
            scope = {name: its for name, its in placed.items() if its != self.fields.get(name)}
            if self._is_weighed(said):
                self._weigh(said, scope)
                continue
            side = "versus" if self._is_baseline(said) else "intervention"
            if self._is_the_record(said):
                continue
            for column, change in self._changes(said, is_forecast or "window" in placed).items():
                if said.mood == "ASSUME" and has_plan and list(change | scope) == ["set"]:
                    self.fields.setdefault("assume", {})[column] = change["set"]
                    continue
                if scope and self.exclusive and side == "intervention":
                    self._withhold(said, column, change)
                self._add(side, column, change | scope, said)
            if origin := origin_of(said, self.vocabulary):
                self._add("versus", said.target, origin | scope, said)
        for mark in self._marked("PASS"):
            self._pass_on(mark)

    def _marked(self, *kinds: str) -> list[Token]:
        return [mark for mark in self.marks if mark.kind in kinds]

    def _says(self, *kinds: str) -> list[Token]:
        return [aside for part in self.parts for aside in part.says(*kinds)]

    def _part_of(self, mark: Token) -> Part:
        """The part that a mark stands in."""
        return next((p for p in reversed(self.parts) if p.start <= mark.start), self.parts[0])

    def _restricted(self, only: Token, limits: list[Limit]) -> list[Limit]:
        """What "only" says is acted on. Beside the outcome or a figure it adds nothing."""
        part = self._part_of(only)
        own = [limit for limit in limits if limit.part is part]
        changes = [change for change in self.changes if change.part is part]
        values = [change.slots["value"] for change in changes if "value" in change.slots]
        is_of_figure = any(value.start - 1 <= only.end <= value.end for value in values)
        if not (own or is_of_figure):
            if any(change.target in self.vocabulary.spending for change in changes):
                raise Unclear(only, say("does not say what happens to the other levers"))
            own = [] if changes else [limit for limit in limits if limit.said.start > only.start]
        is_asked = not changes and (part.asks or part.link == "COMMA")  # "..., only in the north."
        if is_of_figure or is_asked:
            return []
        return [limit for limit in own if limit.column is not None] or own

    def _only_acts(self, limit: Limit) -> bool:
        if any(limit.said is other.said for other in self.exclusive):
            return True
        if limit.column is None or self._is_of_outcome(limit):
            return False
        if limit.column in self.fields.get("group_by", ()):
            is_one = not isinstance(limit.value, list | dict)
            doubt = Unclear(limit.said, say("could limit the change alone, or the outcome too"))
            return is_one or choose(doubt, [True, False])
        words = [*self._says("SUM", "ALL"), *self._marked("OVERALL")]
        if any(self._is_before_outcome(word) for word in words):
            return True
        rivals = (its.spillover for its in self.vocabulary.spec.variables.values())
        if any(its and its.across == limit.column for its in rivals):
            doubt = Unclear(limit.said, say("could limit the change alone, or the outcome too"))
            return choose(doubt, [True, False])
        return False

    def _is_of_outcome(self, limit: Limit) -> bool:
        """Whether it stands with the outcome, or before everything, and not with a change."""
        near = [s for s in limit.part.statements if s in self.changes or "OUTCOME" in s.slots]
        said = limit.said
        nearest = min(near, key=lambda s: max(s.start - said.end, said.start - s.end), default=None)
        return nearest not in self.changes

    def _is_before_outcome(self, word: Token) -> bool:
        part = self._part_of(word)
        is_last = part is self.parts[-1] and not part.statements  # "..., all stores included."
        if (part.asks or is_last) and not any(change.part is part for change in self.changes):
            return True
        outcomes = (s.slots["OUTCOME"] for s in part.statements if "OUTCOME" in s.slots)
        changes = [change for change in self.changes if change.part is part]
        return any(
            not any(
                min(word.end, one.end) <= change.start < max(word.start, one.start)
                for change in changes
            )
            and not any(
                change.end <= word.start < one.start and word.kind == "ALL" for change in changes
            )
            and (word.kind != "ALL" or word.start > one.start or one.start - word.end <= 1)
            for one in outcomes
        )

    def _changes(self, said: Statement, has_period: bool) -> dict[str, Change]:
        changes = changes_of(said, self.vocabulary)
        if len(members := members_of(said.target)) > 1:
            change = changes[said.target]
            if len(changes) > 1 or not ("scale" in change or change == {"set": 0}):
                raise Unclear(said, say("does not say how the levers share it"), members)
            return dict.fromkeys(members, change)
        is_total = any(self._part_of(mark) is said.part for mark in self._marked("TOTAL"))
        each = said.each or (said.partner.each if said.partner else None)
        settled = Spread(said, self.vocabulary, is_total, each, has_period).settle(changes)
        return {str(name): change for name, change in settled.items()}

    def _withhold(self, said: Statement, column: str, change: Change) -> None:
        """ "Send it only to them" takes it from the others."""
        off = off_level(column, self.vocabulary)
        if (
            off is None
            or change.get("set", off) == off
            or column in self.fields.get("intervention", ())
        ):
            return
        doubt = Unclear(said, say("does not say what the other rows get"))
        if self.vocabulary.kind(column) != "number" or choose(doubt, [False, True]):
            self._add("intervention", column, {"set": off}, said)

    def _is_weighed(self, said: Statement) -> bool:
        """Whether it is like "the effect of the offer", which names a thing and no change to it."""
        is_bare = not (said.amount or said.denial or said.reference or said.is_versus)
        is_adding = said.verb == "UP" and said.runs("target", "verb") and self._marked("INQUIRY")
        is_bare &= bool(said.verb in (None, "OWN_VERB") or is_adding) and not (
            said.levels and said.levels.is_goal
        )
        is_supposed = any(part.link in ("IF", "ASSUME") for part in self.parts)
        is_supposed |= any(word.text.endswith("ing") for word in said.slots.values())
        is_supposed |= any(word.value == "would" for word in self._says("WOULD"))
        # "Run it on Sundays: what is the effect?" orders a change, and then asks of it.
        at = self.parts.index(said.part)
        clause = [said.part, *takewhile(lambda part: part.link != "COMMA", self.parts[at + 1 :])]
        if said.part.link == "WITH" and at:
            clause.append(self.parts[at - 1])
        is_asked = any(part.says("EFFECT", "YIELD") for part in clause)
        is_asked |= bool(self._marked("LOST", "INQUIRY")) and said.part.link != "WITH"
        is_asked |= bool(self._marked("LOST"))
        is_alone = len(self.changes) == 1 and "horizon" not in self.fields
        return bool(is_bare and is_asked and is_alone and not is_supposed)

    def _is_the_record(self, said: Statement) -> bool:
        """In "did promotions pay, against running none?", the first side is what was done."""
        is_bare = not (said.has_value or said.denial or said.verb or said.is_versus)
        has_rival = any(other.is_versus and other.target == said.target for other in self.changes)
        is_supposed = any(part.link in ("IF", "WITH") for part in self.parts) or self._says("WOULD")
        return bool(is_bare and has_rival and self._marked("PAST") and not is_supposed)

    def _weigh(self, said: Statement, scope: dict[str, Any]) -> None:
        """What was done is the record against none of it. What it does is all against none."""
        for column in members_of(said.target):
            off = off_level(column, self.vocabulary)
            if off is None:
                reason = say("names no value of {column} to compare with", column=column)
                raise Unclear(said, reason, [f"{column} up 10%", f"{column} down 10%"])
            side = "intervention" if self._marked("LOST") else "versus"
            self._add(side, column, {"set": off} | scope, said)
            is_done = self._marked("PAST", "LOST", "COUNT") or can_be_absent(
                column, self.vocabulary
            )
            if said.levels or (not is_done and self.vocabulary.kind(column) != "number"):
                self._add(
                    "intervention", column, changes_of(said, self.vocabulary)[column] | scope, said
                )

    def _pass_on(self, mark: Token) -> None:
        """The price takes a share of another variable's change, in that variable's own unit."""
        done = self.fields.get("intervention", {})
        takers = [name for name in mark.value.named if name not in done]
        takers = takers or self.vocabulary.called("price")
        changes = [(name, change) for name, listed in done.items() for change in listed]
        if len(takers) != 1 or len(changes) != 1 or takers[0] in done:
            raise Unclear(mark, say("does not say what is passed on, or to which variable"))
        (source, change), share = changes[0], mark.value.share
        passed = {name: change[name] for name in _SCOPE if name in change}
        if step := next((how for how in ("shift", "shift_total") if how in change), None):
            passed[step] = rounded(share * change[step])
        elif change.get("set") == 0:
            passed["formula"] = (
                f"{formula_name(takers[0])} + {formula_name(source)} * {-share:.12g}"
            )
        elif "scale" in change:
            rise = rounded(share * (change["scale"] - 1))
            passed["formula"] = f"{formula_name(takers[0])} + {formula_name(source)} * {rise:.12g}"
        else:
            raise Unclear(mark, say("does not say what is passed on, or to which variable"))
        self._add("intervention", takers[0], passed, mark)

    def _is_baseline(self, statement: Statement) -> bool:
        """In "A instead of B and C", C is baseline only if A's side changes its variable too."""
        if not statement.is_versus or statement.link != "AND" or statement.partner:
            return statement.is_versus
        return any(s.target == statement.target and not s.is_versus for s in self.changes)

    def _add(self, side: str, column: str, change: Change, said: Placed) -> None:
        earlier = self.fields.setdefault(side, {}).setdefault(column, [])
        if "set" in change and any(_rows(other) == _rows(change) for other in earlier):
            raise Unclear(
                said, say("gives {column} a second value for the same rows", column=column)
            )
        if "scale" in change and any(
            "scale" in one and _rows(one) == _rows(change) for one in earlier
        ):
            choose(
                Unclear(
                    said, say("gives {column} a second value for the same rows", column=column)
                ),
                [None],
            )
        earlier.append(change)


def _rows(change: Change) -> list[Any]:
    return [change.get(name) for name in _SCOPE]
