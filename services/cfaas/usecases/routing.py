"""Takes a request of any kind to the use case of that kind."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from cfaas.runtime.access import in_role
from cfaas.schemas.searches import SCHEMAS, Kind
from cfaas.schemas.targeting import Effects
from cfaas.usecases import backtests, explanations, questions, searches, targeting
from cfaas.usecases.billing import Call, Receipt


async def _effects(call: Call, asked: Effects) -> Receipt:
    """They show single rows, so they take the role that their own route does."""
    in_role(call.caller, "editor")
    return await targeting.score(call, asked, None, is_file=False)


USE_CASES: dict[Kind, Callable[[Call, Any], Awaitable[Receipt]]] = {
    "counterfactual": questions.ask,
    "contribution": searches.contribute,
    "exploration": searches.explore,
    "sweep": searches.sweep,
    "optimization": searches.optimize,
    "backtest": backtests.backtest,
    "explanation": explanations.explain,
    "effects": _effects,
    "policy": targeting.find_policy,
}


async def answer(call: Call, kind: Kind | None) -> tuple[Kind, Receipt]:
    service, caller = call.service, call.caller
    kind, asked = await service.calculate(caller, lambda: questions.parse_any(call.body, kind))
    call.context_name = asked.business_context
    if kind is None and call.idempotency_key:
        # A retry gets its first reply, though its words might now be read another way.
        earlier = await asyncio.to_thread(caller.store.ledger.earlier, call.idempotency_key)
        kind = next((its for its in SCHEMAS if earlier and its == earlier.header.kind), None)
    if kind is None:
        on = await service.answering(caller, asked.business_context)
        kind, asked = await questions.routed(service, caller, on, asked)
    return kind, await USE_CASES[kind](call, asked)
