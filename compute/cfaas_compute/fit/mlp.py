"""A small multilayer perceptron, trained by Levenberg-Marquardt (Marquardt, 1963).

    η    = offset + last · tanh(second @ tanh(first @ x) + bias) + skip · skip_inputs
    step = inv(J J' / n + (decay + damping) I) (J r / n - decay · weights)

J [weight, rows] is the weighted Jacobian of η, and r the Pearson residuals. At this size the method
converges where Adam stalls.
"""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.irls import RegressionTarget
from cfaas_compute.scm.basis import Network
from cfaas_compute.scm.links import Link

# In each hidden layer. A step is cubic in the weights, so they are kept to a few hundred.
UNITS = 12
# The precision of a standard normal prior on each weight.
WEIGHT_DECAY = 1.0
# These two bound the time of training.
MAX_ROWS = 4000
MAX_STEPS = 150
# Training stops after this many steps without a gain of 0.5% on the validation rows.
PATIENCE = 15
TRIAL_STEPS = 40
"""A network that is still far behind its rival after this many steps is given up."""


@dataclass(frozen=True, eq=False)
class NetworkData:
    """Training or validation rows. Matrices are [input, rows].

    `offset` is the units' effects. `skip_inputs` bypass the hidden layers: they are the
    inputs, and a rival's nuisance terms, which the network is free to discard.
    """

    inputs: Floats
    skip_inputs: Floats
    offset: Floats
    target: RegressionTarget

    def take(self, rows: Ints) -> "NetworkData":
        inputs, skip_inputs = self.inputs[:, rows], self.skip_inputs[:, rows]
        return NetworkData(inputs, skip_inputs, self.offset[rows], self.target.take(rows))


def train_network(
    reads: Ints, data: NetworkData, link: Link, fold: int, start: Floats, rival_loss: float
) -> tuple[Network, Floats]:
    """Train without `fold`, stop early by the loss on it, and return η [rows].

    It sets out from the straight line nearest to the linear predictor `start` [rows].
    """
    rng = np.random.default_rng(fold)
    others = np.flatnonzero(data.target.fold != fold)
    # Rows that cannot move, as at night, carry little information: keep only a few.
    information = data.target.linearised(link, start)[0][others] ** 2
    chance = np.where(information > 0.01 * information.mean(), 1.0, 0.15)
    kept = rng.permutation(others[rng.random(len(others)) < chance])[:MAX_ROWS]
    training = data.take(np.sort(kept))
    validation = data.take(np.flatnonzero(data.target.fold == fold))
    inputs = len(reads)
    initial_sd = np.r_[
        np.full(UNITS * inputs, 0.7 / np.sqrt(inputs)),
        np.full(UNITS * (UNITS + 1), 0.7 / np.sqrt(UNITS)),
        np.full(UNITS, 0.01),
    ]
    line = np.linalg.lstsq(data.skip_inputs.T, start - data.offset, rcond=1e-6)[0]
    weights = np.r_[initial_sd * rng.standard_normal(len(initial_sd)), line]

    def loss(rows: NetworkData, weights: Floats) -> float:
        return float(rows.target.losses(link, _forward(weights, rows)[2]).mean())

    best, best_loss, best_step, damping = weights, np.inf, 0, 1e-2
    for step in range(MAX_STEPS):
        hidden, outer, predictor = _forward(weights, training)
        root, residual = training.target.linearised(link, predictor)
        jacobian = _jacobian(weights, training, hidden, outer, root)
        gram = (jacobian @ jacobian.T).astype(float) / len(residual)
        current = loss(training, weights)
        decay = WEIGHT_DECAY * current / len(residual)
        gradient = jacobian @ residual.astype(np.float32) / len(residual) - decay * weights
        scale = np.mean(root**2)
        for _ in range(8):
            damped = gram + (decay + damping * scale) * np.eye(len(gram))
            tried = weights + np.linalg.solve(damped, gradient)
            if loss(training, tried) + decay * (tried @ tried - weights @ weights) < current:
                weights, damping = tried, max(damping / 4, 1e-7)
                break
            damping *= 5
        if (validation_loss := loss(validation, weights)) < best_loss:
            best_step = step if validation_loss < 0.995 * best_loss else best_step
            best, best_loss = weights, validation_loss
        if step - best_step > PATIENCE or (step > TRIAL_STEPS and best_loss > 1.5 * rival_loss):
            break
    first, second, _, _ = _layers(best, inputs)
    return Network(reads, first, second[:, 1:], second[:, 0]), _forward(best, data)[2]


def _layers(weights: Floats, inputs: int) -> tuple[Floats, Floats, Floats, Floats]:
    first, second, last, skip = np.split(
        weights, np.cumsum([UNITS * inputs, UNITS * (UNITS + 1), UNITS])
    )
    return first.reshape(UNITS, inputs), second.reshape(UNITS, UNITS + 1), last, skip


def _forward(weights: Floats, rows: NetworkData) -> tuple[Floats, Floats, Floats]:
    first, second, last, skip = _layers(weights, len(rows.inputs))
    hidden = np.tanh(first @ rows.inputs)
    outer = np.tanh(second[:, 1:] @ hidden + second[:, :1])
    return hidden, outer, rows.offset + last @ outer + skip @ rows.skip_inputs


def _jacobian(
    weights: Floats, rows: NetworkData, hidden: Floats, outer: Floats, root: Floats
) -> Floats:
    """Each row's weighted gradient [weight, rows], by back-propagation."""
    _, second, last, _ = _layers(weights, len(rows.inputs))
    at_outer = last[:, None] * (1 - outer**2) * root
    at_hidden = (second[:, 1:].T @ at_outer) * (1 - hidden**2)

    def products(upper: Floats, lower: Floats) -> Floats:
        both = upper.astype(np.float32)[:, None] * lower.astype(np.float32)[None]
        return both.reshape(-1, len(root))

    return np.vstack([
        products(at_hidden, rows.inputs),
        products(at_outer, np.vstack([np.ones_like(root), hidden])),
        products(root[None], np.vstack([outer, rows.skip_inputs])),
    ])  # fmt: skip
