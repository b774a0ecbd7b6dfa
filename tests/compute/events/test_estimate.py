import numpy as np
import pytest
from scipy import linalg

from cfaas_compute.events import (
    DRAWS,
    EventEffect,
    EventSpec,
    Shape,
    detect_events,
    fit_effects,
    outcome_effects,
)
from cfaas_compute.events.estimate.components import Components, Precision
from cfaas_compute.events.terms import EventTerm
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Observations

ALONE = np.ones(1, dtype=bool)
WEEK = np.array([3.0, 1, 0, -1, 2, -4, -1])


def noise(steps, count=1, seed=0):
    return np.random.default_rng(seed).normal(size=(steps, count))


def panel(steps, count, seed=0):
    """Series that share a rough common trend, which only a control can take out."""
    return noise(steps, count, seed) + 4 * noise(steps, 1, seed + 1000).cumsum(axis=0)


def only(series, count):
    return np.isin(np.arange(count), series)


def total_and_error(effect, first, stop):
    step = np.arange(first, stop)[:, None]
    deviations = effect.summed_deviations(step, effect.series)
    return effect.at(step, effect.series).sum(), np.sqrt(np.mean(deviations**2))


def test_banded_precision_matches_dense_generalised_least_squares():
    steps, ar_coefficient, ar_variance, slope_variance = 30, 0.8, 0.7, 0.05
    seen = ~np.isin(np.arange(steps), [0, 7, 8, 29])
    twice_summed = np.linalg.matrix_power(np.tri(steps), 2)
    fading = (
        linalg.toeplitz(ar_coefficient ** np.arange(steps)) * ar_variance / (1 - ar_coefficient**2)
    )
    covariance = np.eye(steps) + fading + slope_variance * twice_summed @ twice_summed.T
    inverse, line = (
        np.linalg.inv(covariance[np.ix_(seen, seen)]),
        np.vander(np.flatnonzero(seen), 2),
    )
    expected = inverse - inverse @ line @ np.linalg.solve(line.T @ inverse @ line, line.T @ inverse)

    actual = Precision(Components(ar_coefficient, ar_variance, slope_variance), seen).times(
        np.eye(steps)
    )

    np.testing.assert_allclose(actual[np.ix_(seen, seen)], expected, atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "size", "path"),
    [
        ("spike", 12, lambda age: age == 0),
        ("shift", 12, lambda age: age >= 0),
        ("decay", 12, lambda age: (age >= 0) * 0.5 ** (np.abs(age) / 4)),
        ("ramp", 0.5, lambda age: np.maximum(age + 1, 0)),
    ],
)
def test_an_open_shape_and_its_size_are_recovered_through_seasons_and_gaps(kind, size, path):
    step = np.arange(220)
    history = noise(200) + (0.1 * step + WEEK[step % 7] + size * path(step - 120))[:200, None]
    history[[5, 60, 61, 125]] = np.nan

    effects = fit_effects(history, (7,), [EventSpec(120, ALONE)])

    assert effects.each[0].shape.kind == kind
    assert effects.each[0].confidence > 0.99
    np.testing.assert_allclose(
        effects.total(220)[:, 0], size * path(step - 120), rtol=0.2, atol=0.01
    )


def test_overlapping_events_are_not_counted_twice():
    history = noise(200)
    history[100:] += 10
    history[98:104] += 6
    specs = [EventSpec(100, ALONE, kind="shift"), *[EventSpec(98, ALONE, 103, "spike")] * 2]

    shift, one, twin = fit_effects(history, (), specs).each

    assert shift.size == pytest.approx(10, abs=1)
    assert one.size + twin.size == pytest.approx(6, abs=1.2)
    assert one.confidence < 0.5
    assert (one.errors + twin.errors).std() < 1


def test_a_type_pools_its_evidence_and_lends_it_to_the_future():
    history, starts = noise(400), range(10, 450, 11)
    history[10::11] += 2
    typed, apart = (
        fit_effects(history, (), [EventSpec(start, ALONE, type=name) for start in starts]).each
        for name in ("sale", None)
    )

    assert np.std([one.size for one in typed[:35]]) < 0.5 * np.std([one.size for one in apart[:35]])
    assert (typed[-1].basis, typed[-1].shape.kind) == ("type", "spike")
    assert typed[-1].size == pytest.approx(2, abs=0.5)
    assert (apart[-1].basis, apart[-1].size, apart[-1].confidence) == ("none", 0, 0)


