"""The part of a wide mechanism that a few of its inputs can move."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Flags, Ints
from cfaas_compute.scm.basis import Axes, Basis, Levels, Response, SplineBasis
from cfaas_compute.scm.model import Mechanism

FEWEST_INPUTS = 16
LARGEST_SHARE = 0.25


def part_of(mechanism: Mechanism, moved: Collection[str]) -> Mechanism | None:
    """A mechanism of fewer inputs with the same shifts, though not the same `explained`.

    None where that would save little, as when a network joins all the inputs.
    """
    responses, names = (mechanism.response, mechanism.draws), np.array(mechanism.inputs)
    if len(names) < FEWEST_INPUTS or any(response.basis.networks for response in responses):
        return None
    acts = np.isin(names, list(moved))
    reads = acts.copy()
    for response in responses:
        left, right = _sources(response.basis)[[response.left, response.right]]
        touched = acts[left] | acts[right]
        reads[left[touched]] = reads[right[touched]] = True
    if reads.mean() > LARGEST_SHARE:
        return None
    point, draws = (_reading(response, reads) for response in responses)
    return replace(mechanism, inputs=tuple(names[reads].tolist()), response=point, draws=draws)


def _sources(basis: Basis) -> Ints:
    """The input that each feature reads. The constant is counted as the first's."""
    inputs = np.arange(len(basis.axes.centre))
    axes = np.r_[0, inputs, inputs]
    return np.concatenate([axes, axes[basis.splines.axis], basis.levels.input])


def _reading(response: Response, reads: Flags) -> Response:
    basis = response.basis
    kept = reads[_sources(basis)]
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
    return Response(narrower, response.single[:, kept], left, right, response.paired[:, pairs])
