import gc
import json
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import jax
import numpy as np
import pytest
import safetensors.numpy
from pydantic import BaseModel

from cfaas import engine
from cfaas.engine.archive import FORMAT, Unreadable, container
from cfaas.engine.archive.tags import DOCUMENTS, RECORDS
from cfaas.engine.archive.tree import Codec
from cfaas.engine.ports import Event
from cfaas.memory.offline import fit_remembering
from cfaas.schemas.common import Comparison
from cfaas.schemas.question import Question
from cfaas.schemas.spec import Spec
from cfaas.tables import read_table
from cfaas_compute.scm.formula import parse
from tests.support import bakery

ARRAYS = [
    np.arange(7, dtype=np.int8)[::2],
    np.arange(12.0).reshape(3, 4).T,
    np.array([True, False]),
    np.zeros((0, 3), np.float32),
    np.array(2.5),
    np.broadcast_to(np.uint16(3), (2, 2)),
]


@dataclass
class Line:
    slope: float


class Gradient(NamedTuple):
    rise: float


class Told(BaseModel):
    rise: float


@cache
def fitted():
    spec = Spec.model_validate(bakery.SPEC)
    table = read_table(bakery.csv(bakery.frame()), spec).table
    return fit_remembering(spec, table, [], lambda *_: None)[0]


def test_arrays_of_any_layout_come_back_equal_read_only_and_aligned():
    tree, found = container.unpack(container.pack({"a": "é"}, ARRAYS, 2), 2)
    assert tree == {"a": "é"}
    for array, original in zip(found, ARRAYS, strict=True):
        np.testing.assert_array_equal(array, original, strict=True)
        assert not array.flags.writeable
        assert array.ctypes.data % 64 == 0 or not array.size


def test_jax_shares_a_loaded_array_and_the_file_is_let_go():
    data = container.pack(None, [np.ones(100_000, np.float32)], 2)
    holders = sys.getrefcount(data)
    _, (array,) = container.unpack(data, 2)
    assert sys.getrefcount(data) == holders
    shared = jax.device_put(array, jax.devices("cpu")[0])
    assert shared.unsafe_buffer_pointer() == array.ctypes.data


def test_saving_and_loading_each_hold_one_copy():
    def peak_of(work):
        tracemalloc.start()
        try:
            return work(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    arrays = [np.ones(100_000) for _ in range(20)]
    data, saving = peak_of(lambda: container.pack(None, arrays, 2))
    _, loading = peak_of(lambda: container.unpack(data, 2))
    assert max(saving, loading) < 1.2 * len(data)


def test_every_flipped_byte_and_every_cut_is_refused():
    data = container.pack([1.5], ARRAYS, 2)
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(Unreadable):
                container.unpack(damaged, 2)


def test_another_format_is_refused():
    with pytest.raises(Unreadable, match="format 9"):
        engine.load_model(container.pack(None, [], 9))
    with pytest.raises(Unreadable, match="format 1"):
        engine.load_model(b'{"format": 1, "tree": null}\n')


@pytest.mark.parametrize("tag", ["link", "no_such_tag"])
def test_a_model_with_other_tags_or_keys_is_refused(tag):
    with pytest.raises(Unreadable):
        engine.load_model(container.pack({"record": tag, "keys": {"curve": "log"}}, [], FORMAT))


@pytest.mark.parametrize("renamed", [Gradient, Told])
def test_a_renamed_class_and_attribute_read_the_same_tree(renamed):
    stored = Codec({"line": (Line, "slope")}, {}).encode({(1, "a"): [Line(2.0)]})
    assert "Line" not in json.dumps(stored)
    found = Codec({"line": (renamed, "slope=rise")}, {}).decode(*stored)
    assert found == {(1, "a"): [renamed(rise=2.0)]}


@pytest.mark.parametrize("kind", [Gradient, Told, Line])
@pytest.mark.parametrize("keys", ["", "height", "slope rise"])
def test_a_table_that_differs_from_a_class_is_refused(kind, keys):
    with pytest.raises(TypeError, match=kind.__name__):
        Codec({"line": (kind, keys)}, {})


@pytest.mark.parametrize("value", [Line(1), Gradient(1), Told(rise=1), {1}])
def test_a_class_with_no_tag_is_not_stored(value):
    with pytest.raises(TypeError, match="no tag"):
        Codec({}, {}).encode([value])


def test_an_event_keeps_its_filters():
    codec, where = Codec(RECORDS, DOCUMENTS), {"size": Comparison(gt=3), "site": ["a"], "on": True}
    event = Event(start=1, where=where, reversal=Event(start="2024-01-01"))
    tree, arrays = codec.encode(event)
    assert codec.decode(json.loads(json.dumps(tree)), arrays) == event


def test_a_loaded_model_answers_the_same_and_saves_to_the_same_file():
    data = engine.save_model(fitted())
    loaded = engine.load_model(data)
    assert engine.save_model(loaded) == data
    assert loaded.events == fitted().events != []
    assert json.loads(safetensors.numpy.load(data)["tree"].tobytes())["record"] == "model"
    question = Question(business_context="bakery", intervention={"price": 3}, horizon=4)
    one, other = (engine.roll_out(m, engine.resolve(m, question)) for m in (fitted(), loaded))
    assert [one.delta, *one.interval] == pytest.approx([other.delta, *other.interval], rel=1e-9)


class Litter:
    """Collecting it runs Python code, during which threads may switch."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        sum(range(200))


def test_archives_and_formulas_are_read_in_many_threads_at_once():
    data, formula = container.pack(None, ARRAYS, 2), " + ".join(["min(a, b * 2)"] * 20)

    def read(depth):
        if depth:
            return read(depth - 1)
        Litter()
        return len(container.unpack(data, 2)[1]), parse(formula).names

    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(1e-6)
    gc.set_threshold(20, 1000, 1000)
    try:
        with ThreadPoolExecutor(4) as threads:
            found = set(threads.map(read, [*range(5)] * 100))
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)
    assert found == {(len(ARRAYS), frozenset("ab"))}
