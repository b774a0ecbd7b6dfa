"""How much of each detected event a forecast should take: a small network, shipped trained.

    features = event_features(history, periods, effects)
    record = judge(gate, run_replays(history, cycles, count), experience)
    relevance = gate.relevance(features, tune(experience + record.evidence)) * (not record.harms)

`static_relevance(features)` stands in if that fails. Only `training` needs JAX, and no fit runs it.
Declared events count in full.
"""

from cfaas_compute.gate.features import event_features, static_relevance
from cfaas_compute.gate.network import Gate
from cfaas_compute.gate.replays import run_replays
from cfaas_compute.gate.tuning import Record, judge, tune

__all__ = ["Gate", "Record", "event_features", "judge", "run_replays", "static_relevance", "tune"]
