"""The rows that are simulated: recorded ones, future ones, and those that a life may yet have."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from zlib import crc32

import numpy as np

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.scm.panel import Panel, Tracks
from cfaas_compute.scm.selection import Selection
from cfaas_compute.simulation.stochastic import StochasticModel

CELLS = 24_000
"""Paths times rows, for few rows. They put a share within about a third of a point."""
MOST_PATHS = 256
FEW_ROWS = 8192
"""Up to this many have a path for each draw of the coefficients."""


@dataclass(frozen=True, eq=False)
class SimulatedRows:
    """Arrays are [rows]. An entity's rows are in the order of their steps."""

    world: StochasticModel
    source: Ints
    """The model's row that each is, or that it follows."""
    step: Ints
    unit: Ints
    is_added: Flags
    """Whether it lies beyond its entity's last row."""
    weights: Floats
    """How much each counts. 0 for one that is there only as history."""
    owner: Ints
    """The chosen row that each counts towards."""
    within: float | None = None
    """Lives are followed for this long from their start, and figures are of whole lives."""
    ahead: float | None = None
    """Lives are followed for this long from their last record."""
    least_paths: int = 1
    is_of_lives: bool = False
    """Whether it has all of its entities' rows, so that an end takes away the later ones."""
    _kept: dict[Hashable, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, world: StochasticModel, chosen: Selection, max_lag: int = 0) -> "SimulatedRows":
        """With the earlier rows of the same entities that lags reach."""
        panel, source = world.factual.panel, chosen.indices
        if max_lag:
            start = panel.between(int(panel.step[source[0]]) - max_lag, 0).start
            source = np.arange(start, source[-1] + 1)
            source = source[np.isin(panel.unit[source], panel.unit[chosen.indices])]
        weights = np.isin(source, chosen.indices) * 1.0 if max_lag else np.ones(len(source))
        none = np.zeros(len(source), bool)
        return cls(world, source, panel.step[source], panel.unit[source], none, weights, source)

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: Ints, weights: Floats) -> "SimulatedRows":
        """Each then stands for `weights` rows."""
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return replace(self, **arrays, weights=self.weights[rows] * weights, _kept={})

    @cached_property
    def paths(self) -> int:
        if len(self) > 2 * FEW_ROWS:
            return max(8 if len(self) < 100_000 else 4, self.least_paths)
        return int(np.clip(CELLS // len(self) // DRAWS * DRAWS, DRAWS, MOST_PATHS))

    @cached_property
    def lead(self) -> Ints:
        """The steps since history ended, on future rows. 0 on the others."""
        last = self.world.factual.panel.step[self.world.history - 1]
        return np.where(self.source >= self.world.history, self.step - last, 0)

    def is_unseen(self, name: str) -> Flags:
        """Where nothing shows what the outcome's noise was."""
        found = self.is_added | (self.lead > 0)
        if (missing := self.world.missing.get(name)) is not None:
            found = found | missing.take(self.source, mode="clip")
        return found

    def recorded(self, name: str) -> Floats:
        """[1, rows]. The same array each time, by which a rollout knows that nothing moved."""
        return self.keep(name, lambda: self.world.factual.values[name][self.source][None])

    def uniform(self, name: str) -> Floats:
        """[path, rows], the same in every scenario. A row's paths are a Latin hypercube."""

        def drawn() -> Floats:
            rng, shape = generator(name), (self.paths, len(self))
            strata = rng.permuted(np.broadcast_to(np.arange(self.paths)[:, None], shape), axis=0)
            return np.asarray((strata + rng.uniform(1e-9, 1 - 1e-9, len(self))) / self.paths)

        return self.keep((name, "uniform"), drawn)

    def keep(self, key: Hashable, make: Callable[[], Floats]) -> Floats:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def tracks(self, max_lag: int) -> Tracks:
        panel = Panel(self.step, self.unit, int(self.unit.max()) + 1)
        return panel.tracks(np.arange(len(self)), max_lag)


_ARRAYS = ("source", "step", "unit", "is_added", "owner")


def generator(*words: str) -> np.random.Generator:
    return np.random.default_rng(crc32(" ".join(words).encode()))
