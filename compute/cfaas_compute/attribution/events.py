"""What each event adds to either side of some pairs of rows."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.attribution.components import Components, World
from cfaas_compute.attribution.pairing import Pairs
from cfaas_compute.attribution.parts import Source
from cfaas_compute.events import EventEffect
from cfaas_compute.scm.panel import Panel


def event_moves(
    name: str, pairs: Pairs, after: World, before: World
) -> Iterator[tuple[Source, Ints, Floats, Floats]]:
    """The places among the pairs that an event reaches, what it adds there, and the deviations
    [draw] of its weighted sum. On the `before` side it counts against the gap."""
    components, panel = after.components[name], after.factual.panel
    if components.events is None:
        return
    sides = ("event", 1, after, pairs.after), ("reference event", -1, before, pairs.before)
    for kind, sign, world, rows in sides:
        step = panel.step[rows]
        stop = int(step.max()) + 1
        for position, effect in components.events.effects.items():
            life = effect.shape.within(0, stop)
            end = life.stop + components.impulse.shape[1] - 1
            end = min(end, world.origin) if position in world.unforeseen else end
            places = np.flatnonzero((step >= life.start) & (step < end))
            series = components.events.scale.series[panel.unit[rows[places]]]
            if life and len(places := places[np.isin(series, effect.series)]):
                weights = pairs.weights[0, places]
                added, deviations = _added(components, effect, panel, rows[places], weights)
                yield Source(kind, name, position), places, sign * added, sign * deviations


def _added(
    components: Components, effect: EventEffect, panel: Panel, rows: Ints, weights: Floats
) -> tuple[Floats, Floats]:
    assert components.events is not None
    scale, step, gain = components.events.scale, panel.step[rows], components.gain[rows]
    first = max(effect.shape.start, int(step.min()) - 2 * (components.impulse.shape[1] - 1))
    steps = np.arange(first, int(step.max()) + 1)[:, None]
    series, column = np.unique(scale.series[panel.unit[rows]], return_inverse=True)
    polynomial = np.r_[1.0, -scale.ar_coefficients]
    added = lfilter([1.0], polynomial, effect.at(steps, series), axis=0)
    table = np.zeros(added.shape)
    np.add.at(table, (step - first, column), weights * gain)
    table = lfilter([1.0], polynomial, table[::-1], axis=0)[::-1]
    # An effect's error is its draws' root mean square; a mechanism's is their root sum.
    deviations = effect.summed_deviations(steps, series, table) / DRAWS**0.5
    return gain * added[step - first, column], deviations
