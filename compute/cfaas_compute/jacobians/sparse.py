"""The plain sparse Jacobian: each row's outcome by each row's lever, at the recorded values."""

import numpy as np
from scipy import sparse

from cfaas_compute.jacobians.row_series import Series
from cfaas_compute.scm.counterfactual import Forced, Rollout, World

HAIR = 1e-6
"""A move this small, as a share of the lever's spread, reads the series at `x' = x`."""


def sparse_jacobian(series: Series, outcome: str, lever: str, rows: slice) -> sparse.csr_array:
    """[outcome's row, lever's row] among `rows`, for a lever that is a number.

    A row reads only its own unit's last `reach` steps. Steps further apart than that share a
    colour, and one rollout gives the columns of a whole colour.
    """
    factual = series.factual
    colours, values = factual.model.lags[outcome][lever] + 1, factual.values[lever][rows]
    step, indices = factual.panel.step[rows], np.arange(rows.start, rows.stop)
    hair = HAIR * (float(values.std()) or 1.0)
    slopes = np.zeros((colours, len(values)))
    for colour in range(colours):
        world = World({lever: Forced(values + hair * (step % colours == colour))})
        move = Rollout(factual, rows, world, series).move(outcome)
        assert move is not None
        slopes[colour] = move[:, 0] / hair
    tracks, places = factual.panel.tracks(indices, colours), np.arange(len(values))
    # Without time, rows share their step and unit, so a row is not looked up as its own source.
    sources = np.array([places, *(tracks.earlier(places * 1.0, lag) for lag in range(1, colours))])
    lag, row = np.nonzero(~np.isnan(sources))
    entries = slopes[(step[row] - lag) % colours, row]
    return sparse.csr_array((entries, (row, sources[lag, row].astype(int))), (len(values),) * 2)
