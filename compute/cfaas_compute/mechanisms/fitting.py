"""From an outcome and its causes to a mechanism."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.grid import Grid
from cfaas_compute.links import Link
from cfaas_compute.mechanisms.carry import Carry, Lagged, choose_carry, first_guess
from cfaas_compute.mechanisms.families import Designer, Input
from cfaas_compute.mechanisms.final import finish, scores
from cfaas_compute.mechanisms.regression import factor, unit_sums
from cfaas_compute.mechanisms.stacking import Trial, choose_link, stack_families
from cfaas_compute.mechanisms.study import Bench, Candidate, Study
from cfaas_compute.model import Domain, Mechanism, Stock

CUSHION = 0.2
"""No row is taken to be less noisy than one whose mean is this share of the average."""
MASS_AT_FLOOR = 0.02


@dataclass(frozen=True, eq=False)
class Learned:
    mechanism: Mechanism
    inputs: list[Input]
    stocks: dict[str, Stock]
    families: dict[str, float] = field(default_factory=dict)
    """Each family's weight in the stack. This and the rest are empty if none was fitted."""
    sample: Ints = field(default_factory=lambda: np.zeros(0, int))
    held_out: Floats = field(default_factory=lambda: np.zeros(0))
    """The sample's means, each predicted without its fold."""


def fit_mechanism(
    study: Study, lagged: list[Lagged], domain: Domain, grid: Grid, seed: int
) -> Learned:
    rows = study.sample()
    values = study.target.values[study.rows]
    straight = Link("identity", float(values.mean()), float(values.std()) or 1.0)
    precision = np.full(len(study.target.values), straight.scale**-2)
    study = replace(study, target=replace(study.target, precision=precision))
    carries = _choose_carries(study, lagged, rows, straight)
    study = _with_carries(study, carries)
    if domain.levels:
        study = replace(study, target=replace(study.target, precision=None))
        trial, power = choose_link(study, rows, [Link("logit")]), 0.0
    else:
        trial, power = _weigh_and_link(study, rows, straight, domain)
    stack = stack_families(trial)
    link, floored = stack.bench.link, np.mean(values <= domain.low) > MASS_AT_FLOOR
    proportional = link.curve in ("log", "softplus") and bool(floored or power > 0.7)
    families: dict[str, float] = {}
    for candidate, weight in zip(stack.candidates, stack.weights, strict=True):
        families[candidate.family.name] = families.get(candidate.family.name, 0) + float(weight)
    stocks = {name: stock for carry in carries for name, stock in carry.stocks.items()}
    mechanism = finish(stack, grid, proportional, seed)
    return Learned(mechanism, study.inputs, stocks, families, rows, link.mean(stack.held_out))


def _with_carries(study: Study, carries: list[Carry]) -> Study:
    inputs = [*study.inputs, *(item for carry in carries for item in carry.inputs)]
    return replace(study, inputs=inputs)


def _choose_carries(study: Study, lagged: list[Lagged], rows: Ints, link: Link) -> list[Carry]:
    """Each cause's carry-over in turn, with the others' held as they stand."""
    carries = [first_guess(cause) for cause in lagged]
    for index in [*range(len(lagged))] * (2 if 1 < len(lagged) <= 6 else 1):
        carries[index] = _choose_carry(study, lagged[index], carries, index, rows, link)
    return carries


def _choose_carry(
    study: Study, cause: Lagged, carries: list[Carry], index: int, rows: Ints, link: Link
) -> Carry:
    # The cause's inputs go last, so that the penalties of the other columns can be told apart.
    whole = _with_carries(study, [*carries[:index], *carries[index + 1 :], carries[index]])
    designer = Designer(whole.inputs, rows)
    bench = Bench(whole, rows, designer.basis, link)
    pilot = bench.fit(designer.additive())
    mine = designer.reads_inputs(pilot.family, len(whole.inputs) - len(carries[index].inputs))
    others = np.r_[~mine, np.ones(len(bench.surroundings), bool)]
    by_unit = unit_sums(bench.target, np.ones(len(rows)))

    def centred(columns: Floats) -> Floats:
        means = (by_unit @ columns.T) / by_unit.sum(axis=1)[:, None]
        return np.asarray(columns - means[bench.target.unit].T)

    design = centred(bench.design(pilot.family)[others])
    gram = design @ design.T
    factored = factor(gram, pilot.regression.penalty[others] + 1e-11 * np.diag(gram))

    def partial(columns: Floats) -> Floats:
        columns = centred(columns)
        return np.asarray(columns - linalg.cho_solve(factored, design @ columns.T).T @ design)

    return choose_carry(cause, rows, partial, partial(link.score(bench.target.values)[None])[0])


def _weigh_and_link(
    study: Study, rows: Ints, straight: Link, domain: Domain
) -> tuple[Trial, float]:
    """The best link, with rows weighed by how the noise grows with the mean; and that power."""
    values = study.target.values[study.rows]
    size = float(values.mean() - domain.low)
    if not 0 < size < np.inf or not values.std():
        return choose_link(study, rows, [straight]), 0.0

    def weighed(bench: Bench, pilot: Candidate) -> tuple[Study, float, Floats]:
        mean = bench.link.mean(scores(bench, [pilot], np.ones(1))[1])
        cushioned = np.clip(np.maximum(mean - domain.low, 0) / size + CUSHION, 0, 1e3)
        misses = study.target.values[rows] - mean[rows]
        power = _variance_power(np.log(cushioned[rows]), misses)
        target = replace(study.target, precision=cushioned**-power / straight.scale**2)
        return replace(study, target=target), power, misses

    designer = Designer(study.inputs, rows)
    bench = Bench(study, rows, designer.basis, straight)
    first, power, misses = weighed(bench, bench.fit(designer.additive()))
    softness = float(np.clip(misses.std() / size / 2, 0.002, 0.5))
    floored = np.mean(values <= domain.low) > MASS_AT_FLOOR
    links = [Link("softplus", domain.low, size, softness) if floored else straight]
    links.append(Link("log", domain.low, size))
    if np.isfinite(domain.high):
        links.append(Link("logit", domain.low, domain.high - domain.low))
    trial = choose_link(first, rows, links)
    # The pilot's misfit may have passed for noise. The better model shows the noise itself.
    second, better_power, _ = weighed(trial.bench, trial.best)
    if abs(better_power - power) < 0.4:
        return trial, power
    return choose_link(second, rows, links), better_power


def _variance_power(log_mean: Floats, misses: Floats) -> float:
    """The slope of log variance on log mean, across tenths of the rows; 0 unless it is clear."""
    parts = np.array_split(np.argsort(log_mean), min(10, max(len(misses) // 15, 1)))
    level = np.array([log_mean[part].mean() for part in parts])
    noise = np.log([np.mean(misses[part] ** 2) + 1e-300 for part in parts])
    level -= level.mean()
    if level @ level < 1e-6:
        return 0.0
    power = level @ noise / (level @ level)
    error = np.sqrt(3 / len(parts[0]) / (level @ level))
    return float(min(power, 2.0)) if power > 2 * error else 0.0
