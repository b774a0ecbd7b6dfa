"""From an outcome and its causes to a mechanism."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.adstock import Adstock, Lagged, choose_adstock, initial_adstock
from cfaas_compute.fit.assemble import assemble_mechanism, linear_predictor
from cfaas_compute.fit.design import DesignBuilder, Input
from cfaas_compute.fit.irls import factor, unit_sums
from cfaas_compute.fit.problem import CrossValidator, FamilyFit, RegressionProblem
from cfaas_compute.fit.stacking import LinkFit, choose_link, stack_families
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.model import DistributedLag, Domain, Mechanism
from cfaas_compute.scm.panel import Panel

CUSHION = 0.2
"""No row is taken to be less noisy than one whose mean is this share of the average."""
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


def fit_mechanism(
    problem: RegressionProblem, lagged: list[Lagged], domain: Domain, panel: Panel, seed: int
) -> Learned:
    """Choose the adstocks, then the link and variance function, then stack the families."""
    rows = problem.sample()
    values = problem.target.values[problem.rows]
    identity = Link("identity", float(values.mean()), float(values.std()) or 1.0)
    precision = np.full(len(problem.target.values), identity.scale**-2)
    problem = replace(problem, target=replace(problem.target, precision=precision))
    adstocks = _choose_adstocks(problem, lagged, rows, identity)
    problem = _with_adstocks(problem, adstocks)
    if domain.levels:
        problem = replace(problem, target=replace(problem.target, precision=None))
        link_fit, power = choose_link(problem, rows, [Link("logit")]), 0.0
    else:
        link_fit, power = _weigh_and_link(problem, rows, identity, domain)
    ensemble = stack_families(link_fit)
    link, floored = ensemble.validator.link, np.mean(values <= domain.low) > MASS_AT_FLOOR
    proportional = link.curve in ("log", "softplus") and bool(floored or power > 0.7)
    families: dict[str, float] = {}
    for candidate, weight in zip(ensemble.candidates, ensemble.weights, strict=True):
        families[candidate.family.name] = families.get(candidate.family.name, 0) + float(weight)
    lag_nodes = {name: node for adstock in adstocks for name, node in adstock.lag_nodes.items()}
    mechanism = assemble_mechanism(ensemble, panel, proportional, seed)
    return Learned(
        mechanism, problem.inputs, lag_nodes, families, rows, link.mean(ensemble.held_out)
    )


def _with_adstocks(problem: RegressionProblem, adstocks: list[Adstock]) -> RegressionProblem:
    inputs = [*problem.inputs, *(item for adstock in adstocks for item in adstock.inputs)]
    return replace(problem, inputs=inputs)


def _choose_adstocks(
    problem: RegressionProblem, lagged: list[Lagged], rows: Ints, link: Link
) -> list[Adstock]:
    """Each cause's carry-over in turn, with the others' held as they stand."""
    adstocks = [initial_adstock(cause) for cause in lagged]
    for index in [*range(len(lagged))] * (2 if 1 < len(lagged) <= 6 else 1):
        adstocks[index] = _choose_adstock(problem, lagged[index], adstocks, index, rows, link)
    return adstocks


def _choose_adstock(
    problem: RegressionProblem,
    cause: Lagged,
    adstocks: list[Adstock],
    index: int,
    rows: Ints,
    link: Link,
) -> Adstock:
    # The cause's inputs go last, so that the penalties of the other columns can be told apart.
    whole = _with_adstocks(problem, [*adstocks[:index], *adstocks[index + 1 :], adstocks[index]])
    builder = DesignBuilder(whole.inputs, rows)
    validator = CrossValidator(whole, rows, builder.basis, link)
    pilot = validator.fit(builder.additive())
    mine = builder.reads_inputs(pilot.family, len(whole.inputs) - len(adstocks[index].inputs))
    others = np.r_[~mine, np.ones(len(validator.nuisance_columns), bool)]
    by_unit = unit_sums(validator.target, np.ones(len(rows)))

    def centred(columns: Floats) -> Floats:
        means = (by_unit @ columns.T) / by_unit.sum(axis=1)[:, None]
        return np.asarray(columns - means[validator.target.unit].T)

    design = centred(validator.design(pilot.family)[others])
    gram = design @ design.T
    factored = factor(gram, pilot.regression.penalty[others] + 1e-11 * np.diag(gram))

    def partial(columns: Floats) -> Floats:
        columns = centred(columns)
        return np.asarray(columns - linalg.cho_solve(factored, design @ columns.T).T @ design)

    return choose_adstock(
        cause, rows, partial, partial(link.score(validator.target.values)[None])[0]
    )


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

    def weighed(
        validator: CrossValidator, pilot: FamilyFit
    ) -> tuple[RegressionProblem, float, Floats]:
        mean = validator.link.mean(linear_predictor(validator, pilot))
        cushioned = np.clip(np.maximum(mean - domain.low, 0) / size + CUSHION, 0, 1e3)
        residuals = problem.target.values[rows] - mean[rows]
        power = _variance_power(np.log(cushioned[rows]), residuals)
        target = replace(problem.target, precision=cushioned**-power / identity.scale**2)
        return replace(problem, target=target), power, residuals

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
