"""The caps that a spec declares, and those that a table shows plainly."""

import numpy as np

from cfaas.engine.frame import Frame
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.diagnostics.caps import FEWEST_ROWS, is_a_cause, is_capped

TESTED_ROWS = 20_000


def find_caps(frame: Frame, unit: Ints, values: dict[str, Floats]) -> dict[str, str | float]:
    """For each capped outcome, the variable or the number that caps it."""
    found = {}
    for name in frame.spec.learned_outcomes():
        if (cap := frame.spec.variables[name].capped_by) is not None:
            _check(frame, values, name, cap)
        elif not frame.columns[name].levels:
            cap = _shown_cap(frame, unit, values, name)
        if cap is not None:
            found[name] = cap
    return found


def _check(frame: Frame, values: dict[str, Floats], name: str, cap: str | float) -> None:
    for its in (name, cap):
        if isinstance(its, str) and frame.columns[its].levels:
            raise InvalidInput(
                say("'capped_by' is for numbers, and '{name}' is not one.", name=its)
            )
    known = frame.known(name) & frame.known(str(cap))
    gaps = ((values[cap] if isinstance(cap, str) else cap) - values[name])[known]
    if over := np.count_nonzero(gaps < 0):
        shown = cap if isinstance(cap, str) else f"{cap:g}"
        raise InvalidInput(
            say(
                "'{name}' is above its cap, {cap}, on {count:,} rows. Correct them, or remove"
                " 'capped_by'.",
                name=name,
                cap=shown,
                count=over,
            )
        )
    if np.count_nonzero(gaps) < FEWEST_ROWS:
        raise InvalidInput(
            say(
                "'{name}' is under its cap on fewer than {count} rows, which cannot show what lies"
                " above it.",
                name=name,
                count=FEWEST_ROWS,
            ),
            code="too_few_rows",
        )


def _shown_cap(
    frame: Frame, unit: Ints, values: dict[str, Floats], name: str
) -> str | float | None:
    """A variable that the outcome lists as a parent, or a `max`, is taken as it was declared."""
    spec, known, variable = frame.spec, frame.known(name), frame.spec.variables[name]
    causes = [one for one in spec.named("lever", "condition") if one in values]
    causes = [one for one in causes if frame.columns[one].kind != "category"]
    for cap in causes:
        if cap in (variable.parents or ()) or frame.columns[cap].levels:
            continue
        rows = np.flatnonzero(known & frame.known(cap))
        if is_capped(values[name][rows], values[cap][rows]):
            rows = rows[evenly(len(rows), TESTED_ROWS)]
            given = np.array([values[one][rows] * (one != cap) for one in causes])
            if not is_a_cause(values[name][rows], values[cap][rows], given, unit[rows]):
                return cap
    most = float(values[name][known].max())
    return most if variable.max is None and is_capped(values[name][known], most) else None
