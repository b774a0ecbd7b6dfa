import pytest

from cfaas.memory.editing import declare
from cfaas.memory.erasing import after_erasure
from cfaas.memory.subjects import Subject
from cfaas.runtime.erasing import spec_without
from cfaas.schemas.anchors import Declaration


def erased(value, **fields):
    anchor = declare(Declaration(name="a visit", start="2024-01-14", **fields), "anc_1", "someone")
    return after_erasure(anchor, Subject({"customer_id": [value]}))


@pytest.mark.parametrize(
    ("fields", "value", "stays"),
    [
        ({"note": "Clare's visit"}, "Clare", False),
        ({"note": "王小明来过"}, "王小明", False),
        ({"note": "cust1234 rang"}, "1234", False),
        ({"note": "order 912345"}, "1234", True),
        ({"note": "C1 rang"}, "c1", False),
        ({"note": "c12 rang"}, "c1", True),
        ({"note": "customer 7 rang"}, "7", False),
        ({"note": "closed for 7 days"}, "7", True),
        ({"note": "since 2024-01-14"}, "2024", True),
        ({"why": "Declared."}, "Clare", True),
        ({}, "None", True),
        ({"where": {"customer_id": 7.0}}, "7", False),
        ({"where": {"customer_id": "north east"}}, "north", True),
        ({"where": {"customer_id": {"gte": "Clare"}}}, "Clare", False),
        ({"where": {"town": "Ely"}}, "Clare", True),
    ],
)
def test_an_erasure_takes_only_anchors_that_name_its_subject(fields, value, stays):
    assert bool(erased(value, **fields)) == stays


def test_an_anchor_of_several_stays_for_the_others():
    left = erased("c1", where={"customer_id": ["c1", "c2"]}, note="c1 rang", type="call")
    assert (left.where, left.note, left.type) == ({"customer_id": ["c2"]}, None, "call")


def test_a_code_that_only_case_tells_from_anothers_is_matched_as_written():
    subject = Subject({"id": ["001Ab", "002x"]}, cased=["001Ab", "002x"])
    texts = ["001Ab rang", "001aB rang", "002x rang", "002X rang"]
    assert [subject.is_named_in(text) for text in texts] == [True, False, True, False]
    assert subject.others("id", ["001Ab", "001aB", "002x", "002X"]) == ["001aB", "002X"]


def test_a_column_named_like_a_field_hides_no_mention():
    assert Subject({"name": ["Ann Smith"]}).is_named_in({"name": "Ann Smith's wedding order"})


def test_a_trial_goes_with_the_subject_that_it_names():
    trials = [
        {"intervention": {"price": 1}, "where": {"customer": ["Clare", "Bo"]}},
        {"intervention": {"price": [{"set": 1, "where": {"customer": "Clare"}}]}},
        {"intervention": {"price": {"set": 1}}, "where": {"customer": "Bo"}},
    ]
    spec = spec_without({"variables": {}, "experiments": trials}, Subject({"customer": ["Clare"]}))
    assert spec["experiments"] == trials[2:]
