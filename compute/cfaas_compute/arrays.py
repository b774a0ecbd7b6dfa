"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

DRAWS = 32
"""A figure's standard error is the root of the summed squares of its deviations in these draws."""


def sum_by(codes: Ints, values: Floats, size: int) -> Floats:
    """Sums of `values` [rows, width] for each code [size, width]."""
    if size == 1:
        return np.asarray(values.sum(axis=0, keepdims=True))
    width = values.shape[1]
    cells = codes if width == 1 else (codes[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), size * width).reshape(size, width).astype(float)
