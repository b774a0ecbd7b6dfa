"""The schema guard: compares an upload with the rows before it, field by field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cfaas.messages import say
from cfaas.schemas.review import Drift
from cfaas.schemas.spec import Spec
from cfaas_compute.diagnostics import drift

THRESHOLD = 0.15
"""In nats of KL divergence. At most 1% of ordinary uploads pass it in `benchmarks.guard`."""
MOST_ROWS = 60_000
"""Longer tables are thinned evenly, since the upload's reply waits for this check."""
RUN = 10
"""A field that rises this often in a row may be a running total. Coin flips do so 1 in 1,024."""
NEW_NORMAL = 0.25
"""Drifted rows join the reference at this share of it, or a real change would alarm for ever."""


class Alarm(Drift):
    rows: int = 0
    """How many of the table's last rows have drifted. They are kept out of the reference."""


@dataclass(frozen=True)
class Inspection:
    new_rows: int
    alarms: list[Alarm]


def inspect(
    earlier: pl.DataFrame, table: pl.DataFrame, spec: Spec, standing: Sequence[Alarm] = ()
) -> Inspection:
    """`table` is `earlier` after an upload. An alarm stands until an upload is ordinary again."""
    shared = [name for name in spec.table_columns if name in earlier.columns]
    earlier, table = _comparable(earlier[shared], table[shared])
    if spec.time_column in shared:
        earlier, table = (
            part.sort(part[spec.time_column].alias(""), maintain_order=True)
            for part in (earlier, table)
        )
    new = table.filter(~table.hash_rows().is_in(earlier.hash_rows().implode()))
    if new.is_empty():
        kept = [
            alarm for alarm in standing if alarm.field in shared and table.height == earlier.height
        ]
        return Inspection(0, kept)
    drifted = {a.field: a.rows for a in standing if a.rows < NEW_NORMAL * (earlier.height - a.rows)}
    private = spec.privacy.subject if spec.privacy else None
    alarms = []
    for name in shared:
        if name not in (spec.time_column, *spec.time_parts, private):
            history = earlier.head(earlier.height - drifted.get(name, 0))
            for divergence, sign in _findings(name, history, new, spec):
                if divergence > THRESHOLD:
                    rows = drifted.get(name, 0) + max(table.height - earlier.height, 0)
                    detail = say("'{name}' has drifted: {sign}", name=name, sign=sign)
                    alarms.append(
                        Alarm(field=name, divergence=divergence, detail=detail, rows=rows)
                    )
                    break
    return Inspection(new.height, alarms)


def _comparable(earlier: pl.DataFrame, table: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    types = {
        name: pl.Float64 if kind.is_numeric() and earlier.schema[name].is_numeric() else pl.String
        for name, kind in table.schema.items()
        if kind != earlier.schema[name] or isinstance(kind, pl.Categorical | pl.Enum)
    }
    before, after = (
        pl.DataFrame([column.cast(types.get(column.name, column.dtype)) for column in part])
        for part in (earlier, table)
    )
    return before, after


def _findings(
    name: str, history: pl.DataFrame, new: pl.DataFrame, spec: Spec
) -> Iterator[tuple[float, str]]:
    """Each test's excess divergence, and what it would mean. No value is quoted."""
    stride = 1 + max(history.height, new.height) // MOST_ROWS
    before, after = (
        part[name].alias("").drop_nulls().gather_every(stride) for part in (history, new)
    )
    restated = _restates(history, new, spec)
    season = _rows_in_a_year(history, spec) // stride
    variable = spec.variables.get(name)
    discrete = (
        variable is None or variable.kind in ("category", "binary") or variable.role == "label"
    )
    if discrete or not before.dtype.is_numeric() or before.n_unique() <= 2:
        codes = pl.concat([before, after]).rank("dense").to_numpy().astype(float)
        parts = codes[: len(before)], codes[len(before) :]
        yield (
            drift.excess_divergence(drift.unseen_divergence, *parts, restated=restated),
            say(
                "it has values that it never had. If it was recoded, upload it with its old codes."
            ),
        )
        yield (
            drift.excess_divergence(
                drift.categorical_divergence, *parts, season, restated=restated
            ),
            say("its values come in very different shares. Check whether it was recoded."),
        )
        return
    yield (
        _accumulation(name, history, new, spec),
        say("it has stopped falling. If it is now a running total, upload each step's own amount."),
    )
    earlier, later = (part.cast(pl.Float64).to_numpy() for part in (before, after))
    yield (
        drift.excess_divergence(drift.normal_divergence, earlier, later, season, restated=restated),
        say("its level or spread is unlike the earlier rows'. Check whether its unit changed."),
    )


def _accumulation(name: str, history: pl.DataFrame, new: pl.DataFrame, spec: Spec) -> float:
    """The divergence of rises from falls, if the new rows never fall and history never did so."""
    if spec.time_column is None:
        return 0
    before, after = (_rises(part, name, spec) for part in (history, new))
    if len(after) < RUN or not after.all() or len(before) < drift.FEWEST_ROWS:
        return 0
    longest = int(np.diff(np.flatnonzero(np.r_[True, ~before, True])).max()) - 1
    return float(-np.log(max(before.mean(), 0.01))) if len(after) > 2 * longest else 0


def _rises(rows: pl.DataFrame, name: str, spec: Spec) -> np.ndarray:
    """Whether each change from an entity's previous row was upward."""
    # Polars takes some names, such as `*`, for patterns.
    entities = {str(at): rows[one] for at, one in enumerate(spec.entities) if one in rows.columns}
    rows = pl.DataFrame(entities | {"value": rows[name].cast(pl.Float64)})
    change = pl.col("value").diff()
    changes = rows.select(change.over(*entities) if entities else change).to_series().drop_nulls()
    return (changes.filter(changes != 0) > 0).to_numpy()


def _restates(history: pl.DataFrame, new: pl.DataFrame, spec: Spec) -> bool:
    if (
        2 * new.height < history.height
        or spec.time_column is None
        or spec.time_column not in history.columns
    ):
        return False
    times, later = (part[spec.time_column].alias("").unique() for part in (history, new))
    return 2 * int(times.is_in(later.implode()).sum()) >= len(times)


def _rows_in_a_year(history: pl.DataFrame, spec: Spec) -> int:
    if spec.time_column is None or history.is_empty() or spec.time_column not in history.columns:
        return 0
    times = history[spec.time_column].alias("")
    if not times.dtype.is_temporal():
        return 0
    return int((times > times.tail(1).dt.offset_by("-1y")).sum())
