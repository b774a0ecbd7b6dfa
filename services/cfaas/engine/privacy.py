"""Nothing that is shown covers fewer subjects than the spec's `min_group`."""

from itertools import compress

import numpy as np

from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.catalog import Column
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.effects.grouping import Grouping, GroupKey


def large_enough(selector: Selector, rows: Ints, by: Grouping | None = None) -> Flags:
    """For each group of `rows`, or for all as one, whether it may be shown."""
    if (privacy := selector.frame.spec.privacy) is None:
        return np.ones(by.size if by else 1, bool)
    return _subjects(selector, privacy.subject, rows, by) >= privacy.min_group


def _subjects(selector: Selector, subject: str, rows: Ints, by: Grouping | None) -> Ints:
    by = by or Grouping((), 1)
    values = selector.values.get(subject, selector.grid.step)[rows]
    distinct, place = np.unique(values, return_inverse=True)
    pairs = np.unique(by.codes(rows) * len(distinct) + place)
    return np.bincount(pairs // max(len(distinct), 1), minlength=by.size)


def shown_columns(selector: Selector) -> dict[str, Column]:
    """Without the levels, or the ends of a range, that too few subjects have."""
    frame = selector.frame
    if (privacy := frame.spec.privacy) is None:
        return frame.columns
    subjects, shown = selector.values.get(privacy.subject, selector.grid.step), {}
    for name, column in frame.columns.items():
        rows = np.flatnonzero(frame.known(name))
        values = selector.values[name][rows]
        if column.kind == "category":
            size = len(column.levels)
            by = Grouping((GroupKey(name, selector.values[name], size),), size)
            levels = list(compress(column.levels, large_enough(selector, rows, by)))
            column = column.model_copy(update={"levels": levels})
        elif column.kind == "number":
            low, high = shared_range(privacy.min_group, subjects[rows], values) or (None, None)
            column = column.model_copy(update={"low": low, "high": high})
        shown[name] = column
    return shown


def unshown_levels(column: Column, shown: Column) -> list[int]:
    """The codes of those that `shown_columns` left out."""
    kept = set(shown.levels)
    return [code for code, level in enumerate(column.levels) if level not in kept]


def shared_range(count: int, subjects: Floats | Ints, values: Floats) -> tuple[float, float] | None:
    """As far as `count` subjects reach on each side, so that neither end is one subject's."""
    rising, ends = np.argsort(values), []
    for order in (rising, rising[::-1]):
        firsts = np.sort(np.unique(subjects[order], return_index=True)[1])
        ends += values[order[firsts[count - 1 : count]]].tolist()
    return (ends[0], ends[1]) if ends and ends[0] <= ends[1] else None


def has_tails(selector: Selector, rows: Ints, level: float, by: Grouping | None = None) -> bool:
    """Whether enough subjects lie beyond a quantile for it to tell of no one of them."""
    if (privacy := selector.frame.spec.privacy) is None:
        return True
    counts = _subjects(selector, privacy.subject, rows, by)
    return bool((counts[counts > 0] * min(level, 1 - level) >= privacy.min_group - 1e-9).all())


def require_large(selector: Selector, rows: Ints, what: str, by: Grouping | None = None) -> None:
    if (privacy := selector.frame.spec.privacy) is None:
        return
    counts = _subjects(selector, privacy.subject, rows, by)
    if ((counts > 0) & (counts < privacy.min_group)).any():
        raise InvalidInput(
            say(
                "{what} fewer than {min_group} values of '{subject}', and so cannot be shown."
                " Widen the question.",
                what=what,
                min_group=privacy.min_group,
                subject=privacy.subject,
            ),
            code="group_too_small",
        )
