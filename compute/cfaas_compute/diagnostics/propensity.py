"""How much the history can say about a variable: whether it moved, and moved freely."""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints, sum_by
from cfaas_compute.fit.assemble import linear_predictor
from cfaas_compute.fit.design import MAX_LEVELS, DesignBuilder, Input
from cfaas_compute.fit.irls import Target
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem
from cfaas_compute.fit.time_terms import NuisanceDesign
from cfaas_compute.scm.links import Link

LEAST_OWN_SHARE = 1e-4
MOST_ROWS = 100_000
TRAINING_ROWS = 4000
MOST_LEVELS = 8
RARE_CHANCE = 0.05
UNUSUAL_SPREADS = 3.0


@dataclass(frozen=True, eq=False)
class PropensityModel:
    """What a lever usually is under each row's conditions: a mean, or each level's chance."""

    usual: Floats  # [1 or level, rows]
    spread: float
    """Of the lever about its usual value. 0 for a discrete one."""

    def is_unusual(self, rows: Ints, values: Floats) -> Flags:
        if self.spread:
            return np.asarray(np.abs(values - self.usual[0][rows]) > UNUSUAL_SPREADS * self.spread)
        return np.asarray(self.usual[values.astype(int), rows] < RARE_CHANCE * 2 / len(self.usual))


def fit_propensity(
    lever: Floats, levels: int, conditions: list[Input], unit: Ints, units: int, rows: Ints
) -> PropensityModel | None:
    if levels > MOST_LEVELS or not np.ptp(lever[rows]):
        return None

    def predict(values: Floats, link: Link, precision: Floats | None) -> Floats:
        target = Target(values, precision, unit, units, np.zeros(len(values), int))
        problem = RegressionProblem(conditions, target, rows, NuisanceDesign(), [])
        sample = problem.sample(TRAINING_ROWS)
        builder = DesignBuilder(conditions, sample)
        validator = CrossValidator(problem, sample, builder.basis, link)
        return link.mean(linear_predictor(validator, validator.fit(builder.additive())))

    if not levels:
        link = Link("identity", float(lever[rows].mean()), float(lever[rows].std()))
        usual = predict(lever, link, np.full(len(lever), link.scale**-2))
        spread = float((lever - usual)[rows].std()) + 1e-9 * link.scale
        return PropensityModel(usual[None].astype(np.float32), spread)
    others = [predict((lever == level) * 1.0, Link("logit"), None) for level in range(1, levels)]
    return PropensityModel(np.array([1 - np.sum(others, axis=0), *others], np.float32), 0.0)


def find_collinear(inputs: list[Input], unit: Ints, units: int, rows: Ints) -> dict[str, str]:
    """Inputs whose effect the rows cannot isolate, each with the input that it moved with.

    That is "" for one that never moved within a unit.
    """
    inputs = [item for item in inputs if not item.only_modifies]
    if len(rows) > MOST_ROWS:
        # A rare move may be missing from a sample, so an input with none there is let off.
        sample = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))
        found = find_collinear(inputs, unit, units, sample)
        moved = {
            i.name for i in inputs if i.name in found and _swing(i.values, unit, units, rows).any()
        }
        return {name: other for name, other in found.items() if other or name not in moved}
    owners, columns = [], []
    for item in inputs:
        codes = np.unique(item.values[rows])[1:MAX_LEVELS] if item.is_category else ()
        for values in [(item.values == code) * 1.0 for code in codes] or [item.values]:
            if (swing := _swing(values, unit, units, rows)).any():
                owners.append(item.name)
                columns.append((swing / np.linalg.norm(swing)).astype(np.float32))
    collinear_inputs = {item.name: "" for item in inputs if item.name not in owners}
    if 1 < len(columns) < len(rows) - units:
        design, owner = np.array(columns, float), np.array(owners)
        inverse = np.linalg.inv(design @ design.T + 1e-9 * np.eye(len(design)))
        for name in dict.fromkeys(owners):
            mine = owner == name
            if (1 / np.diag(inverse)[mine]).max() < LEAST_OWN_SHARE:
                collinear_inputs[name] = str(owner[np.argmax(np.abs(inverse[mine][0]) * ~mine)])
    return collinear_inputs


def _swing(values: Floats, unit: Ints, units: int, rows: Ints) -> Floats:
    values, unit = values[rows], unit[rows]
    counts = np.maximum(np.bincount(unit, minlength=units), 1)
    swing = values - (sum_by(unit, values[:, None], units)[:, 0] / counts)[unit]
    return np.where(np.abs(swing) > 1e-9 * np.abs(values).max(), swing, 0.0)


def placebo_rate(residuals: Floats, lever: Floats, cluster: Ints, trials: int = 20) -> float:
    """How often a lever's history, moved to other rows, seems to explain the model's residuals."""
    alarms, clusters = 0, int(cluster.max()) + 1
    for trial in range(trials):
        placebo = np.roll(lever - lever.mean(), len(lever) * (trial + 2) // (trials + 3))
        parts = np.bincount(cluster, placebo * (residuals - residuals.mean()), clusters)
        alarms += abs(parts.sum()) > 2 * np.linalg.norm(parts)
    return alarms / trials


def robustness(effect: float, lever_spread: float, noise: float) -> float:
    """Cinelli and Hazlett's robustness value, for an effect of `effect` for each unit of a lever.

    It is the share of what is unexplained, in both lever and outcome, that an unmeasured cause
    would have to explain for the effect to be nothing.
    """
    strength = min((effect * lever_spread / (noise + 1e-300)) ** 2, 1e6)
    return float((np.sqrt(strength**2 + 4 * strength) - strength) / 2)
