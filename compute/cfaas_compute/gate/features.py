"""What the gate is told about an anchor and about a question. No feature depends on units."""

import zlib
from collections.abc import Sequence
from typing import get_args

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats
from cfaas_compute.events import EventEffect, EventSpec, Kind
from cfaas_compute.events.specs import root_mean_square

KINDS: tuple[Kind, ...] = get_args(Kind)
# Types are hashed, so a gate can move to a sibling context without a vocabulary.
TYPE_SLOTS = 8
ANCHOR_FEATURES = 1 + len(KINDS) + 7 + 4 + TYPE_SLOTS
QUESTION_FEATURES = 1 + 4

# With no gate: the relevance of a large, fresh, detected event of each kind.
STATIC = {"spike": 0.9, "decay": 0.6, "shift": 0.7, "ramp": 0.1}
# A fresh event of this many standard errors, just significant, gets half of that.
HALF_TRUSTED = 2.0


def anchor_features(
    specs: Sequence[EventSpec],
    effects: Sequence[EventEffect],
    steps: int,
    periods: tuple[float, ...],
) -> Floats:
    """[anchors, ANCHOR_FEATURES], with ages counted from the last of `steps` steps."""
    rows = [_features(*pair, steps, periods) for pair in zip(specs, effects, strict=True)]
    return np.reshape(rows, (len(rows), ANCHOR_FEATURES))


def question_features(step: int, horizon: int, periods: tuple[float, ...]) -> Floats:
    """A question whose rows begin at `step`. One about the past has a `horizon` of 0."""
    return np.array([np.log1p(horizon) / 2, *_phases(step, periods)])


def static_relevance(features: Floats) -> Floats:
    """[anchors]: relevance by kind, size and age alone, which a gate starts from and must beat."""
    relevance: Floats = special.expit(features[..., 0])
    return relevance


def _features(
    spec: EventSpec, effect: EventEffect, steps: int, periods: tuple[float, ...]
) -> Floats:
    shape, age = effect.shape, max(steps - 1 - effect.shape.start, 0)
    size = float(np.mean(effect.sizes / (root_mean_square(effect.errors) + 1e-300)))
    size = float(np.clip(size, -100, 100))
    # Each later step shows whether a spike or a shift was what it seemed.
    uncertainty = 1 / (1 + age) ** 2 if shape.kind in ("spike", "shift") else 1.0
    static = (
        (1 - uncertainty * (1 - STATIC[shape.kind]))
        * size**2
        / (size**2 + uncertainty * HALF_TRUSTED**2 + 1e-9)
    )
    type_slots = np.zeros(TYPE_SLOTS)
    if spec.type:
        type_slots[zlib.crc32(spec.type.encode()) % TYPE_SLOTS] = 1
    return np.array(
        [
            special.logit(min(max(static, 0.01), 0.99)),
            *(shape.kind == kind for kind in KINDS),
            np.log1p(age) / 3,
            0.5 ** (age / 2),
            shape.last is None or shape.last >= steps - 1,
            np.sign(size),
            np.log1p(abs(size)) - 1.5,
            np.log(len(shape.core)),
            spec.touched.mean(),
            *_phases(shape.start, periods),
            *type_slots,
        ]
    )


def _phases(step: int, periods: tuple[float, ...]) -> Floats:
    """The place in the shortest and in the longest business cycle."""
    if not periods:
        return np.zeros(4)
    angles = 2 * np.pi * step / np.array([min(periods), max(periods)])
    phases: Floats = np.concatenate([np.cos(angles), np.sin(angles)]) / 2
    return phases
