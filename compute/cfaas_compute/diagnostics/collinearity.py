"""Inputs whose effects cannot be told apart, by variance inflation within units.

For the correlation matrix R of the columns less their unit means, column j's tolerance is 1 /
inv(R)[j, j]: the share of its variance that the others do not explain (Belsley, Kuh and Welsch,
1980).
"""

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.screening import within

# Below this, collinearity widens a coefficient's standard error a hundredfold.
LEAST_TOLERANCE = 1e-4
# More rows are sampled, to bound the design's memory.
MOST_ROWS, MOST_CELLS = 100_000, 20_000_000


def find_collinear(inputs: list[Input], unit: Ints, units: int, rows: Ints) -> dict[str, str]:
    """Inputs whose effect the rows cannot isolate, each with the input that it moved with.

    That is "" for one that never moved within a unit.
    """
    inputs = [item for item in inputs if not item.only_modifies]
    width = sum(int(item.values.max()) + 1 if item.is_category else 1 for item in inputs)
    if len(rows) > (most := min(MOST_ROWS, MOST_CELLS // max(width, 1))):
        # A rare move may be missing from a sample, so an input with none there is let off.
        sample = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        found = find_collinear(inputs, unit, units, sample)
        moved = {
            i.name for i in inputs if i.name in found and _demeaned(i.values, unit, rows).any()
        }
        return {name: other for name, other in found.items() if other or name not in moved}
    owners, columns = [], []
    for item in inputs:
        codes = np.unique(item.values[rows])[1:] if item.is_category else ()
        for values in [(item.values == code) * 1.0 for code in codes] or [item.values]:
            if (demeaned := _demeaned(values, unit, rows)).any():
                owners.append(item.name)
                columns.append((demeaned / np.linalg.norm(demeaned)).astype(np.float32))
    collinear_inputs = {item.name: "" for item in inputs if item.name not in owners}
    if 1 < len(columns) < len(rows) - units:
        design, owner = np.array(columns, float), np.array(owners)
        inverse = np.linalg.inv(design @ design.T + 1e-9 * np.eye(len(design)))
        for name in dict.fromkeys(owners):
            mine = owner == name
            if (1 / np.diag(inverse)[mine]).max() < LEAST_TOLERANCE:
                collinear_inputs[name] = str(owner[np.argmax(np.abs(inverse[mine][0]) * ~mine)])
    return collinear_inputs


def _demeaned(values: Floats, unit: Ints, rows: Ints) -> Floats:
    """[rows]: the values less their unit's mean, with rounding error set to 0."""
    values = values[rows]
    demeaned = within(values, unit[rows])
    return np.where(np.abs(demeaned) > 1e-9 * np.abs(values).max(), demeaned, 0.0)
