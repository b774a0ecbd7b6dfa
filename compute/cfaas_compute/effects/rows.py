"""What a scenario does to single rows: their values, and those on which it breaks a rule."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.device import fetch, kernel
from cfaas_compute.scm.constraints import Margins
from cfaas_compute.scm.counterfactual import Shifter, Stop, predict
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.interventions import Action, Scenario, act, differs
from cfaas_compute.scm.resident import FEW_ROWS, DeviceTable, Picks
from cfaas_compute.scm.selection import Selection, all_of, any_of


def values_on(
    table: DeviceTable, shifter: Shifter, scenario: Scenario, name: str, rows: Ints
) -> Floats:
    """[rows]. Where lags act, the whole table is rolled out for them."""
    parts = np.array_split(rows, -(-len(rows) // FEW_ROWS))
    if table.model.max_lag(scenario.changed, [name]):
        whole = table.batch(slice(0, table.factual.rows), lagged=True)
        values = predict(whole, act(whole, [scenario]), shifter).values(name).value
        found = [take_rows(table.picked(part).rows, values) for part in parts]
    else:
        batches = map(table.picked, parts)
        found = [predict(b, act(b, [scenario]), shifter).values(name).value for b in batches]
    return np.concatenate([fetch(its)[0, : len(p)] for its, p in zip(found, parts, strict=True)])


@kernel()
def take_rows(rows: Picks, values: Array) -> Array:
    return rows.take(values)


def broken_rows(
    table: DeviceTable,
    shifter: Shifter,
    scenario: Scenario,
    rule: Expression,
    also: Selection,
    should_stop: Stop = bool,
) -> int:
    """Among the rows that are acted on and those of `also`, by its most broken clause.

    Only a row on which the rule's own variables changed can break it.
    """
    selections = list(dict.fromkeys([also, *(action.on for action in scenario.actions)]))
    span = slice(min(s.span.start for s in selections), max(s.span.stop for s in selections))
    lagged, count = table.model.max_lag(scenario.changed, sorted(rule.names)) > 0, 0
    for batch, part in table.batches(span, lagged=lagged):
        found = predict(batch, act(batch, [scenario]), shifter, should_stop)
        counted = any_of([selection.within(part).on(batch) for selection in selections])
        margins = Margins(batch, found.values, counted).tightest(rule, moved_only=True)
        count += max(int(fetch(margin.aux)[0]) for margin in margins)
    return count


def clipped_share(table: DeviceTable, scenario: Scenario, action: Action) -> float:
    """How much of an action on a bounded variable its bounds take away."""
    bounded = [one for one in scenario.actions if table.model.domains[one.name].is_bounded]
    place, taken, asked = bounded.index(action), 0.0, 0.0
    for batch, part in table.batches(action.on.span):
        stages = (
            tuple(replace(a, on=a.on.within(part)) if a is action else a for a in stage)
            for stage in scenario.stages
        )
        done = act(batch, [Scenario(tuple(stages))])
        taken += float(fetch(done.clipped[place][1])[0])
        asked += float(fetch(done.asked[place])[0])
    return taken / asked if asked else 0.0


def unusable_rows(table: DeviceTable, scenario: Scenario, action: Action, levels: int) -> int:
    """The rows that an action leaves with no value, a huge one, or one that is not a level."""
    count = 0
    for batch, part in table.batches(action.on.span):
        values = act(batch, [Scenario(scenario.stages)]).values(batch, action.name).value
        count += int(
            fetch(count_unusable(values, action.on.within(part).on(batch), np.int32(levels)))
        )
    return count


@kernel()
def count_unusable(values: Array, acted: Array, levels: Array) -> Array:
    is_level = (values >= 0) & (values < levels) & (values == jnp.rint(values))
    return (acted & ~jnp.where(levels > 0, is_level, jnp.abs(values) < 1e100)).sum()


def moved_rows(table: DeviceTable, scenario: Scenario, action: Action) -> Ints:
    """Those that an action changes. Their mask comes back, for the host to count subjects."""
    found = []
    for batch, part in table.batches(action.on.span):
        values = act(batch, [Scenario(scenario.stages)]).values(batch, action.name)
        moved = all_of([differs(batch, action.name, values), action.on.within(part).on(batch)])
        found.append(batch.start + np.flatnonzero(fetch(moved)))
    return np.concatenate(found)
