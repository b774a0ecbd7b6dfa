"""Choose a link, fit every family through it, and weigh them by their held-out error."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import DesignBuilder
from cfaas_compute.fit.mlp import Lesson, train_network
from cfaas_compute.fit.problem import Candidate, CrossValidator, RegressionProblem
from cfaas_compute.scm.links import Link

NETWORKS = 3
ROWS_FOR_NETWORKS = 400
MAX_NETWORK_INPUTS = 32
SMALLEST_WEIGHT = 0.06
DOUBT = 0.15
"""How much a family that the data cannot rule out counts in the interval, at the least."""


@dataclass(frozen=True, eq=False)
class Stack:
    validator: CrossValidator
    candidates: list[Candidate]
    weights: Floats
    doubts: Floats
    """The weight of each one's disagreement with the stack."""
    held_out: Floats


@dataclass(frozen=True, eq=False)
class Trial:
    """The families without networks, through one link."""

    builder: DesignBuilder
    validator: CrossValidator
    candidates: list[Candidate]

    @property
    def best(self) -> Candidate:
        return _best(self.candidates)


def choose_link(problem: RegressionProblem, rows: Ints, links: list[Link]) -> Trial:
    """`links` are in order of preference, which settles what the data do not."""
    trial = _through(problem, rows, links[0])
    for link in links[1:]:
        rival = _through(problem, rows, link)
        if _gain(trial.best.losses, rival.best.losses) > 1:
            trial = rival
    return trial


def stack_families(trial: Trial) -> Stack:
    networks = _networks(trial.validator, trial.builder, trial.best)
    return _weigh(trial.validator, trial.candidates + networks)


def _through(problem: RegressionProblem, rows: Ints, link: Link) -> Trial:
    vanishing = link.curve == "log" and problem.target.values[rows].min() <= link.origin
    builder = DesignBuilder(problem.inputs, rows, bool(vanishing))
    validator = CrossValidator(problem, rows, builder.basis, link)
    candidates = [validator.fit(builder.linear())]
    curved = builder.linear(warped=True)
    if not np.array_equal(curved.columns, candidates[0].family.columns):
        candidates.append(validator.fit(curved))
    additive = validator.fit(builder.additive(), _best(candidates).regression.score)
    root, residuals = validator.target.linearised(link, additive.regression.score)
    interacting = builder.interacting(validator.features, root * residuals)
    if len(interacting.groups) > additive.own:
        additive = validator.fit(interacting, additive.regression.score)
    return Trial(builder, validator, [*candidates, additive])


def _best(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.losses.mean())


def _gain(losses: Floats, rival: Floats) -> float:
    """By how many standard errors the rival's held-out loss is the lower."""
    gaps = losses - rival
    return float(gaps.mean() / (gaps.std() / np.sqrt(len(gaps)) + 1e-10))


def _networks(
    validator: CrossValidator, builder: DesignBuilder, rival: Candidate
) -> list[Candidate]:
    """Each network is honestly held out on one fold only, so it has no loss on the others."""
    reads, fold = builder.network_reads(), validator.target.fold
    if len(fold) < ROWS_FOR_NETWORKS or not 2 < len(reads) <= MAX_NETWORK_INPUTS:
        return []
    regression, inputs = rival.regression, validator.features[reads]
    around = regression.weights[rival.own :] @ validator.nuisance_columns
    line = builder.linear(warped=validator.link.curve == "log")
    plain = line.design(validator.features)
    effects = regression.unit_effects[validator.target.unit]
    straight = np.vstack([inputs[:1], around, plain])
    lesson = Lesson(inputs, straight, effects - effects.mean(), validator.target)
    start = validator.fit(line).regression.score
    found: list[Candidate] = []
    for left_out in np.unique(fold)[:NETWORKS]:
        judged = fold == left_out
        rival_losses = rival.losses[judged]
        network, score = train_network(
            reads, lesson, validator.link, left_out, start, float(rival_losses.mean())
        )
        losses = validator.target.losses(validator.link, score)[judged]
        if not found and _gain(rival_losses, losses) < -1:
            return []
        first = validator.basis.size
        validator.use(validator.basis._replace(networks=(*validator.basis.networks, network)))
        units = [(unit, 0) for unit in range(first, validator.basis.size)]
        candidate = validator.fit(replace(line.plus(units), name="network"), score)
        if not found and _gain(rival_losses, candidate.losses[judged]) < 0.5:
            return []
        found.append(replace(candidate, losses=np.where(judged, candidate.losses, np.nan)))
    return found


def _weigh(validator: CrossValidator, candidates: list[Candidate]) -> Stack:
    target, link = validator.target, validator.link
    plain = [candidate for candidate in candidates if candidate.family.name != "network"]
    scores = [candidate.regression.held_out for candidate in plain]
    judged = np.ones(len(target.values), bool)
    if networks := candidates[len(plain) :]:
        honest = np.array([~np.isnan(network.losses) for network in networks])
        scores.append((honest * [network.regression.held_out for network in networks]).sum(axis=0))
        judged = np.asarray(honest.any(axis=0))
    root = 1.0 if target.precision is None else np.sqrt(target.precision)
    residuals = (root * (target.values - link.mean(np.array(scores))))[:, judged]
    # The least mixture of residuals with weights that sum to 1.
    norm = np.sqrt((residuals**2).sum(axis=1)).min() + 1e-300
    system = np.vstack([residuals.T / norm, np.ones(len(scores))])
    weights = nnls(system, np.r_[np.zeros(judged.sum()), 1.0], maxiter=1000)[0]
    weights = np.where(weights >= SMALLEST_WEIGHT * weights.sum(), weights, 0)
    weights /= weights.sum()
    stacked = target.losses(link, weights @ scores)[judged]
    behind = np.array([_gain(target.losses(link, score)[judged], stacked) for score in scores])
    if behind[0] < 0.7:
        weights = np.eye(len(scores))[0]
    doubts = np.maximum(weights, DOUBT * (behind < 2))
    held_out = np.where(judged, weights @ scores, _best(plain).regression.held_out)
    if networks:
        weights, doubts = (
            np.r_[part[:-1], [part[-1] / len(networks)] * len(networks)]
            for part in (weights, doubts)
        )
    kept = np.flatnonzero(doubts)
    return Stack(validator, [candidates[i] for i in kept], weights[kept], doubts[kept], held_out)
