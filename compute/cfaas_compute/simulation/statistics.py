"""One figure for each group and path: a sum, a mean, an extreme or a quantile."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from cfaas_compute.arrays import Floats, Ints


@dataclass(frozen=True)
class Statistic:
    kind: Literal["sum", "mean", "quantile"]
    level: float = 0.5
    """Of a quantile. 0 is the least value, and 1 the greatest."""

    def __call__(self, values: Floats, weights: Floats, codes: Ints, groups: int) -> Floats:
        """[group, path or 1], from `values` and `weights` [path or 1, rows]."""
        values, weights = np.broadcast_arrays(values, weights)
        if len(values) > 1:
            # A draw may leave a formula undefined where the row itself is not.
            is_undefined = np.isnan(values)
            weights = weights * (~is_undefined | is_undefined.all(axis=0))
        values = np.where(weights > 0, values, 0)
        if self.kind == "quantile":
            order = np.argsort(codes, kind="stable")
            members = np.split(order, np.cumsum(np.bincount(codes, minlength=groups))[:-1])
            return np.array([self._quantile(values[:, at], weights[:, at]) for at in members])
        rows = np.arange(len(codes) + 1)
        by_group = sparse.csc_array((np.ones(len(codes)), codes, rows), (groups, len(codes)))
        sums = by_group @ (values * weights).T
        return np.asarray(sums if self.kind == "sum" else sums / (by_group @ weights.T + 1e-300))

    def _quantile(self, values: Floats, weights: Floats) -> Floats:
        """Between the two nearest rows where all weigh alike, as spreadsheets have it."""
        if not (is_counted := weights.any(axis=0)).any():
            return np.zeros(len(values))
        values, weights = values[:, is_counted], weights[:, is_counted]
        if (weights == weights[0, 0]).all():
            return np.asarray(np.quantile(values, self.level, axis=1))
        order = np.argsort(values, axis=1)
        below = np.cumsum(np.take_along_axis(weights, order, axis=1), axis=1)
        place = (below >= np.maximum(self.level * below[:, -1:], 1e-300)).argmax(axis=1)
        paths = np.arange(len(values))
        return np.asarray(values[paths, order[paths, place]])
