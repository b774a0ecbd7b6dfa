"""Choose the shapes that events left open, by penalised likelihood."""

from collections.abc import Sequence

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events.estimate.components import (
    COMPONENT_GRID,
    FEWEST_STEPS,
    RANDOM_WALK,
    STRAIGHT,
    Components,
    Precision,
)
from cfaas_compute.events.estimate.grouping import group_equal
from cfaas_compute.events.shapes import Shape
from cfaas_compute.events.specs import EventSpec
from cfaas_compute.timeseries.gaps import mean_seen

# Shapes are compared on this many steps each side: past the end of the slowest decay.
WINDOW_STEPS = 400
# About this many of a group's pairs of event and series are scored, to bound the cost.
SAMPLED_SERIES = 12
# Components chosen beside the wrong shape bend to absorb the event, so these get a try.
STRAIGHT_TRENDS = (Components(0.5, 0.3, STRAIGHT), Components(RANDOM_WALK, 3, STRAIGHT))
# In squared standard errors: how much better a less usual shape must fit.
PENALTY = {"spike": 0.0, "shift": 0.0, "ramp": 3.0, "decay": 3.0}


def choose_shapes(
    residuals: Floats,
    components: Ints,
    specs: Sequence[EventSpec],
    shapes: Sequence[Shape],
    sizes: Floats,
) -> list[Shape]:
    """The best shapes, given `residuals` [steps, series]: the history less `shapes` x `sizes`.

    Events of one type that have the same options choose together, so a future one takes the
    shape of the past ones.
    """
    chosen = list(shapes)
    keys = (
        (spec.type or index, spec.kind, spec.half_life, spec.end is None)
        for index, spec in enumerate(specs)
    )
    for group in group_equal(keys):
        options = specs[group[0]].shapes
        if len(options) == 1:
            continue
        past = [index for index in group if 0 <= specs[index].start < len(residuals)]
        cells = [(index, one) for index in past for one in np.flatnonzero(specs[index].touched)]
        gains = -np.array([PENALTY[option.kind] for option in options])
        for index, series in cells[:: max(len(cells) // SAMPLED_SERIES, 1)]:
            spec = specs[index]
            first = max(spec.start - WINDOW_STEPS, 0)
            values = residuals[first : (spec.end or spec.start) + WINDOW_STEPS, series]
            regressor = shapes[index].regressor(first + len(values), first)
            values = values + sizes[index, series] * regressor
            gains += _log_likelihoods(values, components[series], spec.shapes, first)
        for index in group:
            chosen[index] = specs[index].shapes[int(gains.argmax())]
    return _follow_types(specs, chosen, len(residuals))


def closest_shape(options: Sequence[Shape], gaps: Floats) -> Shape:
    """The option that explains most of the mean of `gaps` [steps from the start, series]."""
    columns = np.array([one.regressor(one.start + len(gaps), one.start) for one in options])
    mean = gaps.mean(axis=1)
    explained = (columns @ mean) ** 2 / (columns**2).sum(axis=1)
    variance = (mean @ mean - explained.max()) / len(mean)
    return options[int(np.argmax(explained - [variance * PENALTY[one.kind] for one in options]))]


def _log_likelihoods(values: Floats, chosen: int, options: Sequence[Shape], first: int) -> Floats:
    """[options]: twice each one's log likelihood, under the components that suit it best."""
    seen = ~np.isnan(values)
    if seen.sum() < FEWEST_STEPS:
        return np.zeros(len(options))
    columns = [option.regressor(first + len(values), first) for option in options]
    design = np.column_stack([*columns, np.nan_to_num(values - mean_seen(values))])
    losses = []
    for tried in (COMPONENT_GRID[chosen], *STRAIGHT_TRENDS):
        precision = Precision(tried, seen)
        gram = design.T @ precision.times(design)
        explained = gram[-1, :-1] ** 2 / (np.abs(gram.diagonal()[:-1]) + 1e-9)
        squares = np.maximum(gram[-1, -1] - explained, 1e-12 * abs(gram[-1, -1]) + 1e-300)
        losses.append((seen.sum() - 2) * np.log(squares) + precision.log_determinant)
    gains: Floats = -np.min(losses, axis=0)
    return gains


def _follow_types(specs: Sequence[EventSpec], shapes: list[Shape], steps: int) -> list[Shape]:
    """Give each open future event the shape of its type's latest past event."""
    order = sorted(range(len(specs)), key=lambda index: specs[index].start)
    latest = {specs[index].type: shapes[index] for index in order if specs[index].start < steps}
    for index, spec in enumerate(specs):
        model = latest.get(spec.type) if spec.type and spec.start >= steps else None
        if model and spec.kind in (None, model.kind):
            end = spec.end
            if end is None and spec.kind is None and model.end is not None:
                end = spec.start + model.end - model.start
            shapes[index] = Shape(model.kind, spec.start, end, spec.half_life or model.half_life)
    return shapes
