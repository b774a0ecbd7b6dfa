"""A learned outcome's forecast: from its own history, and through its mechanism.

The direct forecast needs no causal model. The structural one is the forecast of the mechanism's
output, which averages over its inputs' paths, plus that of what the mechanism leaves. Their errors
at past origins weigh them.
"""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.timeseries.direct import Replay, band_shares, relative_loss, scored_leads, weigh
from cfaas_compute.timeseries.recurring import Cycles
from cfaas_compute.timeseries.series import SeriesForecaster, fit_series

FAINT = 0.1
"""A step on which settings left so small a share of the outcome, as when closed, tells nothing."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """Histories are [steps, series], and all values count from the link's origin."""

    direct: SeriesForecaster
    remainder: SeriesForecaster | None
    """None where no uncertain input acts, so that the two forecasts would be one."""
    gain: Floats
    """What 1 more in the outcome's history adds to the direct forecaster's."""
    divisor: Floats | None
    """The mechanism's output in history, if the remainder is a ratio."""
    output: Floats  # [horizon, series]: its forecast
    weight: Floats  # [horizon, series]: of the structural forecast

    def forecast(self, events: Floats) -> Floats:
        """[horizon, series], with the detected `events` taken out of history."""
        direct = self.direct.forecast(self.direct.raw - events * self.gain)
        if self.remainder is None:
            return direct
        return direct + self.weight * (self.given(self.output, events) - direct)

    def given(self, output: Floats, events: Floats) -> Floats:
        """The forecast if the mechanism's `output` is known."""
        assert self.remainder is not None
        if self.divisor is None:
            return output + self.remainder.forecast(self.remainder.raw - events)
        return output * self.remainder.forecast(self.remainder.raw - events / self.divisor)


def fit_baseline(
    history: Floats,
    output: Floats,
    held: Floats,
    is_ratio: bool,
    is_uncertain: bool,
    cycles: Cycles,
    replay: Replay,
) -> tuple[Baseline, Floats, Floats]:
    """And its errors at the past origins: as they were, and had the output been known.

    `held` is the `output` with every setting at its last value. Both forecasts start from the
    history that those settings would have given, so that a recent change counts once, and in full.
    """
    gain = held / output if is_ratio else np.ones_like(held)
    shown = np.where((held > 0) & (output >= 0) & (output < FAINT * held), np.nan, history)
    history = np.where(np.isnan(shown).all(axis=0), history, shown)
    adjusted = history * gain if is_ratio else history + held - output
    adjusted = np.where((history < 0).any(axis=0), adjusted, np.maximum(adjusted, 0))
    direct, direct_errors = fit_series(adjusted, cycles, replay)
    errors, none = direct_errors(), np.zeros((0, 0))
    if not is_uncertain:
        return Baseline(direct, None, gain, None, none, none), errors, errors

    left = history / output if is_ratio else history - output
    remainder, left_errors = fit_series(left, cycles, replay)
    of_output, output_errors = fit_series(held + 0 * history, cycles, replay)
    given, unknown = left_errors(), output_errors()
    if is_ratio:
        unknown *= replay.after(left) - given
        given *= replay.after(held)
    both = np.array([errors, given + unknown])
    losses = [relative_loss(both[:, its], 0 * errors[its]) for its in scored_leads(replay.leads)]
    ahead, weights = of_output.forecast(), weigh(np.array(losses), replay)[:, 1]
    weight = band_shares(max(len(ahead), replay.leads), len(weights)) @ weights
    errors += weight[: replay.leads, None] * (both[1] - errors)
    divisor = output if is_ratio else None
    return Baseline(direct, remainder, gain, divisor, ahead, weight[: len(ahead)]), errors, given
