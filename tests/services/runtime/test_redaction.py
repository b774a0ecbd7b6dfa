import json

import pytest

from cfaas.runtime.redaction import redactor
from cfaas_tenants import Actor, Record


def redacted(kind, request, reply):
    record = Record(
        Actor().header("t", kind, "c"), 1, *(json.dumps(d).encode() for d in (request, reply))
    )
    kept = redactor("mentions", ["anc_1", "Easter", "2024"])(record)
    return kept and [json.loads(part) for part in kept]


@pytest.mark.parametrize("anchors", [[], [{"id": "anc_1", "name": "Easter"}]])
def test_a_deleted_anchors_name_is_not_taken_out_of_other_words(anchors):
    request = {"query": "Eastern since 2024-03-01", "where": {"season": "Easter"}}
    assert redacted("counterfactual", request, {"anchors": anchors}) == [request, {"anchors": []}]


def test_a_change_to_another_anchor_is_left_whatever_its_columns_are_called():
    change = {"given": {"where": {"given": "c2"}}, "anchors": [{"id": "anc_2"}, {"id": "anc_1"}]}
    assert redacted("anchor.declared", change, None)[0] == change | {"anchors": [{"id": "anc_2"}]}


def test_a_record_that_cannot_be_redacted_is_emptied():
    assert redacted("anchor.declared", ["anc_1"], None) is None
