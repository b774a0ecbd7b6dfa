"""A table as a fit starts from it: its arrays, with its caps and lifetimes."""

from dataclasses import replace

import numpy as np
import polars as pl

from cfaas.engine.fit.caps import find_caps
from cfaas.engine.fit.lifetimes import find_lifetime, find_shortening, find_unordered_end
from cfaas.engine.fit.specifying import units_with_effects
from cfaas.engine.frame import Frame, read_frame
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.panel import Panel


def read_for_fit(spec: Spec, table: pl.DataFrame) -> tuple[Frame, Panel, dict[str, Floats]]:
    frame, grid, values = read_frame(spec, table)
    if spec.weight and (values[spec.weight].min() < 0 or not values[spec.weight].any()):
        detail = say("The weights in '{name}' must be 0 or more, and not all 0.", name=spec.weight)
        raise InvalidInput(detail)
    frame = replace(frame, caps=find_caps(frame, units_with_effects(grid.unit)[0], values))
    for name, cap in frame.caps.items():
        if cap in frame.missing:  # What stands in for a blank must not cut the record short.
            values[str(cap)] = np.where(
                frame.missing[str(cap)],
                np.maximum(values[str(cap)], values[name]),
                values[str(cap)],
            )
    if lifetime := find_lifetime(frame, grid, values):
        # The rows that lives have yet to come depend on the question, so the model holds none.
        return replace(frame, lifetime=lifetime, continuing=frame.continuing[:0]), grid, values
    unordered, shortening = find_unordered_end(frame, values), find_shortening(frame, grid, values)
    return replace(frame, unordered_end=unordered, shortening=shortening), grid, values