def test_repeats_learn_from_those_in_the_same_phase():
    history, starts = noise(600), np.arange(8, 680, 13)
    sizes = np.where(starts % 7 == 6, 4.0, 20.0)
    history[starts[starts < 600], 0] += sizes[starts < 600]

    specs = [EventSpec(start, ALONE, kind="spike", type="holiday") for start in starts]
    borrowed = [one.size for one in fit_effects(history, (7,), specs).each[-6:]]

    assert (sizes[-6:] == 4).any()
    np.testing.assert_allclose(borrowed, sizes[-6:], atol=3)


def test_a_future_event_on_another_series_borrows_in_that_series_scale():
    history = noise(400, 2) * [1, 100]
    history[200, 0] += 30
    specs = [EventSpec(200, only(0, 2), type="storm"), EventSpec(410, only(1, 2), type="storm")]

    assert fit_effects(history, (), specs).each[1].size == pytest.approx(3000, rel=0.2)


@pytest.mark.parametrize("scale", [1, 10])
def test_in_a_panel_the_effect_follows_the_gap(scale):
    history, path = panel(90, 20), 15 * np.sin(np.arange(1, 31) / 12)
    history[60:, 3] += path
    history[70, 3] += 30
    history[65:, 5] -= 50
    history[:, 3] *= scale
    specs = [
        EventSpec(60, only(3, 20), kind="shift"),
        EventSpec(70, only(3, 20), kind="spike"),
        EventSpec(65, only(5, 20), kind="shift"),
    ]

    effects = fit_effects(history, (), specs)

    assert effects.each[0].basis == "controls"
    total = effects.total(95) / scale
    np.testing.assert_allclose(total[60:90, 3], path + 30 * (np.arange(30) == 10), atol=4)
    assert total[94, 3] == pytest.approx(path[-1], abs=4)
    assert not total[:60].any()
    assert not total[:, 0].any()


def test_two_shifts_on_one_series_each_get_the_controls_accuracy():
    errors = []
    for seed in range(8):
        history = panel(90, 20, seed)
        history[40:, 0] += 10
        history[65:, 0] -= 6
        specs = [EventSpec(start, only(0, 20), kind="shift") for start in (40, 65)]
        first, second = fit_effects(history, (), specs).each
        errors += [first.size - 10, second.size + 6]

    assert np.sqrt(np.mean(np.square(errors))) < 1


def test_summed_deviations_equal_the_sum_of_the_cells():
    effect = fit_effects(panel(60, 12), (), [EventSpec(40, only([1, 4], 12), kind="shift")]).each[0]
    step, series, weights = np.arange(30, 70)[:, None], np.arange(12), noise(40, 12)

    cells = effect.deviations(step, series)

    assert effect.basis == "controls"
    assert cells.shape == (DRAWS, 40, 12)
    expected = (cells * weights).sum(axis=(1, 2))
    np.testing.assert_allclose(effect.summed_deviations(step, series, weights), expected)


@pytest.mark.parametrize(
    ("simulate", "touched", "kind"),
    [
        (lambda seed: noise(80, 1, seed), ALONE, "spike"),
        (lambda seed: noise(80, 1, seed).cumsum(axis=0), ALONE, "shift"),
        (lambda seed: panel(80, 6, seed), only(range(6), 6), "spike"),
        (lambda seed: panel(80, 14, seed), only([0, 1, 2], 14), "shift"),
        (lambda seed: panel(80, 2, seed), only(0, 2), "shift"),
    ],
    ids=["noise", "walk", "whole panel", "controls", "one donor"],
)
def test_deviations_match_the_spread_of_placebo_effects(simulate, touched, kind):
    specs = [EventSpec(60, touched, kind=kind)]
    fits = (fit_effects(simulate(seed), (7,), specs).each[0] for seed in range(40))
    totals, errors = np.array([total_and_error(effect, 60, 80) for effect in fits]).T

    assert np.mean(np.abs(totals) > 2.04 * errors) <= 0.1
    assert 0.55 < np.sqrt(np.mean(totals**2) / np.mean(errors**2)) < 1.3


