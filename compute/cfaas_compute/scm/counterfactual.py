"""Prediction, the last of a counterfactual's three steps (Pearl, Causality, 2009, section 7.1).

factual = abduct(model, observations)
batch = DeviceTable(factual).batch(rows)
intervention = act(batch, [scenario])
profit = predict(batch, intervention, Exact(model)).values("profit")
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Protocol

from jax import Array

from cfaas_compute.device import Dual
from cfaas_compute.scm import equations
from cfaas_compute.scm.interventions import Intervention
from cfaas_compute.scm.lags import autoregress, distributed_lag
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism
from cfaas_compute.scm.resident import Batch

Stop = Callable[[], bool]
"""Work raises TimeoutError soon after this turns true."""


class Shifter(Protocol):
    """Says how a mechanism's response shifts when the names that it reads change."""

    @property
    def with_draws(self) -> bool: ...

    def reads(self, name: str) -> tuple[str, ...]: ...

    def shift(self, batch: Batch, name: str, changed: Mapping[str, Dual]) -> Dual: ...


def predict(
    batch: Batch, intervention: Intervention, shifter: Shifter, should_stop: Stop = bool
) -> "Counterfactual":
    return Counterfactual(batch, intervention, shifter, should_stop)


@dataclass(eq=False)
class Counterfactual:
    """Every variable under an intervention. Each is worked out when it is first asked for."""

    batch: Batch
    intervention: Intervention
    shifter: Shifter
    should_stop: Stop
    clipped: list[tuple[str, Array]] = field(default_factory=list)
    """With draws: outcomes, and whether their bounds took a part of each scenario's change."""
    _found: dict[str, Dual | None] = field(default_factory=dict)

    def values(self, name: str) -> Dual:
        return self.changed(name) or self.batch.recorded(name)

    def changed(self, name: str) -> Dual | None:
        """None where the intervention has no way to `name`."""
        if name not in self._found:
            ancestors = self.batch.table.model.lags[name]
            reached = not self.intervention.changed.isdisjoint(ancestors)
            self._found[name] = self._value(name) if reached else None
        return self._found[name]

    def shift(self, name: str) -> Dual:
        """Of a mechanism's response, within one step."""
        return self._shift(name, self._among(self.shifter.reads(name)))

    def _among(self, names: tuple[str, ...]) -> dict[str, Dual]:
        return {name: found for name in names if (found := self.changed(name))}

    def _value(self, name: str) -> Dual | None:
        do, node = self.intervention.forced.get(name), self.batch.table.model.nodes.get(name)
        if do and (node is None or do.acted is None):
            return do.values
        natural = None
        if isinstance(node, DistributedLag):
            source = self.changed(node.source)
            natural = source and self._carried(name, node, source)
        elif isinstance(node, Formula):
            if changed := self._among(node.inputs):
                drawn = self.shifter.with_draws
                natural = equations.formula_values(self.batch, name, node, changed, drawn)
        elif isinstance(node, Mechanism):
            natural = self._learned(name)
        if not (do and do.values):
            return natural
        return equations.where_acted(do.acted, do.values, natural or self.batch.recorded(name))

    def _learned(self, name: str) -> Dual | None:
        changed, model = self._among(self.shifter.reads(name)), self.batch.table.model
        if not changed and name not in self.intervention.changed:
            return None
        binaries = [source for source in changed if model.is_learned_binary(source)]
        if binaries:
            found = self._mixture(name, changed, binaries[: equations.MIXED])
        else:
            found = self._respond(name, changed)
        if shift := self.intervention.additive_shifts.get(name):
            return equations.shifted_values(self.batch, name, found, shift)
        return found

    def _mixture(self, name: str, changed: dict[str, Dual], binaries: list[str]) -> Dual:
        """A binary cause is never half on, so the outcome is weighed under each way it may fall."""
        batch, total = self.batch, self.batch.recorded(name)
        # One whose record is missing was a chance already, and that mixture is taken away.
        was_mixed = any(self._has_chances(source) for source in binaries)
        for sides in product((0.0, 1.0), repeat=len(binaries)):
            fallen = dict(zip(binaries, map(batch.constant, sides), strict=True))
            after = list(zip(map(changed.__getitem__, binaries), sides, strict=True))
            values = self._respond(name, changed | fallen)
            total = equations.add_weighed(batch, name, total, values, after, 1)
            if was_mixed:
                before = list(zip(map(batch.recorded, binaries), sides, strict=True))
                values = self._respond(name, fallen)
                total = equations.add_weighed(batch, name, total, values, before, -1)
        return total

    def _has_chances(self, name: str) -> bool:
        return name in self.batch.table.factual.fractional

    def _respond(self, name: str, changed: Mapping[str, Dual]) -> Dual:
        shift = self._shift(name, changed)
        if self.batch.table.model.mechanisms[name].max_lag:
            shift = self._autoregressed(name, shift)
        return self._outcome(name, shift)

    def _carried(self, name: str, node: DistributedLag, source: Dual) -> Dual:
        return distributed_lag(self.batch, name, node, source)

    def _autoregressed(self, name: str, shift: Dual) -> Dual:
        do = self.intervention.forced.get(name)
        return autoregress(self.batch, name, shift, self.shifter.with_draws, do)

    def _outcome(self, name: str, shift: Dual) -> Dual:
        found = equations.outcome_values(self.batch, name, shift, self.shifter.with_draws)
        if found.aux is not None:
            self.clipped.append((name, found.aux))
        return found

    def _shift(self, name: str, changed: Mapping[str, Dual]) -> Dual:
        if self.should_stop():
            raise TimeoutError
        return self.shifter.shift(self.batch, name, changed) if changed else self.batch.zero
