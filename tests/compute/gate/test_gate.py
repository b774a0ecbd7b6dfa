from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmarks.simulated_series import eventful_panel
from cfaas_compute.events import EventSpec, fit_effects
from cfaas_compute.gate import Gate, event_features, judge, run_replays, tune
from cfaas_compute.gate.features import KINDS, kinds_of
from cfaas_compute.gate.training import train_gate
from cfaas_compute.gate.tuning import NO_EVIDENCE, savings, votes_as_evidence
from cfaas_compute.timeseries.recurring import Cycles

CYCLES = Cycles((7.0,), None, np.zeros((0, 0)))
HISTORY = 100 + eventful_panel(150, 40, np.random.default_rng(77))


@pytest.fixture(scope="module")
def replays():
    return run_replays(HISTORY, CYCLES, 48)


def features(unit):
    history = 50 + np.random.default_rng(0).normal(size=(100, 1))
    history[-3:] += 8
    specs = [EventSpec(97, np.ones(1, bool), kind="shift", detected=True)]
    return event_features(unit * history, (7,), fit_effects(unit * history, (7,), specs).each)


def test_features_do_not_depend_on_units():
    np.testing.assert_allclose(features(1e6), features(1), atol=1e-3)


def test_the_shipped_gate_helps_on_panels_that_it_never_saw():
    panels = (100 + eventful_panel(150, 40, np.random.default_rng(seed)) for seed in (1, 2, 3))
    records = [judge(Gate.shipped(), run_replays(its, CYCLES, 48), NO_EVIDENCE) for its in panels]
    assert np.mean([record.ratio for record in records]) < 0.97
    assert not any(record.harms for record in records)


def test_replays_know_only_earlier_events_and_tuning_fits_them_better(replays):
    record = judge(Gate.shipped(), replays, NO_EVIDENCE)
    assert (replays.starts < replays.origins[:, None]).all()
    assert replays.errors(0.0 * replays.starts).mean() == approx(1)
    assert judge(Gate.shipped(), replays, record.evidence).ratio < record.ratio


def test_training_finds_a_planted_rule(replays):
    is_spike = kinds_of(replays.features) == KINDS.index("spike")
    planted = replace(replays, residuals=(is_spike[..., None] * replays.responses).sum(axis=1))
    found = train_gate([planted]).relevance(planted.features)
    assert planted.errors(found).sum() < 0.1 * planted.errors(0 * found).sum()


def test_events_that_only_mislead_give_way_and_lower_the_gate(replays):
    misled = replace(replays, residuals=-replays.responses.sum(axis=1))
    record = judge(Gate.shipped(), misled, NO_EVIDENCE)
    assert record.harms
    assert (tune(record.evidence)[[KINDS.index("spike"), KINDS.index("shift")]] < -0.1).all()
    assert savings(Gate.shipped(), misled, NO_EVIDENCE).sum() < 0


def test_votes_move_only_their_own_kind():
    offsets = tune(votes_as_evidence(np.array([20, 0, 0, 5]), np.array([0, 20, 0, 5])))
    assert offsets[0] > 1
    assert offsets[1:] == approx([-offsets[0], 0, 0], abs=1e-9)
