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
from cfaas_compute.gate.backtest import HORIZONS, Backtests, run_backtests
from cfaas_compute.gate.features import static_relevance
from cfaas_compute.gate.network import Gate, Tower

# With fewer detected events, the backtests would reuse the same few again and again.
FEWEST_ANCHORS = 100
# The latest share of the backtests, on which the gate is judged.
HELD_OUT = 0.35
# On each side of that split, for a standard error to mean something.
FEWEST_BACKTESTS = 30
# Full-batch updates, over which the learning rate falls in a straight line to 0.
UPDATES = 300
LEARNING_RATE = 0.01
# The pull towards the starting weights, beside an error of about 1.
RIDGE = 0.002
# The gate must lead each rival by this many standard errors.
LEAD = 1.0

for _container in (Tower, Gate, Backtests):
    jax.tree_util.register_dataclass(_container)


@dataclass(frozen=True, eq=False)
class TrainedGate:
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
    specs: Sequence[EventSpec],
    rule_weights: Floats | None = None,
    start: Gate | None = None,
) -> TrainedGate | None:
    """None when there are too few detected `specs`, or too little time, to judge a gate.

    `history` still holds the detected events, but not the declared ones. A detected event's `type`
    must be something known when it began, such as its trigger, and not its eventual shape.
    The rules' relevance is the static one times `rule_weights` [events], up to 1. `start` is a
    sibling's gate to start from.
    """
    if sum(spec.detected for spec in specs) < FEWEST_ANCHORS:
        return None
    weights = np.ones(len(specs)) if rule_weights is None else rule_weights
    backtests = run_backtests(history, periods, specs, weights)
    cut, scored = np.quantile(backtests.origins, 1 - HELD_OUT), backtests.counted.any(axis=(1, 2))
    earlier = scored & (backtests.origins + max(HORIZONS) <= cut)
    later = scored & (backtests.origins >= cut)
    if min(earlier.sum(), later.sum()) < FEWEST_BACKTESTS:
        return None
    learned = _descend(start or Gate.untrained(), backtests, earlier / earlier.sum())
    gate = jax.tree.map(lambda weights: np.asarray(weights, dtype=float), learned)
    rules = np.minimum(static_relevance(backtests.anchors) * backtests.rule_weights, 1)[:, None]
    options = (_relevance(gate, backtests), rules, np.ones(rules.shape), np.zeros(rules.shape))
    errors = [_errors(relevance, backtests)[later] for relevance in options]
    usable = all(
        _is_significant(rival - errors[0], backtests.origins[later]) for rival in errors[1:3]
    )
    return TrainedGate(gate, usable, *(float(one.mean()) for one in errors))


def _relevance(gate: Gate, backtests: Backtests) -> Floats:
    """[backtests, horizons, slots]"""
    return gate.relevance(gate.encode_anchors(backtests.anchors)[:, None], backtests.questions)


def _errors(relevance: Floats, backtests: Backtests) -> Floats:
    """[backtests]: the mean absolute error, given `relevance` [backtests, horizons, slots]."""
    residuals = abs(backtests.residuals[:, None] - relevance @ backtests.responses)
    errors: Floats = (backtests.counted * residuals).sum(axis=-1).mean(axis=-1)
    return errors


def _is_significant(gains: Floats, origins: Ints) -> bool:
    """Whether the gains' sum is over LEAD standard errors, clustered by blocks of origins."""
    blocks = np.unique(origins // min(HORIZONS), return_inverse=True)[1]
    error = np.linalg.norm(np.bincount(blocks, gains - gains.mean()))
    return bool(gains.sum() > LEAD * error)


@jax.jit
def _descend(start: Gate, backtests: Backtests, shares: Floats) -> Gate:
    """Minimise shares @ errors + RIDGE |weights - start|^2 by Adam (Kingma and Ba, 2015)."""
    origin, as_gate = ravel_pytree(start)

    def loss(weights: jax.Array) -> jax.Array:
        errors = _errors(_relevance(as_gate(weights), backtests), backtests)
        return RIDGE * jnp.sum((weights - origin) ** 2) + shares @ errors

    adam = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, UPDATES), b2=0.99, eps=1e-6)

    def update(_: int, carried: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
        weights, state = carried
        step, state = adam.update(jax.grad(loss)(weights), state)
        return weights + step, state

    gate: Gate = as_gate(jax.lax.fori_loop(0, UPDATES, update, (origin, adam.init(origin)))[0])
    return gate
