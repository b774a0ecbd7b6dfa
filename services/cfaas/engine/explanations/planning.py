"""Check an explanation against a model, and find the rows on both of its sides."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.explanations.usual import Usual
from cfaas.engine.privacy import require_large
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.answer import Assumed, Citation, Period
from cfaas.schemas.common import Window
from cfaas.schemas.explanations import Explanation
from cfaas.schemas.question import Question
from cfaas.schemas.searches import question_of
from cfaas_compute.scm.selection import Filter, Selection
from cfaas_compute.simulation.stochastic import Durations

PATHS = 8
"""Courses of a category or a binary, which stand for the chances that a forecast gave it."""


class StoredForecast(BaseModel):
    """What an explanation reads of an earlier answer."""

    period: Period
    interpreted: Question
    rows: int
    baseline: float
    baseline_interval: tuple[float, float]
    assumed: dict[str, Assumed]
    anchors: list[Citation]


def period_of(plan: ResolvedQuestion) -> Period:
    """A `horizon` counts from the table's end, so a forecast must say which times it meant."""
    calendar = plan.fitted.selector.calendar("/horizon")
    steps = calendar.past - 1, *plan.fitted.factual.panel.step[[*plan.measured.ends]]
    origin, start, end = (calendar.label(calendar.times[step]) for step in steps)
    return Period(origin=origin, start=start, end=end)


@dataclass(frozen=True, eq=False)
class ExplanationPlan:
    actual: ResolvedQuestion
    asked: Explanation
    reference: Usual | StoredForecast | ResolvedQuestion

    @classmethod
    def read(
        cls,
        asked: Explanation,
        resolve: Callable[[Question], ResolvedQuestion],
        forecast: StoredForecast | None = None,
    ) -> "ExplanationPlan":
        """`forecast` is the stored answer that `asked` names."""
        question = question_of(asked)
        if forecast:
            return cls(_arrived(forecast, question, resolve), asked, forecast)
        actual = _recorded(resolve(question))
        if asked.against:
            given = {name: its for name, its in asked.against if its is not None}
            try:
                other = _recorded(resolve(question.model_copy(update=given)))
            except InvalidInput as error:
                raise InvalidInput(error.detail, code=error.code, pointer="/against") from None
            if np.array_equal(actual.measured.indices, other.measured.indices):
                detail = say(
                    "'against' chooses the same rows. Give it another 'where' or 'window'."
                )
                raise InvalidInput(detail, code="no_reference", pointer="/against")
            return cls(actual, asked, other)
        if actual.fitted.frame.calendar:
            return cls(actual, asked, Usual.of(actual))
        return cls(actual, asked, _the_rest(actual))

    @property
    def rows(self) -> int:
        """Of both sides, as they are priced."""
        reference, own = self.reference, self.actual.measured.count
        if isinstance(reference, Usual):
            return own + sum(len(reference.rows[at]) for at in reference.shares)
        return own + (
            PATHS * own if isinstance(reference, StoredForecast) else reference.measured.count
        )

    @property
    def interpreted(self) -> dict[str, Any]:
        if self.asked.answer:
            return self.asked.model_dump(mode="json", exclude_none=True)
        own = self.asked.model_dump(mode="json", include={"against"}, exclude_none=True)
        return self.actual.interpreted | own


def _recorded(plan: ResolvedQuestion) -> ResolvedQuestion:
    if plan.aggregation.level is not None:
        detail = say("Only a mean or a sum splits into causes that add up. Explain one of those.")
        raise InvalidInput(detail, pointer="/aggregate")
    lifetime = plan.fitted.frame.lifetime
    if isinstance(lifetime, Durations) and lifetime.outcome in plan.causes:
        detail = say(
            "These rows were watched for different times, so '{name}' cannot be explained. Ask"
            " what a change does 'within' a given time.",
            name=plan.outcome,
        )
        raise InvalidInput(detail, pointer="/outcome")
    if plan.is_forecast:
        assert plan.fitted.catalog.timeline is not None
        raise InvalidInput(
            say(
                "The table ends at {last}, and only rows that have arrived can be explained. Add"
                " the later rows, and ask again.",
                last=plan.fitted.catalog.timeline.last,
            ),
            code="not_arrived",
            pointer="/window",
        )
    return plan


def _arrived(
    forecast: StoredForecast, question: Question, resolve: Callable[[Question], ResolvedQuestion]
) -> ResolvedQuestion:
    then, window = (
        forecast.interpreted,
        Window(start=forecast.period.start, end=forecast.period.end),
    )
    kept = {name: getattr(then, name) for name in ("outcome", "where", "when", "aggregate")}
    try:
        return _recorded(resolve(question.model_copy(update=kept | {"window": window})))
    except InvalidInput as error:
        raise InvalidInput(error.detail, code=error.code, pointer="/answer") from None


def _the_rest(actual: ResolvedQuestion) -> ResolvedQuestion:
    """With no time, what is usual is what the other rows have."""
    selector, everyone = actual.fitted.selector, np.arange(actual.fitted.frame.rows)
    others = Filter.of_flags("row", everyone, ~np.isin(everyone, actual.chosen.indices))
    chosen = Selection(selector.window(None), (others,))
    measured = selector.known(chosen, actual.aggregation.names)
    if not measured.count:
        detail = say("Choose some rows with 'where', to compare them with the others.")
        raise InvalidInput(detail, code="no_reference", pointer="/where")
    require_large(selector, measured.indices, say("The rows compared with cover"))
    return replace(actual, chosen=chosen, measured=measured)
