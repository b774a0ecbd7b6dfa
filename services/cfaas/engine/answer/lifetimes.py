"""`within` and `horizon`, for a context whose entities end."""

from dataclasses import dataclass, replace

import numpy as np

from cfaas.engine.fitted import Fitted
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.question import Question
from cfaas_compute.scm.selection import Filter, Selection
from cfaas_compute.simulation import lives
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.simulation.stochastic import Durations, Lives

MOST_STEPS = 1200


@dataclass(frozen=True, slots=True)
class FollowUp:
    """Each entity is followed for some steps: from its start, or `ahead` of its last record."""

    steps: float
    ahead: bool

    @classmethod
    def of(cls, fitted: Fitted, question: Question) -> "FollowUp | None":
        if fitted.frame.lifetime is None:
            if question.within is not None:
                detail = say("'within' needs an outcome that has 'ends: entity' in the spec.")
                raise InvalidInput(detail, pointer="/within")
            return None
        if question.horizon is None:
            return None if question.within is None else cls._read(fitted, question.within, False)
        for field in ("within", "window", "when", "every", "assume", "outlook"):
            if getattr(question, field):
                detail = say(
                    "Entities that end go on from their last rows, so a 'horizon' takes no"
                    " '{field}' here.",
                    field=field,
                )
                raise InvalidInput(detail, pointer=f"/{field}")
        return cls._read(fitted, question.horizon, True)

    @classmethod
    def _read(cls, fitted: Fitted, length: float | str, ahead: bool) -> "FollowUp":
        calendar, pointer = fitted.frame.calendar, "/horizon" if ahead else "/within"
        if isinstance(length, str) and not length.isdecimal():
            if calendar is None:
                detail = say("The table has no dates, so give a number in its own unit of time.")
                raise InvalidInput(detail, pointer=pointer)
            length = calendar.steps_ahead(length)
        steps = float(length)
        if steps <= 0 or (
            isinstance(fitted.frame.lifetime, Lives) and (steps % 1 or steps > MOST_STEPS)
        ):
            detail = say("Give a whole number of steps, from 1 to {most:,}.", most=MOST_STEPS)
            raise InvalidInput(detail, pointer=pointer)
        return cls(steps, ahead)

    def entities(self, fitted: Fitted, chosen: Selection) -> Selection:
        """The row that stands for each: its first, or the last of one that has not ended."""
        one: Filter = fitted.surviving if self.ahead else fitted.beginning
        if not (found := Selection(chosen.span, (*chosen.filters, one))).count:
            detail = say("No entity begins on these rows, or is still there at their end.")
            raise InvalidInput(detail, code="no_rows")
        return found

    def rows(self, fitted: Fitted, measured: Selection) -> SimulatedRows:
        world, lifetime = fitted.stochastic, fitted.frame.lifetime
        if isinstance(lifetime, Lives):
            follow = lives.rows_ahead if self.ahead else lives.rows_within
            return follow(world, lifetime, measured.indices, int(self.steps))
        rows = SimulatedRows.of(world, measured)
        return replace(rows, ahead=self.steps) if self.ahead else replace(rows, within=self.steps)

    def past_record(self, fitted: Fitted, measured: Selection) -> float | None:
        """The longest life on record, if more than a tenth of the steps asked about lie beyond."""
        lifetime, rows = fitted.frame.lifetime, measured.indices
        assert lifetime is not None
        if isinstance(lifetime, Durations):
            longest, ages = lifetime.edges[-1], fitted.factual.values[lifetime.duration][rows]
        else:
            lengths = lifetime.lengths.astype(float)
            longest, ages = lengths.max(), lengths[lifetime.entity[rows]]
        beyond = np.maximum(ages * self.ahead + self.steps - longest, 0)
        return float(longest) if beyond.mean() > self.steps / 10 else None
