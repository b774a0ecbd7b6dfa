"""The distribution of each learned number's noise, on recorded and future rows."""

from dataclasses import replace

import numpy as np

from cfaas.engine.fit.learner import Learner
from cfaas.engine.hidden import owner
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.noise import fit_noise, growth_of
from cfaas_compute.fit.screening import quantile_codes
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.noise import Noise
from cfaas_compute.timeseries.forecast import Forecast


def fit_noises(learner: Learner, factual: Factual, forecast: Forecast | None) -> dict[str, Noise]:
    frame, groups, found = learner.frame, spread_groups(learner, factual), {}
    for name, learned in learner.learned.items():
        if factual.model.domains[name].levels:
            continue
        rows = np.flatnonzero(learner.included & frame.known(name))
        noise = fit_noise(factual, name, learned.inputs, rows, groups, _caps(learner, name))
        if forecast:
            noise = replace(noise, growth=growth_of(factual, name, rows, forecast))
        found[name] = noise
    return found


def spread_groups(learner: Learner, factual: Factual) -> list[Ints]:
    """Codes for every row, of the groups that may have spreads of their own."""
    frame, panel = learner.frame, factual.panel
    groups: list[Ints] = [slots[panel.step] for slots in learner.slots.values()]
    groups += [panel.unit] * (1 < panel.units < frame.rows / 2)
    groups += [quantile_codes(factual.values[frame.spec.weight])] if frame.spec.weight else []
    return groups


def _caps(learner: Learner, name: str) -> Floats:
    return learner.cap_of(owner(name)) if owner(name) in learner.frame.caps else np.zeros(0)
