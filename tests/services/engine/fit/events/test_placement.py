import numpy as np
import pytest

from cfaas.engine.fit.events.placement import PlacedEvent, aligned
from cfaas.engine.ports import Detection, Event, Place

SEEN = Detection(name="a step", effect=9, sigmas=9, score=1, confidence=1)


def shift(start, series=None, **fields):
    event = Event(**{"start": start, "shape": "shift", "outcome": "sales"} | fields)
    return PlacedEvent(event, Place(start, event.end, series))


@pytest.mark.parametrize(
    ("event", "first"),
    [
        (shift(48), 50),
        (shift(52, shape=None, outcome=None), 50),
        (shift(53), 53),
        (shift(51, shape="spike"), 51),
        (shift(51, end=70), 51),
        (shift(51, outcome="cost"), 51),
        (shift(51, np.array([3])), 51),
        (shift(51, detection=SEEN), 51),
    ],
)
def test_only_an_open_declared_shift_moves_to_the_step_beside_it(event, first):
    moved = aligned(event, [shift(50, detection=SEEN)])
    assert (moved.place.first, moved.event) == (first, event.event)
