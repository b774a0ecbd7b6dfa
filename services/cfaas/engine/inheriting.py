"""What a refit takes over from the model before it, when the table has only gained a few rows."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from cfaas.engine.fitted import Fitted
from cfaas.engine.frame import Frame
from cfaas.engine.groundwork import Groundwork
from cfaas.engine.learning import Learner
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.grid import Grid
from cfaas_compute.mechanisms.carry import Lagged
from cfaas_compute.mechanisms.extending import extend_mechanism
from cfaas_compute.mechanisms.families import Input
from cfaas_compute.mechanisms.fitting import Learned
from cfaas_compute.mechanisms.study import Study
from cfaas_compute.model import Stock


class Outgrown(Exception):
    """A mechanism does not explain the new rows, so everything must be learned again."""


@dataclass(frozen=True, eq=False)
class Inheritance:
    earlier: Fitted
    places: Ints
    """Where each of its rows of history is now."""

    @classmethod
    def of(cls, earlier: Fitted, learner: Learner, now: Groundwork) -> "Inheritance | None":
        """None unless every earlier row is still there, and the new ones could teach little."""
        if not (earlier.groundwork and _same_terms(earlier, learner)):
            return None
        if not earlier.groundwork.serves(now):
            return None
        names, model = sorted(learner.frame.columns), earlier.model
        before = _keys(earlier.frame, model.grid, model.values, names)
        after = _keys(learner.frame, learner.grid, learner.values, names).with_row_index()
        places = before.join(after, on=before.columns, how="left", maintain_order="left")["index"]
        if places.null_count() or len(places) == learner.frame.rows:
            return None
        found = cls(earlier, places.cast(pl.Int64).to_numpy())
        # With lags, a row that fills a gap changes the rows after it.
        has_lags = any(node.reach for node in model.nodes.values())
        return None if has_lags and found.unmoved < len(places) else found

    @property
    def unmoved(self) -> int:
        """How many of the first rows are where they were."""
        return int(np.count_nonzero(self.places == np.arange(len(self.places))))

    def laid_over(self, name: str, values: Floats) -> Floats:
        """`values`, with the earlier rows exactly as they were, even where they were filled in."""
        laid = values.copy()
        laid[self.places] = self.earlier.model.values[name][: len(self.places)]
        return laid


@dataclass
class Heir(Learner):
    """A learner that keeps the earlier mechanisms."""

    inheritance: Inheritance = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.values.keys() - self.frame.spec.named("label"):
            self.values[name] = self.inheritance.laid_over(name, self.values[name])
            self.domains[name] = self.inheritance.earlier.model.domains[name]

    def _learn(self, name: str, study: Study, lagged: list[Lagged]) -> Learned:
        model = self.inheritance.earlier.model
        sources = model.mechanism(name).inputs
        stocks = {s: node for s in sources if isinstance(node := model.nodes.get(s), Stock)}
        inputs = [self._stock(s, stocks[s]) if s in stocks else self._input(s) for s in sources]
        mechanism = extend_mechanism(
            model.mechanism(name), replace(study, inputs=inputs), self.inheritance.places
        )
        if mechanism is None:
            raise Outgrown
        return Learned(mechanism, inputs, stocks)

    def _stock(self, name: str, stock: Stock) -> Input:
        tracks = self.grid.tracks(np.arange(self.frame.rows), stock.reach)
        carried = stock.carried(self.values[stock.source], tracks)
        return Input(name, self.inheritance.laid_over(name, carried))


def _same_terms(earlier: Fitted, learner: Learner) -> bool:
    """Whether the spec, the entities, and each variable's levels and floor are as they were."""
    frame, model = learner.frame, earlier.model
    if frame.spec != earlier.spec or learner.grid.units != model.grid.units:
        return False
    return all(
        frame.columns[name].levels == earlier.frame.columns[name].levels
        and learner.domains[name].low == model.domains[name].low
        for name in frame.columns.keys() - frame.spec.named("label")
    )


def _keys(frame: Frame, grid: Grid, values: dict[str, Floats], names: list[str]) -> pl.DataFrame:
    """A hash of each row as it was recorded, and how many rows before it have the same."""
    step = grid.step[: frame.rows]
    columns = [pl.Series(step), pl.Series(frame.calendar.times[step] if frame.calendar else step)]
    for name in names:
        column = pl.Series(values[name][: frame.rows])
        if levels := frame.columns[name].levels:
            column = pl.Series(map(str, levels)).gather(column.cast(pl.Int64))
        columns.append(column.scatter(np.flatnonzero(~frame.known(name)), None))
    hashes = pl.DataFrame({str(at): column for at, column in enumerate(columns)}).hash_rows()
    return pl.DataFrame({"hash": hashes}).with_columns(
        repeat=pl.col("hash").cum_count().over("hash")
    )
