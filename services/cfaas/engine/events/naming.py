"""An event in business words: what, where, when and how much."""

from cfaas.engine.frame import Frame
from cfaas.engine.ports import Event
from cfaas.engine.wording import amount, number
from cfaas.schemas.common import Where
from cfaas.schemas.events import Trigger
from cfaas.schemas.memory import Shape

LONGEST_NAME = 200
NAMED_ENTITIES = 3

_HAPPENINGS: dict[Shape, tuple[str, str, str]] = {
    "spike": ("spiked", "dipped", "{verb} by {size}{where} {when}"),
    "decay": ("jumped", "dropped", "{verb} by {size}{where} {when}, then went back gradually"),
    "shift": ("stepped up", "stepped down", "{verb} by {size}{where} {when}"),
    "ramp": ("began to rise", "began to fall", "{verb} by {size} {pace}{where} {when}"),
}
_PACES = {"1h": "an hour", "1d": "a day", "1w": "a week", "1mo": "a month", "1y": "a year"}


def describe(
    frame: Frame, event: Event, shape: Shape, outcome: str, size: float, trigger: Trigger | None
) -> str:
    assert frame.calendar is not None
    rise, fall, sentence = _HAPPENINGS[shape]
    words = sentence.format(
        verb=rise if size > 0 else fall,
        size=amount(abs(size), frame.spec.variables[outcome].unit),
        pace=_PACES.get(str(frame.calendar.step), "a step"),
        where=_where(event.where),
        when=_when(frame, event, shape),
    )
    recurs = event.detection and event.detection.recurs
    cause = f", as each year around {recurs}" if recurs else _after(frame, trigger)
    return f"{outcome} {words}{cause}"[:LONGEST_NAME]


def type_of(frame: Frame, outcome: str, size: float, trigger: Trigger | None) -> str:
    """Only what is known on an event's first step, so that hindsight does not change it."""
    if trigger and frame.columns[trigger.variable].levels:
        return f"{trigger.variable[: LONGEST_NAME - 7]} change"
    name, move = (trigger.variable, trigger.jump) if trigger else (outcome, size)
    return f"{name[: LONGEST_NAME - 5]} {'rise' if move > 0 else 'fall'}"


def _where(where: Where | None) -> str:
    parts = []
    for name, test in (where or {}).items():
        values = test if isinstance(test, list) else [test]
        listed = ", ".join(map(str, values[:NAMED_ENTITIES]))
        more = len(values) - NAMED_ENTITIES
        named = all(isinstance(value, str | int | float) for value in values)
        parts.append(f"{name} {listed}{f' and {more} more' * (more > 0)}" if named else name)
    return f" for {', '.join(parts)}" if parts else ""


def _when(frame: Frame, event: Event, shape: Shape) -> str:
    assert frame.calendar is not None
    start, end = (str(time).replace("T", " ") for time in (event.start, event.end))
    if frame.calendar.unit == "whole":
        start = f"{frame.spec.time_column} {start}"
    if event.end is not None and event.end != event.start:
        return f"from {start} to {end}"
    if shape in ("shift", "ramp"):
        return f"from {start}"
    return f"{'in' if frame.calendar.unit == 'whole' else 'on'} {start}"


def _after(frame: Frame, trigger: Trigger | None) -> str:
    if trigger is None:
        return ""
    if frame.columns[trigger.variable].levels:
        return f", after {trigger.variable} changed"
    verb = "rose" if trigger.jump > 0 else "fell"
    return f", after {trigger.variable} {verb} by {number(abs(trigger.jump))}"
