"""The caps that a spec declares, and those that a table shows plainly."""

import numpy as np

from cfaas.engine.frame import Frame
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Floats

LEAST_SHARE = 0.03
FEWEST_ROWS = 10
PILE = 4
"""A cap has this many times the rows of any other distance from it, which chance does not give."""
FEWEST_FREE = 10
"""Rows under a cap, from which to learn what lies above it."""


def find_caps(frame: Frame, values: dict[str, Floats]) -> dict[str, str | float]:
    """For each capped outcome, the variable or the number that caps it."""
    found = {}
    for name in frame.spec.learned_outcomes():
        if (cap := frame.spec.variables[name].capped_by) is not None:
            _check(frame, values, name, cap)
        elif not frame.columns[name].levels:
            cap = _shown_cap(frame, values, name)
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
        raise InvalidInput(
            say(
                "'{name}' is above its cap, {cap}, on {count:,} rows. Correct them, or remove"
                " 'capped_by'.",
                name=name,
                cap=cap,
                count=over,
            )
        )
    if np.count_nonzero(gaps) < FEWEST_FREE:
        raise InvalidInput(
            say(
                "'{name}' is under its cap on fewer than {count} rows, which cannot show what lies"
                " above it.",
                name=name,
                count=FEWEST_FREE,
            ),
            code="too_few_rows",
        )


def _shown_cap(frame: Frame, values: dict[str, Floats], name: str) -> str | float | None:
    """A variable that the outcome lists as a parent, or a `max`, is taken as it was declared."""
    spec, known, variable = frame.spec, frame.known(name), frame.spec.variables[name]
    for cap in spec.named("lever", "condition"):
        if cap in (variable.parents or ()) or cap not in values or frame.columns[cap].levels:
            continue
        both = known & frame.known(cap) & (values[cap] > 0)
        if (values[name] <= values[cap])[known & frame.known(cap)].all() and _piles_up(
            (values[cap] - values[name])[both]
        ):
            return cap
    most, seen = float(values[name][known].max()), values[name][known]
    # An outcome that is never above 0 has a ceiling, and nothing beyond it is lost.
    return most if variable.max is None and most > 0 and _piles_up(most - seen[seen != 0]) else None


def _piles_up(gaps: Floats) -> bool:
    reached = np.count_nonzero(gaps == 0)
    if reached < max(FEWEST_ROWS, LEAST_SHARE * len(gaps)):
        return False
    counts = np.unique(gaps[gaps > 0], return_counts=True)[1]
    return bool(len(counts) >= FEWEST_FREE and reached >= PILE * counts[:FEWEST_FREE].max())
