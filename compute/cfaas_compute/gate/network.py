"""The gate's weights, and its forward pass for NumPy and JAX arrays alike."""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.gate.features import ANCHOR_FEATURES, QUESTION_FEATURES

# Both sizes are small, since a gate may learn from only a hundred events.
HIDDEN = 16
WIDTH = 8


@dataclass(frozen=True, eq=False)
class Tower:
    inner: Floats  # [features, HIDDEN]
    inner_bias: Floats
    outer: Floats  # [HIDDEN, WIDTH]
    outer_bias: Floats

    def encode(self, features: Floats) -> Floats:
        """tanh(features @ inner + inner_bias) @ outer + outer_bias: [..., WIDTH]."""
        hidden = features @ self.inner + self.inner_bias
        code: Floats = hidden.__array_namespace__().tanh(hidden) @ self.outer + self.outer_bias
        return code


@dataclass(frozen=True, eq=False)
class Gate:
    """Gated attention: each anchor has its own sigmoid, so anchors do not compete for a share."""

    anchor: Tower
    question: Tower

    @staticmethod
    def untrained() -> "Gate":
        """A gate that gives the static relevance."""
        rng = np.random.default_rng(0)

        def tower(features: int, sd: float, bias: float) -> Tower:
            inner = rng.normal(0, features**-0.5, (features, HIDDEN))
            outer = rng.normal(0, sd, (HIDDEN, WIDTH))
            return Tower(inner, np.zeros(HIDDEN), outer, np.full(WIDTH, bias))

        return Gate(tower(ANCHOR_FEATURES, 0, 0), tower(QUESTION_FEATURES, 0.1, 1))

    def encode_anchors(self, features: Floats) -> Floats:
        """The memory matrix [anchors, WIDTH + 1]: each anchor's static log odds, then its key."""
        keys = self.anchor.encode(features)
        memory: Floats = keys.__array_namespace__().concat([features[..., :1], keys], axis=-1)
        return memory

    def relevance(self, memory: Floats, question: Floats) -> Floats:
        """[anchors]: sigmoid(static log odds + key . query / sqrt(WIDTH)).

        `memory` is any rows of the memory matrix, and `question` is one question's features.
        """
        query = self.question.encode(question)[..., None, :]
        odds = memory[..., 0] + (memory[..., 1:] * query).sum(axis=-1) / WIDTH**0.5
        relevance: Floats = (1 + odds.__array_namespace__().tanh(odds / 2)) / 2
        return relevance
