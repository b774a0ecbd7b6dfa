"""A change to a lever's sum over some rows, as the change to each row that gives it."""

import numpy as np
from scipy.optimize import brentq

from cfaas.engine.fitted import Fitted
from cfaas.engine.wording import number
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Floats
from cfaas_compute.effects.rows import values_on
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.scm.selection import Selection

ROUNDING = 1e-9


def baseline_values(fitted: Fitted, before: Scenario, name: str, on: Selection) -> Floats:
    """[rows]: the variable on those rows, after the actions `before`."""
    if name not in before.changed:
        return fitted.factual.values[name][on.indices]
    return values_on(fitted.resident.table, Exact(fitted.model), before, name, on.indices)


def spread_total(
    fitted: Fitted, name: str, values: Floats, total: float, on: Selection, pointer: str
) -> Action:
    """In proportion to the baseline `values`, or evenly if they add up to 0.

    What a bound takes from one row goes to the others, so the total holds or is refused.
    """
    domain, whole = fitted.model.domains[name], float(values.sum())
    weights, start = (
        (values / whole, 0 * values) if whole else (1 / len(values) + 0 * values, values)
    )
    low, high = np.minimum(domain.low, values), np.maximum(domain.high, values)

    def gap(spread: float) -> float:
        return float(np.clip(start + spread * weights, low, high).sum() - total)

    spread, close = total, ROUNDING * (abs(total) + np.abs(values).sum())
    if is_cut := abs(gap(total)) > close:
        far = 1e6 * (abs(total) + np.abs(values).sum())
        if gap(-far) > close or gap(far) < -close:
            nearest = total + (gap(-far) if gap(-far) > 0 else gap(far))
            detail = say(
                "That would make the total of '{name}' {total} on these rows, and its bounds allow"
                " no nearer than {nearest}.",
                name=name,
                total=number(total),
                nearest=number(nearest),
            )
            raise InvalidInput(detail, code="constraint_violated", pointer=pointer)
        end = -far if gap(total) > 0 else far
        spread = end if abs(gap(end)) <= close else brentq(gap, total, end, xtol=close / 10)
    if whole:
        return Action(name, "scale", spread / whole, on, is_cut)
    return Action(name, "shift", spread / len(values), on, is_cut)
