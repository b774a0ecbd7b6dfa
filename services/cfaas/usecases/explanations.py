"""An explanation's way: priced on a Gateway, traced on an Estimator, and charged."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from cfaas import engine, telemetry
from cfaas.engine import explanations
from cfaas.engine.explanations import ExplanationPlan, StoredForecast
from cfaas.engine.ports import EventWeights
from cfaas.errors import InvalidInput
from cfaas.memory.reasons import drift_warning
from cfaas.memory.retrieval import Memory
from cfaas.messages import say
from cfaas.schemas.answer import Language
from cfaas.schemas.explanations import Explained, Explanation
from cfaas.usecases.billing import Charge, Order, billed
from cfaas.usecases.questions import read_within_budget
from cfaas.usecases.searches import SEARCH_SECONDS
from cfaas.usecases.stored_forecasts import named_forecast
from cfaas_compute.scm.counterfactual import Stop


@dataclass(frozen=True, slots=True)
class Explaining:
    """An Estimator's task."""

    interpreted: dict[str, Any]
    language: Language
    memory: EventWeights | None
    anchors: dict[str, str]
    forecast: StoredForecast | None = None

    def __call__(self, fitted: engine.Fitted, should_stop: Stop) -> Explained:
        resolve = partial(engine.resolve, fitted, language=self.language, memory=self.memory)
        asked = Explanation.model_validate(self.interpreted)
        plan = ExplanationPlan.read(asked, resolve, self.forecast)
        return explanations.explain(plan, self.anchors, should_stop)


@billed("explanation")
async def explain(order: Order, asked: Explanation) -> Charge:
    service, model, memory = order.call.service, order.on.model, order.on.memory
    # Before it is priced, so that a flood is shed at the cost of reading it.
    with service.searches.place(model.tenant_id) as place:
        forecast = await named_forecast(order.call.caller, order.on, asked)
        priced = await order.calculate(partial(read_within_budget, order, asked, forecast))
        await order.afford(priced.quote.cost)
        resolved = priced.resolved
        names = await order.calculate(partial(nameable, memory, resolved, forecast))
        task = Explaining(priced.interpreted, resolved.language, resolved.memory, names, forecast)
        try:
            with telemetry.stage("explain"):
                (found,) = await service.on_estimators(model, [task], SEARCH_SECONDS, place)
        except TimeoutError:
            detail = say(
                "The explanation did not end within {seconds} s. Ask about fewer rows.",
                seconds=SEARCH_SECONDS,
            )
            raise InvalidInput(detail, code="search_too_slow") from None
    found.warnings += [drift_warning(drift, resolved.language) for drift in memory.drift]
    return Charge(priced.quote.cost, found.model_dump(mode="json"))


def nameable(
    memory: Memory, plan: engine.ResolvedQuestion, forecast: StoredForecast | None
) -> dict[str, str]:
    """The anchors that are believed and not muted, however old, and those that a forecast cited."""
    cited = {one["id"] for one in forecast.anchors} if forecast else set()
    ignored = {name.casefold() for name in plan.question.ignore or ()}
    return {
        anchor.id: anchor.name
        for anchor in memory.named
        if ignored.isdisjoint([anchor.id.casefold(), anchor.name.casefold()])
        if anchor.id in cited
        or (
            not anchor.muted
            and (anchor.vouched or anchor.confidence >= memory.spec.memory.min_confidence)
        )
    }
