"""The average effects that most questions ask for, as linear functions of the coefficients."""

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import values_of
from cfaas_compute.fit.problem import CrossValidator

PROBED_ROWS = 500
MOST_INPUTS = 12


def probe_values(validator: CrossValidator) -> Floats:
    """[input, rows], on a few of the sample's rows."""
    rows = validator.rows[:: -(-len(validator.rows) // PROBED_ROWS)]
    return values_of(validator.problem.inputs, rows)


def main_contrasts(validator: CrossValidator, columns: Ints) -> tuple[list[str], Floats]:
    """Each contrast's input, and the contrasts [contrast, column]. With levers, only theirs."""
    inputs, values = validator.problem.inputs, probe_values(validator)

    def mean_columns(index: int, moved: Floats | float) -> Floats:
        changed = values.copy()
        changed[index] = moved
        features = validator.basis.features(changed)
        return np.asarray((features[columns[:, 0]] * features[columns[:, 1]]).mean(axis=1))

    wanted = [at for at, item in enumerate(inputs) if item.is_lever]
    wanted = wanted or [at for at, item in enumerate(inputs) if not item.only_modifies]
    names, found = [], []
    for index in wanted[:MOST_INPUTS]:
        half = values[index].std() / 2
        moves = [values[index] - half, values[index] + half]
        if inputs[index].is_category:
            moves = list(np.unique(values[index])[:4])
        first, *rest = (mean_columns(index, move) for move in moves)
        names += [inputs[index].name] * len(rest)
        found += [other - first for other in rest]
    return names, np.reshape(found, (len(found), len(columns)))
