"""The plain sparse Jacobian: each row's outcome by each row's lever, at the recorded values."""

from functools import partial

import numpy as np
from jax import Array
from scipy import sparse

from cfaas_compute.arrays import Floats
from cfaas_compute.device import Dual, padded, put, zeros
from cfaas_compute.scm.counterfactual import Shifter, predict
from cfaas_compute.scm.interventions import DIRECTIONS, Do, Intervention
from cfaas_compute.scm.resident import Batch, DeviceTable


def sparse_jacobian(
    table: DeviceTable, shifter: Shifter, outcome: str, lever: str, rows: slice
) -> sparse.csr_array:
    """[outcome's row, lever's row] among `rows`, by forward-mode differentiation.

    A row reads only its own unit's last `max_lag` steps. Steps further apart than that share a
    colour, and one tangent gives the columns of a whole colour (Curtis, Powell and Reid, 1974).
    """
    panel, colours = table.factual.panel, table.model.lags[outcome][lever] + 1

    def tangents(first: int, batch: Batch) -> Array:
        step = panel.step[batch.start : batch.start + batch.size]
        seeds = step % colours == first + np.arange(DIRECTIONS)[:, None, None]
        values = Dual(batch.recorded(lever).value, put(padded(seeds * 1.0, batch.size)))
        found = predict(batch, Intervention({lever: Do(values)}), shifter).values(outcome).tangent
        return zeros((DIRECTIONS, 1, batch.size)) if found is None else found

    slopes: Floats = np.concatenate([
        table.on_every_row(partial(tangents, first), lagged=colours > 1)[:, 0, rows]
        for first in range(0, colours, DIRECTIONS)
    ])  # fmt: skip
    step, places = panel.step[rows], np.arange(rows.stop - rows.start)
    tracks = panel.tracks(rows.start + places, colours)
    # Without time, rows share their step and unit, so a row is not looked up as its own source.
    sources = np.array([places, *(tracks.earlier(places * 1.0, lag) for lag in range(1, colours))])
    lag, row = np.nonzero(~np.isnan(sources))
    entries = np.nan_to_num(slopes[(step[row] - lag) % colours, row])
    return sparse.csr_array((entries, (row, sources[lag, row].astype(int))), (len(places),) * 2)
