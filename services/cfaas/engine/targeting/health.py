"""Whether a lever's effect truly varies, and by what.

A tree sorts half of the rows by their effects, and the other half tests whether its leaves differ.
For a number, the score is that of a shift of one standard deviation (Chernozhukov et al., 2022).
"""

from collections.abc import Iterator

import numpy as np

from cfaas.engine.fit.checks import Check, check_of
from cfaas.engine.fitted import Fitted
from cfaas.engine.targeting.options import (
    conditions_of,
    features_of,
    means_under,
    obstacle,
    sample_of,
)
from cfaas.engine.targeting.policies import FEWEST_IN_A_LEAF
from cfaas.messages import ITEMS, say
from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.scm.selection import Selection
from cfaas_compute.targeting.scores import doubly_robust
from cfaas_compute.targeting.trees import PolicyTree

FEWEST_ROWS, MOST_ROWS = 400, 20_000
SIGNIFICANCE = 0.05
DEPTH = 2


def check_variation(fitted: Fitted) -> Iterator[Check]:
    history = Selection(slice(0, fitted.frame.rows))
    learned = (name for name in fitted.spec.named("outcome") if name in fitted.model.mechanisms)
    for outcome in () if fitted.frame.lifetime else learned:
        using = conditions_of(fitted, outcome)
        for lever in fitted.propensities if using else ():
            rows = fitted.selector.known(history, [lever, outcome]).indices
            if len(rows) >= FEWEST_ROWS and not obstacle(fitted, lever, outcome):
                yield _check(fitted, outcome, lever, using, rows[evenly(len(rows), MOST_ROWS)])


def _check(fitted: Fitted, outcome: str, lever: str, using: list[str], rows: Ints) -> Check:
    scores, sample = _scores(fitted, outcome, lever, rows), sample_of(fitted, rows, True)
    gains, half = np.nan_to_num(scores - scores[0]), sample.halved()
    features, chance = features_of(fitted, using, rows), 1.0
    tree = PolicyTree(features, gains, sample.weights, half, ~half, DEPTH, FEWEST_IN_A_LEAF)
    if len(leaves := tree.root.leaves if half.any() else []) > 1:
        groups = np.array([np.isin(np.arange(len(rows)), leaf.rows) for leaf in leaves])
        chance = sample.take(~half).chance_of_differences(gains[1:, ~half], groups[:, ~half])
    by = list(
        dict.fromkeys(using[at] for leaf in leaves for at in leaf.tests if chance < SIGNIFICANCE)
    )
    words = {"lever": lever, "outcome": outcome}
    detail = say(
        "The effect of {lever} on {outcome} was not shown to vary with any condition.", **words
    )
    if by:
        detail = say(
            "The effect of {lever} on {outcome} varies with {names}.", names=ITEMS.join(by), **words
        )
    return check_of("effect_varies", "green", detail, value=chance, by=by, **words)


def _scores(fitted: Fitted, outcome: str, lever: str, rows: Ints) -> Floats:
    propensity, values = fitted.propensities[lever], fitted.factual.values
    everywhere, expected = Selection(slice(0, fitted.frame.rows)), propensity.expected[:, rows]
    if spread := propensity.residual_sd:
        moves = [Action(lever, "shift", side * spread, everywhere) for side in (-0.5, 0.0, 0.5)]
    else:
        moves = [Action(lever, "set", float(code), everywhere) for code in range(len(expected))]
    means = means_under(fitted, outcome, [Scenario(((one,),)) for one in moves], rows)
    if not spread:
        taken = values[lever][rows] == np.arange(len(expected))[:, None]
        return doubly_robust(means, taken, expected, values[outcome][rows])
    surprise = (values[lever][rows] - expected[0]) / spread
    return np.array([means[0], means[2] + surprise * (values[outcome][rows] - means[1])])
