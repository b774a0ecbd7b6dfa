"""From an outcome and its causes to a mechanism."""

from dataclasses import dataclass, field, replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.adjustment import Adjusted, Structure, adjust
from cfaas_compute.fit.adstock import Lagged
from cfaas_compute.fit.assemble import assemble_mechanism, linear_predictor
from cfaas_compute.fit.covariance import Clustering, candidate_clusterings
from cfaas_compute.fit.design import DesignBuilder, Input
from cfaas_compute.fit.instruments import with_controls
from cfaas_compute.fit.lag_search import find_lags
from cfaas_compute.fit.pilot import Pilot
from cfaas_compute.fit.problem import CrossValidator, FamilyFit, RegressionProblem
from cfaas_compute.fit.readings import rival_readings
from cfaas_compute.fit.screening import group_means
from cfaas_compute.fit.separation import is_switch
from cfaas_compute.fit.stacking import LinkFit, choose_link, stack_families
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.model import DistributedLag, Domain, Mechanism
from cfaas_compute.scm.panel import Panel

CUSHION = 0.2
"""No row is taken to be less noisy than one whose mean is this share of its entity's."""
MASS_AT_FLOOR = 0.02
"""With more of its rows on its lower bound, an outcome needs a link that levels off there."""


@dataclass(frozen=True, eq=False)
class Learned:
    mechanism: Mechanism
    inputs: list[Input]
    lag_nodes: dict[str, DistributedLag]
    families: dict[str, float] = field(default_factory=dict)
    """Each family's weight in the stack. This and the rest are empty if none was fitted."""
    sample: Ints = field(default_factory=lambda: np.zeros(0, int))
    held_out: Floats = field(default_factory=lambda: np.zeros(0))
    """The sample's means, each predicted without its fold."""
    clustered_by: str = ""
    doubts: dict[str, str] = field(default_factory=dict)
    """For an input, the label or guessed condition on whose role its effect depends."""
    solved_rows: int = 0
    """Of a very large table, only a sample."""
    strengths: dict[str, float] = field(default_factory=dict)
    """The F of each lever's instruments."""
    against: float = 0.0
    """How far the table pulls against declared directions, in standard errors."""


def fit_mechanism(
    problem: RegressionProblem, structure: Structure, domain: Domain, panel: Panel, seed: int
) -> Learned:
    """Choose the adjustments, the link, the variance function and the lags. Then stack."""
    rows = problem.sample()
    values = problem.target.values[problem.rows]
    identity = Link("identity", float(values.mean()), float(values.std()) or 1.0)
    precision = np.full(len(problem.target.values), identity.scale**-2)
    # What happens while an outcome is switched off shows nothing, so a switch has no interactions.
    inputs = [
        replace(i, flexible=False) if is_switch(i, problem, domain.low) else i
        for i in problem.inputs
    ]
    problem = replace(problem, inputs=inputs, target=replace(problem.target, precision=precision))

    def fit_plainly(lagged: list[Lagged]) -> tuple[Adjusted, LinkFit, float]:
        """Without networks, and with these lags beside the declared ones."""
        names, declared = {cause.source.name for cause in lagged}, structure.lagged
        rest = replace(problem, inputs=[item for item in problem.inputs if item.name not in names])
        found = _adjusted(
            rest, replace(structure, lagged=[*declared, *lagged]), rows, identity, panel
        )
        if not domain.levels:
            return found, *_weigh_and_link(found.problem, rows, identity, domain)
        binary = replace(found.problem, target=replace(problem.target, precision=None))
        return found, choose_link(binary, rows, [Link("logit")]), 0.0

    adjusted, link_fit, power = fit_plainly([])
    if structure.may_lag:
        pilot = Pilot(link_fit.validator, link_fit.best)
        if lagged := find_lags(
            structure.may_lag, pilot, candidate_clusterings(panel, problem.rows)
        ):
            adjusted, link_fit, power = fit_plainly(lagged)
    ensemble = stack_families(link_fit)
    link, floored = ensemble.validator.link, np.mean(values <= domain.low) > MASS_AT_FLOOR
    proportional = link.curve in ("log", "softplus") and bool(floored or power > 0.7)
    families: dict[str, float] = {}
    for candidate, weight in zip(ensemble.candidates, ensemble.weights, strict=True):
        families[candidate.family.name] = families.get(candidate.family.name, 0) + float(weight)
    plain = [one for one in ensemble.candidates if np.isfinite(one.losses).all()]
    best = min(plain or [link_fit.best], key=lambda candidate: candidate.losses.mean())
    readings = rival_readings(ensemble.validator, best, adjusted.labels)
    rivals = [(best.family.columns, reading.deviation) for reading in readings]
    mechanism, clustered_by, solved_rows, against = assemble_mechanism(
        ensemble, panel, adjusted.labels, rivals, proportional, seed
    )
    return Learned(
        mechanism,
        adjusted.problem.inputs,
        adjusted.lag_nodes,
        families,
        rows,
        link.mean(ensemble.held_out),
        clustered_by,
        {name: reading.name for reading in readings for name in reading.inputs},
        solved_rows,
        adjusted.strengths,
        against,
    )


