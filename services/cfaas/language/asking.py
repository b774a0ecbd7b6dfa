"""Reads what is asked for: which outcomes, and whether their total, mean, count or peak."""

from typing import Any

from cfaas.language.choices import choose
from cfaas.language.statements import Part, Statement
from cfaas.language.tokens import Token, Unclear, key, the_one
from cfaas.language.units import conversion
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say


def outcomes_of(
    said: list[Statement], parts: list[Part], vocabulary: Vocabulary, given: str | None
) -> list[str]:
    """By name, or in other words: "how much would we sell?", "how many kWh?"."""
    outcomes = vocabulary.spec.named("outcome")
    named = list(dict.fromkeys(statement.target for statement in said))
    for word in (aside for part in parts for aside in part.says("UNIT", "YIELD")):
        known = [given] if given else named
        if word.kind == "UNIT":
            fitting = [n for n in outcomes if conversion(word.value, n, vocabulary) == 1]
        else:
            meant = [n for concept in word.value.split() for n in vocabulary.called(concept)]
            meant += [n for n in outcomes if word.value.startswith("sales") and "sold" in key(n)]
            meant.sort(key=lambda name: "sold" not in key(name))
            fitting = known or [n for n in meant if n in outcomes][:1] or outcomes
        if set(known).isdisjoint(fitting):
            doubt = Unclear(word, say("does not name one outcome"), fitting or outcomes)
            named = (
                fitting if len(fitting) == 1 and not named else named or [choose(doubt, fitting)]
            )
            if known:
                choose(doubt, [None])
    return named


def aggregate_of(
    parts: list[Part], marks: list[Token], outcomes: list[str], vocabulary: Vocabulary
) -> Any:
    """None leaves it to the outcome."""
    peaks = [
        (mark.value if mark.kind == "EXTREME" else {"quantile": mark.value}, mark)
        for mark in marks
        if mark.kind in ("EXTREME", "QUANTILE")
    ]
    plain = [(said.kind.lower(), said) for part in parts for said in part.says("SUM", "MEAN")]
    if said := the_one(say("aggregate"), [*peaks, *plain]):
        return said
    if len(outcomes) != 1:
        return None
    own, kinds = vocabulary.spec.variables[outcomes[0]].aggregate, {mark.kind for mark in marks}
    is_binary = vocabulary.kind(outcomes[0]) == "binary"
    if "RATE" in kinds:
        return "mean" if is_binary and own == "sum" else None
    is_counted = is_binary or (own is None and not vocabulary.unit(outcomes[0]))
    is_rate = any(part.says("BUCKET") for part in parts) and not is_binary
    return "sum" if "COUNT" in kinds and is_counted and own != "sum" and not is_rate else None
