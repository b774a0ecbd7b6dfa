"""How much of each detected event forecasts take: the shipped gate, as the tenant has tuned it."""

import logging
from collections import defaultdict

import numpy as np

from cfaas.engine.events.fitted_events import Gating
from cfaas.engine.fit.events.joint import Joint
from cfaas.engine.fit.events.traces import Trace
from cfaas_compute.arrays import Floats
from cfaas_compute.gate import (
    Gate,
    Record,
    event_features,
    judge,
    run_replays,
    static_relevance,
    tune,
)
from cfaas_compute.gate.features import FEATURES
from cfaas_compute.gate.replays import Replays
from cfaas_compute.gate.tuning import savings

REPLAYS = 12, 48
"""The fewest and the most. Between them there is one for each series."""
MISDATED = 2
"""Hindsight may move an event's start by this many steps."""

log = logging.getLogger(__name__)


def weigh_events(joint: Joint, surest: dict[int, str], earlier: Gating | None) -> Gating:
    """`surest` has the outcome that shows each event best. An `earlier` fit's replays are kept."""
    features, experience = np.zeros((len(joint.events), FEATURES)), joint.experience
    for name, trace in joint.traces.items():
        own = [at for at in trace.detected if surest.get(at) == name]
        effects = [trace.outcome_effects.effects[at] for at in own]
        if own:
            features[own] = event_features(trace.undeclared, joint.learner.periods, effects)
    static = static_relevance(features)
    try:
        gate, ids = Gate.shipped(), {one.event.id for one in joint.events}
        record, saved = (earlier.record, earlier.saved) if earlier else (None, {})
        if record is None:
            record, saved = _replayed(joint, gate)
        learned = gate.relevance(features, tune(experience + (record.evidence if record else 0)))
        if not np.isfinite(learned).all():
            raise FloatingPointError("The gate gave a relevance that is not a number.")
    except (ArithmeticError, OSError, ValueError):
        log.exception("The gate failed, so static weights will answer.")
        return Gating(static, None, experience)
    learned *= not (record and record.harms)
    return Gating(static, learned, experience, record, {k: saved[k] for k in saved if k in ids})


def _replayed(joint: Joint, gate: Gate) -> tuple[Record | None, dict[str, float]]:
    """On the outcome with the most detected events."""
    trace = max(joint.traces.values(), key=lambda trace: len(trace.detected))
    if not trace.detected:
        return None, {}
    count = int(np.clip(trace.history.shape[1], *REPLAYS))
    if (replays := run_replays(trace.undeclared, joint.learner.cycles, count)) is None:
        return None, {}
    saved = savings(gate, replays, joint.experience)
    return judge(gate, replays, joint.experience), _by_event(joint, trace, replays, saved)


def _by_event(joint: Joint, trace: Trace, replays: Replays, saved: Floats) -> dict[str, float]:
    """By id, for the replays' events that hindsight still knows."""
    found, detected = defaultdict[str, float](float), trace.detected
    starts = np.array([trace.claims[at].start for at in detected])
    for run, slot in np.argwhere(replays.starts >= 0).tolist():
        gaps = np.abs(starts - replays.starts[run, slot])
        for place in sorted(np.flatnonzero(gaps <= MISDATED), key=gaps.__getitem__):
            if trace.claims[detected[place]].touched[replays.series[run]]:
                found[joint.events[detected[place]].event.id] += float(saved[run, slot])
                break
    return dict(found)
