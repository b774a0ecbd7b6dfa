"""A rough function as a continuous one: linear between its values on a lattice.

A simulated share is a staircase, on which a solver's line search cannot settle. Kuhn's (1960)
triangulation needs one more value than there are numbers, and gives an exact gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.searches.space import Space

CELLS = 64
"""Along each number's range."""


@dataclass(frozen=True, eq=False)
class Lattice:
    space: Space
    function: Callable[[Floats], Floats]
    """From [lever] to [figure]."""
    _found: dict[bytes, Floats] = field(default_factory=dict)

    def __call__(self, point: Floats) -> tuple[Floats, Floats]:
        """The figures, and their derivatives [figure, lever]."""
        place, free = self.space.to_unit(point) * CELLS, np.flatnonzero(self.space.free)
        corner = np.floor(place).clip(0, CELLS - 1)
        shares, last = place - corner, self._at(point, corner)
        figures, slopes = last.copy(), np.zeros((len(last), len(point)))
        for at in np.argsort(-shares, kind="stable"):
            corner[at] += 1
            here = self._at(point, corner)
            step, last = np.nan_to_num(here - last, posinf=0, neginf=0), here
            figures += shares[at] * step
            slopes[:, free[at]] = step * CELLS / self.space.width[at]
        return figures, slopes

    def _at(self, point: Floats, corner: Floats) -> Floats:
        node = self.space.from_unit(point, corner[None] / CELLS)[0]
        if node.tobytes() not in self._found:
            self._found[node.tobytes()] = self.function(node)
        return self._found[node.tobytes()]
