from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated_series import eventful_panel
from cfaas_compute.events import EventSpec, detect_events, fit_effects
from cfaas_compute.gate import Gate, anchor_features, question_features, static_relevance, training
from cfaas_compute.gate.backtest import run_backtests

PERIODS = (7,)


def detected_specs(history, periods):
    return [EventSpec.of([one], history.shape[1]) for one in detect_events(history, periods)]


@pytest.fixture(scope="module")
def context():
    history = eventful_panel(300, 30, np.random.default_rng(5))
    specs = detected_specs(history, PERIODS)
    return history, specs, run_backtests(history, PERIODS, specs, np.ones(len(specs)))


def train_on(backtests, context, monkeypatch):
    monkeypatch.setattr(training, "run_backtests", lambda *_: backtests)
    return training.train_gate(context[0], PERIODS, context[1])


def fresh_features(size, unit=1.0):
    history = np.random.default_rng(0).normal(size=(100, 30))
    history[-3:, 0] += size
    specs = [EventSpec(97, np.arange(30) == 0, kind="shift", detected=True)]
    return anchor_features(specs, fit_effects(unit * history, PERIODS, specs).each, 100, PERIODS)


def test_the_gate_learns_which_fresh_events_last(context, monkeypatch):
    trained = train_on(context[2], context, monkeypatch)
    memory = trained.gate.encode_anchors(np.vstack([fresh_features(-7), fresh_features(11)]))
    lasting, glitch = trained.gate.relevance(memory, question_features(100, 12, PERIODS))

    assert trained.usable
    assert trained.gate_error < min(trained.rules_error, trained.keep_all_error)
    assert type(memory) is np.ndarray
    assert lasting > glitch + 0.4


def test_a_gate_that_fails_on_later_time_is_not_used(context, monkeypatch):
    backtests = context[2]
    later = backtests.origins > np.median(backtests.origins)
    all_last = np.where(later[:, None], backtests.responses.sum(axis=1), backtests.residuals)

    assert not train_on(replace(backtests, residuals=all_last), context, monkeypatch).usable


def test_too_few_anchors_train_no_gate(context):
    assert training.train_gate(context[0], PERIODS, context[1][:99]) is None


def test_an_untrained_gate_gives_the_static_relevance():
    features, gate = np.vstack([fresh_features(2), fresh_features(20)]), Gate.untrained()
    relevance = gate.relevance(gate.encode_anchors(features), question_features(50, 0, PERIODS))

    np.testing.assert_allclose(relevance, static_relevance(features))
    assert relevance[0] < relevance[1]


def test_features_do_not_depend_on_units():
    np.testing.assert_allclose(fresh_features(8, unit=1e6), fresh_features(8), atol=1e-3)