def _adjusted(
    problem: RegressionProblem, structure: Structure, rows: Ints, link: Link, panel: Panel
) -> Adjusted:
    if (instruments := structure.instruments) is None:
        return adjust(problem, structure, rows, link)
    found = adjust(instruments.in_place_of_levers(problem), structure, rows, link)
    levers = [item for item in problem.inputs if item.name in instruments.controls]
    clusterings = candidate_clusterings(panel, problem.rows)
    clusterings += [Clustering.of(one.codes, int(one.codes.max()) + 1) for one in found.labels]
    controlled, strengths = with_controls(found.problem, levers, instruments, clusterings)
    return replace(found, problem=controlled, strengths=strengths)


def _weigh_and_link(
    problem: RegressionProblem, rows: Ints, identity: Link, domain: Domain
) -> tuple[LinkFit, float]:
    """The best link and the power p, with rows weighted for a variance that grows as mean^p.

    This is quasi-likelihood (Wedderburn, 1974), with p estimated from a pilot fit's residuals.
    """
    values = problem.target.values[problem.rows]
    size = float(values.mean() - domain.low)
    if not 0 < size < np.inf or not values.std():
        return choose_link(problem, rows, [identity]), 0.0
    unit, units = problem.target.unit, problem.target.units
    # A unit of a few rows shows little of its own size, so it is pulled towards the common one.
    counts = np.bincount(unit[problem.rows], minlength=units)
    sizes = group_means(values - domain.low, unit[problem.rows], units) / size
    sizes = (counts * sizes + (np.median(sizes[sizes > 0]))) / (counts + 1)

    def weighed(
        validator: CrossValidator, pilot: FamilyFit
    ) -> tuple[RegressionProblem, float, Floats]:
        mean = validator.link.mean(linear_predictor(validator, pilot))
        cushioned = np.clip(np.maximum(mean - domain.low, 0) / size + CUSHION * sizes[unit], 0, 1e3)
        residuals = problem.target.values[rows] - mean[rows]
        power = _variance_power(np.log(cushioned[rows]), residuals)
        target = replace(problem.target, precision=cushioned**-power / identity.scale**2)
        grows = units > 1 and power > 1
        return replace(problem, target=target, sizes=sizes if grows else None), power, residuals

    builder = DesignBuilder(problem.inputs, rows)
    validator = CrossValidator(problem, rows, builder.basis, identity)
    first, power, residuals = weighed(validator, validator.fit(builder.additive()))
    softness = float(np.clip(residuals.std() / size / 2, 0.002, 0.5))
    floored = np.mean(values <= domain.low) > MASS_AT_FLOOR
    links = [Link("softplus", domain.low, size, softness) if floored else identity]
    links.append(Link("log", domain.low, size))
    if np.isfinite(domain.high):
        links.append(Link("logit", domain.low, domain.high - domain.low))
    link_fit = choose_link(first, rows, links)
    # The pilot's misfit may have passed for noise. The better model shows the noise itself.
    second, better_power, _ = weighed(link_fit.validator, link_fit.best)
    if abs(better_power - power) < 0.4:
        return link_fit, power
    return choose_link(second, rows, links), better_power


def _variance_power(log_mean: Floats, residuals: Floats) -> float:
    """The slope of log variance on log mean, across tenths of the rows; 0 unless it is clear."""
    parts = np.array_split(np.argsort(log_mean), min(10, max(len(residuals) // 15, 1)))
    level = np.array([log_mean[part].mean() for part in parts])
    log_variance = np.log([np.mean(residuals[part] ** 2) + 1e-300 for part in parts])
    level -= level.mean()
    if level @ level < 1e-6:
        return 0.0
    power = level @ log_variance / (level @ level)
    error = np.sqrt(3 / len(parts[0]) / (level @ level))
    return float(min(power, 2.0)) if power > 2 * error else 0.0
