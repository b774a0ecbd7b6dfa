"""Choose the shapes that claims left open."""

from collections.abc import Sequence

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events.background import (
    BACKGROUNDS,
    FEWEST_STEPS,
    STIFF,
    WALK,
    Background,
    Precision,
    alike,
)
from cfaas_compute.events.claims import EventSpec
from cfaas_compute.events.shapes import Shape
from cfaas_compute.timeseries.gaps import mean_seen

REACH = 400
SAMPLED = 12
STIFF_BACKGROUNDS = (Background(0.5, 0.3, STIFF), Background(WALK, 3, STIFF))
# In squared standard errors: how much better a less usual shape must fit.
PENALTY = {"spike": 0.0, "shift": 0.0, "ramp": 3.0, "decay": 3.0}


def choose_shapes(
    rest: Floats,
    backgrounds: Ints,
    claims: Sequence[EventSpec],
    shapes: Sequence[Shape],
    sizes: Floats,
) -> list[Shape]:
    """The best shapes, given the history `rest` from which `shapes` times `sizes` were taken.

    Claims of one type that have the same options choose together, so a future one takes the
    shape of the past ones.
    """
    chosen = list(shapes)
    keys = (
        (claim.type or index, claim.kind, claim.half_life, claim.end is None)
        for index, claim in enumerate(claims)
    )
    for group in alike(keys):
        options = claims[group[0]].shapes
        if len(options) == 1:
            continue
        past = [index for index in group if 0 <= claims[index].start < len(rest)]
        cells = [(index, one) for index in past for one in np.flatnonzero(claims[index].touched)]
        gains = -np.array([PENALTY[option.kind] for option in options])
        for index, series in cells[:: max(len(cells) // SAMPLED, 1)]:
            first = max(claims[index].start - REACH, 0)
            values = rest[first : (claims[index].end or claims[index].start) + REACH, series]
            values = values + sizes[index, series] * shapes[index].regressor(
                first + len(values), first
            )
            gains += _gains(values, backgrounds[series], claims[index].shapes, first)
        for index in group:
            chosen[index] = claims[index].shapes[int(gains.argmax())]
    return _follow_types(claims, chosen, len(rest))


def closest_shape(options: Sequence[Shape], gaps: Floats) -> Shape:
    """The option that explains most of the mean of `gaps` [steps from the start, series]."""
    columns = np.array([one.regressor(one.start + len(gaps), one.start) for one in options])
    mean = gaps.mean(axis=1)
    explained = (columns @ mean) ** 2 / (columns**2).sum(axis=1)
    noise = (mean @ mean - explained.max()) / len(mean)
    return options[int(np.argmax(explained - [noise * PENALTY[one.kind] for one in options]))]


def _gains(values: Floats, background: int, options: Sequence[Shape], first: int) -> Floats:
    """Twice each option's log likelihood, under the background that suits it best.

    A background chosen beside the wrong shape bends to absorb the event, so stiff ones get a try.
    """
    seen = ~np.isnan(values)
    if seen.sum() < FEWEST_STEPS:
        return np.zeros(len(options))
    columns = [option.regressor(first + len(values), first) for option in options]
    design = np.column_stack([*columns, np.nan_to_num(values - mean_seen(values))])
    losses = []
    for tried in (BACKGROUNDS[background], *STIFF_BACKGROUNDS):
        precision = Precision(tried, seen)
        gram = design.T @ precision.times(design)
        explained = gram[-1, :-1] ** 2 / (np.abs(gram.diagonal()[:-1]) + 1e-9)
        left = np.maximum(gram[-1, -1] - explained, 1e-12 * abs(gram[-1, -1]) + 1e-300)
        losses.append((seen.sum() - 2) * np.log(left) + precision.log_determinant)
    gains: Floats = -np.min(losses, axis=0)
    return gains


def _follow_types(claims: Sequence[EventSpec], shapes: list[Shape], steps: int) -> list[Shape]:
    """Give each open future claim the shape of its type's latest past event."""
    order = sorted(range(len(claims)), key=lambda index: claims[index].start)
    latest = {claims[index].type: shapes[index] for index in order if claims[index].start < steps}
    for index, claim in enumerate(claims):
        model = latest.get(claim.type) if claim.type and claim.start >= steps else None
        if model and claim.kind in (None, model.kind):
            end = claim.end
            if end is None and claim.kind is None and model.end is not None:
                end = claim.start + model.end - model.start
            shapes[index] = Shape(model.kind, claim.start, end, claim.half_life or model.half_life)
    return shapes
