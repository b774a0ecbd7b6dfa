from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated_series import eventful_panel
from cfaas_compute.events import EventSpec, detect_events, fit_effects
from cfaas_compute.gate import Gate, anchor_traits, question_traits, static_relevance, training
from cfaas_compute.gate.replay import replay

PERIODS = (7,)


def detected_claims(history, periods):
    return [EventSpec.of([one], history.shape[1]) for one in detect_events(history, periods)]


@pytest.fixture(scope="module")
def context():
    history = eventful_panel(300, 30, np.random.default_rng(5))
    claims = detected_claims(history, PERIODS)
    return history, claims, replay(history, PERIODS, claims, np.ones(len(claims)))


def train_on(trials, context, monkeypatch):
    monkeypatch.setattr(training, "replay", lambda *_: trials)
    return training.train_gate(context[0], PERIODS, context[1])


def fresh_traits(size, unit=1.0):
    history = np.random.default_rng(0).normal(size=(100, 30))
    history[-3:, 0] += size
    claims = [EventSpec(97, np.arange(30) == 0, kind="shift", detected=True)]
    return anchor_traits(claims, fit_effects(unit * history, PERIODS, claims).each, 100, PERIODS)


def test_the_gate_learns_which_fresh_events_last(context, monkeypatch):
    trained = train_on(context[2], context, monkeypatch)
    memory = trained.gate.remember(np.vstack([fresh_traits(-7), fresh_traits(11)]))
    lasting, glitch = trained.gate.relevance(memory, question_traits(100, 12, PERIODS))

    assert trained.usable
    assert trained.gate_error < min(trained.rules_error, trained.keep_all_error)
    assert type(memory) is np.ndarray
    assert lasting > glitch + 0.4


def test_a_gate_whose_lesson_fails_on_later_time_is_not_used(context, monkeypatch):
    trials = context[2]
    later = trials.origins > np.median(trials.origins)
    all_last = np.where(later[:, None], trials.moves.sum(axis=1), trials.misses)

    assert not train_on(replace(trials, misses=all_last), context, monkeypatch).usable


def test_too_few_anchors_train_no_gate(context):
    assert training.train_gate(context[0], PERIODS, context[1][:99]) is None


def test_an_untrained_gate_gives_the_static_relevance():
    traits, gate = np.vstack([fresh_traits(2), fresh_traits(20)]), Gate.untrained()
    relevance = gate.relevance(gate.remember(traits), question_traits(50, 0, PERIODS))

    np.testing.assert_allclose(relevance, static_relevance(traits))
    assert relevance[0] < relevance[1]


def test_traits_do_not_depend_on_units():
    np.testing.assert_allclose(fresh_traits(8, unit=1e6), fresh_traits(8), atol=1e-3)
