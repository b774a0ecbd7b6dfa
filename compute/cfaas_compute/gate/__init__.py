"""How much each remembered event should count for a question: a two-tower network.

    from cfaas_compute.gate.training import train_gate      # the only part that needs JAX

    trained = train_gate(history, periods, specs, rule_weights)     # None under 100 detections
    features = anchor_features(specs, effects.each, len(history), periods)
    if trained and trained.usable:
        memory = trained.gate.encode_anchors(features)      # store it: [anchors, WIDTH + 1]
        relevance = trained.gate.relevance(memory[recalled], question_features(...))
    else:
        relevance = static_relevance(features) * rule_weights

Declared anchors count in full in a forecast, whatever their relevance.
"""

from cfaas_compute.gate.features import anchor_features, question_features, static_relevance
from cfaas_compute.gate.network import Gate, Tower

__all__ = ["Gate", "Tower", "anchor_features", "question_features", "static_relevance"]
