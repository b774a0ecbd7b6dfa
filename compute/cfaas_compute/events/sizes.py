"""An effect as it was on the rows that it fell on, where a history holds it at usual inputs."""

from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events.shapes import Shape
from cfaas_compute.events.specs import EventEffect


@dataclass(frozen=True, eq=False)
class Cells:
    """Means over each cell's rows [steps, series], with NaN where there are none."""

    gains: Floats
    """What an effect of 1 adds."""
    recorded: Floats

    def gain(self, shape: Shape, series: Ints) -> Floats:
        """[series]: what a size of 1 came to in the outcome's unit, or 1 with no rows yet."""
        return np.nan_to_num(self._mean(self.gains, shape, series), nan=1.0)

    def bounded(self, effect: EventEffect, low: float, high: float) -> EventEffect:
        """With sizes that leave the outcome, had the event not happened, from `low` to `high`."""
        if effect.basis != "own course" or effect.shape.kind == "ramp":
            return effect
        recorded = self._mean(self.recorded, effect.shape, effect.series)
        gain = np.maximum(self.gain(effect.shape, effect.series), 1e-9)
        sizes = np.fmax(np.fmin(effect.sizes, (recorded - low) / gain), (recorded - high) / gain)
        return replace(effect, sizes=sizes)

    def _mean(self, values: Floats, shape: Shape, series: Ints) -> Floats:
        """Over its steps. A decay's size is that of its first."""
        life = shape.within(0, shape.start + 1 if shape.kind == "decay" else len(values))
        cells = values[life.start : life.stop, series]
        counts = (~np.isnan(cells)).sum(axis=0)
        return np.asarray(np.nansum(cells, axis=0) / np.where(counts, counts, np.nan))
