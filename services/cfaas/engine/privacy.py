"""Nothing that is shown covers fewer subjects than the spec's `min_group`."""

import numpy as np

from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput
from cfaas_compute.arrays import Flags, Ints
from cfaas_compute.measuring import Grouping


def large_enough(selector: Selector, rows: Ints, by: Grouping | None = None) -> Flags:
    """For each group of `rows`, or for all as one, whether it may be shown."""
    by = by or Grouping(np.zeros(len(rows), int), 1)
    if (privacy := selector.frame.spec.privacy) is None:
        return np.ones(by.size, bool)
    values = selector.values.get(privacy.subject, selector.grid.step)[rows]
    distinct, subject = np.unique(values, return_inverse=True)
    pairs = np.unique(by.codes.astype(np.int64) * len(distinct) + subject)
    return np.bincount(pairs // max(len(distinct), 1), minlength=by.size) >= privacy.min_group


def require_large(selector: Selector, rows: Ints, what: str, by: Grouping | None = None) -> None:
    privacy = selector.frame.spec.privacy
    if privacy and not large_enough(selector, rows, by).all():
        raise InvalidInput(
            f"{what} fewer than {privacy.min_group} values of '{privacy.subject}', and so cannot be"
            " shown. Widen the question.",
            code="group_too_small",
        )