def test_a_false_detection_is_seldom_significant_but_a_large_event_is():
    history = noise(300, 150)
    history[150, 0] += 10
    found = detect_events(history, (7,))
    effects = fit_effects(history, (7,), [EventSpec.of([one], 150) for one in found]).each
    sure = [(one.series[0], one.shape.start) for one in effects if one.confidence > 0.95]

    assert (0, 150) in sure
    assert len(found) > 20
    assert len(sure) - 1 <= 0.1 * len(found)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_histories_give_finite_effects(seed):
    rng = np.random.default_rng(seed)
    steps, count = rng.choice([0, 1, 3, 5, 9, 40]), rng.choice([1, 2, 5])
    history = panel(steps, count, seed) * rng.choice([0, 1e-9, 1, 1e12], count) + rng.choice([0, 7])
    history[rng.random(history.shape) < rng.choice([0, 0.3, 0.9])] = np.nan
    specs = [
        EventSpec(
            int(start),
            rng.random(count) < 0.6,
            rng.choice([None, int(start), int(start) + 4]),
            rng.choice([None, "spike", "decay", "shift", "ramp"]),
            rng.choice([None, "storm"]),
            rng.random() < 0.2,
        )
        for start in rng.integers(-6, steps + 3, 5)
    ]

    effects = fit_effects(history, (), specs)

    assert np.isfinite(effects.total(steps + 5)).all()
    for effect in effects.each:
        assert np.isfinite(total_and_error(effect, 0, steps + 5)).all()
        assert 0 <= effect.confidence <= 1


def test_an_event_term_has_a_column_for_each_event_with_rows_and_reaches_new_ones():
    rows = Panel(np.array([0, 2, 3, 3, 4, 5]), np.array([1, 0, 0, 1, 1, 0]), 2)
    specs = [
        EventSpec(3, only(0, 2), kind="shift"),
        EventSpec(2, only([0, 1], 2), end=3),
        EventSpec(3, only(1, 2), kind="ramp"),
        EventSpec(9, only(0, 2), kind="spike"),
    ]
    term = EventTerm.of(specs, rows, np.arange(2), most=9)

    expected = [[0, 0, 1, 0, 0, 1], [0, 1, 1, 1, 0, 0], [0, 0, 0, 0.5, 1, 0]]
    np.testing.assert_array_equal(term.columns(Observations(rows, {}))(np.arange(6)), expected)
    later = Observations(Panel(np.array([3, 8, 8]), np.array([2, 0, 1]), 3), {})
    np.testing.assert_array_equal(
        term.columns(later)(np.arange(3)), [[0, 1, 0], [1, 0, 0], [0, 0, 3]]
    )


@pytest.mark.parametrize("kind", ["spike", "decay", "shift", "ramp"])
@pytest.mark.parametrize(("start", "end"), [(-3, None), (-5, -2), (4, 7), (8, None), (12, None)])
def test_jumps_add_up_to_the_regressor(kind, start, end):
    shape, changes = Shape(kind, start, end), np.zeros(10)
    where, jumps = shape.jumps(10)
    changes[where] = jumps

    np.testing.assert_allclose(changes.cumsum(), shape.regressor(10), atol=1e-12)


@pytest.mark.parametrize("cells", [0, 10_000])
def test_running_sums_give_any_windows_share_of_each_event(monkeypatch, cells):
    monkeypatch.setattr(outcome_effects, "ACCRUED_CELLS", cells)
    rng, both = np.random.default_rng(0), np.arange(2)
    shapes = [
        Shape(kind, start) for kind in ("spike", "decay", "shift", "ramp") for start in (3, 20)
    ]
    effects = [
        EventEffect(one, "own course", both, rng.normal(size=2), np.ones(0), 9) for one in shapes
    ]
    table, everyone = rng.uniform(size=(30, 2)), np.arange(len(effects))
    accrued = outcome_effects.EventEffects(None, dict(enumerate(effects))).accrued(
        len(effects), table
    )
    assert accrued.left_out.any() == (not cells)
    for first, stop in ((0, 30), (4, 21), (25, 28), (0, 3)):
        steps = np.arange(first, stop)[:, None]
        wanted = [(one.at(steps, both) * table[first:stop]).sum() for one in effects]
        np.testing.assert_allclose(accrued.between(everyone, first, stop), wanted, atol=1e-12)
