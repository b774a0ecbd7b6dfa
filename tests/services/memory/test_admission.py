"""Which events a fit is told to measure, on one series whose times are its steps."""

from itertools import count

import polars as pl
import pytest

from cfaas.engine.ports import Detection, Event, Place
from cfaas.memory.admission import MemoryEventSource
from cfaas.memory.anchor import Anchor
from cfaas.memory.editing import declare
from cfaas.memory.tombstones import Tombstones
from cfaas.schemas.anchors import Declaration
from cfaas.schemas.spec import Spec

SPEC = Spec.model_validate({"time": "step", "variables": {"sales": {"role": "outcome"}}})
START, END = 20, 60


def seen(start, effect, shape="shift"):
    detection = Detection(name="a step", effect=effect, sigmas=effect, score=1, confidence=1)
    return Event(start=start, shape=shape, detection=detection)


def known(name, start, effect, **fields):
    told = {"name": name, "start": start, "shape": "shift", "effect": effect, "sigmas": effect}
    return Anchor(id=name, origin="detected", by="fit", why="Detected.", **told, **fields)


def declared(name, start, **fields):
    return declare(Declaration(name=name, start=start, **fields), name, "someone")


def spans(anchors, *detections):
    ids = (f"new {number}" for number in count())
    table = pl.DataFrame({"step": range(100)})
    source = MemoryEventSource.of(anchors, Tombstones("", []), SPEC, table, ids.__next__)
    admitted = source.admit(detections, lambda event: Place(event.start, event.end, None))
    return {event.id: (event.start, event.end) for event in admitted}


RISE = known("rise", START, 10)
ENDED = [RISE, known("fall", END, -10, reverses="rise")]


def test_a_step_that_ends_a_shift_is_not_fitted_itself():
    assert spans([RISE], seen(START, 10), seen(END, -9)) == {"rise": (START, END - 1)}


def test_a_step_too_small_to_end_a_shift_is_an_event_of_its_own():
    found = spans([RISE], seen(START, 10), seen(END, -3))
    assert sorted(found.values()) == [(START, None), (END, None)]


@pytest.mark.parametrize("again", [[], [seen(END, -3)]], ids=["unseen", "faint"])
def test_an_ended_shift_stays_ended(again):
    assert spans(ENDED, seen(START, 10), *again) == {"rise": (START, END - 1)}


def test_an_end_that_turns_out_to_be_a_dip_ends_nothing():
    found = spans(ENDED, seen(START, 10), seen(END, -10, "spike"))
    assert found == {"rise": (START, None), "fall": (END, None)}


def test_a_declared_spike_does_not_hide_an_end():
    fair = declared("fair", END, end=END + 2, shape="spike")
    found = spans([RISE, fair], seen(START, 10), seen(END, -10))
    assert found == {"rise": (START, END - 1), "fair": (END, END + 2)}


@pytest.mark.parametrize(("off", "end"), [(0, None), (-2, None), (2, None), (3, END - 1)])
def test_a_declared_shift_takes_a_step_within_two_of_its_start(off, end):
    rival = declared("rival", END + off, shape="shift")
    found = spans([*ENDED, rival], seen(START, 10))
    assert found == {"rise": (START, end), "rival": (END + off, None)}
