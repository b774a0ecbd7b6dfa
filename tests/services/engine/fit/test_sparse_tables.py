import tracemalloc

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import read
from cfaas.engine.fit.events.placement import choose_series
from cfaas.engine.frame import read_frame
from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput
from cfaas_compute.scm.panel import Panel
from cfaas_compute.timeseries.presence import continuing_units

ROWS = 20_000


def order_log(customers):
    """One customer orders every day, and the others now and then."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame({
        "day": np.r_[np.arange(1000), rng.integers(0, 1000, ROWS)],
        "customer": np.r_[np.zeros(1000, int), rng.integers(1, customers, ROWS)],
        "spend": rng.normal(50, 5, 1000 + ROWS),
    }).unique(["day", "customer"], maintain_order=True)  # fmt: skip
    spec = {"time": "day", "entity": "customer", "variables": {"spend": {"role": "outcome"}}}
    return read_frame(*read(spec, table))


@pytest.mark.parametrize("customers", [1500, 10_000])
def test_the_grids_of_a_sparse_log_have_a_few_cells_for_each_row(customers):
    frame, grid, values = order_log(customers)
    assert (choose_series(grid, []).max() + 1) * 1000 <= 4 * frame.rows

    tracks, weights = grid.tracks(np.arange(frame.rows), 3), np.array([1, 0.5, 0.25, 0.125])
    tracemalloc.start()
    carried = tracks.convolve(weights, values["spend"])
    cells = tracemalloc.get_traced_memory()[1] // 8
    tracemalloc.stop()
    assert cells <= 30 * frame.rows
    spend = dict(zip(zip(grid.unit, grid.step, strict=True), values["spend"], strict=True))
    by_hand = [sum(w * spend.get((u, t - k), 0) for k, w in enumerate(weights)) for u, t in spend]
    np.testing.assert_allclose(carried, by_hand)

    assert not len(frame.continuing)
    with pytest.raises(InvalidInput, match="number of rows to come"):
        Selector(frame, grid, values).horizon(7)


def test_an_entity_continues_unless_it_is_silent_for_longer_than_usual():
    steps = [
        range(100),
        range(50),  # Closed.
        range(90, 100),  # Opened late.
        range(99),  # Reported late.
        [*range(40), *range(60, 85)],  # Has paused for as long before.
    ]
    step, unit = np.array(sorted((t, u) for u, its in enumerate(steps) for t in its)).T
    assert continuing_units(Panel(step, unit, 5)).tolist() == [0, 2, 3, 4]
