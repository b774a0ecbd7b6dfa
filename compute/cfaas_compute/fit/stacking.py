"""Choose a link, fit every family through it, and stack them (Wolpert, 1992; Breiman, 1996)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import DesignBuilder
from cfaas_compute.fit.mlp import NetworkData, train_network
from cfaas_compute.fit.modifiers import rule_fits
from cfaas_compute.fit.problem import CrossValidator, FamilyFit, RegressionProblem
from cfaas_compute.scm.links import Link

# Each is validated on its own fold. Their average is steadier than any one of them.
NETWORKS = 3
# A network has over 200 weights, which fewer rows cannot support.
ROWS_FOR_NETWORKS = 400
# Each input adds a weight for every unit, and training is cubic in the weights.
MAX_NETWORK_INPUTS = 32
# A family with less is dropped: it changes little, and every question would evaluate it.
SMALLEST_WEIGHT = 0.06
LEAST_DISAGREEMENT = 0.15
"""How much a family that the data cannot rule out counts in the interval, at the least."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    validator: CrossValidator
    candidates: list[FamilyFit]
    weights: Floats
    disagreement_weights: Floats
    """How much each one's squared distance from the ensemble adds to the variance."""
    held_out: Floats


@dataclass(frozen=True, eq=False)
class LinkFit:
    """The families without networks, through one link."""

    builder: DesignBuilder
    validator: CrossValidator
    candidates: list[FamilyFit]

    @property
    def best(self) -> FamilyFit:
        return _best(self.candidates)


def choose_link(problem: RegressionProblem, rows: Ints, links: list[Link]) -> LinkFit:
    """`links` are in order of preference, which settles what the data do not."""
    link_fit = _fit_link(problem, rows, links[0])
    for link in links[1:]:
        rival = _fit_link(problem, rows, link)
        if _paired_z(link_fit.best.losses, rival.best.losses) > 1:
            link_fit = rival
    return link_fit


def stack_families(link_fit: LinkFit) -> Ensemble:
    networks = _networks(link_fit.validator, link_fit.builder, link_fit.best)
    rules = rule_fits(link_fit.validator, link_fit.builder, link_fit.best, NETWORKS)
    return _weigh(
        link_fit.validator, link_fit.candidates, [its for its in (networks, rules) if its]
    )


def _fit_link(problem: RegressionProblem, rows: Ints, link: Link) -> LinkFit:
    vanishing = link.curve == "log" and problem.target.values[rows].min() <= link.origin
    builder = DesignBuilder(problem.inputs, rows, bool(vanishing))
    validator = CrossValidator(problem, rows, builder.basis, link)
    candidates = [validator.fit(builder.linear())]
    curved = builder.linear(warped=True)
    if not np.array_equal(curved.columns, candidates[0].family.columns):
        candidates.append(validator.fit(curved))
    additive = validator.fit(builder.additive(), _best(candidates).regression.linear_predictor)
    root, residuals = validator.target.linearised(link, additive.regression.linear_predictor)
    interacting = builder.interacting(validator.features, root * residuals)
    if len(interacting.groups) > additive.size:
        additive = validator.fit(interacting, additive.regression.linear_predictor)
    return LinkFit(builder, validator, [*candidates, additive])


def _best(candidates: list[FamilyFit]) -> FamilyFit:
    return min(candidates, key=lambda candidate: candidate.losses.mean())


def _paired_z(losses: Floats, rival: Floats) -> float:
    """By how many standard errors the rival's held-out loss is the lower."""
    gaps = losses - rival
    return float(gaps.mean() / (gaps.std() / np.sqrt(len(gaps)) + 1e-10))


def _networks(
    validator: CrossValidator, builder: DesignBuilder, rival: FamilyFit
) -> list[FamilyFit]:
    """Each network is held out on one fold only, so it has no loss on the others."""
    reads, fold = builder.network_reads(), validator.target.fold
    if len(fold) < ROWS_FOR_NETWORKS or not 2 < len(reads) <= MAX_NETWORK_INPUTS:
        return []
    regression, inputs = rival.regression, validator.features[reads]
    nuisance = regression.coefficients[rival.size :] @ validator.nuisance_columns
    line = builder.linear(warped=validator.link.curve == "log")
    plain = line.design(validator.features)
    effects = regression.unit_effects[validator.target.unit]
    straight = np.vstack([inputs[:1], nuisance, plain])
    data = NetworkData(inputs, straight, effects - effects.mean(), validator.target)
    start = validator.fit(line).regression.linear_predictor
    found: list[FamilyFit] = []
    for left_out in np.unique(fold)[:NETWORKS]:
        validated = fold == left_out
        rival_losses = rival.losses[validated]
        network, predictor = train_network(
            reads, data, validator.link, left_out, start, float(rival_losses.mean())
        )
        losses = validator.target.losses(validator.link, predictor)[validated]
        if not found and _paired_z(rival_losses, losses) < -1:
            return []
        first = validator.basis.size
        validator.use(validator.basis._replace(networks=(*validator.basis.networks, network)))
        units = [(unit, 0) for unit in range(first, validator.basis.size)]
        candidate = validator.fit(replace(line.plus(units), name="network"), predictor)
        if not found and _paired_z(rival_losses, candidate.losses[validated]) < 0.5:
            return []
        found.append(replace(candidate, losses=np.where(validated, candidate.losses, np.nan)))
    return found


def _weigh(
    validator: CrossValidator, plain: list[FamilyFit], committees: list[list[FamilyFit]]
) -> Ensemble:
    """Weights w >= 0 with Σ w = 1 that minimise |Σ w[k] · held-out residuals[k]|².

    The members of a committee were each validated on one fold, and share one weight. The linear
    family stands alone unless the ensemble beats it by 0.7 standard errors.
    """
    target, link = validator.target, validator.link
    predictors = [candidate.regression.held_out for candidate in plain]
    validated = np.ones(len(target.values), bool)
    for members in committees:
        held = np.array([~np.isnan(member.losses) for member in members])
        predictors.append((held * [member.regression.held_out for member in members]).sum(axis=0))
        validated &= held.any(axis=0)
    root = np.sqrt(target.weights * (1.0 if target.precision is None else target.precision))
    residuals = (root * (target.values - link.mean(np.array(predictors))))[:, validated]
    norm = np.sqrt((residuals**2).sum(axis=1)).min() + 1e-300
    system = np.vstack([residuals.T / norm, np.ones(len(predictors))])
    weights = nnls(system, np.r_[np.zeros(validated.sum()), 1.0], maxiter=1000)[0]
    weights = np.where(weights >= SMALLEST_WEIGHT * weights.sum(), weights, 0)
    weights /= weights.sum()
    stacked = target.losses(link, weights @ predictors)[validated]
    behind = np.array(
        [_paired_z(target.losses(link, predictor)[validated], stacked) for predictor in predictors]
    )
    if behind[0] < 0.7:
        weights = np.eye(len(predictors))[0]
    disagreement_weights = np.maximum(weights, LEAST_DISAGREEMENT * (behind < 2))
    held_out = np.where(validated, weights @ predictors, _best(plain).regression.held_out)
    sizes = [1] * len(plain) + [len(members) for members in committees]
    weights, disagreement_weights = (
        np.repeat(part / sizes, sizes) for part in (weights, disagreement_weights)
    )
    candidates = [*plain, *(member for members in committees for member in members)]
    kept = np.flatnonzero(disagreement_weights)
    return Ensemble(
        validator,
        [candidates[i] for i in kept],
        weights[kept],
        disagreement_weights[kept],
        held_out,
    )
