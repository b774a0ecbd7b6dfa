"""The coefficients that each path has, and a mechanism's response under them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.scm.model import Mechanism
from cfaas_compute.scm.panel import Tracks
from cfaas_compute.simulation.rows import generator

BLOCK_CELLS = 2048
"""Few enough for their features to stay in the CPU's cache."""


@dataclass(frozen=True)
class Draws:
    """With a `stretch`, path p has draw p mod DRAWS, that many times as far from the estimate."""

    paths: int
    stretch: float = 0.0

    @cached_property
    def _places(self) -> Ints:
        return 1 + np.arange(self.paths) % DRAWS

    def of(self, table: Floats) -> Floats:
        """[path or 1, …], from an estimate and its deviations [1 + draw, …]."""
        return table[:1] + self.stretch * table[self._places] if self.stretch else table[:1]

    def errors(self, name: str) -> Floats:
        """[path or 1, 1]: draws of a standard normal error."""
        signs = generator(name, "error").choice([-1, 1], (DRAWS, 1)) / np.sqrt(DRAWS)
        return self.of(np.vstack([[0], signs]))

    def response(self, mechanism: Mechanism, inputs: Sequence[Floats]) -> Floats:
        """[path or 1, rows], from inputs that are each [path or 1, rows]."""
        paths, count = max(map(len, inputs)), inputs[0].shape[1]
        flat = np.array([np.broadcast_to(its, (paths, count)).ravel() for its in inputs])
        response = mechanism.draws if self.stretch else mechanism.response
        blocks = (flat[:, at : at + BLOCK_CELLS] for at in range(0, paths * count, BLOCK_CELLS))
        found = np.vstack([response(block) for block in blocks]).reshape(paths, count, -1)
        if paths == 1 or not self.stretch:
            return self.of(found[0].T) if self.stretch else found[..., 0]
        return np.asarray(found[..., 0] + self.stretch * found[np.arange(paths), :, self._places])

    def carried(self, mechanism: Mechanism, shift: Floats, tracks: Tracks) -> Floats:
        """A shift [path or 1, rows] with what own lags carry on, to first order in their errors."""
        lags, found = (
            len(mechanism.ar_coefficients),
            tracks.ar_filter(mechanism.ar_coefficients, shift.T),
        )
        if self.stretch:
            errors = self.of(np.vstack([np.zeros(lags), mechanism.ar_draws.T]))
            earlier = (tracks.convolve(np.eye(lags + 1)[lag + 1], found) for lag in range(lags))
            more = sum(its * error for its, error in zip(earlier, errors.T, strict=True))
            found = found + tracks.ar_filter(mechanism.ar_coefficients, np.asarray(more))
        return found.T
