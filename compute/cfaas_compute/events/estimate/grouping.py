"""Group positions by key, so that like series or events are solved together."""

from collections.abc import Hashable, Iterable

import numpy as np

from cfaas_compute.arrays import Ints


def group_equal(keys: Iterable[Hashable]) -> list[Ints]:
    """The positions of equal keys, group by group."""
    groups: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return [np.array(group) for group in groups.values()]
