import pytest

from cfaas.memory.editing import declare
from cfaas.memory.erasing import outlives
from cfaas.schemas.anchors import Declaration


@pytest.mark.parametrize(
    ("fields", "erased", "stays"),
    [
        ({"note": "Clare's visit"}, "Clare", False),
        ({"note": "王小明来过"}, "王小明", False),
        ({"note": "cust1234 rang"}, 1234, False),
        ({"note": "order 912345"}, 1234, True),
        ({"why": "Declared."}, "Clare", True),
        ({}, "None", True),
        ({"origin": "detected", "where": {"region": ["north"]}}, "south", True),
        ({"origin": "detected", "where": {"region": ["north"]}}, "north", False),
        ({"origin": "detected", "where": {"region": 7}}, 7.0, False),
        ({"origin": "detected", "where": {"town": "Ely"}}, "south", False),
    ],
)
def test_an_erasure_takes_only_anchors_that_may_tell_of_its_subject(fields, erased, stays):
    anchor = declare(Declaration(name="a visit", start="2024-01-14"), "anc_1", "someone")
    assert outlives([anchor.changed(**fields)], {"region": erased}) == stays
