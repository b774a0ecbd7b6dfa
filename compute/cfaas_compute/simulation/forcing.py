"""A scenario's actions on the simulated rows, as the kernels carry them out."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.device import fetch
from cfaas_compute.scm.interventions import Scenario, act
from cfaas_compute.scm.resident import FEW_ROWS, DeviceTable
from cfaas_compute.simulation.rows import SimulatedRows


class Forced(NamedTuple):
    """Each is [rows]."""

    values: Floats
    acted: Flags
    settled: Flags
    """Where it was set, so that its own course no longer matters."""


@dataclass(frozen=True, eq=False)
class Forcing:
    forced: dict[str, Forced] = field(default_factory=dict)
    shifts: dict[str, Floats] = field(default_factory=dict)
    """Additions to learned outcomes, and to what rivals spill [1 or 1 + draw, rows]."""

    @classmethod
    def of(
        cls, table: DeviceTable, scenario: Scenario, rows: SimulatedRows, with_draws: bool = False
    ) -> "Forcing":
        """An added row is acted on as the row that it follows was, while the action lasts."""
        if not scenario.changed:
            return cls()
        first = int(rows.source.min())
        batch = table.batch(slice(first, int(rows.source.max()) + 1))
        done, at, forced = act(batch, [scenario]), rows.source - batch.start, {}
        shifts = {name: fetch(its.value)[:, at] for name, its in done.additive_shifts.items()}
        for name, do in done.forced.items():
            assert do.values is not None
            if do.acted is None:
                shifts[name] = fetch(do.values.value)[:, at] - rows.recorded(name)
                continue
            acted, settled = fetch(do.acted)[at], np.zeros(len(rows), bool)
            stop = max(one.on.span.stop for one in scenario.actions if one.name == name)
            if stop < table.history:
                acted &= rows.step <= table.factual.panel.step[stop - 1]
            if name in done.settled:
                settled = fetch(done.settled[name])[at]
            forced[name] = Forced(fetch(do.values.value)[0, at], acted, settled)
        parts = (
            np.array_split(rows.source, -(-len(rows) // FEW_ROWS)) if with_draws and shifts else []
        )
        drawn = [act(table.picked(part), [scenario], with_draws=True) for part in parts]
        for name in shifts if drawn else ():
            duals = (its.additive_shifts.get(name) or its.forced[name].values for its in drawn)
            pairs = zip((its and its.tangent for its in duals), parts, strict=True)
            if found := [fetch(its)[:, 0, : len(part)] for its, part in pairs if its is not None]:
                shifts[name] = np.vstack([shifts[name], np.hstack(found)])
        return cls(forced, shifts)

    def touched(self, rows: SimulatedRows) -> Flags:
        found = np.zeros(len(rows), bool)
        for name, its in self.forced.items():
            found |= its.acted & (its.values != rows.recorded(name)[0])
        for shift in self.shifts.values():
            found |= shift[0] != 0
        return found
