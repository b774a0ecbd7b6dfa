"""What a clause says of one variable, and the parts of a sentence that hold such statements."""

from dataclasses import dataclass, field

from cfaas.language.phrases import Amount, Clause, LevelPhrase, Quantity
from cfaas.language.tokens import Token

WEAK_VERBS = (None, "OWN_VERB", "SET", "CHANGE")
DIRECTIONS = ("UP", "DOWN")


@dataclass(eq=False)
class Part:
    """A clause with its subordinate clauses. Scope said in a part belongs first to that part."""

    link: str
    start: int = 0
    statements: list["Statement"] = field(default_factory=list)
    asides: list[Token] = field(default_factory=list)

    @property
    def asks(self) -> bool:
        return any("OUTCOME" in s.slots for s in self.statements) or bool(self.says("WOULD"))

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
    levels: LevelPhrase | None = None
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
    each: float | None = None
    """With "a week" or "per store": what turns its figure into one row's."""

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
