"""Takes the figures of a search from its sentence: a target, a budget and constraints."""

from dataclasses import replace

from cfaas.language.amounts import formula_name
from cfaas.language.frames import Frame
from cfaas.language.names import members_of
from cfaas.language.patterns import Sentence, joined
from cfaas.language.phrases import quantity_of
from cfaas.language.tokens import Token, Unclear
from cfaas.language.units import figure_of
from cfaas.messages import say

_SIGNS = {"gt": ">=", "gte": ">=", "lt": "<=", "lte": "<="}
_OPPOSITES = {">=": "<=", "<=": ">="}
KEEPING = "(WHEN|WITH|AND|IF|ASSUME)* USE?"


def _figure(run: list[Token], column: str, frame: Frame) -> float:
    said = Sentence(run).find("<quantity>")
    return figure_of(quantity_of(said), column, joined(said), frame.vocabulary)


def take_target(frame: Frame) -> float | None:
    """As in "to reach sales of 5,000" and "get churn down to 5%". The outcome stays."""
    if not frame.all("NEED", "TARGET", "ASK", "WOULD", "WHICH"):
        return None
    after = "(TARGET|SET|OF|TO|AT|IS|UP|DOWN|RATE|USE|WOULD|NEED)+"
    run = frame.find(f"OUTCOME {after} <quantity>", before="(?!SPAN|NUMBER)")
    run = run or frame.find(
        "(TARGET|SET|USE|YIELD|TO|IN) ARTICLE? <quantity> (IN|OF)? (SUM|MEAN)? OUTCOME"
    )
    run = (
        run
        or frame.find("<quantity> OUTCOME", after="WOULD")
        or frame.find("<quantity> OF ROWS TO OUTCOME")
    )
    if not run:
        return None
    outcome = next(token for token in run if token.kind == "OUTCOME")
    if (
        run[0] is outcome
        and {"UP", "DOWN"} & {t.kind for t in run}
        and "TO" not in {t.kind for t in run}
    ):
        raise Unclear(joined(run), say("is a step, and a target is a level of the outcome"))
    frame.replace(run, [token for token in run if token.kind in ("SUM", "MEAN", "OUTCOME")])
    frame.take_all("<direction>", before="(SUM|MEAN)? OUTCOME")
    return _figure(run, outcome.value, frame)


def take_relative_bound(frame: Frame) -> list[str]:
    """As in "the price must stay at least 20% above cost"."""
    run = frame.find(
        f"{KEEPING} INPUT (NEED|USE|IS|SHOULD|NOT)* (COMPARE NUMBER PERCENT)? COMPARE INPUT"
    )
    if not run:
        return []
    words = Sentence(run)
    (name, other), tests = (token.value for token in words.all("INPUT")), words.all("COMPARE")
    sign = _SIGNS.get(tests[0].value, "")
    if not sign or (words.all("NOT") and len(tests) > 1):
        raise Unclear(joined(run), say("is not understood where it stands"))
    way = 1 if tests[-1].value in ("gt", "gte") else -1
    factor = "".join(f"{1 + way * share.value / 100:.12g} * " for share in words.all("NUMBER"))
    is_named_again = sum(token.value == name for token in frame.all("INPUT")) > 1
    frame.replace(run, [] if is_named_again else words.all("INPUT")[:1])
    sign = _OPPOSITES[sign] if words.all("NOT") else sign
    return [f"{formula_name(name)} {sign} {factor}{formula_name(other)}"]


def take_constraints(frame: Frame) -> tuple[list[str], list[str]]:
    """The variables that are bounded, and the bounds: "keeping the price under $5"."""
    bounded: list[str] = []
    rules: list[str] = []
    bound = (
        "(COMPARE|OVER) <quantity>|(BETWEEN|FROM) <quantity> (AND|TO) <quantity>|<quantity> OR_SO"
    )
    says = "(MEASURE|BUDGET|RATE|IS|USE|NEED|WOULD|SHOULD|NOT|UP|DOWN|SET|AT|IN)*"
    for token in frame.all("INPUT", "OUTCOME"):
        at, name = frame.index(token), token.value
        run = Sentence(frame.tokens[at:]).find(
            f"ANY {says} ({bound})", after="START", before="(?!SPAN)"
        )
        if (
            not run
            or frame.vocabulary.role(name) not in ("lever", "outcome")
            or len(members_of(name)) > 1
        ):
            continue
        is_denied = any(t.kind == "NOT" for t in [*run, *frame.tokens[max(at - 2, 0) : at]])
        is_subject = token.kind == "INPUT" and sum(t.value == name for t in frame.all("INPUT")) == 1
        is_subject &= bool(Sentence(frame.tokens[:at]).find("ASK|BEST|WHICH", before="END"))
        frame.replace(run, [token] if is_subject else [replace(token, kind="BOUNDED")])
        frame.take(f"{KEEPING} NOT? (USE|UP|DOWN|SET)? (SUM|MEAN)? BOUNDED")
        rules += rules_of(run, name, is_denied, frame)
        bounded.append(name)
    return bounded, rules


def rules_of(run: list[Token], name: str, is_denied: bool, frame: Frame) -> list[str]:
    spec, words = frame.vocabulary.spec, Sentence(list(run))
    term = formula_name(name)
    if name in frame.vocabulary.spending or spec.variables[name].aggregate == "sum":
        term = f"sum({term})"
    elif spec.variables[name].role == "outcome":
        term = f"mean({term})"
    signs = [_SIGNS.get(token.value, "") for token in words.all("COMPARE", "OVER", "OR_SO")]
    signs += ["<="] * len(words.all("CAPACITY"))
    if "" in signs or (is_denied and not signs):
        raise Unclear(joined(run), say("is not understood where it stands"))
    signs = [_OPPOSITES[sign] if is_denied else sign for sign in signs] or [">=", "<="]
    return [
        f"{term} {sign} {_figure(words.take('<quantity>'), name, frame):.12g}" for sign in signs
    ]


def take_budget(frame: Frame) -> float | None:
    vocabulary = frame.vocabulary
    if not (amounts := vocabulary.spending or vocabulary.spec.amounts):
        return None
    lead = "(WITH|IF|ASSUME|USE|SUM|BUDGET|MEASURE|OF|IS|ARTICLE|ONLY|NOT|COMPARE|AT|TO)*"
    for token in frame.all("UNIT", "NUMBER"):
        at = frame.index(token)
        said = Sentence(frame.tokens[at:]).find(
            "<quantity>", after="START", before="(?!SPAN|PERCENT|<date>|NUMBER|CHANNELS)"
        )
        if not said or (quantity := quantity_of(said)).form != "plain":
            continue
        near = {one.kind for one in frame.tokens[max(at - 3, 0) : at + len(said) + 1]}
        is_year = not quantity.unit and len(said) == 1 and 1900 < quantity.value < 2100
        if is_year or not (quantity.unit or near & {"BUDGET", "SPLIT", "MEASURE"}):
            continue
        frame.replace(said, [joined(said, "BUDGETED")])
        taken = frame.take(f"{lead} BUDGETED (SUM|BUDGET)*")
        if any(one.kind == "COMPARE" and one.value in ("gt", "gte") for one in taken) != any(
            one.kind == "NOT" for one in taken
        ):
            raise Unclear(joined(taken), say("is not understood where it stands"))
        return _figure(said, amounts[0], frame)
    return None
