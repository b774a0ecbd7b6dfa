"""What a model leaves unexplained on each row, given that row's own levers and conditions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import UNCAPPED, hidden, owner
from cfaas.engine.live.rows import Rows
from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.events.outcome_effects import FAINT, EffectScale, effect_scale
from cfaas_compute.scm.factual import Factual, abduct
from cfaas_compute.scm.model import CausalModel
from cfaas_compute.scm.terms import Observations
from cfaas_compute.timeseries.forecast import UnitLevels

RESIDUAL, GAIN = "residual", "gain"


@dataclass(frozen=True, eq=False)
class Residuals:
    """A residual is sized for its entity's usual inputs. Its gain takes it back to the row's."""

    fitted: Fitted

    @cached_property
    def watched(self) -> list[str]:
        spec = self.fitted.spec
        return [name for name in self.fitted.model.mechanisms if name not in spec.followers]

    @cached_property
    def reach(self) -> int:
        """The steps before a row on which its expected value depends."""
        return self.fitted.model.max_lag(set(self.fitted.model.domains), self.watched)

    def of_recorded(self, rows: Rows) -> dict[str, Floats]:
        """`rows` are all those that the model was fitted on."""
        return self._of(rows, self._past)

    def of(self, rows: Rows) -> dict[str, Floats]:
        return self._of(rows, abduct(self._responses_only, self.observations(rows)))

    def observations(self, rows: Rows) -> Observations:
        """With empty cells filled, and with the variables that the model has beside the table's."""
        model, values, missing = self.fitted.model, dict(rows.values), dict[str, Flags]()
        for name, cap in self.fitted.frame.caps.items():
            limit = values[cap] if isinstance(cap, str) else cap
            values[hidden(name, UNCAPPED)] = np.where(values[name] >= limit, np.nan, values[name])
        for name in model.domains.keys() & values.keys():
            if (empty := np.isnan(values[name])).any():
                missing[name], values[name] = (
                    empty,
                    np.where(empty, self._usual[name], values[name]),
                )
        for name in model.domains.keys() - values.keys() - model.nodes.keys():
            values[name] = np.full(len(rows), self._usual[name])
        return Observations(rows.panel, values, missing)

    def _of(self, rows: Rows, factual: Factual) -> dict[str, Floats]:
        """NaN where a cause is empty, since what stands in for it would pass for an event."""
        model, found = self.fitted.model, {}
        for name in self.watched:
            levels, scale = self._scales[name]
            expected = levels.mean(model.mechanisms[name], rows.panel, factual.responses[name])
            gain, recorded = scale.gain(rows.panel.unit, expected), rows.values[owner(name)]
            is_seen = gain > FAINT
            for cause in model.lags[name].keys() & rows.values.keys():
                is_seen &= ~np.isnan(rows.values[cause])
            if (cap := self.fitted.frame.caps.get(owner(name))) is not None:
                is_seen &= ~(recorded >= (rows.values[cap] if isinstance(cap, str) else cap))
            found[hidden(owner(name), GAIN)] = gain
            found[hidden(owner(name), RESIDUAL)] = (recorded - expected) / np.where(
                is_seen, gain, np.nan
            )
        return found

    @cached_property
    def _past(self) -> Factual:
        return self.fitted.factual.take(np.arange(self.fitted.frame.rows))

    @cached_property
    def _scales(self) -> dict[str, tuple[UnitLevels, EffectScale]]:
        past, found = self._past, {}
        for name in self.watched:
            known, mechanism = self.fitted.frame.known(name), past.model.mechanisms[name]
            levels = UnitLevels.of(past, name, known, past.panel.units)
            expected = levels.mean(mechanism, past.panel, past.responses[name])
            each = np.arange(past.panel.units)
            found[name] = levels, effect_scale(past, name, known, each, expected)
        return found

    @cached_property
    def _usual(self) -> dict[str, float]:
        domains = self.fitted.model.domains
        return {
            name: float(
                np.bincount(its.astype(int)).argmax() if domains[name].levels else its.mean()
            )
            for name, its in self._past.values.items()
        }

    @cached_property
    def _responses_only(self) -> CausalModel:
        """The filter follows the trend and the seasons itself, as it does in a fit."""
        model = self.fitted.model
        bare = {
            name: replace(its, nuisance=its.nuisance._replace(terms=(), coefficients=()))
            for name, its in model.mechanisms.items()
        }
        return replace(model, nodes=model.nodes | bare)
