"""The two arms of a contrast, rolled out once on each batch that is asked for."""

from collections.abc import Sequence
from typing import Literal

from cfaas_compute.device import Dual
from cfaas_compute.scm.counterfactual import Counterfactual, Shifter, Stop, predict
from cfaas_compute.scm.interventions import Intervention, Scenario, act
from cfaas_compute.scm.resident import Batch

Arm = Literal[0, 1]
ARMS: tuple[Arm, Arm] = (0, 1)
"""The baseline, and the scenarios."""


class Arms:
    def __init__(
        self, baseline: Scenario, scenarios: Sequence[Scenario], should_stop: Stop
    ) -> None:
        self.scenarios, self._should_stop = ([baseline], list(scenarios)), should_stop
        self._acted: dict[tuple[Batch, Arm, bool], Intervention] = {}
        self._predicted: dict[tuple[Batch, Arm, Shifter], Counterfactual] = {}

    def each(self, arm: Arm, count: int) -> list[Scenario]:
        """The arm's scenario in each of a batch's places."""
        scenarios = self.scenarios[arm]
        return [*scenarios, *[scenarios[-1]] * (count - len(scenarios))]

    def act(self, batch: Batch, arm: Arm, with_draws: bool = False) -> Intervention:
        like = self.scenarios[arm][0]
        with_draws &= bool(like.additive_shifts) or batch.table.model.spills(like.changed)
        if (key := (batch, arm, with_draws)) not in self._acted:
            self._acted[key] = act(batch, self.scenarios[arm], with_draws=with_draws)
        return self._acted[key]

    def predict(self, batch: Batch, arm: Arm, shifter: Shifter) -> Counterfactual:
        if (key := (batch, arm, shifter)) not in self._predicted:
            intervention = self.act(batch, arm, shifter.with_draws)
            self._predicted[key] = predict(batch, intervention, shifter, self._should_stop)
        return self._predicted[key]

    def changed(self, batch: Batch, arm: Arm, shifter: Shifter, name: str) -> Dual | None:
        return self.predict(batch, arm, shifter).changed(name)

    def forget(self, batch: Batch) -> None:
        self._acted = {key: its for key, its in self._acted.items() if key[0] is not batch}
        self._predicted = {key: its for key, its in self._predicted.items() if key[0] is not batch}
