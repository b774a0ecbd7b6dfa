"""What a table shows beyond its spec is found, and the answer is then right."""

import numpy as np
import polars as pl
import pytest

from benchmarks import traps
from benchmarks.asking import ask, fit
from benchmarks.worlds import confounded


def answered(world, **spec):
    fitted = fit(world.spec | spec, world.table)
    (choices,) = (check for check in fitted.checks if check["check"] == "choices")
    return ask(fitted, intervention={"x": world.change}, **world.asked), choices


def drawn(kind, rows=900):
    return kind(np.random.default_rng(3), rows, 1.0)


@pytest.mark.parametrize(
    ("kind", "choice", "holds"),
    [
        (traps.many_levels, None, None),
        (traps.many_offers, None, None),
        (traps.bent_lever, None, None),
        (traps.blank_confounder, None, None),
        (traps.switch_off, "adjusted_for", "period"),
        (traps.number_codes, "codes", "z"),
        (traps.own_slopes, "own_slopes", "entity"),
        (traps.two_waves, "adjusted_for", "entity"),
        (traps.between_only, "adjusted_for", "entity"),
        (traps.peak_hours, "adjusted_for", "time of day"),
        (traps.pull_forward, "lags", "x"),
        (traps.carry_over, "lags", "x"),
        (traps.staggered, "lags", "x"),
        (traps.order_log, "clustered_by", "label"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_trap_is_seen_and_answered_rightly(kind, choice, holds):
    found, choices = answered(world := drawn(kind))
    half = (found.interval[1] - found.interval[0]) / 2
    assert abs(found.delta - world.truth) < 1.5 * half < 0.75 * abs(world.truth)
    assert not choice or holds in choices[choice]


def test_a_plain_table_gets_nothing_added():
    choices = answered(drawn(confounded))[1]
    assert not any(choices[key] for key in ("adjusted_for", "codes", "lags", "in_doubt"))


def test_an_outcome_that_ends_its_entity_gets_no_entity_effects():
    found, choices = answered(drawn(traps.churn, 2400))
    assert found.interval[0] < 0 < found.interval[1]
    assert "entity" not in choices["adjusted_for"]


def test_a_label_that_may_confound_is_covered_until_the_spec_settles_it():
    world = drawn(traps.label_confounds)
    doubted, _ = answered(world)
    assert doubted.interval[0] < world.truth < 0 < doubted.delta
    assert doubted.verdict == "cannot_tell"
    assert "Make label a condition" in doubted.summary

    def declared(**variables):
        return answered(world, variables=world.spec["variables"] | variables)[0]

    listed = declared(y={"role": "outcome", "parents": ["x"]})
    assert (listed.interval[0] > world.truth, listed.warnings) == (True, [])
    condition = {"role": "condition", "kind": "category"}
    assert declared(label=condition).delta == pytest.approx(world.truth, rel=0.2)
    guessed = declared(label=condition | {"guessed": True})
    assert guessed.interval[0] < world.truth < doubted.delta < guessed.interval[1]
    assert [warning.code for warning in guessed.warnings] == ["role_in_doubt"]


def test_switching_an_outcome_on_is_as_sure_as_its_other_rows():
    rng = np.random.default_rng(0)
    weather, is_open = rng.normal(size=600), rng.random(600) > 0.05
    visits = 1000 * np.exp(0.5 * weather)
    table = {"z": weather, "x": is_open * 1, "y": is_open * visits * rng.gamma(100, 0.01, 600)}
    roles = {"z": "condition", "x": "lever", "y": "outcome"}
    fitted = fit({"variables": {n: {"role": r} for n, r in roles.items()}}, pl.DataFrame(table))
    found, truth = ask(fitted, intervention={"x": 1}, where={"x": 0}), visits[~is_open].mean()
    assert 0.6 * truth < found.interval[0] < truth < found.interval[1] < 1.4 * truth


def test_a_lever_that_only_follows_the_clock_cannot_be_told_from_it():
    world = drawn(traps.peak_hours, 400)
    tariff = world.table.with_columns(x=10 + 4 * (pl.col("y") > 95))
    assert ask(fit(world.spec, tariff), intervention={"x": 10}).verdict == "cannot_tell"
