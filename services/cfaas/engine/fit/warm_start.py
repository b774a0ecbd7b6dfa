"""What a refit takes over from the model before it, when the table has only gained a few rows."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from cfaas.engine.fit.learner import Learner
from cfaas.engine.fitted import Fitted
from cfaas.engine.frame import Frame
from cfaas.engine.training_summary import TrainingSummary
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.adjustment import Structure
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.incremental import extend_mechanism
from cfaas_compute.fit.mechanism import Learned
from cfaas_compute.fit.problem import RegressionProblem
from cfaas_compute.scm.model import DistributedLag
from cfaas_compute.scm.panel import Panel


class NeedsFullRefit(Exception):
    """A mechanism does not explain the new rows, so everything must be learned again."""


@dataclass(frozen=True, eq=False)
class WarmStart:
    earlier: Fitted
    places: Ints
    """Where each of its rows of history is now."""

    @classmethod
    def of(cls, earlier: Fitted, learner: Learner, now: TrainingSummary) -> "WarmStart | None":
        """None unless every earlier row is still there, and the new ones could teach little."""
        if not (earlier.training and same_terms(earlier, learner)):
            return None
        # A model that was only extended has rows that its mechanisms were never tested on.
        if earlier.expanded_rows is not None or not earlier.training.serves(now):
            return None
        places = places_in(earlier, learner)
        if (places < 0).any() or len(places) == learner.frame.rows:
            return None
        found = cls(earlier, places)
        # With lags, a row that fills a gap changes the rows after it.
        has_lags = any(node.max_lag for node in earlier.model.nodes.values())
        return None if has_lags and found.unmoved < len(places) else found

    @property
    def unmoved(self) -> int:
        """How many of the first rows are where they were."""
        return int(np.count_nonzero(self.places == np.arange(len(self.places))))

    def laid_over(self, name: str, values: Floats) -> Floats:
        """`values`, with the earlier rows exactly as they were, even where they were filled in."""
        laid = values.copy()
        laid[self.places] = self.earlier.factual.values[name][: len(self.places)]
        return laid


@dataclass
class WarmStartLearner(Learner):
    """A learner that keeps the earlier mechanisms."""

    warm_start: WarmStart = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.values.keys() - self.frame.spec.labels:
            self.values[name] = self.warm_start.laid_over(name, self.values[name])
            self.domains[name] = self.warm_start.earlier.factual.model.domains[name]

    def _learn(self, name: str, problem: RegressionProblem, structure: Structure) -> Learned:
        factual = self.warm_start.earlier.factual
        sources = factual.model.mechanisms[name].inputs
        lag_nodes = {
            s: node
            for s in sources
            if isinstance(node := factual.model.nodes.get(s), DistributedLag)
        }
        inputs = [
            self._lagged(s, lag_nodes[s]) if s in lag_nodes else self.input(s) for s in sources
        ]
        mechanism = extend_mechanism(
            factual.model.mechanisms[name],
            replace(problem, inputs=inputs),
            structure.groups,
            self.grid,
            self.warm_start.places,
            is_binary=bool(self.domains[name].levels),
        )
        if mechanism is None:
            raise NeedsFullRefit
        return Learned(mechanism, inputs, lag_nodes)

    def _lagged(self, name: str, node: DistributedLag) -> Input:
        tracks = self.grid.tracks(np.arange(self.frame.rows), node.max_lag)
        carried = node.carried(self.values[node.source], tracks)
        values = self.warm_start.laid_over(name, carried)
        return Input(name, values, self.input(node.source).is_lever)


def same_terms(earlier: Fitted, learner: Learner) -> bool:
    """Whether the spec, the entities, and each variable's levels and floor are as they were."""
    frame, factual = learner.frame, earlier.factual
    # These are learned from all the rows at once.
    if frame.caps or frame.lifetime or earlier.frame.caps or earlier.frame.lifetime:
        return False
    if any(its.instruments or its.spillover for its in frame.spec.variables.values()):
        return False
    if frame.spec != earlier.spec or learner.grid.units != factual.panel.units:
        return False
    return all(
        frame.columns[name].levels == earlier.frame.columns[name].levels
        and factual.model.domains[name].low in (learner.domains[name].low, -np.inf)
        for name in frame.columns.keys() - frame.spec.labels
    )


def places_in(earlier: Fitted, learner: Learner) -> Ints:
    """Where each of the earlier rows of history is now, or -1 if it is gone or has changed."""
    names, factual = sorted(learner.frame.columns), earlier.factual
    before = _keys(earlier.frame, factual.panel, factual.values, names)
    after = _keys(learner.frame, learner.grid, learner.values, names).with_row_index()
    places = before.join(after, on=before.columns, how="left", maintain_order="left")["index"]
    return places.cast(pl.Int64).fill_null(-1).to_numpy()


def _keys(frame: Frame, grid: Panel, values: dict[str, Floats], names: list[str]) -> pl.DataFrame:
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
