"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

GOLDEN = 0.6180339887498949
"""Its multiples, less their whole parts, fill the unit interval more evenly than any others."""
DRAWS = 32
"""A figure's standard error is the root of the summed squares of its deviations in these draws."""


def evenly(count: int, most: int) -> Ints:
    """Up to `most` of the places from 0 to `count`, spread evenly but in no cycle."""
    marks = np.arange(min(count, most))
    return marks if count <= most else ((marks + marks * GOLDEN % 1) * (count / most)).astype(int)


def sum_by(codes: Ints, values: Floats, size: int) -> Floats:
    """Sums of `values` [rows, width] for each code [size, width]."""
    if size == 1:
        return np.asarray(values.sum(axis=0, keepdims=True))
    width = values.shape[1]
    cells = codes if width == 1 else (codes[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), size * width).reshape(size, width).astype(float)
