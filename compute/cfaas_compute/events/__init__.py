"""Events in time: finding them, and measuring what they did.

A history is a float array [steps, series] on a regular grid, with NaN where nothing was recorded.
It is an outcome less what its parents explain, or the outcome itself. Steps count from its first
row, and may run past its last.

    specs = [EventSpec(start=40, touched=mask, end=41, kind="spike", type="storm")]
    found = detect_events(history, periods, tau)
    specs += [EventSpec.of([found[i] for i in group], count) for group in group_candidates(found)]
    effects = fit_effects(history, periods, specs)      # one EventEffect for each spec, in order

    effect = effects.each[0]
    effect.shape, effect.size, effect.confidence, effect.basis
    effect.at(step, series)                  # [cells]: what the event added; past or future
    effect.deviations(step, series)          # [32, cells]
    effect.summed_deviations(step, series, weights)     # [32], without building the cells
    effects.total(stop, weights=relevance)   # [stop, series]: all events, each times its weight

`root_mean_square` of the summed deviations is the sum's standard error. For several events, add
their deviations draw by draw first.

To forecast, smooth `history - effects.total(steps)` and add the later rows of `total` back.
"""

from cfaas_compute.arrays import DRAWS
from cfaas_compute.events.detect.candidates import Candidate, detect_events
from cfaas_compute.events.detect.merge import group_candidates
from cfaas_compute.events.detect.triggers import DriverJump, find_trigger
from cfaas_compute.events.estimate.effects import fit_effects
from cfaas_compute.events.shapes import Kind, Shape
from cfaas_compute.events.specs import Effects, EventEffect, EventSpec

__all__ = [
    "DRAWS",
    "Candidate",
    "DriverJump",
    "Effects",
    "EventEffect",
    "EventSpec",
    "Kind",
    "Shape",
    "detect_events",
    "find_trigger",
    "fit_effects",
    "group_candidates",
]
