"""A control function as a function of a row.

A model keeps only its values on the table's rows. They are the residuals of a regression on what
its mechanism reads, so least squares on the same columns finds that regression again.
"""

import numpy as np

from cfaas.engine.export.refusals import unexportable
from cfaas.engine.export.tabulating import Tabulator
from cfaas.engine.hidden import CONTROL, owner, part_of
from cfaas.messages import say
from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.export.portable import Control
from cfaas_compute.fit.screening import group_means
from cfaas_compute.scm.model import Mechanism
from cfaas_compute.scm.terms import CHUNK_ROWS

SOLVED_ROWS = 20_000
MOST_MISSED = 0.1
"""Of the control's standard deviation, which is a hundredth of its variance."""


def is_control(name: str) -> bool:
    return part_of(name).startswith(CONTROL)


def recover_control(
    tabulator: Tabulator, name: str, reader: str, mechanism: Mechanism
) -> tuple[Control, float]:
    """And the share of the control's standard deviation that it misses."""
    fitted, data, nuisance = tabulator.fitted, tabulator.timeline.history, mechanism.nuisance
    is_of_cap = part_of(name) == CONTROL
    names = [fitted.frame.caps[owner(name)]] if is_of_cap else []
    outside: list[tuple[str, int | None]] = []
    for its in map(str, names + fitted.spec.instruments_of(owner(reader))):
        levels = list(range(fitted.model.domains[its].levels))
        tabulator.withholder.require_large(reader, its, levels)
        outside += [(its, level) for level in levels] or [(its, None)]
    terms = [term.columns(data) for term in nuisance.terms]

    def design(rows: Ints) -> Floats:
        inputs = np.array([data.values[n][rows] * (not is_control(n)) for n in mechanism.inputs])
        given = [
            data.values[n][rows] if at is None else data.values[n][rows] == at for n, at in outside
        ]
        return np.vstack([mechanism.draws.basis.features(inputs), given, *(t(rows) for t in terms)])

    values, unit = data.values[name], data.panel.unit * (len(nuisance.entity_effects) > 1)
    rows = evenly(len(values), SOLVED_ROWS)
    both = np.vstack([design(rows), values[rows]])
    sizes = np.abs(both).max(axis=1)
    both -= np.array([group_means(its, unit[rows])[unit[rows]] for its in both])
    sizes = np.where(both.std(axis=1) > 1e-9 * sizes, both.std(axis=1), np.inf)[:-1]
    # Float32 could not cancel the large weights that nearly equal columns would get.
    weights = np.linalg.lstsq(both[:-1].T / sizes, both[-1], rcond=1e-6)[0] / sizes
    chunks = np.array_split(np.arange(len(values)), len(values) // CHUNK_ROWS + 1)
    rest = values - np.concatenate([weights @ design(at) for at in chunks])
    effects = group_means(rest, unit)
    if (missed := float((rest - effects[unit]).std() / (values.std() or 1))) > MOST_MISSED:
        cause = say(
            "Its adjustment for '{name}' is known only on the table's rows.", name=outside[0][0]
        )
        raise unexportable(reader, cause)
    lengths = [mechanism.draws.basis.size, len(outside), *(term.size for term in nuisance.terms)]
    own, others, *coefficients = np.split(weights, np.cumsum(lengths)[:-1])
    level = nuisance._replace(
        coefficients=tuple(coefficients),
        entity_effects=np.r_[effects, effects.mean()] if len(effects) > 1 else effects,
        lag_coefficients=np.zeros(0),
        entity_sizes=np.ones(1),
    )
    weighed = tuple((*its, float(weight)) for its, weight in zip(outside, others, strict=True))
    return Control(reader, own, weighed, tabulator.terms(reader, level)), missed
