"""The part of a wide mechanism that a few of its inputs can move."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cfaas_compute.arrays import Flags
from cfaas_compute.device import Dual, put
from cfaas_compute.scm.basis import Axes, Basis, GroupSlopes, Levels, Response, SplineBasis
from cfaas_compute.scm.exact import Exact, shift_response
from cfaas_compute.scm.model import CausalModel, Mechanism
from cfaas_compute.scm.resident import Batch

LARGEST_SHARE = 0.5
"""A part needs kernels of its own, which pays only if it is this much smaller than the whole."""

Part = tuple[tuple[str, ...], Response]


@dataclass(frozen=True, eq=False)
class Pruned:
    """Shifts as `Exact` does, from the terms that move. It compiles as it goes, so is for fits."""

    model: CausalModel
    _parts: dict[Hashable, Any] = field(default_factory=dict, init=False)
    with_draws = False

    def reads(self, name: str) -> tuple[str, ...]:
        return self.model.nodes[name].inputs

    def shift(self, batch: Batch, name: str, changed: Mapping[str, Dual]) -> Dual:
        if (key := (batch, name, *changed)) not in self._parts:
            part = part_of(self.model.mechanisms[name], changed)
            self._parts[key] = part and _resident(batch, *part)
        if (part := self._parts[key]) is None:
            return Exact(self.model).shift(batch, name, changed)
        return shift_response(part[1], *batch.inputs(part[0], changed), part[2])


def _resident(batch: Batch, inputs: tuple[str, ...], response: Response) -> tuple[Any, ...]:
    """With its response to the recorded values."""
    recorded = response(np.array([batch.table.factual.values[name] for name in inputs]))[:, 0]
    return inputs, put(response.padded()), batch.table.put(recorded)


def part_of(mechanism: Mechanism, moved: Collection[str]) -> Part | None:
    """Fewer inputs, and a response to them that has the same shifts.

    None where that would save little, as when a network joins all the inputs.
    """
    response, names = mechanism.response, np.array(mechanism.inputs)
    if response.basis.networks:
        return None
    acts = np.isin(names, list(moved))
    reads, (left, right) = acts.copy(), response.basis.sources[[response.left, response.right]]
    touched = acts[left] | acts[right]
    reads[left[touched]] = reads[right[touched]] = True
    own = [part for part in response.added if isinstance(part, GroupSlopes)]
    for part in own:
        sloped = response.basis.sources[part.features]
        reads[sloped] = reads[part.input] = True
    if reads.mean() > LARGEST_SHARE:
        return None
    return tuple(names[reads].tolist()), _reading(response, own, reads)


def _reading(response: Response, own: list[GroupSlopes], reads: Flags) -> Response:
    basis = response.basis
    kept = reads[basis.sources]
    kept[0] = True
    place, pairs = np.cumsum(kept) - 1, kept[response.left] & kept[response.right]
    splines = SplineBasis._make(
        part[kept[basis.first_spline : basis.first_level]] for part in basis.splines
    )
    levels = Levels._make(part[kept[basis.first_level :]] for part in basis.levels)
    narrower = Basis(
        Axes._make(part[reads] for part in basis.axes),
        splines._replace(axis=place[splines.axis]),
        levels._replace(input=(np.cumsum(reads) - 1)[levels.input]),
    )
    left, right = place[response.left[pairs]], place[response.right[pairs]]
    added = tuple(
        part._replace(input=(np.cumsum(reads) - 1)[part.input], features=place[part.features])
        for part in own
    )
    single, paired = response.single[:, kept], response.paired[:, pairs]
    return Response(narrower, single, left, right, paired, added)
