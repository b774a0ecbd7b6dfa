"""The gate's weights, and its forward pass for NumPy and JAX arrays alike."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats
from cfaas_compute.gate.features import kinds_of

SHIPPED = Path(__file__).with_name("weights.json")
"""Written by `python -m benchmarks.train_gate`. Run it again when a feature changes."""


@dataclass(frozen=True, eq=False)
class Gate:
    """Each event has its own sigmoid, so events do not compete for a share."""

    inner: Floats  # [FEATURES, hidden]
    inner_bias: Floats
    outer: Floats  # [hidden]
    outer_bias: Floats

    @staticmethod
    @cache
    def shipped() -> "Gate":
        return Gate(
            **{name: np.array(its) for name, its in json.loads(SHIPPED.read_text()).items()}
        )

    def to_json(self) -> str:
        return json.dumps({name: its.round(4).tolist() for name, its in asdict(self).items()})

    def log_odds(self, features: Floats) -> Floats:
        """tanh(features @ inner + inner_bias) @ outer + outer_bias, from [..., FEATURES]."""
        hidden = features @ self.inner + self.inner_bias
        odds: Floats = hidden.__array_namespace__().tanh(hidden) @ self.outer + self.outer_bias
        return odds

    def relevance(self, features: Floats, offsets: Floats | None = None) -> Floats:
        """From 0 to 1. The `offsets` [KINDS] are a tenant's own, in log odds."""
        moved = 0 if offsets is None else offsets[kinds_of(features)]
        return np.asarray(special.expit(self.log_odds(features) + moved))
