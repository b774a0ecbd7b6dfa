"""Choose a link, fit every family through it, and weigh them by their held-out error."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.links import Link
from cfaas_compute.mechanisms.families import Designer
from cfaas_compute.mechanisms.network import Lesson, train_network
from cfaas_compute.mechanisms.study import Bench, Candidate, Study

NETWORKS = 3
ROWS_FOR_NETWORKS = 400
MAX_NETWORK_INPUTS = 32
SMALLEST_WEIGHT = 0.06
DOUBT = 0.15
"""How much a family that the data cannot rule out counts in the interval, at the least."""


@dataclass(frozen=True, eq=False)
class Stack:
    bench: Bench
    candidates: list[Candidate]
    weights: Floats
    doubts: Floats
    """The weight of each one's disagreement with the stack."""
    held_out: Floats


@dataclass(frozen=True, eq=False)
class Trial:
    """The families without networks, through one link."""

    designer: Designer
    bench: Bench
    candidates: list[Candidate]

    @property
    def best(self) -> Candidate:
        return _best(self.candidates)


def choose_link(study: Study, rows: Ints, links: list[Link]) -> Trial:
    """`links` are in order of preference, which settles what the data do not."""
    trial = _through(study, rows, links[0])
    for link in links[1:]:
        rival = _through(study, rows, link)
        if _gain(trial.best.losses, rival.best.losses) > 1:
            trial = rival
    return trial


def stack_families(trial: Trial) -> Stack:
    networks = _networks(trial.bench, trial.designer, trial.best)
    return _weigh(trial.bench, trial.candidates + networks)


def _through(study: Study, rows: Ints, link: Link) -> Trial:
    vanishing = link.curve == "log" and study.target.values[rows].min() <= link.origin
    designer = Designer(study.inputs, rows, bool(vanishing))
    bench = Bench(study, rows, designer.basis, link)
    candidates = [bench.fit(designer.linear())]
    curved = designer.linear(warped=True)
    if not np.array_equal(curved.columns, candidates[0].family.columns):
        candidates.append(bench.fit(curved))
    additive = bench.fit(designer.additive(), _best(candidates).regression.score)
    root, misses = bench.target.linearised(link, additive.regression.score)
    interacting = designer.interacting(bench.features, root * misses)
    if len(interacting.groups) > additive.own:
        additive = bench.fit(interacting, additive.regression.score)
    return Trial(designer, bench, [*candidates, additive])


def _best(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.losses.mean())


def _gain(losses: Floats, rival: Floats) -> float:
    """By how many standard errors the rival's held-out loss is the lower."""
    gaps = losses - rival
    return float(gaps.mean() / (gaps.std() / np.sqrt(len(gaps)) + 1e-10))


def _networks(bench: Bench, designer: Designer, rival: Candidate) -> list[Candidate]:
    """Each network is honestly held out on one fold only, so it has no loss on the others."""
    reads, fold = designer.network_reads(), bench.target.fold
    if len(fold) < ROWS_FOR_NETWORKS or not 2 < len(reads) <= MAX_NETWORK_INPUTS:
        return []
    regression, inputs = rival.regression, bench.features[reads]
    around = regression.weights[rival.own :] @ bench.surroundings
    line = designer.linear(warped=bench.link.curve == "log")
    plain = line.design(bench.features)
    effects = regression.unit_effects[bench.target.unit]
    straight = np.vstack([inputs[:1], around, plain])
    lesson = Lesson(inputs, straight, effects - effects.mean(), bench.target)
    start = bench.fit(line).regression.score
    found: list[Candidate] = []
    for left_out in np.unique(fold)[:NETWORKS]:
        judged = fold == left_out
        rival_losses = rival.losses[judged]
        network, score = train_network(
            reads, lesson, bench.link, left_out, start, float(rival_losses.mean())
        )
        losses = bench.target.losses(bench.link, score)[judged]
        if not found and _gain(rival_losses, losses) < -1:
            return []
        first = bench.basis.size
        bench.use(bench.basis._replace(networks=(*bench.basis.networks, network)))
        units = [(unit, 0) for unit in range(first, bench.basis.size)]
        candidate = bench.fit(replace(line.plus(units), name="network"), score)
        if not found and _gain(rival_losses, candidate.losses[judged]) < 0.5:
            return []
        found.append(replace(candidate, losses=np.where(judged, candidate.losses, np.nan)))
    return found


def _weigh(bench: Bench, candidates: list[Candidate]) -> Stack:
    target, link = bench.target, bench.link
    plain = [candidate for candidate in candidates if candidate.family.name != "network"]
    scores = [candidate.regression.held_out for candidate in plain]
    judged = np.ones(len(target.values), bool)
    if networks := candidates[len(plain) :]:
        honest = np.array([~np.isnan(network.losses) for network in networks])
        scores.append((honest * [network.regression.held_out for network in networks]).sum(axis=0))
        judged = np.asarray(honest.any(axis=0))
    root = 1.0 if target.precision is None else np.sqrt(target.precision)
    misses = (root * (target.values - link.mean(np.array(scores))))[:, judged]
    # The least mixture of misses with weights that sum to 1.
    norm = np.sqrt((misses**2).sum(axis=1)).min() + 1e-300
    system = np.vstack([misses.T / norm, np.ones(len(scores))])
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
    return Stack(bench, [candidates[i] for i in kept], weights[kept], doubts[kept], held_out)
