"""A request of any kind, worked out in this thread with no server, plan or deadline."""

from typing import Any

from cfaas import engine
from cfaas.language import restate
from cfaas.memory.retrieval import Memory
from cfaas.schemas.searches import SCHEMAS, Kind, Searched
from cfaas.usecases.backtests import Backtesting
from cfaas.usecases.explanations import Explaining, nameable
from cfaas.usecases.questions import answer_here, parse_any, read_question, route_question
from cfaas.usecases.searches import Searching
from cfaas.usecases.targeting import Ruling, Scoring
from cfaas_budget import Plan

_UNLIMITED = Plan(question_credits=10**12)


def answer_offline(
    fitted: engine.Fitted, memory: Memory, body: bytes
) -> tuple[Kind, dict[str, Any]]:
    """The kind, and that kind's reply without what only a server records."""
    kind, asked = parse_any(body, None)
    if kind is None:
        kind, asked = route_question(fitted, memory, asked)
    reading = read_question(fitted, memory, asked)
    if kind == "counterfactual":
        reply = answer_here(fitted, memory, asked).model_dump(mode="json")
    else:
        priced = reading.within_budget(_UNLIMITED)
        said, language, weights = priced.interpreted, reading.language, priced.resolved.memory
        if kind == "backtest":
            reply = Backtesting(said, language)(fitted, _never)
        elif kind == "explanation":
            names = nameable(memory, priced.resolved, None)
            reply = Explaining(said, language, weights, names)(fitted, _never).model_dump(
                mode="json"
            )
        elif kind == "policy":
            reply = Ruling(said, language, weights)(fitted, _never).model_dump(mode="json")
            reply["interpreted"] = said
        elif kind == "effects":
            scoring = Scoring(said, language, weights, None, 0, said.get("limit"), is_file=False)
            reply = scoring(fitted, _never) | {"interpreted": said, "next_cursor": None}
        else:
            schema: Any = SCHEMAS[kind]
            task = Searching(schema, Searched(interpreted=said), language, weights, priced.work)
            reply = task(fitted, _never).reply
    fields = memory.with_names(reply["interpreted"])
    return kind, reply | {
        "understood": restate(kind, fields, fitted.shown_catalog, reading.language)
    }


def _never() -> bool:
    return False
