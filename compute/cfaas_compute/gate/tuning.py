"""What a tenant's own replays and feedback change in the shipped gate.

A few hundred replays cannot retrain a network, but they can move its log odds for each kind of
event. Evidence is a log likelihood [KINDS, OFFSETS], so that of several contexts simply adds up.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats
from cfaas_compute.gate.features import KINDS, kinds_of
from cfaas_compute.gate.network import Gate
from cfaas_compute.gate.replays import Replays

# In log odds. Their prior is a standard normal.
OFFSETS = np.linspace(-3, 3, 7)
NO_EVIDENCE = np.zeros((len(KINDS), len(OFFSETS)))
# Memory gives way when it adds over this share of the error, by a one-sided test at 5%.
TOLERATED, HARMFUL = 0.01, 1.645
# A vote is about one answer's citation, and says less than a forecast's error.
VOTE = 0.25


@dataclass(frozen=True, eq=False)
class Record:
    """How a context's detected events did in its own replays."""

    replays: int
    ratio: float
    """The error with them, over that without."""
    harms: bool
    evidence: Floats


def tune(evidence: Floats) -> Floats:
    """[KINDS]: the posterior mean of each kind's offset."""
    return np.asarray(special.softmax(evidence - OFFSETS**2 / 2, axis=1) @ OFFSETS)


def judge(gate: Gate, replays: Replays, experience: Floats) -> Record:
    """The gate is judged as other `experience` has tuned it, and so not on what it learned from.

    Errors average 1, so under Laplace noise their sum is minus the log likelihood.
    """
    bare = replays.errors(0.0 * replays.starts)
    added = replays.errors(gate.relevance(replays.features, tune(experience))) - bare
    odds, kinds = gate.log_odds(replays.features), kinds_of(replays.features)
    moves = OFFSETS[:, None, None] * (kinds == np.arange(len(KINDS))[:, None, None, None])
    losses = replays.errors(special.expit(odds + moves)).sum(axis=-1)
    return Record(
        replays=len(bare),
        ratio=1 + float(added.sum() / (bare.sum() or 1)),
        harms=bool(added.sum() - TOLERATED * bare.sum() > HARMFUL * np.linalg.norm(added)),
        evidence=losses.min(axis=1, keepdims=True) - losses,
    )


def savings(gate: Gate, replays: Replays, experience: Floats) -> Floats:
    """[replays, SLOTS]: the error that each event saved, as a share of all error with no memory."""
    relevance = gate.relevance(replays.features, tune(experience))
    without = replays.errors(relevance * (1 - np.eye(relevance.shape[1]))[:, None])
    return np.asarray((without - replays.errors(relevance)).T / len(relevance))


def votes_as_evidence(useful: Floats, useless: Floats) -> Floats:
    """From counts [KINDS]. A vote is useful with the chance sigmoid(offset)."""
    chances = special.log_expit([OFFSETS, -OFFSETS])
    return np.asarray(VOTE * np.column_stack([useful, useless]) @ chances)
