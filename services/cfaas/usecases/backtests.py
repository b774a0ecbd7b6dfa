"""A backtest's way: priced on a Gateway, refitted where fits run, and charged as one."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Any

from cfaas import engine, telemetry
from cfaas.engine.backtests import backtest as run_backtest
from cfaas.errors import InvalidInput, Unavailable
from cfaas.messages import say
from cfaas.runtime.workers import WorkerLost
from cfaas.schemas.answer import Language
from cfaas.schemas.backtests import Backtest
from cfaas.usecases.billing import Charge, Order, Reply, billed
from cfaas.usecases.pricing import backtesting
from cfaas.usecases.questions import read_within_budget
from cfaas_compute.scm.counterfactual import Stop


@dataclass(frozen=True, slots=True)
class Backtesting:
    """A fit worker's task."""

    interpreted: dict[str, Any]
    language: Language

    def __call__(self, fitted: engine.Fitted, should_stop: Stop) -> Reply:
        resolve = partial(engine.resolve, fitted, language=self.language)
        plan = backtesting(Backtest.model_validate(self.interpreted), resolve)
        return run_backtest(plan, should_stop).model_dump(mode="json")


@billed("backtest")
async def backtest(order: Order, asked: Backtest) -> Charge:
    service, model, seconds = order.call.service, order.on.model, order.plan.max_fit_seconds
    with service.backtests.place(model.tenant_id) as place:
        priced = await order.calculate(partial(read_within_budget, order, asked))
        await order.afford(priced.quote.cost)
        task = Backtesting(priced.interpreted, priced.resolved.language)
        try:
            with telemetry.stage("backtest"):
                async with asyncio.timeout(seconds), place.turn():
                    reply = await service.workers.refit(model, task)
        except TimeoutError:
            raise InvalidInput(
                say(
                    "The backtest did not end within the plan's {seconds:g} s. Ask for fewer"
                    " 'origins', or for a higher 'max_fit_seconds'.",
                    seconds=seconds,
                ),
                code="fit_too_slow",
            ) from None
        except WorkerLost:
            raise Unavailable(say("A worker stopped. Ask again."), retry_after=1) from None
    return Charge(priced.quote.cost, reply)
