"""Train a gate on earlier forecasts, and judge it on later ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events import EventSpec
from cfaas_compute.gate.network import Gate, Tower
from cfaas_compute.gate.replay import HORIZONS, Trials, replay
from cfaas_compute.gate.traits import static_relevance

FEWEST_ANCHORS = 100
HELD_OUT = 0.35
FEWEST_TRIALS = 30
UPDATES = 300
RATE = 0.01
# The pull towards the starting weights, beside an error of about 1.
DECAY = 0.002
# The gate must lead each rival by this many standard errors.
LEAD = 1.0

for _container in (Tower, Gate, Trials):
    jax.tree_util.register_dataclass(_container)


@dataclass(frozen=True, eq=False)
class Trained:
    """Errors are mean absolute errors on held-out time, in sigmas, soon after detected events."""

    gate: Gate
    usable: bool
    gate_error: float
    rules_error: float
    keep_all_error: float
    no_memory_error: float


def train_gate(
    history: Floats,
    periods: tuple[float, ...],
    claims: Sequence[EventSpec],
    rule_weights: Floats | None = None,
    start: Gate | None = None,
) -> Trained | None:
    """None when there are too few detected `claims`, or too little time, to judge a gate.

    `history` still holds the detected events, but not the declared ones. A detected claim's `type`
    must be something known when it began, such as its trigger, and not its eventual shape.
    The rules' relevance is the static one times `rule_weights` [claims], up to 1. `start` is a
    sibling's gate to learn on from.
    """
    if sum(claim.detected for claim in claims) < FEWEST_ANCHORS:
        return None
    weights = np.ones(len(claims)) if rule_weights is None else rule_weights
    trials = replay(history, periods, claims, weights)
    cut, scored = np.quantile(trials.origins, 1 - HELD_OUT), trials.counted.any(axis=(1, 2))
    earlier = scored & (trials.origins + max(HORIZONS) <= cut)
    later = scored & (trials.origins >= cut)
    if min(earlier.sum(), later.sum()) < FEWEST_TRIALS:
        return None
    learned = _descend(start or Gate.untrained(), trials, earlier / earlier.sum())
    gate = jax.tree.map(lambda weights: np.asarray(weights, dtype=float), learned)
    rules = np.minimum(static_relevance(trials.anchors) * trials.rule_weights, 1)[:, None]
    options = (_relevance(gate, trials), rules, np.ones(rules.shape), np.zeros(rules.shape))
    errors = [_errors(relevance, trials)[later] for relevance in options]
    usable = all(_leads(rival - errors[0], trials.origins[later]) for rival in errors[1:3])
    return Trained(gate, usable, *(float(one.mean()) for one in errors))


def _relevance(gate: Gate, trials: Trials) -> Floats:
    """[trials, horizons, slots]"""
    return gate.relevance(gate.remember(trials.anchors)[:, None], trials.questions)


def _errors(relevance: Floats, trials: Trials) -> Floats:
    """[trials]"""
    misses = abs(trials.misses[:, None] - relevance @ trials.moves)
    errors: Floats = (trials.counted * misses).sum(axis=-1).mean(axis=-1)
    return errors


def _leads(gains: Floats, origins: Ints) -> bool:
    """Whether the gains are clearly positive. Trials close in time count as one witness."""
    blocks = np.unique(origins // min(HORIZONS), return_inverse=True)[1]
    error = np.linalg.norm(np.bincount(blocks, gains - gains.mean()))
    return bool(gains.sum() > LEAD * error)


@jax.jit
def _descend(start: Gate, trials: Trials, shares: Floats) -> Gate:
    """Adam on the whole batch. Every context has the same shapes, so this compiles once."""
    origin, as_gate = ravel_pytree(start)

    def loss(weights: jax.Array) -> jax.Array:
        errors = _errors(_relevance(as_gate(weights), trials), trials)
        return DECAY * jnp.sum((weights - origin) ** 2) + shares @ errors

    adam = optax.adam(optax.linear_schedule(RATE, 0, UPDATES), b2=0.99, eps=1e-6)

    def update(_: int, carried: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
        weights, state = carried
        step, state = adam.update(jax.grad(loss)(weights), state)
        return weights + step, state

    gate: Gate = as_gate(jax.lax.fori_loop(0, UPDATES, update, (origin, adam.init(origin)))[0])
    return gate
