"""A small network trained by Levenberg-Marquardt, which converges where Adam stalls."""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.irls import Target
from cfaas_compute.scm.basis import Network
from cfaas_compute.scm.links import Link

UNITS = 12
DECAY = 1.0
MAX_ROWS = 4000
MAX_STEPS = 150
PATIENCE = 15
TRIAL_STEPS = 40
"""A network that is still far behind its rival after this many steps is given up."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """Rows to learn from or to be judged on.

    `offset` is the units' effects. `straight` enters the score only in a straight line: it is the
    inputs, and a rival's background, which the network is free to discard.
    """

    inputs: Floats
    straight: Floats
    offset: Floats
    target: Target

    def take(self, rows: Ints) -> "Lesson":
        inputs, straight = self.inputs[:, rows], self.straight[:, rows]
        return Lesson(inputs, straight, self.offset[rows], self.target.take(rows))


def train_network(
    reads: Ints, lesson: Lesson, link: Link, fold: int, start: Floats, rival_loss: float
) -> tuple[Network, Floats]:
    """Train without `fold`, stop by the loss on it, and return every row's score.

    It sets out from the straight line nearest to the scores `start`.
    """
    rng = np.random.default_rng(fold)
    others = np.flatnonzero(lesson.target.fold != fold)
    # Rows that cannot move, as at night, teach little: keep only a few.
    lively = lesson.target.linearised(link, start)[0][others] ** 2
    chance = np.where(lively > 0.01 * lively.mean(), 1.0, 0.15)
    kept = rng.permutation(others[rng.random(len(others)) < chance])[:MAX_ROWS]
    training = lesson.take(np.sort(kept))
    judging = lesson.take(np.flatnonzero(lesson.target.fold == fold))
    inputs = len(reads)
    spread = np.r_[
        np.full(UNITS * inputs, 0.7 / np.sqrt(inputs)),
        np.full(UNITS * (UNITS + 1), 0.7 / np.sqrt(UNITS)),
        np.full(UNITS, 0.01),
    ]
    line = np.linalg.lstsq(lesson.straight.T, start - lesson.offset, rcond=1e-6)[0]
    weights = np.r_[spread * rng.standard_normal(len(spread)), line]

    def loss(rows: Lesson, weights: Floats) -> float:
        return float(rows.target.losses(link, _forward(weights, rows)[2]).mean())

    best, best_loss, best_step, damping = weights, np.inf, 0, 1e-2
    for step in range(MAX_STEPS):
        hidden, outer, score = _forward(weights, training)
        root, residual = training.target.linearised(link, score)
        jacobian = _jacobian(weights, training, hidden, outer, root)
        gram = (jacobian @ jacobian.T).astype(float) / len(residual)
        current = loss(training, weights)
        decay = DECAY * current / len(residual)
        gradient = jacobian @ residual.astype(np.float32) / len(residual) - decay * weights
        scale = np.mean(root**2)
        for _ in range(8):
            damped = gram + (decay + damping * scale) * np.eye(len(gram))
            tried = weights + np.linalg.solve(damped, gradient)
            if loss(training, tried) + decay * (tried @ tried - weights @ weights) < current:
                weights, damping = tried, max(damping / 4, 1e-7)
                break
            damping *= 5
        if (judged := loss(judging, weights)) < best_loss:
            best_step = step if judged < 0.995 * best_loss else best_step
            best, best_loss = weights, judged
        if step - best_step > PATIENCE or (step > TRIAL_STEPS and best_loss > 1.5 * rival_loss):
            break
    first, second, _, _ = _layers(best, inputs)
    return Network(reads, first, second[:, 1:], second[:, 0]), _forward(best, lesson)[2]


def _layers(weights: Floats, inputs: int) -> tuple[Floats, Floats, Floats, Floats]:
    first, second, last, skip = np.split(
        weights, np.cumsum([UNITS * inputs, UNITS * (UNITS + 1), UNITS])
    )
    return first.reshape(UNITS, inputs), second.reshape(UNITS, UNITS + 1), last, skip


def _forward(weights: Floats, rows: Lesson) -> tuple[Floats, Floats, Floats]:
    first, second, last, skip = _layers(weights, len(rows.inputs))
    hidden = np.tanh(first @ rows.inputs)
    outer = np.tanh(second[:, 1:] @ hidden + second[:, :1])
    return hidden, outer, rows.offset + last @ outer + skip @ rows.straight


def _jacobian(weights: Floats, rows: Lesson, hidden: Floats, outer: Floats, root: Floats) -> Floats:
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
        products(root[None], np.vstack([outer, rows.straight])),
    ])  # fmt: skip
