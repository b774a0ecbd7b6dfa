"""Whether a learned gate, a sibling's gate or the rules weigh a context's detected events."""

import logging

import numpy as np

from cfaas.engine.events.fitted_events import FittedEvents
from cfaas.engine.events.rules import rule_weight
from cfaas.engine.fit.events.joint import Joint
from cfaas_compute.arrays import Flags
from cfaas_compute.gate import Gate

log = logging.getLogger(__name__)


def choose_gate(
    joint: Joint, believed: Flags, sibling: FittedEvents | None
) -> tuple[Gate | None, bool]:
    """The gate to use, if any, and whether training failed.

    It learns from the outcome with the most detected events. A sibling's gate is its start, and
    stands in while there are too few events to judge one.
    """
    from cfaas_compute.gate.training import train_gate

    start = sibling.gate if sibling and sibling.gate_in_use else None
    detected = {
        name: [at for at, claim in trace.claims.items() if claim.detected and believed[at]]
        for name, trace in joint.traces.items()
    }
    name = max(detected, key=lambda name: len(detected[name]))
    trace, rules = joint.traces[name], joint.learner.frame.spec.memory.rules
    history = trace.less([at for at, claim in trace.claims.items() if not claim.detected])
    claims = [trace.claims[at] for at in detected[name]]
    weights = np.array([rule_weight(rules, joint.events[at].event) for at in detected[name]])
    try:
        trained = train_gate(history, joint.learner.periods, claims, weights, start)
    except (ArithmeticError, ValueError, RuntimeError):
        log.exception("The gate could not be trained, so static weights will answer.")
        return None, True
    if trained is None:
        return start, False
    return trained.gate if trained.usable else None, not np.isfinite(trained.gate_error)
