"""Train a gate on replays of many series."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from cfaas_compute.gate.features import FEATURES
from cfaas_compute.gate.network import Gate
from cfaas_compute.gate.replays import Replays

HIDDEN = 16
# Full-batch updates, over which the learning rate falls in a straight line to 0.
UPDATES, LEARNING_RATE = 300, 0.03
# The pull of the weights towards 0, beside an error of about 1.
RIDGE = 5e-5
# Error that memory adds counts this much more than error that it saves.
HARM = 0.25

for _container in (Gate, Replays):
    jax.tree_util.register_dataclass(_container)


def train_gate(each: Sequence[Replays]) -> Gate:
    """Minimise the forecasts' own error by Adam (Kingma and Ba, 2015).

        loss = mean(error + HARM max(error - error with no memory, 0)) + RIDGE |weights|^2

    Replays of one series overlap, so it counts as the root of their number.
    """
    shares = np.concatenate([np.full(len(its.origins), len(its.origins) ** -0.5) for its in each])
    joined: Replays = jax.tree.map(lambda *parts: np.concatenate(parts), *each)
    eventful = (joined.starts >= 0).any(axis=1)
    rng = np.random.default_rng(0)
    inner, outer = rng.normal(0, 0.15, (FEATURES, HIDDEN)), rng.normal(0, 0.05, HIDDEN)
    learned = _descend(
        Gate(inner, np.zeros(HIDDEN), outer, np.zeros(())),
        jax.tree.map(lambda part: part[eventful], joined),
        shares[eventful] / shares[eventful].sum(),
    )
    gate: Gate = jax.tree.map(lambda weights: np.asarray(weights, dtype=float), learned)
    return gate


@jax.jit
def _descend(start: Gate, replays: Replays, shares: jax.Array) -> Gate:
    bare = replays.errors(0.0 * replays.starts)

    def loss(gate: Gate) -> jax.Array:
        relevance: Any = jax.nn.sigmoid(gate.log_odds(replays.features))
        errors = replays.errors(relevance)
        penalty = RIDGE * (jnp.sum(gate.inner**2) + jnp.sum(gate.outer**2))
        return shares @ (errors + HARM * jax.nn.relu(errors - bare)) + penalty

    adam = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, UPDATES))

    def update(_: int, carried: tuple[Gate, Any]) -> tuple[Gate, Any]:
        gate, state = carried
        step, state = adam.update(jax.grad(loss)(gate), state)
        return optax.apply_updates(gate, step), state

    gate: Gate = jax.lax.fori_loop(0, UPDATES, update, (start, adam.init(start)))[0]
    return gate
