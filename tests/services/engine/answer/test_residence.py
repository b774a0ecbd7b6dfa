"""What makes a GPU fast, tested on any device: no compiling, no rows moved, and few kernels."""

from contextlib import contextmanager
from dataclasses import dataclass, field

import jax
import numpy as np
import pytest
from jax._src.array import ArrayImpl

from benchmarks.asking import ask, fit, search
from benchmarks.large import CHAIN, chain
from benchmarks.questions import draw_question
from cfaas import engine
from cfaas.engine.ports import EventWeights
from cfaas.schemas.question import Question
from cfaas.schemas.searches import Exploration, Optimization, Sweep
from cfaas_compute import device
from tests.support import markets
from tests.support.models import chain_of_stores, many_cities, media, stores

COMPILED = "/jax/core/compile/backend_compile_duration"


@dataclass
class Work:
    kernels: int = 0
    compiled: list = field(default_factory=list)
    moved: list = field(default_factory=list)
    """The shape of each array that went to the device or came back."""


@contextmanager
def watched():
    """Arrays may reach the device only as a kernel's arguments or by `put`, where they are seen."""
    work, call, put, asarray = Work(), device.Kernel.__call__, jax.device_put, np.asarray

    def sent(tree):
        work.moved += [its.shape for its in jax.tree.leaves(tree) if isinstance(its, np.ndarray)]

    def counted(kernel, *arguments, **static):
        work.kernels += 1
        sent(arguments)
        with jax.transfer_guard_host_to_device("allow"):
            return call(kernel, *arguments, **static)

    def fetched(array, *rest, **options):
        if not isinstance(array, ArrayImpl):
            return asarray(array, *rest, **options)
        work.moved.append(array.shape)
        with jax.transfer_guard_device_to_host("allow"):
            return asarray(array, *rest, **options)

    def listen(event, _, **details):
        work.compiled += [details] * (event == COMPILED)

    jax.monitoring.register_event_duration_secs_listener(listen)
    with pytest.MonkeyPatch.context() as patch, jax.transfer_guard("disallow"):
        patch.setattr(device.Kernel, "__call__", counted)
        patch.setattr(jax, "device_put", lambda tree: sent(tree) or put(tree))
        patch.setattr(np, "asarray", fetched)
        try:
            yield work
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)


def every_kind_of_question(fitted, outcome, rng):
    condition, lever = fitted.spec.named("condition")[0], fitted.spec.named("lever")[-1]
    (entity,), middle = fitted.spec.entities, float(np.median(fitted.factual.values[condition]))
    some = fitted.frame.columns[entity].levels[::2]
    changes = {
        lever: {"formula": f"if({condition} > {middle}, {lever} * 1.05, max({lever}, 4))"},
        condition: {"shift": 0.1, "where": {entity: some}},
    }
    learned = fitted.spec.learned_outcomes()[0]
    for extra in (
        {},
        {"window": None, "where": {condition: {"gt": middle}, entity: {"ne": some[0]}}},
        {"group_by": [entity], "every": "1w", "output_format": "full"},
        {"group_by": [condition], "window": None},
        {"window": None, "horizon": 3, "assume": {condition: [middle] * 3}},
        {"versus": {condition: middle}},
        {"intervention": changes, "window": None},
        {"intervention": {learned: {"scale": 1.1, "where": {entity: some}}}},
    ):
        for method in ("auto", "exact"):
            yield draw_question(fitted, rng) | {"outcome": outcome, "method": method} | extra


@pytest.mark.parametrize(
    ("world", "outcome"),
    [(stores, "margin"), (media, "sales"), (chain_of_stores, "return"), (many_cities, "sales")],
)
def test_a_warm_model_compiles_nothing_and_moves_no_rows(world, outcome):
    fitted = engine.load_model(engine.save_model(world()))
    jax.clear_caches()
    device.zeros.cache_clear()
    engine.warm(fitted, searches=True)
    asked = {"outcome": outcome, "levers": fitted.spec.named("lever")[-1:], "goal": "max"}
    rules = {"constraints": [f"mean({outcome}) < 1e9 or {asked['levers'][0]} > 0"], "vary": "scale"}
    with watched() as work:
        for question in every_kind_of_question(fitted, outcome, np.random.default_rng(0)):
            ask(fitted, **question)
        engine.direction(
            fitted, resolved(fitted, outcome, intervention={asked["levers"][0]: 5}), 10**9
        )
        for position in range(min(len(fitted.events), 2)):
            plan = resolved(fitted, outcome, without=(position,))
            assert engine.roll_out(fitted, plan).delta
            engine.slots(fitted, plan, np.array([position]), 1)
        search(fitted, Exploration, **asked)
        search(fitted, Sweep, outcome=outcome, grid={asked["levers"][0]: [4, 5]})
        assert search(fitted, Optimization, **asked, **rules)["settings"]

    assert work.kernels > 1000
    assert work.compiled == []
    if (capacity := fitted.resident.table.capacity) > 4096:
        # A list of values or groups has a fixed length, which is no table's here.
        assert not [shape for shape in work.moved if shape[-1:] == (fitted.factual.rows,)]
        assert not [shape for shape in work.moved if len(shape) > 1 and shape[-1] == capacity]


def resolved(fitted, outcome, without=(), **fields):
    told = EventWeights(np.ones(len(fitted.events)), "key", without=without)
    return engine.resolve(
        fitted, Question(business_context="here", outcome=outcome, **fields), "en", told
    )


def test_constraints_are_checked_without_compiling():
    fitted = fit(markets.DEMAND, markets.demand())
    engine.warm(fitted)
    with watched() as work:
        assert ask(fitted, intervention={"price": 6, "flyer": 0}).delta
    assert work.compiled == []


def test_kernels_and_traffic_do_not_grow_with_the_rows():
    fitted, change = fit(CHAIN, chain(70_000)), {"price": {"scale": 0.9}}
    engine.warm(fitted)
    for extra in ({"method": "exact"}, {"group_by": ["region"]}, {"method": "jacobian"}):
        counts = []
        for end in ("2024-04-30", "2024-11-28"):
            rows = {"where": {"temp": {"gt": -1}}, "window": {"end": end}}
            with watched() as work:
                found = ask(fitted, intervention=change, **rows, **extra)
            assert max(np.prod(shape) for shape in work.moved) < found.rows
            counts.append(work.kernels)
        # A breakdown's sample may spill into one more batch.
        assert counts[1] == pytest.approx(counts[0], abs=10 * ("group_by" in extra))
