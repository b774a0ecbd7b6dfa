"""Holds an upload whose numbers seem to be in another unit than the stored rows'."""

from collections.abc import Collection

import numpy as np
import polars as pl

from cfaas.errors import Conflict
from cfaas.messages import CLAUSES, say
from cfaas.schemas.spec import Spec
from cfaas.tables.columns import may_be_number
from cfaas.tables.sheets import values_of

FACTOR = 5
"""How far past anything recorded is another unit. The nearest common one is ten times off."""
_FEWEST_STORED = 8
_RUN = 15  # A run this long shows up even where most of the upload is ordinary.


def check_scale(
    earlier: pl.DataFrame, table: pl.DataFrame, spec: Spec, exempt: Collection[str] = ()
) -> None:
    """`table` is what an upload would make of `earlier`, by adding rows or replacing them."""
    shared = [name for name in spec.table_columns if name in earlier.columns]
    numbers = [n for n in shared if earlier.schema[n].is_numeric() and table.schema[n].is_numeric()]
    before, after = (_comparable(part, shared, numbers) for part in (earlier, table))
    is_new = ~after.hash_rows().is_in(before.hash_rows().implode())
    entities = [str(shared.index(name)) for name in spec.entities if name in shared]
    factors = {}
    for name in numbers:
        if may_be_number(name, spec) and name not in exempt:
            parts = (before, after.filter(is_new))
            if factor := _factor(*(_sizes(p, str(shared.index(name)), entities) for p in parts)):
                factors[name] = factor
    if factors:
        found = CLAUSES.join(
            say("'{name}' is {factor}", name=name, factor=_in_words(factor))
            for name, factor in factors.items()
        )
        raise Conflict(
            say(
                "The new rows are out of scale with the stored ones: {found}. Nothing was stored."
                " Check their unit. If they are right, send them again with 'accept_drift=true'.",
                found=found,
            ),
            code="drift",
            columns=list(factors),
        )


def _comparable(table: pl.DataFrame, names: list[str], numbers: list[str]) -> pl.DataFrame:
    return pl.DataFrame(
        values_of(table, name).cast(pl.Float64 if name in numbers else pl.String).alias(str(place))
        for place, name in enumerate(names)
    )


def _sizes(table: pl.DataFrame, column: str, entities: list[str]) -> pl.DataFrame:
    """Each value's logarithm, entity by entity. Zero is the same in every unit."""
    entity = pl.struct(entities).hash() if entities else pl.lit(0)
    sizes = table.select(entity=entity, size=pl.col(column).abs().log10())
    return sizes.filter(pl.col("size").is_finite()).sort("entity", maintain_order=True)


def _factor(old: pl.DataFrame, new: pl.DataFrame) -> float | None:
    """How many times the usual size, if a run of new rows is far past every run of old ones."""
    if old.height < _FEWEST_STORED or new.is_empty():
        return None
    usual = old.group_by("entity").agg(usual=pl.median("size"))
    own = pl.col("size") - pl.col("usual")
    known, stored = (part.join(usual, "entity", maintain_order="left") for part in (new, old))
    # An entity is compared with itself, and a new one with all the others.
    pairs = [(old["size"], new.join(usual, "entity", "anti", maintain_order="left")["size"])]
    if 2 * usual.height <= old.height:
        pairs.append((stored.select(own).to_series(), known.select(own).to_series()))
    else:
        pairs = [(old["size"], new["size"])]
    for before, after in (pair for pair in pairs if len(pair[1])):
        longest = min(len(after), len(before) // 4)
        for run in {longest, min(longest, _RUN)}:
            was, now = (
                10 ** part.rolling_median(run).drop_nulls().to_numpy() for part in (before, after)
            )
            typical = 10 ** np.median(before.to_numpy())
            if now.max() > FACTOR * was.max():
                return float(now.max() / typical)
            if now.min() < was.min() / FACTOR:
                return float(now.min() / typical)
    return None


def _in_words(factor: float) -> str:
    times = float(f"{max(factor, 1 / factor):.1g}")
    return say(
        "about {times:,.0f} times {larger}",
        times=times,
        larger=say("larger") if factor > 1 else say("smaller"),
    )
