"""Finds anchors by time, entity and outcome, without visiting each one."""

from collections.abc import Collection, Sequence

import numpy as np

from cfaas.engine.ports import Place
from cfaas.memory.footprints import Footprint
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Flags, Ints

FOREVER = 2**31 - 1
"""The last step of an event with no end: the largest that the index's int32 holds."""


class Index:
    """Entries are footprints, each with the learned outcomes on which it has an effect."""

    def __init__(self, entries: Sequence[tuple[Footprint, Collection[str]]], spec: Spec) -> None:
        shapes = [footprint.shape for footprint, _ in entries]
        self._first = np.array([shape.start for shape in shapes], np.int32)
        self._last = np.array([FOREVER if s.last is None else s.last for s in shapes], np.int32)
        self._everywhere = np.array([footprint.series is None for footprint, _ in entries], bool)
        touches = [(at, one) for at, (its, _) in enumerate(entries) for one in its.series or ()]
        self._entry, self._series = np.array(touches, int).reshape(-1, 2).T.copy()
        self._moves: dict[str, Flags] = {}
        for outcome in spec.outcomes_in_order():
            moves = np.array([outcome in effects for _, effects in entries], bool)
            for cause in self._moves.keys() & spec.causes_of(outcome):
                moves |= self._moves[cause]
            self._moves[outcome] = moves

    def find(self, place: Place, outcome: str) -> Ints:
        """Ascending: the entries that move `outcome`, directly or not, on some of these rows."""
        found = self._moves[outcome] & (self._last >= place.first)
        if place.last is not None:
            found &= self._first <= place.last
        if place.series is not None:
            near = self._everywhere.copy()
            near[self._entry[np.isin(self._series, place.series, kind="table")]] = True
            found &= near
        return np.flatnonzero(found)
