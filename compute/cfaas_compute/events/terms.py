"""Events as nuisance terms of a mechanism, so that a lever is not credited with their effect."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jax.tree_util import register_static

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.events import EventSpec, Shape
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Columns, Observations

SPANNING_HALF_LIVES = (2, 16)
"""A fast and a slow decay together come close to any other."""

register_static(Shape)


class EventTerm(NamedTuple):
    """Column j is shapes[j](t) / peaks[j] on the series that it touches, and 0 elsewhere."""

    shapes: tuple[Shape, ...]
    peaks: Floats  # [column]
    touched: Flags  # [column, series]
    series: Ints  # [unit]

    @classmethod
    def of(cls, events: Sequence[EventSpec], panel: Panel, series: Ints, most: int) -> "EventTerm":
        """An event has one column, or a few if its shape is open, and none if it has no row."""
        found = []
        for event in events:
            for shape in _spanning_shapes(event):
                life = shape.within(0, int(panel.step[-1]) + 1)
                rows = panel.between(life.start, life.stop - 1)
                if len(steps := panel.step[rows][event.touched[series[panel.unit[rows]]]]):
                    found.append((shape, shape.at(steps[[0, -1]]).max(), event.touched))
        shapes, peaks, touched = zip(*found[:most], strict=True) if found else ((), (), ())
        flags = np.array(touched, bool).reshape(len(shapes), int(series.max()) + 1)
        return cls(shapes, np.array(peaks, float), flags, series)

    @property
    def kind(self) -> str:
        return "event"

    @property
    def size(self) -> int:
        return len(self.shapes)

    def columns(self, data: Observations) -> Columns:
        # No event touches a unit that the fit never saw, unless it touches every series.
        by_unit = np.column_stack([self.touched[:, self.series], self.touched.all(axis=1)])

        def columns(rows: Ints) -> Floats:
            steps, place = np.unique(data.panel.step[rows], return_inverse=True)
            by_step = np.array([shape.at(steps) for shape in self.shapes]) / self.peaks[:, None]
            unit = np.minimum(data.panel.unit[rows], len(self.series))
            return np.asarray(by_step[:, place] * by_unit[:, unit])

        return columns


def _spanning_shapes(event: EventSpec) -> Iterator[Shape]:
    for shape in event.shapes if event.end is None or event.kind else event.shapes[:1]:
        if shape.kind != "decay" or event.half_life or shape.half_life in SPANNING_HALF_LIVES:
            yield shape
