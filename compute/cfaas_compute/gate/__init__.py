"""How much each remembered event should count for a question: a two-tower network.

    from cfaas_compute.gate.training import train_gate      # the only part that needs JAX

    trained = train_gate(history, periods, claims, rule_weights)    # None under 100 detections
    traits = anchor_traits(claims, effects.each, len(history), periods)
    if trained and trained.usable:
        memory = trained.gate.remember(traits)              # store it: [anchors, WIDTH + 1]
        relevance = trained.gate.relevance(memory[recalled], question_traits(...))
    else:
        relevance = static_relevance(traits) * rule_weights

Declared anchors count in full in a forecast, whatever their relevance.
"""

from cfaas_compute.gate.network import Gate, Tower
from cfaas_compute.gate.traits import anchor_traits, question_traits, static_relevance

__all__ = ["Gate", "Tower", "anchor_traits", "question_traits", "static_relevance"]
